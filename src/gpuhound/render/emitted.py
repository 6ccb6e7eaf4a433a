"""What goes to standard error beside an emitted command."""

from gpuhound.model.listings import Emitted
from gpuhound.render.findings import finding_lines
from gpuhound.render.layout import Lines, Screen, wrapped
from gpuhound.render.options import headline


def emitted_notes(answer: Emitted, screen: Screen) -> Lines:
    lines, best = headline(answer, screen) + finding_lines(answer.deciding_findings, screen), answer.options[0]
    if answer.dialect == "batch":
        lines += wrapped(
            f"Merge this into the job, and submit it with --location {best.zone.rpartition('-')[0]}.", screen
        )
    if answer.dialect == "wb":
        box = (
            f"tick 'Use a specific reservation' and pick {best.reservation}" if best.specific else "pick no reservation"
        )
        lines += wrapped(f"In Workbench's form: choose zone {best.zone} and {best.shape}, and {box}.", screen)
    return lines
