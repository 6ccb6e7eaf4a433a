"""What the earlier commands of a script make, stop and delete, which the project does not show yet."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from gpuhound.dialects.interface import Item
from gpuhound.dialects.script.commands import Command
from gpuhound.dialects.syntax.common import placeholder_in
from gpuhound.dialects.syntax.shell.state import Invocation
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding, error
from gpuhound.model.setup import place_in
from gpuhound.model.shape import last_segment
from gpuhound.model.workload import Deletion, Setting, Stop, Workload

_MADE, _DELETED = "made", "deleted"
_STOPPED, _STOPPED_WITH_SSD, _STARTED = "stopped", "stopped with local SSD", "started"
_ANY_VM = "*"
_TEMPLATES = "instance-templates"
_ZONAL = ("instances", "reservations", "future-reservations")
_DISK_FLAGS = ("--keep-disks", "--delete-disks")
Found = tuple[Invocation, Command, Item]


def stored_by(command: Command) -> Mapping[str, str]:
    if command.path[1:4] in [("compute", "instances", verb) for verb in ("stop", "start", "resume")]:
        return _run_states(command)
    if command.path[1:4] == ("compute", "instances", "detach-disk"):  # it is then as free as a new one
        return {f"disks {last_segment(flag.value or '')}": _MADE for flag in command.flags.every("--disk")}
    verb, keys = _resources(command)
    if verb == "delete":
        if command.flags.last("--async"):  # it may still be there when the next command runs
            return {}
        vms = [f"{_project_mark(command)}{zone or ''} {name}" for zone, name in _named_vms(command, "delete")]
        marks = (f"{key} {mark}" for key in keys for mark in ("freed", _project_mark(command), _zone_mark(command)))
        disks = {f"{flag} {vm}": command.flags.value(flag) or "" for vm in vms for flag in _DISK_FLAGS}
        return dict.fromkeys((*keys, *marks, *vms), _DELETED) | disks
    families = (f"images {flag.value}" for flag in command.flags.every("--family") if keys)
    return dict.fromkeys((*keys, *families), _MADE)


def _run_states(command: Command) -> dict[str, str]:
    """A start may spell a VM's zone or project in another way than its stop, so it goes by the name alone."""
    if command.path[3] != "stop":
        # A switch of a command that is not in the table seems to own the name after it.
        words = (*command.path[4:], *filter(None, [command.flags.value("--async")]))
        names = [_ANY_VM if placeholder_in(word) else last_segment(word) for word in words] or [_ANY_VM]
        return {f"state {name}": _STARTED for name in names}
    vms = [] if command.flags.last("--async") else _named_vms(command, "stop")
    how = _STOPPED_WITH_SSD if command.flags.last("--discard-local-ssd") else _STOPPED
    stops = {f"stop {_project_mark(command)}{zone or ''} {name}": how for zone, name in vms}
    return stops | {f"state {name}": _STOPPED for _, name in vms}


def _stopped_first(run: Invocation, command: Command) -> Iterator[Stop]:
    start = f"stop {_project_mark(command)}"
    for key in (key for key in run.state.stored if key.startswith(start)):
        zone, _, name = key.removeprefix(start).partition(" ")
        is_down = run.stored(f"state {name}") == _STOPPED and run.stored(f"state {_ANY_VM}") is None
        if is_down and (how := run.stored(key)) in (_STOPPED, _STOPPED_WITH_SSD):
            yield Stop(zone or None, name, how == _STOPPED_WITH_SSD)


def _project_mark(command: Command) -> str:
    """Ends the key of what is deleted from the command's project, and starts that of each such VM."""
    project = command.flags.last("--project")
    return f"project {project.value if project else ''}: "


def _zone_mark(command: Command) -> str:
    return f"{_project_mark(command)}zone {command.flags.value('--zone')}"


def _named_vms(command: Command, verb: str) -> list[tuple[str | None, str]]:
    zone = command.flags.last("--zone")
    names = command.path[4:] if command.path[1:4] == ("compute", "instances", verb) else ()
    found = ((zone and zone.value, name) for name in names)
    return [
        (place_in(name) or zone, last_segment(name)) for zone, name in found if not placeholder_in(f"{zone} {name}")
    ]


def _deleted_first(run: Invocation, command: Command, workload: Workload) -> Iterator[Deletion]:
    """One that only may have been deleted counts if its name is taken again, as in "delete it if it exists"."""
    start = _project_mark(command)
    for key in (key for key in run.state.stored if key.startswith(start)):
        zone, _, name = key.removeprefix(start).partition(" ")
        if run.stored(key) == _DELETED or name in workload.names:
            keeps, deletes = (str(run.stored(f"{flag} {key}") or "") for flag in _DISK_FLAGS)
            yield Deletion(zone or None, name, keeps, deletes if deletes in ("", "boot", "data") else "all")


