"""The list of Batch jobs as text, grouped by cause."""

from gpuhound.model.answers.listings import JobRow, Listing
from gpuhound.model.shape import short_gpu
from gpuhound.model.text.commands import Command, gpuhound
from gpuhound.model.text.words import counted
from gpuhound.render.text.layout import Lines, Screen, blocks, bold, flat_table, local_times, minute, remedy, wrapped

MOST_OF_A_GROUP = 5


def job_lines(listing: Listing[JobRow], screen: Screen) -> Lines:
    """A cause is told once for the jobs that have it in one place and with one GPU, by the newest of them."""
    groups: dict[object, list[JobRow]] = {}
    for row in listing.rows:
        groups.setdefault((row.state, row.cause, row.project, row.region, row.gpu, row.engine), []).append(row)
    ordered = sorted(groups.values(), key=lambda rows: (rows[0].state == "FAILED", -len(rows)))
    return blocks(*(_group(rows, listing.many_projects, screen) for rows in ordered), local_times(screen))


def _group(rows: list[JobRow], many_projects: bool, screen: Screen) -> Lines:
    first, shown = rows[0], rows if screen.everything else rows[:MOST_OF_A_GROUP]
    kind = " ".join(filter(None, [first.state.lower(), first.gpu and short_gpu(first.gpu), first.engine, "job"]))
    place = f"{first.region} ({first.project})" if many_projects else first.region
    title = f"{counted(len(rows), kind)} in {place}" + (f" [{first.cause}]" if first.cause else "")
    cells = [(row.name, row.machine_type, minute(row.created_at)) for row in shown]
    left = len(rows) - len(shown)
    why = gpuhound("why job", first.name, location=first.region, project=first.project)
    return [
        *map(bold, wrapped(title, screen)),
        *wrapped(first.reason, screen, 2),
        *remedy(Command(first.command) if first.command else first.remedy, screen),
        *flat_table(["NAME", "MACHINE", "SUBMITTED"], cells, screen.width, 2),
        *(wrapped(f"({left} more; --all lists them.)", screen, 2) if left else []),
        *remedy(f"For every cause: `{why}`.", screen),
    ]
