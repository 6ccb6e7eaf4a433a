"""Whatever is given, the whole command line ends with an answer or a clear error."""

import json
import os
import random
from pathlib import Path

import pytest

from tests.check.inputs import CREATE, T4_FLAGS, TARGET, ZONE, job, saved

ROUNDS = range(int(os.environ.get("SEEDS", "60")))
EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*-job.*"))
VALUES = [None, True, 0, -1, 2**63 - 1, 1.5, "", "*", "[", "a/b", "zones/", "regions/*", "projects//reservations/"]
VALUES += ["${X}", "\x1b[2J", "\ud800", "custom-0-0", "t4-pool", "SPOT", "9" * 18, [], [[]], {}, {"a": 1}]
SCRAPS = [*"\"'`$\\\n\t{}[]<>&*!|:,#=- ", "\r\n", "\x00", "\x1b", "é", "---", "&a ", "*a", "<<", "$(", "9" * 30]
COMMANDS = [
    f"{CREATE} {T4_FLAGS} {TARGET}=t4-pool --local-ssd=interface=nvme --boot-disk-size=1TB --provisioning-model=SPOT",
    "gcloud compute instances bulk create --region=us-central1 --count=3 --min-count=1 --custom-cpu=4 "
    "--custom-memory=8GB --location-policy=us-central1-a=deny --reservation=t4-pool",
    f"gcloud compute reservations create r --zone={ZONE} --vm-count=1 --machine-type=a2-highgpu-1g "
    "--delete-at-time=2027-03-01T00:00Z",
    "gcloud compute future-reservations create f --zone=us-central1-b --total-count=1 --machine-type=a4-highgpu-8g "
    "--start-time=2027-02-01T00:00Z --duration=86400 --reservation-mode=CALENDAR",
    f"wb app create gcp --zone={ZONE} --machine-type=n1-highcpu-8 --accelerator-type=nvidia-tesla-t4 "
    "--accelerator-core-count=1 --reservation-uri=t4-pool",
]
ERROR_SCRAPS = ["Quota '", "Quota exceeded for quota metric ", "reservation ", "Specified reservations ", "limit: 9"]
ERROR_SCRAPS += ["zonesAvailable: ", "us-east1-b,", "a", "projects/", "reason: ", "constraints/", "Required '"]


def garbled(text, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(text))
        text = text[:at] + chance.choice(SCRAPS) + text[at + chance.choice([0, 0, 1, 9]) :]
    return text


def damaged(data, chance):
    if not isinstance(data, dict | list) or chance.random() < 0.08:
        return chance.choice(VALUES)
    key = chance.choice(list(data) if isinstance(data, dict) else range(len(data))) if data else None
    if key is not None:
        data[key] = damaged(data[key], chance)
    return data


def assert_orderly(result):
    assert result.status in (0, 1, 2, 3), result.err
    assert result.err if result.status == 2 else result.out
    assert "\x1b" not in result.out + result.err


def test_garbled_jobs_are_answered_and_never_damaged(cli, tmp_path):
    for seed in ROUNDS:
        chance = random.Random(seed)
        if seed % 2:
            text = garbled(chance.choice(EXAMPLES).read_text(), chance)
        else:
            text = json.dumps(damaged(json.loads(json.dumps(job())), chance)).replace('"pool"', '"t4-pool"')
        before = (path := saved(tmp_path, text)).read_bytes()
        flags = chance.choice(["", "--format json", "--use-reservation a100-lab", "--location us-central1"])
        assert_orderly(result := cli(f"check --demo --fix {flags}", path))
        if path.read_bytes() != before:
            assert cli(f"check --demo {flags}", path).status == result.status != 2, text
        if seed % 5 == 0:
            assert_orderly(cli("submit j --demo --dry-run --force --config", path))


def test_garbled_commands_are_answered(cli):
    for seed in ROUNDS:
        chance = random.Random(seed)
        command = chance.choice(COMMANDS)
        line = f"check --demo {chance.choice(['', '--format json', '--use-reservation a100-lab'])}"
        if seed % 2:
            assert_orderly(cli(line, "-", stdin=garbled(command, chance).encode()))
        else:
            words = command.split()
            at = chance.choice([index for index, word in enumerate(words) if "=" in word])
            words[at] = f"{words[at].rpartition('=')[0]}={chance.choice(VALUES)}".replace("\ud800", "\udcff")
            assert_orderly(cli(line, "--", *words))


def test_garbled_errors_are_answered(cli):
    for seed in ROUNDS:
        scraps = random.Random(seed).choices(ERROR_SCRAPS + SCRAPS, k=30)
        assert_orderly(cli("why error", stdin="".join(scraps).encode() + b"\xff"))


@pytest.mark.parametrize("scrap", ["a", "Specified reservations Quota exceeded for quota metric reason: us-east1-b,"])
def test_a_megabyte_of_near_matches_is_answered(cli, scrap):
    """A pattern that took quadratic time would run for hours here."""
    assert cli("why error", stdin=scrap * (10**6 // len(scrap))).status == 3


@pytest.mark.parametrize("scrap", ["a", "$(", "'", "<a", "/"])
def test_a_megabyte_of_command_is_answered(cli, scrap):
    assert_orderly(cli("check --demo -", stdin=f"{CREATE} --zone={ZONE} --description={scrap * (10**6 // len(scrap))}"))
