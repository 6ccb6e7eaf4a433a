"""A search from reading to ranking, as `find` and the actions that pick a place share it."""

from functools import partial

from msgspec.structs import replace

from gpuhound.actions.several import Common, OneOfSeveral, check_places
from gpuhound.cloud import advice
from gpuhound.cloud.source import Source
from gpuhound.cloud.wave import Pending
from gpuhound.engine.lookup import reservation_named, reservations_matching
from gpuhound.engine.needs import search_needs
from gpuhound.engine.search.ranking import order_key
from gpuhound.model import codes
from gpuhound.model.errors import CloudError, InputError
from gpuhound.model.findings import Assessment, Option, Verdict, note
from gpuhound.model.patterns import matching_gpus, split_count
from gpuhound.model.places import Places, region_of
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning
from gpuhound.model.snapshot import Needs, Part, Snapshot

MOST_ODDS = 128
"""They are all asked for at once, so slow advice costs one time-out."""


def survey_for(source: Source, search: Search) -> Snapshot:
    snapshot = source.survey(search_needs(search))
    check_places(source, search.like.places, snapshot)
    return snapshot


def with_spot_odds(source: Source, search: Search, answer: Assessment) -> Assessment:
    """Asks about the places that quota allows, and ranks by the answers unless price comes first."""
    if source.saved or search.like.model is not Provisioning.SPOT:
        return answer
    common = source.common if isinstance(source, OneOfSeveral) else Common()
    usable = [option for option in answer.options if option.verdict.usable]
    failures: list[CloudError] = []

    def ask(option: Option) -> Pending[advice.Odds]:
        place = (option.zone, option.shape, answer.vms)
        return common.once(place, partial(advice.spot_odds, source.compute, *place))

    def scored(option: Option, asked: Pending[advice.Odds]) -> Option:
        try:
            odds = asked.result()
        except CloudError as error:
            failures.append(error)
            return option
        return replace(option, obtainability=odds.obtainability, expected_uptime_seconds=odds.uptime_seconds)

    ranked = [*map(scored, usable, [ask(option) for option in usable[:MOST_ODDS]]), *usable[MOST_ODDS:]]
    if failures and len(failures) == len(usable[:MOST_ODDS]):
        message = f"Could not read Spot odds, so the order ignores them: {failures[0].message}"
        return replace(answer, findings=(*answer.findings, note(codes.NO_ODDS, message)))
    gpus = {option.gpu for option in answer.options if option.gpu}
    wanted = [(matching_gpus(pattern, gpus), count) for pattern, count in map(split_count, search.gpus)]

    def preference(option: Option) -> int:
        meant = (option.gpu in names and count in (None, option.gpu_count) for names, count in wanted)
        return next((number for number, is_meant in enumerate(meant) if is_meant), len(wanted))

    ranked.sort(key=lambda option: order_key(option, search.order, preference(option)))
    return replace(answer, options=(*ranked, *answer.options[len(usable) :]))


def bounded(source: Source, places: Places) -> Places:
    """Actions stay inside the given places, or else inside gcloud's default region."""
    if places := places or _default_region(source):
        return places
    raise InputError("Say where: there is no default region.", "Pass --region R or --zone Z; --region '*' is anywhere.")


def in_reserved_zones(source: Source, search: Search) -> Search:
    """A reservation that is named says where, unless the user did. Of namesakes, the default region's are meant."""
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
    settings = source.transport.settings
    region = settings.get("compute/region") or region_of(settings.get("compute/zone") or "")
    return Places((region,) if region else ())


def worth_trying(answer: Assessment) -> list[Option]:
    if answer.verdict is Verdict.BLOCKED:
        return []
    return [option for option in answer.options if option.verdict is not Verdict.BLOCKED and option.machine_type]
