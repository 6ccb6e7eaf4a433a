"""Where an attribute's value comes from, as far as the plan's copy of the configuration tells."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gpuhound.dialects.terraform.plan import KEY, Action, Expression, Plan, Resource, Scope, Step, decode

Path = tuple[str, ...]
"""An attribute inside nested blocks. A block's index follows its name only where it matters."""

_REFERENCE = re.compile(rf"((?:data\.)?[^.\[]+)\.([^.\[]+)({KEY})?(?:\.([^.\[]+))?")


@dataclass
class Trail:
    """Everything that an expression may draw on."""

    reached: list[tuple[Resource, str | None]] = field(default_factory=list)
    """Each with the attribute, where the expression names one."""
    hidden: list[Scope] = field(default_factory=list)
    """The modules in which it enters a local or a dynamic block, of which a plan records nothing."""
    by_key: bool = False
    """It uses each.key or count.index, which was taken to pick the instance with the same key."""


class References:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def expressions(self, resource: Resource, path: Path) -> list[dict[str, Any]]:
        """Empty where the attribute is left out, or stands in a dynamic block."""
        raw = self.plan.declared(resource).expressions.get(path[0])
        return list(_descend(raw and decode(raw, object, resource.address), path[1:]))

    def trail(self, resource: Resource, path: Path) -> Trail:
        trail, expressions = Trail(), self.expressions(resource, path)
        references = [each for expression in expressions for each in _references(expression)]
        for_each = self.plan.declared(resource).for_each_expression
        self._follow(trail, resource.scope, references, for_each, own_key=resource.key, key=None)
        if not expressions:
            trail.hidden.append(resource.scope)
        return trail

    def targets(self, resource: Resource, path: Path, types: Collection[str]) -> tuple[list[Resource], bool]:
        """The new resources to which an unknown link may lead, and whether the configuration names them outright."""
        trail = self.trail(resource, path)
        if found := _new([each for each, _ in trail.reached], types):
            return found, not (trail.by_key or trail.hidden)
        # A local can hold anything in its module, and anything that is passed in.
        for scope in trail.hidden:  # which grows as the inputs are followed
            found += _new(self._inside.get(scope, ()), types)
            self._follow(trail, scope, [f"var.{name}" for name in self.plan.call(scope).expressions], None, None, None)
        found = _new([*found, *(each for each, _ in trail.reached)], types)
        return [each for each in found if each.address in self._relevant] or found, False

    def _follow(
        self,
        trail: Trail,
        scope: Scope,
        references: Sequence[str],
        for_each: Expression | None,
        own_key: str | None,
        key: str | None,
    ) -> None:
        """`own_key` is that of the block in which the references stand, and `key` one that was picked up before."""
        references = _longest(references)
        if "each.key" in references or "count.index" in references:
            key = own_key
        for reference in references:
            if not (parts := _REFERENCE.match(reference)):
                continue
            kind, name, stated_key, attribute = parts.groups()
            if (kind, name) == ("each", "value") and for_each:
                self._follow(trail, scope, for_each.references, None, None, own_key)
            elif kind == "local":
                trail.hidden += [scope] * (scope not in trail.hidden)
            elif kind == "var" and scope:
                call = self.plan.call(scope)
                given = call.expressions.get(name, Expression()).references
                self._follow(trail, scope[:-1], given, call.for_each_expression, scope[-1].key, key)
            elif kind == "module":
                self._descend_into(trail, scope, name, stated_key, attribute, key)
            else:
                instances = self._instances.get((scope, f"{kind}.{name}"), {})
                trail.reached += [(instances[each], attribute) for each in _pick(trail, instances, stated_key, key)]

    def _descend_into(
        self, trail: Trail, scope: Scope, name: str, stated_key: str | None, output: str | None, key: str | None
    ) -> None:
        for picked in _pick(trail, self._module_keys.get((scope, name), ()), stated_key, key):
            inner = (*scope, Step(name, picked))
            for each, declared in self.plan.call(inner).module.outputs.items():
                if output in (None, each) and declared.expression:
                    # An output that hands back an input could lead round in a circle.
                    own = [ref for ref in declared.expression.references if not ref.startswith("var.")]
                    trail.hidden += [inner] * (
                        len(own) < len(declared.expression.references) and inner not in trail.hidden
                    )
                    self._follow(trail, inner, own, None, None, key)

    @cached_property
    def _instances(self) -> dict[tuple[Scope, str], dict[str | None, Resource]]:
        found: dict[tuple[Scope, str], dict[str | None, Resource]] = defaultdict(dict)
        for each in self.plan.resources:
            if each.action is not Action.DELETE:
                found[each.scope, each.local_address][each.key] = each
        return found

    @cached_property
    def _inside(self) -> dict[Scope, list[Resource]]:
        found = defaultdict(list)
        for each in self.plan.resources:
            for depth in range(len(each.scope) + 1):
                found[each.scope[:depth]].append(each)
        return found

    @cached_property
    def _module_keys(self) -> dict[tuple[Scope, str], dict[str | None, None]]:
        found: dict[tuple[Scope, str], dict[str | None, None]] = defaultdict(dict)
        for scope in filter(None, self._inside):
            found[scope[:-1], scope[-1].name][scope[-1].key] = None
        return found

    @cached_property
    def _relevant(self) -> set[str]:
        return {each.resource for each in self.plan.relevant}


def _pick(trail: Trail, keys: Collection[str | None], stated: str | None, key: str | None) -> list[str | None]:
    if stated:
        return [stated] if stated in keys else []
    if key and key in keys and len(keys) > 1:
        trail.by_key = True
        return [key]
    return list(keys)


def _new(resources: Sequence[Resource], types: Collection[str]) -> list[Resource]:
    kept = (Action.NONE, Action.UPDATE, Action.DELETE)  # whose links are known
    return list(dict.fromkeys(each for each in resources if each.type in types and each.action not in kept))


def _descend(node: object, path: Path) -> Iterator[dict[str, Any]]:
    if isinstance(node, list):
        indexed = bool(path) and path[0].isdecimal()
        for block in node[int(path[0]) :][:1] if indexed else node:
            yield from _descend(block, path[indexed:])
    elif isinstance(node, dict):
        if not path or "references" in node or "constant_value" in node:
            yield node
        else:
            yield from _descend(node.get(path[0]), path[1:])


def _references(expression: dict[str, Any]) -> list[str]:
    listed = expression.get("references")
    return [each for each in listed if isinstance(each, str)] if isinstance(listed, list) else []


def _longest(references: Sequence[str]) -> list[str]:
    """Terraform follows `a.b["c"].d` with `a.b["c"]` and `a.b`."""
    pairs = zip(references, ["", *references], strict=False)
    return [each for each, before in pairs if not before.startswith((f"{each}.", f"{each}["))]
