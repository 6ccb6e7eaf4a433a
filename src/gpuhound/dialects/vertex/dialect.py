"""A custom job's config file, as a dialect."""

import re

from gpuhound.dialects.interface import Dialect, Document, Input
from gpuhound.dialects.syntax.document.paths import path_text
from gpuhound.dialects.vertex.names import IN_POOL, enum_of
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding
from gpuhound.model.shape import Provisioning
from gpuhound.model.text.commands import Remedy
from gpuhound.model.workload import NO_RESERVATION, Setting

_POOLS_KEY = re.compile(rb"""\bworker_?[pP]ool_?[sS]pecs["']?\s*:""")


class _Vertex(Dialect):
    name = "vertex"

    def recognises(self, given: Input) -> bool:
        """A Batch job may have the word in a script."""
        return bool(_POOLS_KEY.search(given.data)) and not re.search(rb"task_?[gG]roups", given.data)

    def read(self, given: Input) -> Document:
        from gpuhound.dialects.vertex.document import read_config  # most inputs are only offered to this dialect

        return read_config(self, given)

    def spell(self, edit: Edit) -> str:
        match edit.setting, edit.value:
            case Setting.RESERVATION, None:
                return "In the config file, set machineSpec.reservationAffinity to ANY_RESERVATION, with no name"
            case Setting.RESERVATION, name:
                if name == NO_RESERVATION:
                    return "Remove machineSpec.reservationAffinity"
                return f"Set machineSpec.reservationAffinity.values to [{name}]"
            case Setting.MODEL, model:
                return f"Set scheduling.strategy to {'STANDARD' if model == Provisioning.RESERVATION_BOUND else model}"
            case setting, value if setting in IN_POOL:
                return f"Set {path_text(IN_POOL[setting])} to {enum_of(value) if setting is Setting.GPU else value}"
        return str(edit)

    def remedy(self, finding: Finding) -> Remedy:
        if finding.code in (codes.RESERVATION_DECLINED, codes.RESERVATION_NOT_NAMED):
            return (
                "A job uses no reservation unless its config file sets machineSpec.reservationAffinity. "
                f"Check that file with --use-reservation {finding.reservation} to get it written."
            )
        return super().remedy(finding)


DIALECT = _Vertex()
