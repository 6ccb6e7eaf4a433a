"""Several GPUs side by side: a line for each type and count, with its best place."""

from collections.abc import Sequence

from gpuhound.model.findings import Option
from gpuhound.model.places import region_of
from gpuhound.render.text.layout import Lines, Screen, fits, flat_table, wrapped
from gpuhound.render.text.options import SIZE_HEAD, gpus_text, price_text, sizes


def comparison_lines(options: Sequence[Option], screen: Screen) -> Lines:
    """`options` are best first. The machine type's name is left out where the screen is too narrow for it."""
    groups: dict[str | None, list[Option]] = {}
    for option in options:
        groups.setdefault(gpus_text(option), []).append(option)
    many_projects = len({option.project for option in options}) > 1
    head = ["VERDICT", "GPUS", "MACHINE", *SIZE_HEAD, "LIST $/H", "PROJECT", "WHERE"]

    def cells(*, machine: bool) -> list[tuple[object, ...]]:
        return [
            (
                best.verdict,
                gpus,
                best.machine_type if machine else None,
                *sizes(best),
                price_text(best),
                best.project if many_projects else None,
                _where(best, others),
            )
            for gpus, (best, *others) in groups.items()
        ]

    whole = cells(machine=True)
    lines = flat_table(head, whole if fits(head, whole, screen) else cells(machine=False), screen.width)
    key = wrapped("+N is the number of other regions.", screen) if any("+" in str(row[-1]) for row in whole) else []
    return lines + key if whole else []


def _where(best: Option, others: list[Option]) -> str:
    region = region_of(best.zone)
    more = {region_of(each.zone) for each in others if each.verdict.usable or not best.verdict.usable} - {region}
    return (best.zone if best.reserved_vms else region) + (f" +{len(more)}" if more else "")
