"""What keeps a stopped VM from starting, beside quota and reservations."""

from collections.abc import Iterator
from datetime import datetime

from gpuhound.model import codes
from gpuhound.model.findings import Finding, error, warning
from gpuhound.model.project.resources import Vm
from gpuhound.model.project.snapshot import Snapshot
from gpuhound.model.scope import command_in
from gpuhound.model.text.times import duration_text, local_and_utc
from gpuhound.model.vm import ANY_RUN


def start_findings(vm: Vm, snapshot: Snapshot, now: datetime, *, keeps_limit: bool = True) -> Iterator[Finding]:
    if vm.start_restricted:
        yield error(codes.START_BARRED, f"Google has barred {vm.name} from starting.", "Ask Google Cloud's support.")
    if not (keeps_limit and (limit := vm.limit)):
        return
    anew = command_in(snapshot, "start", vm.name, zone=vm.zone, for_="8h")
    if limit.until and limit.until - ANY_RUN[0] < now:
        message = f"Its time limit ended {local_and_utc(limit.until)}. Google starts it only with a new one, or none."
        yield error(codes.TIME_LIMIT, message, anew)
    elif limit.deletes:
        when = f"after {duration_text(limit.run_for)}" if limit.run_for else "when it is reached"
        message = f"Its time limit deletes it {when}, with its auto-delete disks. A new limit only stops it."
        yield warning(codes.TIME_LIMIT, message, anew)
