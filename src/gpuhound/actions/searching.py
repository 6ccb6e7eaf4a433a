"""A search from reading to ranking, as `find` and the actions that pick a place share it."""

from msgspec.structs import replace

from gpuhound.cloud import advice
from gpuhound.cloud.source import Source
from gpuhound.cloud.wave import each
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Assessment, Option, Verdict
from gpuhound.model.places import Places, region_of
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning
from gpuhound.model.snapshot import Snapshot
from gpuhound.rules.needs import require_places, search_needs

MOST_ODDS = 64


def survey_for(source: Source, search: Search) -> Snapshot:
    snapshot = source.survey(search_needs(search))
    require_places(search.like.places, snapshot)
    return snapshot


def with_spot_odds(source: Source, search: Search, answer: Assessment) -> Assessment:
    """Asks about the places that quota allows, and ranks by the answers unless price comes first."""
    if source.saved or search.like.model is not Provisioning.SPOT:
        return answer
    usable = [option for option in answer.options if option.verdict.usable]

    def scored(option: Option) -> Option:
        odds = advice.spot_odds(source.compute, option.zone, option.shape, answer.vms)
        return replace(option, obtainability=odds.obtainability, expected_uptime_seconds=odds.uptime_seconds)

    asked = [*each(scored, usable[:MOST_ODDS]), *usable[MOST_ODDS:]]
    if search.order != "price":
        asked.sort(key=by_odds)
    return replace(answer, options=(*asked, *answer.options[len(usable) :]))


def by_odds(option: Option) -> tuple[float, int]:
    """A place with no advice stands between good odds and bad."""
    odds = option.obtainability
    return -(0.35 if odds is None else odds), -(option.expected_uptime_seconds or 0)


def bounded(source: Source, places: Places) -> Places:
    """Actions stay inside the given places, or else inside gcloud's default region."""
    if places:
        return places
    settings = source.transport.settings
    if region := settings.get("compute/region") or region_of(settings.get("compute/zone") or ""):
        return Places((region,))
    raise InputError("Say where: there is no default region.", "Pass --region R or --zone Z; --region '*' is anywhere.")


def worth_trying(answer: Assessment) -> list[Option]:
    if answer.verdict is Verdict.BLOCKED:
        return []
    return [option for option in answer.options if option.verdict is not Verdict.BLOCKED and option.machine_type]
