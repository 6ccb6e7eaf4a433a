"""The JSON of `terraform show -json PLANFILE`. What is not needed is skipped, and the rest is decoded on demand."""

import json
import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Raw, Struct

from gpuhound.dialects.terraform import wrong_input
from gpuhound.model.errors import InputError

T = TypeVar("T")
KEY = r'\[(?:[0-9]+|"(?:[^"\\]|\\.)*")\]'
"""An instance key. It may hold dots and brackets, so an address cannot be split."""
_STEP = re.compile(rf"module\.([^.\[]+)({KEY})?")
_NULL = Raw(b"null")


class MalformedPlanError(InputError):
    """Terraform would not have written it, so none of it can be relied on."""


class Step(NamedTuple):
    """A module call. Without a key it stands for all of its instances."""

    name: str
    key: str | None


Scope = tuple[Step, ...]


class Action(Enum):
    NONE = auto()
    CREATE = auto()
    UPDATE = auto()
    DELETE = auto()
    REPLACE = auto()
    CREATE_THEN_DELETE = auto()


_ACTIONS = {
    ("no-op",): Action.NONE,
    ("read",): Action.NONE,
    ("forget",): Action.NONE,
    ("create",): Action.CREATE,
    ("create", "forget"): Action.CREATE,
    ("forget", "create"): Action.CREATE,
    ("update",): Action.UPDATE,
    ("delete",): Action.DELETE,
    ("delete", "create"): Action.REPLACE,
    ("create", "delete"): Action.CREATE_THEN_DELETE,
}


class Change(Struct, gc=False):
    actions: tuple[str, ...]
    before: Raw = _NULL
    after: Raw = _NULL
    after_unknown: Raw = _NULL
    replace_paths: tuple[tuple[str | int, ...], ...] | None = None


class Resource(Struct, eq=False, gc=False):
    """One instance of a resource."""

    address: str
    mode: str
    type: str
    name: str
    change: Change
    module_address: str = ""
    deposed: str | None = None

    @property
    def action(self) -> Action:
        if self.change.actions not in _ACTIONS:
            raise MalformedPlanError(f"The plan has an action for {self.address} that gpuhound does not know.")
        return _ACTIONS[self.change.actions]

    @property
    def is_managed(self) -> bool:
        return self.mode not in ("data", "ephemeral")

    @property
    def scope(self) -> Scope:
        return _scope(self.module_address)

    @property
    def local_address(self) -> str:
        """As its module's configuration has it."""
        return f"{'data.' * (self.mode == 'data')}{self.type}.{self.name}"

    @property
    def key(self) -> str | None:
        return self.address.removeprefix(self.module_address).lstrip(".").removeprefix(self.local_address) or None

    @property
    def unknown(self) -> dict[str, Any]:
        """Mirrors the planned values, with True for each that is not known."""
        marks = decode(self.change.after_unknown, object, self.address)
        return marks if isinstance(marks, dict) else {}


class Expression(Struct):
    references: tuple[str, ...] = ()


class Declared(Struct, eq=False):
    """A resource block."""

    address: str
    provider_config_key: str = ""
    expressions: dict[str, Raw] = {}
    for_each_expression: Expression | None = None


class Output(Struct):
    expression: Expression | None = None


class Module(Struct):
    resources: tuple[Declared, ...] = ()
    module_calls: dict[str, "Call"] = {}
    outputs: dict[str, Output] = {}


class Call(Struct):
    module: Module = msgspec.field(default_factory=Module)
    expressions: dict[str, Expression] = {}
    for_each_expression: Expression | None = None


class Provider(Struct):
    expressions: dict[str, Raw] = {}


class _Configuration(Struct):
    provider_config: dict[str, Provider] = {}
    root_module: Module = msgspec.field(default_factory=Module)


class Relevant(Struct):
    """An attribute that something refers to. The plan does not say what."""

    resource: str
    attribute: tuple[str | int, ...] = ()


class _Document(Struct):
    format_version: str = ""
    planned_values: Raw = Raw()
    resource_changes: tuple[Resource, ...] | None = None
    configuration: _Configuration = msgspec.field(default_factory=_Configuration)
    variables: dict[str, Raw] | None = None
    relevant_attributes: tuple[Relevant, ...] | None = None
    errored: bool = False
    complete: bool = True


class Plan:
    def __init__(self, data: bytes, file: str | None) -> None:
        document = _document(data, file)
        self.resources = document.resource_changes or ()
        self.providers = document.configuration.provider_config
        self.variables = document.variables or {}
        self.relevant = document.relevant_attributes or ()
        self.complete = document.complete
        self._calls: dict[tuple[str, ...], Call] = dict(_calls((), Call(document.configuration.root_module)))
        self._declared = {
            (names, each.address): each for names, call in self._calls.items() for each in call.module.resources
        }

    def call(self, scope: Scope) -> Call:
        return self._calls.get(_names(scope)) or Call()

    def declared(self, resource: Resource) -> Declared:
        return self._declared.get((_names(resource.scope), resource.local_address), _UNDECLARED)


_UNDECLARED = Declared("")


def decode(raw: Raw, kind: type[T], where: str) -> T | None:
    try:
        return _decoder(kind).decode(raw)  # type: ignore[arg-type, no-any-return]
    except (msgspec.DecodeError, RecursionError) as error:  # msgspec names the place and the types, never a value
        raise MalformedPlanError(f"The plan has an unexpected value for {where}: {error}.") from None
    except UnicodeDecodeError:
        raise MalformedPlanError(f"The plan has a value for {where} that is not UTF-8.") from None


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind | None)


def _document(data: bytes, file: str | None) -> _Document:
    try:
        if (encoding := json.detect_encoding(data)) != "utf-8":  # PowerShell's > writes UTF-16
            data = data.decode(encoding).encode()
        document = msgspec.json.decode(data, type=_Document)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        # A codec's message quotes bytes. msgspec's give only a position and types.
        why = "it is not text" if isinstance(error, UnicodeError) else str(error)
        raise wrong_input.not_a_plan(data, file, why) from None
    if not (document.format_version and document.planned_values):
        raise wrong_input.not_a_plan(data, file, "it has no planned_values")
    if document.errored:
        raise wrong_input.failed(file)
    if not document.resource_changes and b'"resources"' in bytes(document.planned_values):
        raise wrong_input.not_a_plan(data, file, "it has resources, and no resource_changes")
    if not document.format_version.startswith(("0.", "1.")):
        raise InputError("The plan is in a newer format than gpuhound can read.", "Upgrade gpuhound.")
    return document


def _calls(names: tuple[str, ...], call: Call) -> Iterator[tuple[tuple[str, ...], Call]]:
    yield names, call
    for name, inner in call.module.module_calls.items():
        yield from _calls((*names, name), inner)


@cache
def _scope(module_address: str) -> Scope:
    return tuple(Step(name, key or None) for name, key in _STEP.findall(module_address))


@cache
def _names(scope: Scope) -> tuple[str, ...]:
    return tuple(step.name for step in scope)
