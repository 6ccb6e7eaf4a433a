"""Every type that a caller meets. Each is also a name of the package."""

from gpuhound.api.finding.question import Wanted as Wanted
from gpuhound.changes.action import Action as Action
from gpuhound.model.answers.checked import (
    CheckedWithFix as CheckedWithFix,
    CheckedWorkloads as CheckedWorkloads,
    WorkloadAnswer as WorkloadAnswer,
)
from gpuhound.model.answers.found import Found as Found, NextStep as NextStep
from gpuhound.model.answers.listings import (
    Checked as Checked,
    Emitted as Emitted,
    Explanation as Explanation,
    FutureDetail as FutureDetail,
    FutureRow as FutureRow,
    GpuRow as GpuRow,
    JobRow as JobRow,
    Listing as Listing,
    Probe as Probe,
    QuotaRequestRow as QuotaRequestRow,
    QuotaRow as QuotaRow,
    ReservationDetail as ReservationDetail,
    ReservationRow as ReservationRow,
    Slot as Slot,
    VmListing as VmListing,
    VmRow as VmRow,
    VmTotals as VmTotals,
    ZoneRow as ZoneRow,
)
from gpuhound.model.answers.plans import (
    Attempt as Attempt,
    Call as Call,
    Connection as Connection,
    Cost as Cost,
    Event as Event,
    Instance as Instance,
    Leftover as Leftover,
    Outcome as Outcome,
    Plan as Plan,
)
from gpuhound.model.errors import (
    CloudError as CloudError,
    GpuhoundError as GpuhoundError,
    InputError as InputError,
    NotFoundError as NotFoundError,
    UndecidedError as UndecidedError,
)
from gpuhound.model.findings import (
    Answer as Answer,
    Assessment as Assessment,
    Edit as Edit,
    Finding as Finding,
    Option as Option,
    Severity as Severity,
    Verdict as Verdict,
)
from gpuhound.model.project.resources import (
    AttachedDisk as AttachedDisk,
    FutureReservation as FutureReservation,
    QuotaRequest as QuotaRequest,
    Reservation as Reservation,
    TimeLimit as TimeLimit,
    Vm as Vm,
)
from gpuhound.model.setup import ExistingDisk as ExistingDisk, Nic as Nic
from gpuhound.model.shape import Provisioning as Provisioning, Shape as Shape
from gpuhound.model.text.commands import Command as Command
from gpuhound.model.text.times import Clock as Clock
from gpuhound.model.vm import VmSettings as VmSettings
from gpuhound.model.workload import Disk as Disk, ReservationRef as ReservationRef, Setting as Setting
