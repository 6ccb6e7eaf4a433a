"""What goes to standard error beside an emitted command."""

from gpuhound.model.answers.listings import Emitted
from gpuhound.model.places import region_of
from gpuhound.render.text.findings import finding_lines
from gpuhound.render.text.headline import headline
from gpuhound.render.text.layout import Lines, Screen, facts, wrapped

_HOW_TO_USE = {
    "batch": "Merge this into the job, and submit it with --location {region}.",
    "gke": "Put in your cluster, which has to be in {region}. For a zonal one, --location is its zone.",
    "nextflow": "Add this to nextflow.config, and give the processes that need the GPU the label `gpu`.",
    "dsub": "Put in your own bucket, image and command.",
}


def emitted_notes(answer: Emitted, screen: Screen) -> Lines:
    lines, best = headline(answer, screen) + finding_lines(answer.deciding_findings, screen), answer.options[0]
    if use := _HOW_TO_USE.get(answer.dialect):
        lines += wrapped(use.format(region=region_of(best.zone)), screen)
    if answer.dialect == "wb":
        box = f"tick it and pick {best.reservation}" if best.specific else "leave it unticked"
        gpus = f"{best.gpu_count} x {best.gpu}" if best.gpu else "none"
        form = {"Zone": best.zone, "Machine type": str(best.machine_type), "GPUs": gpus}
        lines += ["In Workbench's own form, choose:", *facts(form | {"Use a specific reservation": box}, screen)]
    return lines
