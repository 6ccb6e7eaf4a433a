"""What goes to standard error beside an emitted command."""

from gpuhound.model.answers.listings import Emitted
from gpuhound.model.places import region_of
from gpuhound.render.text.findings import finding_lines
from gpuhound.render.text.headline import headline
from gpuhound.render.text.layout import Lines, Screen, facts, wrapped


def emitted_notes(answer: Emitted, screen: Screen) -> Lines:
    lines, best = headline(answer, screen) + finding_lines(answer.deciding_findings, screen), answer.options[0]
    if answer.dialect == "batch":
        lines += wrapped(f"Merge this into the job, and submit it with --location {region_of(best.zone)}.", screen)
    if answer.dialect == "wb":
        box = f"tick it and pick {best.reservation}" if best.specific else "leave it unticked"
        gpus = f"{best.gpu_count} x {best.gpu}" if best.gpu else "none"
        form = {"Zone": best.zone, "Machine type": str(best.machine_type), "GPUs": gpus}
        lines += ["In Workbench's own form, choose:", *facts(form | {"Use a specific reservation": box}, screen)]
    return lines
