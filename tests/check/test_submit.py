import json

from gpuhound.cloud.batch import Batch
from tests.check.inputs import LABEL, REGION, T4_POLICY, job, occupy, t4_pool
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
