"""gcloud's properties as a script sets them: by a flag, by CLOUDSDK_* or by `gcloud config set`, in that order."""

import re
from collections.abc import Iterator, Mapping

from gpuhound.dialects.interface import Input
from gpuhound.dialects.script.commands import Command
from gpuhound.dialects.syntax.flags import Flags, filled
from gpuhound.dialects.syntax.shell.state import Invocation
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Finding, note, warning

CONFIGURATION = "active/config_name"
_LOGIN = "login"
# gpuhound reads as its user does, so a command that acts as someone else, or somewhere else, may see another project.
_IDENTITY = {
    CONFIGURATION: "--configuration",
    "core/account": "--account",
    "auth/impersonate_service_account": "--impersonate-service-account",
    "auth/access_token_file": "--access-token-file",
    "auth/credential_file_override": "--credential-file-override",
    "core/universe_domain": "--universe-domain",
    "api_endpoint_overrides/compute": "",
    "api_endpoint_overrides/batch": "",
}
_GETTER = re.compile(r"(?:\$\(|`) *gcloud config get(?:-value)? ([\w/]+)(?: -q| --quiet| 2> ?/dev/null)* *[)`]")
_FLAGS = {"core/project": "--project", "compute/zone": "--zone"}


def stored_by(command: Command) -> Mapping[str, str]:
    match command.path:
        case ["gcloud", "config", "set", name, value] if not _reads_itself(value, _full(name)):
            return {_full(name): value}
        case ["gcloud", "config", "unset", name]:
            return {_full(name): ""}
        case ["gcloud", "config", "configurations", "activate" | "create", name]:
            return {} if command.flags.last("--no-activate") else {CONFIGURATION: name}
        case ["gcloud", "auth", "activate-service-account", *_]:
            return {_LOGIN: "a service account"}
    return {}


def _full(name: str) -> str:
    return name if "/" in name else f"core/{name}"


def _variable(name: str) -> str:
    return f"CLOUDSDK_{name.replace('/', '_').upper()}"


def _reads_itself(value: str | None, name: str) -> bool:
    """`$(gcloud config get-value project)` is the project that the command would use anyway."""
    getter = _GETTER.fullmatch(value or "")
    return getter is not None and _full(getter[1]) == name


class Properties:
    def __init__(self, run: Invocation, given: Input) -> None:
        self._run, self._given, self._exported = run, given, run.exported()

    def get(self, name: str) -> str | None:
        """None where the user's own setting holds."""
        if (value := self._set(name)) is None and (line := self._run.state.unread_line):
            remedy = f"Give the command {_FLAGS.get(name, 'the flag for it')}, or set the property after that line."
            raise InputError(f"Line {line} runs code that is not read, and may set {name}.", remedy)
        if value == "" and self._given.setting(name):
            raise InputError(f"The script unsets {name}.", f"Give the command {_FLAGS.get(name, 'the flag for it')}.")
        return filled(name, value) if value else None

    def _set(self, name: str) -> str | None:
        exported, stored = self._exported.get(_variable(name)), self._run.stored(name)
        if exported is None or _reads_itself(exported, name):
            return stored
        return exported or stored or exported

    def without_defaults(self, flags: Flags) -> Flags:
        for name, spelling in _FLAGS.items():
            if (flag := flags.last(spelling)) and _reads_itself(flag.value, name) and self._set(name) is None:
                flags = flags.without(spelling)
        return flags

    def refuse_other_identity(self, flags: Flags) -> None:
        if "CLOUDSDK_CONFIG" in self._exported:
            message = "The script sets CLOUDSDK_CONFIG, so gcloud may use another account and project."
            raise InputError(message, "Set it where gpuhound runs instead.")
        for name, flag in _IDENTITY.items():
            wanted = flags.text(flag) or self._set(name)
            if wanted is not None and filled(name, wanted) != (self._given.setting(name) or ""):
                source = flag if flags.last(flag) else f"The script's {name}"
                message = f"{source} is {wanted or 'unset'}, which is not what gpuhound runs with."
                raise InputError(message, f"Run gpuhound with {_variable(name)}={wanted} in its environment.")

    def findings(self, flags: Flags) -> Iterator[Finding]:
        for name, flag in _FLAGS.items():
            variable, stored = _variable(name), self._run.stored(name)
            inherited = variable in self._given.environment and variable not in self._exported
            if stored and inherited and not flags.last(flag) and stored != self._given.setting(name):
                message = (
                    f"It was checked with the script's {name}, {stored}, which {variable} overrides in this shell."
                )
                yield warning(codes.SCRIPT_ASSUMED, message, f"Unset {variable} before you run it.")
        if login := self._run.stored(_LOGIN):
            yield note(codes.SCRIPT_ASSUMED, f"The script logs in as {login}; it was checked with your credentials.")
