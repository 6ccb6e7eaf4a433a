"""Terraform, as a dialect. Every input is offered to it, so it loads the reader only for its own."""

from gpuhound.dialects.interface import Dialect, Document, Input
from gpuhound.dialects.terraform.wrong_input import is_terraform
from gpuhound.model.findings import Option
from gpuhound.model.limits import MOST_INPUT_BYTES
from gpuhound.model.vm import WORKLOAD_SETTINGS
from gpuhound.model.workload import Workload


class _Terraform(Dialect):
    name = "terraform"
    most_bytes = MOST_INPUT_BYTES
    vm_settings = WORKLOAD_SETTINGS

    def recognises(self, given: Input) -> bool:
        return is_terraform(given.data)

    def read(self, given: Input) -> Document:
        from gpuhound.dialects.terraform.reader import read_plan

        return read_plan(given)

    def emit(self, option: Option, workload: Workload) -> str:
        from gpuhound.dialects.terraform.emit import emit_resources

        return emit_resources(option, workload)


DIALECT = _Terraform()
