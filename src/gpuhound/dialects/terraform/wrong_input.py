"""What people pass in place of a plan in JSON, and how to get the plan from it."""

import json
import re

from gpuhound.model.errors import InputError
from gpuhound.model.text.commands import Command, gpuhound

HEAD_BYTES = 64 * 1024
_UNNAMED = "The input"
_BINARY = re.compile(r"\APK\x03\x04.{26}tf(?:plan|state)", re.S)
_PLAN = re.compile(
    r'(?:\[command\].*\n)?\s*\{\s*"(?:format_version|terraform_version|variables|planned_values|resource_changes|'
    r'resource_drift|output_changes|prior_state|configuration|checks|timestamp|applyable|complete|errored)"\s*:'
)
_LOOKALIKES = {
    "is the log of `plan -json`, which has no attributes": r'\A\s*\{\s*"@level"\s*:',
    "is a Terraform state, which says what exists and not what will change": (
        r'\A\s*\{\s*(?:"version"\s*:\s*[0-9]+\s*,\s*"terraform_version"|"format_version"\s*:\s*"[0-9.]+"\s*'
        r'(?:\}|,\s*"terraform_version"\s*:\s*"[^"]*"\s*,\s*"values"))'
    ),
    "is a Terraform configuration, whose values only a plan works out": (
        r'^(?:(?:resource|data|module|provider|variable|output)(?: +"[\w-]+"){1,2}|terraform|locals) *\{'
        r'|\A\s*\{\s*"(?:resource|provider|terraform|module|variable)"\s*:\s*[{\[]'
    ),
    "is a plan as text": r"^(?:Terraform|OpenTofu) (?:used the selected providers|will perform the following)",
}


def is_terraform(data: bytes) -> bool:
    """A plan in JSON, or anything else of Terraform's."""
    head = _head(data)
    return bool(_PLAN.match(head) or _BINARY.match(head) or (_lookalike(head) and not head.startswith("#!")))


def not_a_plan(data: bytes, file: str | None, why: str) -> InputError:
    head, source = _head(data), file or _UNNAMED
    if _BINARY.match(head):
        return InputError(f"{source} is a binary plan, which only Terraform can read.", _show(file or "tfplan"))
    if what := _lookalike(head):
        return InputError(f"{source} {what}.", _plan_and_show())
    if head.startswith("[command]"):
        message = f"{source} has lines that the wrapper of GitHub's setup-terraform action added."
        return InputError(message, "Set `terraform_wrapper: false` on that action.")
    return InputError(f"{source} is not a whole Terraform plan: {why}.", _plan_and_show())


def failed(file: str | None) -> InputError:
    source = file or _UNNAMED
    message = f"{source} is from a plan that failed, so it lacks resources. Fix the errors of `terraform plan` first."
    return InputError(message, _plan_and_show())


def _head(data: bytes) -> str:
    encoding = "latin-1" if data.startswith(b"PK") else json.detect_encoding(data)
    return data[:HEAD_BYTES].decode(encoding, errors="replace")


def _lookalike(head: str) -> str | None:
    return next((what for what, pattern in _LOOKALIKES.items() if re.search(pattern, head, re.M)), None)


def _show(plan_file: str) -> str:
    return f"{Command(('terraform', 'show', '-json', plan_file))} | {gpuhound('check', '-', project=None)}"


def _plan_and_show() -> str:
    return f"{Command(('terraform', 'plan', '-out', 'tfplan'))} && {_show('tfplan')}"
