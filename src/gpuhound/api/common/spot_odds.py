"""Ranking Spot options by Google's advice."""

from functools import partial

from msgspec.structs import replace

from gpuhound.api.common.projects import OneOfProjects, SharedReads
from gpuhound.cloud.client.wave import Pending
from gpuhound.cloud.compute import advice
from gpuhound.cloud.source import Source
from gpuhound.engine.search.ranking import order_of
from gpuhound.model import codes
from gpuhound.model.errors import CloudError
from gpuhound.model.findings import Assessment, Option, note
from gpuhound.model.search import Search
from gpuhound.model.shape import Provisioning

MOST_ODDS = 128
"""They are all asked for at once, so slow advice costs one time-out."""


def with_spot_odds(source: Source, search: Search, answer: Assessment) -> Assessment:
    """Asks about the places that quota allows, and ranks by the answers unless price comes first."""
    if source.saved or search.like.model is not Provisioning.SPOT:
        return answer
    common = source.common if isinstance(source, OneOfProjects) else SharedReads()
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
    ranked.sort(key=order_of(search, ranked))
    return replace(answer, options=(*ranked, *answer.options[len(usable) :]))
