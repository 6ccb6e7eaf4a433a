from fakecloud import scenarios
from tests.support import changes


def states(result):
    return {each["check"]: each["state"] for each in result.json["checks"]}


def test_a_sound_project_passes_and_nothing_is_changed(cli, cloud):
    scenarios.small(cloud)
    result = cli.json("doctor --project small-project")
    assert result.status == 0
    assert set(states(result).values()) == {"ok", "unseen"}
    assert states(result)["usage is reservations plus VMs"] == "ok"
    assert not changes(cloud)


def test_each_failed_read_comes_with_its_remedy(cli, cloud, project):
    project.disabled_apis |= {"cloudquotas", "batch"}
    cloud.fail("compute.reservations.*", "permission")
    result = cli("doctor")
    assert result.status == 1
    for remedy in ("enable cloudquotas.googleapis.com", "enable batch.googleapis.com", "compute.reservations.list"):
        assert remedy in result.text


def test_an_assumption_that_does_not_hold_is_named(cli, project):
    project.set_quota("PREEMPTIBLE_NVIDIA_B200_GPUS", None)
    assert states(cli.json("doctor"))["each GPU's limits are found"] == "differs"


def test_without_credentials_it_says_how_to_log_in(cli, project, monkeypatch):
    monkeypatch.delenv("CLOUDSDK_AUTH_ACCESS_TOKEN")
    result = cli("doctor")
    assert result.status == 4
    assert "gcloud auth login" in result.text
