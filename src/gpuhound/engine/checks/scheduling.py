"""Is the machine sold this way, and do the scheduling settings suit it?"""

from collections.abc import Iterator
from typing import Any

from gpuhound.engine.interface import RequestCase, Unread, check, service_of
from gpuhound.engine.search.commands import slots_command
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, error, warning
from gpuhound.model.hardware import series_of, series_with
from gpuhound.model.project.snapshot import Part
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.words import either
from gpuhound.model.vm import ANY_RUN, FLEX_START_RUN
from gpuhound.model.workload import Purpose, Setting, Workload


@check(
    RequestCase,
    reads=[Part.MACHINE_TYPES],
    unread=Unread.PARTIAL,
    applies=lambda workload: not workload.booking,
    per_kind=True,
)
def sold_this_way(case: RequestCase) -> Iterator[Finding]:
    workload, snapshot, service = case.workload, case.snapshot, service_of(case.workload)
    shape, model = workload.shape, service.purchase_model(workload)
    series = series_of(shape.machine_type)
    candidates = [series]
    if shape.gpu and not shape.machine_type:
        machines = (
            each
            for each in snapshot.machine_types.values()
            if (each.gpu, each.gpu_count) == (shape.gpu, shape.gpu_count)
        )
        candidates = [series_of(each.name) for each in machines] or series_with(shape.gpu) or candidates
    # A named reservation decides the model, and the reservation rules check that.
    left_to_reservation = workload.reservation and not model.preemptible and series.bookings
    if not (left_to_reservation or any(each.sells(model) for each in candidates)):
        sold = [each.label for each in candidates[0].models if service.chooses_model]
        if "calendar" in candidates[0].bookings:
            sold.append(f"a future reservation (`{slots_command(workload, snapshot)}`)")
        elif "block" in candidates[0].bookings:
            sold.append("a capacity block from Google's account team")
        message = f"{shape.machine_type or shape.gpu} is not sold as a {model.label} VM."
        yield error(
            codes.MODEL_UNSUPPORTED,
            message,
            f"Use {either(sold or ['a larger machine'])}.",
            setting=Setting.MODEL,
        )
    if model is Provisioning.RESERVATION_BOUND and workload.reservation is None:
        message = "A reservation-bound VM has to name its reservation."
        yield error(codes.RESERVATION_MODEL, message, "Pass --use-reservation NAME.", setting=Setting.MODEL)


def _scheduled_by_user(workload: Workload) -> bool:
    return service_of(workload).direct and not workload.booking


@check(RequestCase, applies=_scheduled_by_user, per_kind=True)
def has_an_end(case: RequestCase) -> Iterator[Finding]:
    workload = case.workload
    if workload.model is Provisioning.RESERVATION_BOUND and not workload.termination_action:
        message = "A reservation-bound VM has to say what happens to it when the reservation ends."
        yield error(codes.RESERVATION_MODEL, message, edits=(Edit(Setting.TERMINATION_ACTION, "STOP"),))
    if workload.model is Provisioning.FLEX_START and not workload.time_limited:
        edits = (Edit(Setting.TIME_LIMIT, "1d", safe=False),)
        yield error(codes.MODEL_UNSUPPORTED, "A flex-start VM needs a time limit, of up to 7 days.", edits=edits)


def _limit_is_given(workload: Workload) -> bool:
    """A command that acts refuses such a limit as bad input."""
    return workload.purpose is Purpose.CHECK and service_of(workload).limits_each_vm and not workload.restart


@check(
    RequestCase, unread=Unread.NOTE, about=[Setting.TIME_LIMIT], applies=_limit_is_given, per_kind=True, forceable=True
)
def time_limit_is_allowed(case: RequestCase) -> Iterator[Finding]:
    workload = case.workload
    length = workload.length(case.snapshot.taken_at)
    if workload.model is Provisioning.FLEX_START:
        (least, most), rule = FLEX_START_RUN, "A flex-start VM's time limit is from 10 minutes to 7 days"
    else:
        (least, most), rule = ANY_RUN, "A VM's time limit is from 30 seconds to 120 days"
    if length is not None and not least <= length <= most:
        message = (
            f"{rule}{' from now' * bool(workload.until)}, and this one is {'shorter' if length < least else 'longer'}."
        )
        yield error(codes.TIME_LIMIT, message, "Set one in that range.", setting=Setting.TIME_LIMIT)


@check(
    RequestCase,
    about=[Setting.MAINTENANCE],
    applies=lambda workload: workload.shape.gpu and _scheduled_by_user(workload),
    per_kind=True,
)
def does_not_migrate(case: RequestCase) -> Iterator[Finding]:
    facts: dict[str, Any] = {"setting": Setting.MAINTENANCE, "edits": (Edit(Setting.MAINTENANCE, "TERMINATE"),)}
    if case.workload.maintenance == "MIGRATE":
        yield error(codes.MAINTENANCE_POLICY, "A VM with GPUs cannot live-migrate.", **facts)
    elif case.workload.maintenance is None and not case.workload.model.preemptible:
        message = "The maintenance policy defaults to live migration, which a VM with GPUs cannot do."
        # One such VM that named its reservation is known to have been created.
        yield (warning if case.workload.reservation else error)(codes.MAINTENANCE_POLICY, message, **facts)
