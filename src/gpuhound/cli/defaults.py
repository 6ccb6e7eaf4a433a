"""Giving a command's options the values of [defaults] in gpuhound.toml."""

from collections.abc import Iterable
from typing import Any

import click
from click.core import ParameterSource

from gpuhound.cli.filter_option import Filter
from gpuhound.model.errors import InputError
from gpuhound.model.places import split_list
from gpuhound.model.team import TeamSettings

_PLACES = {"regions", "zones"}
_PURCHASE = {"spot", "flex_start"}
_NETWORK = {"network", "subnets"}
_BOOT = {"shielded_secure_boot", "boot_disk_size", "boot_disk_type", "boot_disk_kms_key"}
# The defaults that an option replaces, beside its own, because it answers the same question.
_REPLACES = {
    **dict.fromkeys([*_PLACES, "like", "workbench", "workspace_region"], _PLACES),
    **dict.fromkeys(_PURCHASE, _PURCHASE),
    **dict.fromkeys(_NETWORK, _NETWORK),
    **dict.fromkeys(["until", "keep"], frozenset({"duration"})),
    "use_reservation": _PLACES | _PURCHASE | {"no_reservation"},
    "template": _NETWORK | _BOOT | {"no_address", "tags"},
}


def take_defaults(
    context: click.Context, arguments: dict[str, Any], team: TeamSettings, ignored: Iterable[str]
) -> dict[str, Any]:
    """Changes `arguments`, and returns the defaults that took effect."""
    params = (
        each for each in context.command.params if isinstance(each, click.Option) and not isinstance(each, Filter)
    )
    options = {"subnets" if each.name == "subnet" else str(each.name): each for each in params}
    given = {
        key: arguments.get(str(option.name))
        for key, option in options.items()
        if context.get_parameter_source(str(option.name)) is not ParameterSource.DEFAULT
    }
    out = {key for name, value in given.items() if value for key in _REPLACES.get(name, ())} | _ignored(ignored, team)
    if not options.keys() >= _PURCHASE:  # elsewhere --spot names a quota, and says nothing of how VMs are bought
        out |= _PURCHASE
    if "move_to" in options and not given.get("move_to"):  # a VM that stays where it is keeps its subnet
        out |= _NETWORK
    taken = {}
    for key, default in team.defaults.items():
        value = whole = default
        if key == "labels":  # they add up, key by key
            own = arguments.get(key, ())
            named = {pair.partition("=")[0] for pair in split_list(own)}
            value = tuple(pair for pair in default if pair.partition("=")[0] not in named)
            whole = (*value, *own)
        elif key in given:
            continue
        if value and key in options and key not in out:
            taken[key] = value
            arguments[str(options[key].name)] = _cast(context, options[key], whole, team.file)
    return taken


def _ignored(names: Iterable[str], team: TeamSettings) -> set[str]:
    keys = {name.replace("-", "_") for name in split_list(names)}
    if unknown := keys - {"all", *team.defaults}:
        there = f"{team.file} sets {', '.join(team.defaults)}." if team.defaults else "No default is set."
        raise InputError(f"--ignore-default takes all, or a key of [defaults], and not {min(unknown)}.", there)
    return set(team.defaults) if "all" in keys else keys


def _cast(context: click.Context, option: click.Option, value: object, file: str) -> object:
    try:
        return option.type_cast_value(context, value)
    except click.BadParameter as error:
        raise InputError(f"{file}: {option.name}: {error.message}") from None
