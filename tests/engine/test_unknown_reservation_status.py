"""A status that gpuhound does not know is neither a slot nor the lack of one."""

import pytest

from tests.check.inputs import CREATE, T4_FLAGS, T4_POLICY, TARGET, job, occupy, saved, t4_pool, verdict

UNKNOWN, BLOCKED = (3, "unknown"), (1, "blocked")


@pytest.mark.parametrize("specific", [False, True])
@pytest.mark.parametrize("flags", ["", "--use-reservation pool"])
def test_find_is_undecided(cli, project, specific, flags):
    t4_pool(project, specific=specific, status="SOMETHING_NEW")
    result = cli.json(f"find t4 {flags}")
    assert verdict(result) == UNKNOWN
    assert ["SOMETHING_NEW" in each["message"] for each in result.findings("unreadable")] == [True]


@pytest.mark.parametrize("specific", [False, True])
def test_check_is_undecided(cli, project, specific, tmp_path):
    t4_pool(project, specific=specific, status="SOMETHING_NEW")
    assert verdict(cli.json(f"check -- {CREATE} {T4_FLAGS}" + f" {TARGET}=pool" * specific)) == UNKNOWN
    assert verdict(cli.json("check", saved(tmp_path, job(None if specific else T4_POLICY)))) == UNKNOWN


def test_what_does_not_turn_on_the_status_is_still_decided(cli, project):
    pool = t4_pool(project, status="SOMETHING_NEW")
    assert verdict(cli.json("find t4 --machine-type n1-standard-4")) == BLOCKED
    pool.status = "READY"
    occupy(project)
    pool.status = "SOMETHING_NEW"
    assert verdict(cli.json("find t4")) == BLOCKED
    project.set_quota("NVIDIA_T4_GPUS", 2, "us-central1")
    assert verdict(cli.json("find t4")) == (0, "fits")
