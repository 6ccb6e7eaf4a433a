"""gcloud commands, as a dialect."""

import shlex
from datetime import timedelta

from gpuhound.dialects.gcloud.compute import SPELLINGS
from gpuhound.dialects.gcloud.emit import emit_command
from gpuhound.dialects.interface import NEW_NAME, Dialect
from gpuhound.model.findings import Edit, Option
from gpuhound.model.shape import Provisioning
from gpuhound.model.workload import NO_RESERVATION, Setting, Workload
from gpuhound.services.compute import settings_of, split_by_reservation, vm_spec

FLEX_START_DAY = timedelta(days=1)


class _Gcloud(Dialect):
    name = "gcloud"
    writes_vm_settings = True

    def emit(self, option: Option, workload: Workload) -> str:
        run_for = FLEX_START_DAY if option.provisioning_model is Provisioning.FLEX_START else None
        specs = (
            vm_spec(part, names, settings_of(workload), any_reservation=workload.any_reservation, run_for=run_for)
            for part, names in split_by_reservation(option, NEW_NAME, workload.vms)
        )
        return "\n".join(shlex.join(emit_command(spec)) for spec in specs)

    def spell(self, edit: Edit) -> str:
        match edit.setting, edit.value:
            case Setting.RESERVATION, None:
                return "Remove --reservation and --reservation-affinity"
            case Setting.RESERVATION, name if name != NO_RESERVATION:
                return f"Set --reservation-affinity=specific --reservation={name}"
            case Setting.TIME_LIMIT, length:
                return f"Set --max-run-duration={length}"
            case Setting.MODEL | Setting.MAINTENANCE | Setting.TERMINATION_ACTION | Setting.MACHINE_TYPE, value:
                return f"Set {SPELLINGS[edit.setting][0]}={value}"
        return str(edit)


DIALECT = _Gcloud()
