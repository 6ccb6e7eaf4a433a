"""The options that commands share, and the wrapper that runs each command."""

import functools
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from gpuhound.cli import guesses
from gpuhound.cli.filter_option import Filter

if TYPE_CHECKING:
    import gpuhound
    from gpuhound.cli.run import Run

Function = Callable[..., Any]
Decorator = Callable[[Function], Function]
LIST_FORMATS = ("table", "json", "csv")


def stacked(*decorators: Decorator) -> Decorator:
    return lambda function: functools.reduce(lambda inner, decorate: decorate(inner), reversed(decorators), function)


def complete_gpu(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from gpuhound.model.hardware import GPUS
    from gpuhound.model.shape import short_gpu

    names = GPUS if typed.startswith("nv") else map(short_gpu, GPUS)
    return sorted(name for name in names if name.startswith(typed.lower()))


def pattern(operand: str | None, gpu: str | None) -> str | None:
    """Other commands take --gpu, so people type it here too."""
    if operand and gpu:
        raise click.UsageError("Give PATTERN or --gpu, not both.")
    return operand or gpu


def _gigabytes(typed: object) -> int:
    if not (size := re.fullmatch(r"([0-9]{1,6})\s*(?:g|gi?b)?\+?", str(typed).strip(), re.IGNORECASE)):
        raise ValueError(f"{typed!r} is not a whole number of GB, such as 48.")
    return int(size[1])


class DefaultGroup(guesses.Group):
    """Runs `list` when the first word is no subcommand."""

    def with_command(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args:
            return args if ctx.resilient_parsing else ["list"]
        if args[0] in ctx.help_option_names or self.get_command(ctx, args[0]):
            return args
        has_operand = any(isinstance(param, click.Argument) for param in self.commands["list"].params)
        is_operand = has_operand and not self.meant_commands(ctx, args[0])
        return ["list", *args] if args[0].startswith("-") or is_operand else args

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        default = self.commands["list"]
        operands = (param for param in default.params if isinstance(param, click.Argument))
        offered = [item for param in operands for item in param.shell_complete(ctx, incomplete)]
        return [*super().shell_complete(ctx, incomplete), *offered, *default.shell_complete(ctx, incomplete)]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        click.Command.format_options(self.commands["list"], ctx, formatter)
        self.format_commands(ctx, formatter)


def _refuse_empty_options(context: click.Context) -> None:
    """An unset shell variable must not stand for the default project, network or image."""
    for option in (param for param in context.command.params if isinstance(param, click.Option)):
        given = context.params.get(option.name or "")
        for value in given if isinstance(given, tuple) else [given]:
            if isinstance(value, str) and not value.replace(",", "").strip():
                raise click.BadParameter("it is empty. Is a shell variable unset?", context, option)


def runs(*formats: str, several_projects: bool = False) -> Decorator:
    """Adds the options of every command, and calls the function with a `Run` in their place."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def command(**arguments: Any) -> int:
            from gpuhound.cli.run import execute

            context = click.get_current_context()
            _refuse_empty_options(context)
            if arguments.pop("json"):
                if arguments["output"] not in ("table", "json"):
                    raise click.UsageError(f"Give --json or --format {arguments['output']}, not both.")
                arguments["output"] = "json"
            return execute(function, arguments, context)

        many = [click.option("--all-projects", is_flag=True, help="Every project that you can see.")]
        return stacked(
            click.option(
                "--project",
                metavar="ID",
                multiple=True,
                help=f"The project{', or several with commas' * several_projects}. Default: gcloud's.",
            ),
            *(many if several_projects else []),
            click.option(
                "--reservation-project",
                "reservation_projects",
                metavar="ID",
                multiple=True,
                help="An owner of shared reservations.",
            ),
            click.option("--format", "output", type=click.Choice(formats or ("table", "json")), default="table"),
            click.option("--json", is_flag=True, help="Short for --format json."),
            click.option("--demo", is_flag=True, help="Answer from an invented project, with no account."),
            click.option("--snapshot", type=click.Path(), metavar="FILE", help="Answer from a saved snapshot."),
            click.option("--prices/--no-prices", help="Fetch list prices; they are kept for a week."),
            click.option("--refresh", is_flag=True, help="Read the cached catalogue again."),
            click.option(
                "--ignore-default", metavar="KEY", multiple=True, help="Leave out a default of gpuhound.toml, or all."
            ),
            click.option("--verbose", is_flag=True, help="Show each call, and the identity that makes it."),
        )(command)

    return decorate


def without(*flags: str) -> Callable[[click.Command], click.Command]:
    """Takes away those of the options of `runs` that would do nothing for this command."""

    def decorate(command: click.Command) -> click.Command:
        command.params = [param for param in command.params if param.opts[0] not in flags]
        return command

    return decorate


changes = stacked(
    click.option("--dry-run", is_flag=True, help="Show the plan and the exact request, and send nothing."),
    click.option("--yes", "-y", is_flag=True, help="Do not ask."),
    runs(),
)
commit = click.option("--commit", is_flag=True, help="With --yes, agree to what cannot be undone.")
_regions = functools.partial(
    click.option,
    "--region",
    "--location",
    "regions",
    metavar="R",
    multiple=True,
    help="Names or globs, such as us or 'us-east*'.",
)
_zones = functools.partial(
    click.option, "--zone", "zones", metavar="Z", multiple=True, help="Names or globs; repeat it, or use commas."
)
places = stacked(_regions(), _zones())
only_regions = _regions(cls=Filter)
only_places = stacked(only_regions, _zones(cls=Filter))
which_zone = click.option("--zone", metavar="Z", multiple=True, help="Needed only if the name is in two zones.")
location = click.option("--location", "--region", metavar="REGION", help="The job's region.")
vms = click.option("--vms", type=int, default=1, metavar="N", help="How many VMs. Default: 1.")
machine_type = click.option("--machine-type", metavar="T", help="Default: the smallest that has the GPUs.")
gpu = click.option(
    "--gpu", metavar="GPU[:COUNT]", shell_complete=complete_gpu, help="The GPU, and how many for each VM."
)
only_gpu = click.option("--gpu", metavar="PATTERN", shell_complete=complete_gpu, help="Only those with this GPU.")
duration = click.option("--for", "--duration", "duration", metavar="DURATION", help="Such as 90m, 8h or 7d.")
until = click.option("--until", "--end", "until", metavar="TIME", help="Such as 18:00, or ISO 8601; local time.")
use_reservation = click.option(
    "--use-reservation", metavar="NAME", help="Take this reservation's shape, and run only in it."
)
workspace_region = click.option("--workspace-region", metavar="R", help="The Workbench workspace's region.")
workbench = stacked(
    click.option("--workbench", is_flag=True, help="Make it usable by apps of the Workbench workspace."),
    workspace_region,
)
specific = click.option("--specific", is_flag=True, help="Only VMs that name it consume it.")
wanted = stacked(
    click.option(
        "--gpu-memory",
        "--vram",
        type=_gigabytes,
        metavar="GB",
        help="The least GPU memory of one VM, over all its GPUs.",
    ),
    vms,
    click.option("--spot/--no-spot", help="Spot VMs."),
    click.option("--flex-start/--no-flex-start", help="Flex-start VMs."),
    machine_type,
    places,
    use_reservation,
    click.option("--no-reservation", is_flag=True, help="Consume no reservation."),
    click.option("--sort", type=click.Choice(["room", "price"]), help="The order within a verdict."),
    click.option("--max-price", type=float, metavar="USD", help="The highest list price for one VM and hour."),
)
vm_settings = stacked(
    click.option("--boot-disk-size", metavar="SIZE", help="Such as 200GB. Default: 100 GB, or the image's size."),
    click.option("--boot-disk-type", metavar="TYPE", help="Such as pd-ssd. Default: one that the machine can boot."),
    click.option("--boot-disk-kms-key", metavar="PATH", help="The Cloud KMS key for the boot disk and new data disks."),
    click.option("--shielded-secure-boot/--no-shielded-secure-boot", help="Turn Secure Boot on."),
    click.option("--tags", multiple=True, metavar="TAG,...", help="Network tags."),
    click.option("--network", metavar="NAME", help="Default: default."),
    click.option("--subnet", multiple=True, metavar="[REGION=]NAME", help="Repeat it for each region."),
    click.option("--no-address/--address", help="No external IP address."),
    click.option("--labels", "--label", multiple=True, metavar="KEY=VALUE,...", help="Labels for the VM."),
)


def act(run: "Run", make_plan: Callable[["gpuhound.Session"], "gpuhound.Action"], *, spends: bool = True) -> int:
    """Imported only here, so that --help stays quick."""
    from gpuhound.cli.acting import act

    return act(run, make_plan, spends=spends)
