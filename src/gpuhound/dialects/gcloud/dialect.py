"""gcloud commands, as a dialect."""

import shlex

from gpuhound.dialects.gcloud.compute import SPELLINGS
from gpuhound.dialects.gcloud.emit import emit_command
from gpuhound.dialects.interface import Dialect
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, Option, note
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.names import NEW_NAME
from gpuhound.model.vm import WORKLOAD_SETTINGS
from gpuhound.model.workload import NO_RESERVATION, Setting, Workload
from gpuhound.services.compute import emitted_specs


class _Gcloud(Dialect):
    name = "gcloud"
    vm_settings = WORKLOAD_SETTINGS

    def emit(self, option: Option, workload: Workload) -> str:
        return "\n".join(shlex.join(emit_command(spec)) for spec in emitted_specs(option, workload, NEW_NAME))

    def cautions(self, workload: Workload) -> list[Finding]:
        too_old = note(codes.GCLOUD_VERSION, "gcloud 528 and older lack flex-start.", "Update gcloud, or use `launch`.")
        return [too_old] if workload.model is Provisioning.FLEX_START else []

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
