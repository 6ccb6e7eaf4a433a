"""Text for what an action will do, and for what came of it."""

import json
from collections import Counter
from urllib.parse import urlencode

from gpuhound.model.answers.plans import Call, Outcome, Plan
from gpuhound.model.findings import unique
from gpuhound.model.text.times import local_and_utc
from gpuhound.model.text.words import dollars, some
from gpuhound.render.text.findings import finding_lines, provenance
from gpuhound.render.text.layout import Lines, Screen, blocks, bold, command, facts, flat_table, plain, wrapped
from gpuhound.render.text.options import SHORT_LIST, option_lines

_PURPOSES = {
    "connect": "connect to {them}",
    "clean_up": "delete the original and the snapshots, once you have checked the copy",
}


def plan_lines(plan: Plan, screen: Screen, *, with_requests: bool) -> Lines:
    room = None if screen.everything else SHORT_LIST
    places = ["Places, in the order they are tried:", *option_lines(plan.options, screen, room)] if plan.options else []
    return blocks(
        [*provenance(plan, screen), *map(bold, wrapped(plan.title, screen)), *facts(plan.facts, screen)],
        places,
        finding_lines(plan.findings, screen),
        *(_request(call) for call in plan.requests if with_requests),
    )


def _request(call: Call) -> Lines:
    query = f"?{urlencode(call.params, doseq=True)}" if call.params else ""
    return [
        plain(f"{call.method} {call.url}{query}"),
        *(json.dumps(call.body, indent=2).splitlines() if call.body else []),
    ]


def outcome_lines(outcome: Outcome, screen: Screen) -> Lines:
    them = "them" if len(outcome.instances) > 1 else "it"
    running = [vm for vm in outcome.instances if vm.status == "RUNNING"]
    consumed = sorted({vm.reservation or "none" for vm in running})
    addresses = [vm.external_ip or f"{vm.internal_ip} (internal)" for vm in running if vm.external_ip or vm.internal_ip]
    pairs = {
        "Address": some(addresses),
        "Reservation": ", ".join(consumed),
        "Ends": outcome.ends_at and local_and_utc(outcome.ends_at),
    }
    pairs |= {each.family or each.metric: f"{each.requested} asked, {each.state}" for each in outcome.quota_requests}
    return blocks(
        [
            *provenance(outcome, screen),
            *map(bold, wrapped(outcome.message, screen)),
            *facts({name: value for name, value in pairs.items() if value}, screen),
        ],
        _attempt_lines(outcome, screen),
        _leftover_lines(outcome, screen),
        finding_lines(unique(outcome.findings), screen),
        [
            line
            for purpose, text in outcome.commands.items()
            for line in (
                f"To {_PURPOSES.get(purpose, purpose + ' {them}').format(them=them)}:",
                *command(text, screen, 2),
            )
        ],
    )


def _leftover_lines(outcome: Outcome, screen: Screen) -> Lines:
    rows = [
        (
            f"{each.kind} {each.name}",
            each.zone,
            f"{each.size_gb:g}",
            None if each.usd_per_month is None else dollars(each.usd_per_month),
        )
        for each in outcome.leftovers
    ]
    return flat_table(["STILL BILLING", "ZONE", "GB", "A MONTH"], rows, screen.width) if rows else []


def _attempt_lines(outcome: Outcome, screen: Screen) -> Lines:
    """A night's rounds fold into one row for each place and outcome. One round was told as it went."""
    tries = Counter((each.zone, each.machine_type, each.outcome) for each in outcome.attempts)
    if len(tries) == len(outcome.attempts) and not screen.everything:
        return []
    rows = [(*place, count) for place, count in tries.items()]
    shown = rows if screen.everything else rows[-SHORT_LIST:]
    earlier = [f"... and {len(rows) - len(shown)} before these"] if len(shown) < len(rows) else []
    return [*flat_table(["ZONE", "MACHINE", "OUTCOME", "TRIES"], shown, screen.width), *earlier] if rows else []
