"""The places that an action may use."""

from msgspec.structs import replace

from gpuhound.cloud.source import Source
from gpuhound.engine.lookup import reservation_named, reservations_matching
from gpuhound.engine.needs import search_needs
from gpuhound.model import codes
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Assessment, Finding, Option, Severity, Verdict
from gpuhound.model.places import Places
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.snapshot import Part
from gpuhound.model.search import Search


def bounded(source: Source, places: Places) -> Places:
    """Actions stay inside the given places, or else inside gcloud's default region."""
    if places := places or _default_region(source):
        return places
    raise InputError(
        "No region is given or set in gcloud.",
        "Pass <--region R|regions=> or <--zone Z|zones=>; <--region '*'|regions='*'> is anywhere.",
    )


def in_reserved_zones(source: Source, search: Search) -> Search:
    """A reservation that is named says where, unless the user did. Of two, the one in the default region wins."""
    like, default = search.like, _default_region(source)
    if like.places or not (ref := like.reservation):
        return search
    snapshot = source.survey(Needs(parts=frozenset({Part.RESERVATIONS}), owners=search_needs(search).owners))
    zones = sorted({each.zone for each in reservations_matching(ref, snapshot)})
    if default and (not zones or any(map(default.allows, zones))):
        return search
    zones = zones or [reservation_named(str(ref), Places(), snapshot).zone]  # which says why there is none
    return replace(search, like=replace(like, places=Places(zones=tuple(zones))))


def _default_region(source: Source) -> Places:
    region = source.transport.settings.region
    return Places((region,) if region else ())


def worth_trying(answer: Assessment) -> list[Option]:
    if answer.verdict is Verdict.BLOCKED:
        return []
    return [option for option in answer.options if option.verdict is not Verdict.BLOCKED and option.machine_type]


def may_clear_up(answer: Assessment) -> bool:
    """Whether waiting could make some place possible."""

    def passing(findings: tuple[Finding, ...]) -> bool:
        return all(codes.DECLARED[each.code].clears_with_time for each in findings if each.severity is Severity.ERROR)

    return passing(answer.findings) and any(passing(option.findings) for option in answer.options)
