import json

import pytest

import gpuhound
from gpuhound.cloud.batch import Batch
from tests.check.inputs import LABEL, REGION, T4_POLICY, job, occupy, saved, t4_pool
from tests.support import NOW, PROJECT, changes, sent


def test_batch_waits_without_the_label_and_runs_with_it(submit, session, cloud, project, tmp_path):
    t4_pool(project)
    batch = Batch(session.transport, PROJECT, REGION)
    batch.create(batch.create_call("plain", job(), "6f1c1f0e-8f55-4c0e-9d55-0b6f0f1d2a11"))
    cloud.clock.sleep(3600)
    assert project.jobs["plain"].state == "QUEUED"
    assert "NVIDIA_T4_GPUS, limit: 1, usage: 1, wanted: 1" in project.jobs["plain"].events[0]

    result = submit(job())
    assert (result.status, project.jobs["train"].state) == (0, "RUNNING")
    assert [vm.reservation for vm in project.vms] == ["pool"]
    assert LABEL in result.findings("mended")[0]["message"]
    assert sent(cloud, "jobs.create")[1].query["requestId"]
    assert json.loads((tmp_path / "job.json").read_text()) == job()


def test_nothing_is_sent_without_consent(submit, cloud, project):
    t4_pool(project)
    assert (submit(job(), "").status, submit(job(), "--dry-run").status, changes(cloud)) == (2, 0, [])


def test_a_blocked_job_needs_force(submit, cloud, project):
    assert (submit(job(T4_POLICY)).status, changes(cloud)) == (1, [])
    assert (submit(job(T4_POLICY), "--yes --force").status, project.jobs["train"].state) == (0, "QUEUED")


def test_wait_holds_a_job_back_until_a_slot_is_free(submit, cloud, project):
    t4_pool(project)
    submit(job(), name="first")
    assert "--wait" in submit(job()).json["message"]
    cloud.clock.after(600, lambda: project.finish_job("first"))
    assert submit(job(), "--yes --wait 1h").status == 0
    assert project.jobs["train"].state == "RUNNING"
    assert 600 <= (project.jobs["train"].created - NOW).total_seconds() < 700


def test_a_wait_that_runs_out_submits_nothing(submit, cloud, project):
    t4_pool(project)
    occupy(project)
    assert (submit(job(), "--yes --wait 2m").status, changes(cloud)) == (1, [])


def test_a_wait_refreshes_the_catalogue_once(submit, cloud, project):
    t4_pool(project)
    occupy(project)
    assert submit(job(), "--yes --wait 2m --refresh").status == 1
    assert (
        len(sent(cloud, "reservations.aggregatedList")) > 2 and len(sent(cloud, "acceleratorTypes.aggregatedList")) == 1
    )


def test_wait_does_not_hold_back_a_job_that_waiting_cannot_help(submit, project):
    t4_pool(project, spare=4)
    assert submit(job(vms=3), "--yes --wait 1h").status == 0
    assert submit(job(T4_POLICY), "--yes --wait 1h", "unnamed").status == 0
    assert (project.jobs["unnamed"].created - NOW).total_seconds() < 5


def test_a_lost_reply_makes_one_job(submit, cloud, project):
    t4_pool(project)
    cloud.fail("batch.*.create", "drop", times=1, after=True)
    assert (submit(job()).status, len(list(project.jobs))) == (0, 1)


def test_a_name_that_is_taken_is_refused(submit, project):
    t4_pool(project, 2)
    submit(job())
    again = submit(job())
    assert (again.status, again.codes) == (1, {"already-exists"})


@pytest.mark.parametrize("readable_at_first", [True, False])
def test_last_weeks_job_is_not_claimed_after_a_503(submit, cloud, project, readable_at_first):
    t4_pool(project, 2)
    submit(job())
    cloud.clock.sleep(7 * 86400)
    cloud.fail("batch.*.create", 503, times=1)
    if not readable_at_first:
        cloud.fail("batch.*.get", "permission", times=2)
    again = submit(job())
    assert (again.status, again.codes) == (1, {"already-exists"})
    assert len(sent(cloud, "jobs.create")) == (1 if readable_at_first else 3)


def lose_every_reply(submit, cloud):
    cloud.on_request = lambda request: ("drop", True) if changes(cloud) and "batch" in request.name else None
    assert submit(job()).status == 3
    cloud.on_request = None


