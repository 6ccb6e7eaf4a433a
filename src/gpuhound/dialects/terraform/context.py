"""What the conversion of one resource needs of the plan around it."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct

from gpuhound.dialects.syntax.common import place_named, whole_number
from gpuhound.dialects.terraform.plan import Action, Declared, Plan, Resource, decode
from gpuhound.dialects.terraform.references import Path, References
from gpuhound.dialects.terraform.schema import B, Created, Named, Number, Placed
from gpuhound.dialects.terraform.unknowns import Unknowns
from gpuhound.model import codes
from gpuhound.model.findings import Finding, note, warning
from gpuhound.model.setup import place_in, split_path
from gpuhound.model.shape import last_segment
from gpuhound.model.text.commands import Command
from gpuhound.model.text.words import some

T = TypeVar("T")
NEW = (Action.CREATE, Action.REPLACE, Action.CREATE_THEN_DELETE)
_POLICIES = (
    "google_org_policy_policy",
    "google_project_organization_policy",
    "google_folder_organization_policy",
    "google_organization_policy",
)
_PLACE = re.compile(r"[a-z]+-[a-z]+[0-9]+(?:-[a-z0-9]+)?")


class NotAssessedError(Exception):
    """The resource gets this finding in place of an assessment."""

    def __init__(self, finding: Finding) -> None:
        self.finding = finding


def unknown_until_apply(what: str, first: Sequence[str] = ()) -> NotAssessedError:
    remedy = "Give it a value that is known when planning, or apply what it depends on first and plan again."
    if first:
        command = Command(("terraform", "apply", *(f"-target={each}" for each in first)))
        remedy = f"Give it a value that is known when planning, or run `{command}` first and plan again."
    return NotAssessedError(warning(codes.UNKNOWN_UNTIL_APPLY, f"{what} is not known until apply.", remedy))


def not_understood(message: str, remedy: str = "") -> NotAssessedError:
    return NotAssessedError(warning(codes.NOT_UNDERSTOOD, message, remedy))


def lacks(resource: Resource, attribute: str) -> NotAssessedError:
    """For one that the provider requires."""
    return not_understood(
        f"The plan has no {attribute} for {resource.address}.", "Give the plan as Terraform wrote it."
    )


def count(value: Number, default: int = 0) -> int:
    if value in (None, ""):
        return default
    if (number := whole_number(value)) is None or not 0 <= number < 2**31:
        raise not_understood("One of its sizes or counts is not a whole number from 0 up.", "Correct it.")
    return number


class _Setting(Struct):
    """A provider's argument, or a variable."""

    constant_value: str | None = None
    references: tuple[str, ...] = ()
    value: str | None = None


