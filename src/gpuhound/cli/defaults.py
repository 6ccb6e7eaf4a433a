"""Giving a command's options the values of [defaults] in gpuhound.toml."""

from collections.abc import Iterable
from typing import Any

import click
from click.core import ParameterSource

from gpuhound.cli.filter_option import Filter
from gpuhound.model.errors import InputError
from gpuhound.model.places import split_list
from gpuhound.model.team import NETWORK, PURCHASE, REPLACES, TeamSettings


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
    out = {key for name, value in given.items() if value for key in REPLACES.get(name, ())} | _ignored(ignored, team)
    if not options.keys() >= PURCHASE:  # elsewhere --spot names a quota, and says nothing of how VMs are bought
        out |= PURCHASE
    if "move_to" in options and not given.get("move_to"):  # a VM that stays where it is keeps its subnet
        out |= NETWORK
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
