"""A search from reading to ranking, as `find` and the actions that pick a place share it."""

from msgspec.structs import replace

from gpuhound.cloud import advice
from gpuhound.cloud.source import Source
from gpuhound.cloud.wave import each
from gpuhound.model.errors import CloudError, InputError
from gpuhound.model.findings import Assessment, Option, Verdict
from gpuhound.model.places import Places, region_of
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning
from gpuhound.model.snapshot import Snapshot
from gpuhound.rules.needs import require_places, search_needs
from gpuhound.rules.ranking import order_key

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
        try:
            odds = advice.spot_odds(source.compute, option.zone, option.shape, answer.vms)
        except CloudError:
            return option
        return replace(option, obtainability=odds.obtainability, expected_uptime_seconds=odds.uptime_seconds)

    asked = [*each(scored, usable[:MOST_ODDS]), *usable[MOST_ODDS:]]
    asked.sort(key=lambda option: order_key(option, search.order))
    return replace(answer, options=(*asked, *answer.options[len(usable) :]))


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
