"""`launch`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import gpuhound
from gpuhound.cli import options

if TYPE_CHECKING:
    from gpuhound.cli.run import Run


@click.command(short_help="Create a GPU VM wherever there is stock, and never twice.")
@click.argument("name")
@click.option(
    "--gpu",
    metavar="GPU[:COUNT]",
    multiple=True,
    shell_complete=options.complete_gpu,
    help="Repeat it for an order of preference.",
)
@options.wanted
@options.duration
@options.until
@click.option("--keep", is_flag=True, help="Let it run until you stop it.")
@click.option("--wait", metavar="DURATION", help="Keep trying for this long.")
@click.option("--image", help="A name or path. Default: Ubuntu with an NVIDIA driver.")
@click.option("--image-family", metavar="FAMILY", help="The newest image of this family.")
@click.option("--image-project", metavar="ID", help="The project that holds the image.")
@options.vm_settings
@click.option("--create-disk", multiple=True, metavar="size=SIZE[,type=TYPE][,name=NAME]", help="A new data disk.")
@click.option("--disk", multiple=True, metavar="name=NAME[,mode=ro]", help="An existing disk to attach.")
@click.option("--service-account", metavar="EMAIL", help="Default: Compute Engine's own.")
@click.option("--no-service-account", is_flag=True, help="No service account and no scopes.")
@click.option("--scopes", multiple=True, help="URLs, or gcloud's names such as cloud-platform.")
@click.option("--metadata", multiple=True, metavar="KEY=VALUE,...", help="Metadata for the VM.")
@click.option("--startup-script", type=click.File(encoding="utf-8-sig"), metavar="FILE", help="Runs at every boot.")
@click.option("--template", metavar="NAME", help="An instance template, for all other settings.")
@click.option("--force", is_flag=True, help="Also try places that only image, network, policy or IAM checks block.")
@click.option("--all", "everything", is_flag=True, help="List every place in the plan and in the result.")
@options.changes
def launch(run: Run, name: str, gpu: tuple[str, ...], everything: bool, **given: Any) -> int:
    """Create the VM NAME, trying the places that `find` ranks until one has stock.

    --for and --until stop the VM and keep its disk. Running the command again creates nothing more.

    \b
    Examples:
      gpuhound launch trainer --gpu l4 --gpu t4 --region 'us-*' --for 8h
      gpuhound launch tuner --gpu-memory 48 --region us-central1 --for 8h
      gpuhound launch big --gpu h100-80gb:8 --region '*' --wait 6h --for 2d
    """
    from gpuhound.cli.vm_flags import take_settings

    run.screen = run.screen._replace(everything=everything)
    settings = take_settings(given)
    return options.act(run, lambda session: gpuhound.launch(session, name, list(gpu), settings=settings, **given))