class Context:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.references = References(plan)
        self.unknowns = Unknowns(self.references)
        self.notes: list[Finding] = []
        """About the resource that is being converted."""
        self._by_type: dict[str, list[Resource]] = defaultdict(list)
        for each in plan.resources:
            if each.is_managed:
                self._by_type[each.type].append(each)
        self._named: dict[tuple[Collection[str], bool], dict[str, list[tuple[Resource, Created]]]] = {}
        self._written: dict[Declared, bytes] = {}
        self._defaults: dict[tuple[str, str], str | None] = {}

    def of_type(self, types: Collection[str]) -> Iterator[Resource]:
        return (each for kind in types for each in self._by_type.get(kind, ()))

    def creates(self, types: Collection[str]) -> bool:
        return any(each.action in NEW for each in self.of_type(types))

    @cached_property
    def changed_policies(self) -> frozenset[str]:
        changed = [each for each in self.of_type(_POLICIES) if each.action is not Action.NONE]
        sides = (read(each, Created) for each in changed for read in (self.before, self.planned))
        return frozenset(last_segment(each.constraint or each.name or "") for each in sides)

    def frees_name(self, resource: Resource, values: Named, place: str) -> bool:
        """Whether the name is that of something which the plan changes, or deletes first."""
        was = self.named(values.name or "", (resource.type,), values.project, place, old=True)
        return was is not None and was.action not in (Action.NONE, Action.CREATE_THEN_DELETE)

    def written_as(self, resource: Resource, kind: type[B]) -> object:
        """Equal for resources whose unknown values have the same causes."""
        declared = self.plan.declared(resource)
        if declared not in self._written:
            deciding = (name for name in kind.__struct_fields__ if name != "name")
            raw = [declared.provider_config_key, declared.for_each_expression, *map(declared.expressions.get, deciding)]
            self._written[declared] = msgspec.json.encode(raw)
        return (
            self._written[declared],
            tuple(step.name for step in resource.scope),
            bytes(resource.change.after_unknown),
        )

    def before(self, resource: Resource, kind: type[B]) -> B:
        return decode(resource.change.before, kind, resource.address) or kind()

    def planned(self, resource: Resource, kind: type[B]) -> B:
        """With None for what is unknown."""
        return decode(resource.change.after, kind, resource.address) or kind()

    def after(self, resource: Resource, kind: type[B]) -> B:
        """With None only for what is left out, or does not decide."""
        values = self.planned(resource, kind)
        if late := self.unknowns.deciding(resource, values):
            raise self.late(resource, *late)
        return values

    def late(self, resource: Resource, *paths: Path) -> NotAssessedError:
        trails = (self.references.trail(resource, path) for path in paths)
        first = dict.fromkeys(each.address for trail in trails for each, _ in trail.reached if each.action in NEW)
        what = f"The value of {some([_dotted(path) for path in paths])} in {resource.address}"
        return unknown_until_apply(what, list(first) if len(first) <= 3 else ())

    def project(self, resource: Resource, values: Named) -> str | None:
        """None if the provider takes it from its environment."""
        project = values.project or self.provider_default(resource, "project")
        if project and project in self._new_projects:
            raise unknown_until_apply(
                f"The quota of {project}, which this plan creates,", [self._new_projects[project]]
            )
        return project

    def place(self, resource: Resource, stated: str | None, *attributes: str) -> str:
        """The stated zone or region, or else the first of these defaults that the provider has."""
        defaults = (self.provider_default(resource, each) for each in attributes)
        if place := stated or next(filter(None, defaults), None):
            return place_named(place)
        raise not_understood(
            f"The plan does not say where {resource.address} goes.", "Set its zone, region or location."
        )

    def provider_default(self, resource: Resource, attribute: str) -> str | None:
        key = self.plan.declared(resource).provider_config_key
        if (key, attribute) not in self._defaults:
            self._defaults[key, attribute] = self._provider_default(key, attribute)
        if self._defaults[key, attribute] == "":
            message = f"The plan does not record the {attribute} of its provider."
            raise not_understood(message, f"Set the {attribute} in {resource.address} itself.")
        return self._defaults[key, attribute]

    def named(
        self, link: str, types: Collection[str], project: str | None, place: str | None = None, *, old: bool = False
    ) -> Resource | None:
        """The resource that a name, path or URL stands for after the apply; with `old`, before it."""
        link = link.partition("?")[0]
        project, place = split_path(link, project or "")[0], place_in(link) or place
        for resource, its in self._index(types, old).get(last_segment(link), ()):
            its_place = last_segment(its.zone or its.location or its.region or "")
            if "/global/" in link and "_region_" in resource.type:
                continue
            if _agree(project, its.project) and ("/global/" in link or _agree(place, its_place)):
                return resource
        return None

    def linked(self, resource: Resource, path: Path, types: Collection[str], convert: Callable[[Resource], T]) -> T:
        """Follows a link that is unknown. It may lead to any of several resources if they all come to the same."""
        found, outright = self.references.targets(resource, path, types)
        if len(found) > 1 and not outright:
            project = self.planned(resource, Named).project
            found = [each for each in found if self.planned(each, Named).project == project] or found
        if not found:
            raise self.late(resource, path)
        first = convert(found[0])
        if any(convert(other) != first for other in found[1:]):
            names = some([each.address for each in found])
            message = f"The plan does not say which of these {_dotted(path)} refers to, and they differ: {names}."
            raise NotAssessedError(warning(codes.UNKNOWN_UNTIL_APPLY, message, "Refer to one of them directly."))
        if not outright:
            message = f"The plan does not record where {_dotted(path)} leads. It was taken to be {found[0].address}."
            self.notes.append(note(codes.LINK_ASSUMED, message, "To be sure, refer to it directly."))
        return first

    def _index(self, types: Collection[str], old: bool) -> dict[str, list[tuple[Resource, Created]]]:
        if (types, old) not in self._named:
            index = self._named[types, old] = defaultdict(list)
            for each in self.of_type(types):
                if each.action is (Action.CREATE if old else Action.DELETE):
                    continue
                its = self.before(each, Created) if old else self.planned(each, Created)
                for name in {its.name, its.family, its.account_id} - {None}:
                    index[str(name)].append((each, its))
        return self._named[types, old]

    @cached_property
    def _new_projects(self) -> dict[str | None, str]:
        made = (each for each in self.of_type(["google_project"]) if each.action is Action.CREATE)
        return {self.planned(each, Created).project_id: each.address for each in made}

    def _provider_default(self, key: str, attribute: str) -> str | None:
        """Empty if it is set to something that the plan does not record."""
        provider = self.plan.providers.get(key)
        setting = _setting(provider.expressions.get(attribute) if provider else None)
        if setting and setting.constant_value:
            return setting.constant_value
        for each in self.plan.resources:  # most resources are planned with the provider's defaults filled in
            declared = self.plan.declared(each)
            inherits = declared.provider_config_key == key and attribute not in declared.expressions
            kinds = ("google_compute_instance", "google_compute_disk") if attribute == "zone" else ("google_compute_",)
            shows_default = inherits and each.action is Action.CREATE and each.type.startswith(kinds)
            if shows_default and (value := getattr(self.planned(each, Placed), attribute)):
                return str(value)
        if not setting:
            return None
        only = setting.references[0] if len(setting.references) == 1 and ":" not in key else ""
        variable = _setting(self.plan.variables.get(only.removeprefix("var.")))
        value = (variable and variable.value) or ""
        # The expression may add to the variable, as "${var.region}-a" does.
        suits = attribute == "project" or (_PLACE.fullmatch(value) and value.count("-") == 1 + (attribute == "zone"))
        return value if suits else ""


def _setting(raw: Raw | None) -> _Setting | None:
    try:
        return msgspec.json.decode(raw, type=_Setting) if raw else None
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _Setting()


def _dotted(path: Path) -> str:
    return ".".join(step for step in path if not step.isdecimal())


def _agree(wanted: str | None, found: str | None) -> bool:
    return not wanted or not found or wanted == found