def test_a_rerun_finds_its_own_job_in_the_only_slot(submit, cloud, project):
    t4_pool(project)
    lose_every_reply(submit, cloud)
    again = submit(job())
    assert again.status == 0 and "by an earlier run" in again.json["message"] and "RUNNING" in again.json["message"]
    assert submit(job()).codes == {"already-exists"}


def test_a_late_rerun_that_cannot_read_jobs_does_not_deny_its_own(submit, cloud, project):
    t4_pool(project)
    cloud.fail("*.jobs.create", "drop", after=True)
    cloud.fail("*.jobs.get", 503)
    assert submit(job()).status == 3
    cloud.clock.sleep(2 * 3600)
    assert (submit(job()).status, project.jobs["train"].state) == (3, "RUNNING")


def test_a_rerun_with_another_file_says_what_the_first_run_made(submit, cloud, project):
    t4_pool(project)
    lose_every_reply(submit, cloud)
    again = submit(job(priority=7))
    assert again.status == 1 and "An earlier run submitted train, with other settings" in again.text


def test_a_rerun_does_not_claim_a_job_that_took_the_name_meanwhile(submit, session, cloud, project):
    t4_pool(project)
    cloud.fail("batch.*.create", 503, times=4)
    assert submit(job()).status == 3
    batch = Batch(session.transport, PROJECT, REGION)
    batch.create(batch.create_call("train", job(), "6f1c1f0e-8f55-4c0e-9d55-0b6f0f1d2a11"))
    assert submit(job()).codes == {"already-exists"}


def test_an_interrupt_during_the_create_says_so_and_a_rerun_settles_it(cli, submit, project, tmp_path, monkeypatch):
    def interrupted(*arguments, create=Batch.create):
        create(*arguments)
        raise KeyboardInterrupt

    t4_pool(project)
    with monkeypatch.context() as patch:
        patch.setattr(Batch, "create", interrupted)
        result = cli(f"submit train --location {REGION} --yes --config", saved(tmp_path, job()))
    assert result.status == 130 and f"submit train in {REGION} is in progress" in result.text
    assert submit(job()).status == 0


@pytest.mark.parametrize("flags", ["", "--force"])
def test_nothing_is_sent_on_waking_after_the_deadline(submit, cloud, project, monkeypatch, flags):
    t4_pool(project)
    submit(job(), name="first")
    cloud.clock.after(600, lambda: project.finish_job("first"))
    monkeypatch.setattr(cloud.clock, "sleep", lambda _, sleep=cloud.clock.sleep: sleep(3 * 86400))
    assert (submit(job(), f"--yes --wait 1h {flags}").status, len(changes(cloud))) == (1, 1)


def test_a_full_reservation_gets_one_step(submit, check, project):
    t4_pool(project)
    occupy(project)
    for content in (job(), job(labels={LABEL: "true"})):
        (only,) = submit(content).findings()
        assert only["code"] == "reservation-full" and "--wait" in only["remedy"]
    assert "batch-skip-label" not in check(job(labels={LABEL: "true"})).codes


def test_a_slot_that_is_taken_at_the_prompt_stops_the_job(session, cloud, project):
    t4_pool(project)
    action = gpuhound.submit(session, "train", json.dumps(job()).encode(), location=REGION)
    occupy(project)
    assert (action.apply().findings[0].code, changes(cloud)) == ("plan-outdated", [])


def test_a_job_is_not_sent_again_after_a_suspend(submit, cloud, project):
    def suspend(request):
        if request.name.endswith("jobs.create"):
            cloud.clock.sleep(3600)
            return 503
        return None

    t4_pool(project)
    cloud.on_request = suspend
    assert (submit(job()).status, len(changes(cloud))) == (3, 1)


def test_a_job_with_no_room_for_a_label_is_still_told_from_its_namesakes(submit, cloud, project):
    t4_pool(project)
    full = job(labels={LABEL: "true"} | {f"key-{number}": "" for number in range(63)})
    cloud.fail("*.jobs.create", "drop", after=True)
    assert (submit(full).status, sent(cloud, "jobs.create")[0].body["labels"]) == (0, full["labels"])
    assert submit(full).codes == {"already-exists"}
