"""Telling a value that is decided at apply from one that was left out. A plan shows both as unknown."""

from collections.abc import Iterator
from functools import cached_property

from gpuhound.dialects.terraform.plan import Action, Resource
from gpuhound.dialects.terraform.references import Path, References
from gpuhound.dialects.terraform.schema import Block

_LINKS = ("id", "self_link", "self_link_unique", "email", "member")
_NAME_MAKERS = ("random_id", "random_pet", "random_string", "random_password", "random_uuid", "tls_", "time_")
_PLACES = ("zone", "region", "location", "node_locations")


class Unknowns:
    def __init__(self, references: References) -> None:
        self._references = references
        self._paths: dict[tuple[type[Block], bytes], list[tuple[Path, bool]]] = {}
        self._late: dict[tuple[str, str, Path], bool] = {}

    def deciding(self, resource: Resource, values: Block) -> list[Path]:
        """The attributes that decide, and are not known until apply."""
        key = (type(values), bytes(resource.change.after_unknown))
        if key not in self._paths:
            self._paths[key] = list(dict.fromkeys(_unknown_paths(values, resource.unknown, ())))
        return [path for path, computed in self._paths[key] if not computed or self.is_late(resource, path)]

    def is_late(self, resource: Resource, path: Path, *, link: bool = False) -> bool:
        """For an unknown attribute that Google fills in when it is left out or null. A `link` names a resource."""
        if path[0] not in self._references.plan.declared(resource).expressions:
            return False
        key = (resource.module_address, resource.local_address, path)
        if key not in self._late:
            self._late[key] = self._is_late(resource, path, link)
        return self._late[key]

    def may_be_dynamic(self, resource: Resource, path: Path) -> bool:
        """For an absent block that Google fills in: one that is left out looks like one that is not known."""
        is_new = resource.action not in (Action.NONE, Action.UPDATE, Action.DELETE)
        return is_new and self.any_late and not self._references.expressions(resource, path)

    def _is_late(self, resource: Resource, path: Path, link: bool) -> bool:
        expressions = self._references.expressions(resource, path)
        if not expressions or {} in expressions:  # {} is a function such as timestamp()
            return bool(expressions)
        trail = self._references.trail(resource, path)
        direct = {each for expression in expressions for each in map(str, expression.get("references") or ())}
        for source, attribute in trail.reached:
            # A variable may bundle a null for this attribute with the link to something else.
            counts = link or attribute not in _LINKS or f"{source.local_address}.{attribute}" in direct
            if counts and attribute and source.unknown.get(attribute) is True:
                return True
        unnamed = any(attribute is None for _, attribute in trail.reached)
        return bool(trail.hidden or unnamed) and (link or path == ("project",) or self.any_late)

    @cached_property
    def any_late(self) -> bool:
        """Whether anything refers to an unknown value that could be a size, a place or a kind of hardware."""
        plan = self._references.plan
        wanted: dict[str, set[object]] = {}
        for each in plan.relevant:
            wanted.setdefault(each.resource, set()).update(each.attribute[:1] or [None])
        for source in plan.resources:
            attributes = wanted.get(source.address) or wanted.get(source.address.removesuffix(source.key or ""))
            if attributes and not source.type.startswith(_NAME_MAKERS):
                unknown = {name for name, value in source.unknown.items() if value is True} - set(_LINKS)
                if source.is_managed and source.type.startswith("google_"):
                    unknown &= set(_PLACES) & attributes
                if unknown and (None in attributes or unknown & attributes):
                    return True
        return False


def _unknown_paths(values: Block, unknown: object, path: Path) -> Iterator[tuple[Path, bool]]:
    """Each with whether it may merely have been left out."""
    if not isinstance(unknown, dict):
        return
    for name in values.__struct_fields__:
        mark, value = unknown.get(name), getattr(values, name)
        if name in values.optional or not mark:
            continue
        if mark is True:
            yield (*path, name), name in values.computed
        elif isinstance(mark, list):
            for element, its_mark in zip(value if isinstance(value, tuple) else (), mark, strict=False):
                if its_mark is True:
                    yield (*path, name), False
                elif isinstance(element, Block):
                    yield from _unknown_paths(element, its_mark, (*path, name))