def _resources(command: Command) -> tuple[str, list[str]]:
    """Whether it creates or deletes, and a key for each resource that it names."""
    path = command.path
    if not (at := next((index for index, word in enumerate(path[:6]) if word in ("create", "delete")), 0)):
        return "", []
    return path[at], [_key(command, path[at - 1], name) for name in path[at + 1 :] if not placeholder_in(name)]


def _key(command: Command, kind: str, name: str) -> str:
    places = command.flags.every("--zone", "--project") if kind in _ZONAL else ()
    return f"{kind} {last_segment(name)}" + "".join(sorted(f" {flag.value}" for flag in places))


def in_context(found: Sequence[Found], script: str) -> list[Item]:
    items: list[Item] = []
    makers: dict[str, list[tuple[int, Item]]] = {}
    for run, command, item in found:
        keys = _resources(command)[1]
        conditions = {(f"{script} {number}", ok) for number, ok in run.conditions}
        # What was made and then deleted is like an alternative: it never holds quota together with what follows.
        if len(keys) == 1:
            conditions.add((f"{script} {run.number} exists", True))
        for key in (key for key in makers if run.stored(key) == _DELETED):
            conditions |= {(f"{script} {number} exists", False) for number, _ in makers[key]}
        item = replace(item, conditions=frozenset(conditions))
        if workload := item.workload:
            planned, deleted = frozenset(_planned(run, workload, keys)), tuple(_deleted_first(run, command, workload))
            stopped = tuple(_stopped_first(run, command))
            unverified = tuple(each for each in workload.unverified if run.stored(" ".join(each)) != _MADE)
            known = replace(
                workload, planned=planned, deleted_first=deleted, stopped_first=stopped, unverified=unverified
            )
            item = replace(item, workload=known, findings=(*item.findings, *_missing(run, command, workload)))
            templates = makers.get(f"{_TEMPLATES} {last_segment(workload.template or '')}", [])
            item = _from_template(item, run, [each for _, each in templates if not item.excludes(each)])
        for key in keys:
            makers.setdefault(key, []).append((run.number, item))
        items.append(item)
    return items


def _used(workload: Workload) -> dict[Setting, list[tuple[str, str]]]:
    """The kind and name of what each setting refers to."""
    setup = workload.vm_setup
    return {
        Setting.NETWORK: [
            *(("networks", nic.network or "default") for nic in setup.nics if nic.network or not nic.subnet),
            *(("subnets", nic.subnet) for nic in setup.nics if nic.subnet),
        ],
        Setting.IMAGE: [("images", disk.image) for disk in workload.disks if disk.image],
        Setting.EXISTING_DISKS: [("disks", disk.source) for disk in setup.existing_disks],
        Setting.ACCOUNT: [("service-accounts", (setup.service_account or "").partition("@")[0])],
    }


def _missing(run: Invocation, command: Command, workload: Workload) -> Iterator[Finding]:
    """What the project still shows, and the script has surely deleted. A path may lead to another project."""
    used = _used(workload)
    networks = [each for each in used[Setting.NETWORK] if each[0] == "networks"]
    others = [(_TEMPLATES, workload.template or ""), ("reservations", str(workload.reservation or ""))]
    for kind, name in (*networks, *others, *used[Setting.EXISTING_DISKS]):
        key, mark = _key(command, kind, name), _zone_mark(command) if kind == "disks" else _project_mark(command)
        if "/" not in name and run.stored(key) == run.stored(f"{key} {mark}") == _DELETED:
            message = f"An earlier line deletes {name}, which this command needs."
            yield error(codes.NOT_FOUND, message, "Delete it later, or create it again first.")


def _planned(run: Invocation, workload: Workload, keys: Sequence[str]) -> Iterator[Setting]:
    """Scripts mostly make such things only where they are missing, so one that may have been made counts."""
    for setting, resources in _used(workload).items():
        if any(run.stored(f"{kind} {last_segment(name)}") not in (None, _DELETED) for kind, name in resources):
            yield setting
    if keys and all(run.stored(f"{key} freed") is not None and run.stored(key) != _MADE for key in keys):
        yield Setting.NAME


def _from_template(item: Item, run: Invocation, templates: Sequence[Item]) -> Item:
    if any(each.workload != templates[0].workload for each in templates):
        cause = "the script makes the command's instance template in several ways."
        raise InputError(f"Line {run.line}: {cause}", "Check each of them by itself.")
    return replace(item, template=templates[0].workload) if templates else item
