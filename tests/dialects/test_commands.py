import contextlib
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings, strategies as st

from gpuhound.dialects.interface import Input
from gpuhound.dialects.script.dialect import DIALECT
from gpuhound.dialects.wb import emit_app
from gpuhound.model.errors import InputError
from gpuhound.model.findings import Edit, Option, Verdict
from gpuhound.model.places import Places
from gpuhound.model.shape import Provisioning, Shape
from gpuhound.model.workload import Booking, Disk, ReservationRef, Setting
from gpuhound.services.workbench import App

VM = "gcloud compute instances create vm"
BULK = "gcloud compute instances bulk create"
RESERVATION = "gcloud compute reservations create r --vm-count=2 --machine-type=n1-standard-4"
DEBIAN = "projects/debian-cloud/global/images/family/debian-12"
APP = "wb app create gcp --id=a"
T4 = Shape(machine_type="n1-standard-4", gpu="nvidia-tesla-t4", gpu_count=2)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


class Command:
    def __init__(self, document):
        (item,) = document.items
        self.document, self.address, self.words = document, item.address, document.written.words
        self.workload, self.project, self.findings = item.workload, item.project, item.findings

    def edited(self, edits):
        return Command(self.document.edited({self.address: edits}))


def read(*words):
    return Command(DIALECT.read(Input(name="the command", words=words)))


def test_flags_are_read_in_both_spellings_and_any_position():
    command = read(
        "gcloud --quiet beta --project acme compute instances create a --no-address b --zone us-east1-c"
        " --preemptible c --novel x --accelerator count=2,type=nvidia-tesla-t4 --machine-type=n1-standard-4"
        " --maintenance-policy terminate --boot-disk-size=1TB --create-disk=type=pd-ssd,size=50"
    )
    workload = command.workload
    assert (command.project, workload.vms, workload.shape) == ("acme", 3, T4)
    assert (workload.model, workload.maintenance) == (Provisioning.SPOT, "TERMINATE")
    assert workload.disks == (Disk(1024, boot=True, image=DEBIAN), Disk(50, "pd-ssd"))
    assert (workload.places.zones, workload.external_address) == (("us-east1-c",), False)


def test_gclouds_defaults_hold_only_without_a_template():
    plain, templated = read(VM).workload, read(f"{VM} --source-instance-template=t").workload
    assert (plain.shape.machine_type, plain.disks) == (
        "n1-standard-1",
        (Disk(10, boot=True, image=DEBIAN, sized=False),),
    )
    assert (plain.maintenance, plain.places, plain.stated) == (None, Places(), {})
    assert (templated.shape, templated.disks, templated.template) == (Shape(), (), "t")


@pytest.mark.parametrize(
    ("flags", "machine_type"),
    [
        ("--custom-cpu=4 --custom-memory=15", "custom-4-15360"),
        (
            "--custom-cpu=4 --custom-memory=512MiB --custom-vm-type=n2 --custom-extensions",
            "n2-custom-4-512-ext",
        ),
        ("--machine-type=zones/z/machineTypes/g2-standard-4", "g2-standard-4"),
    ],
)
def test_machine_types(flags, machine_type):
    assert read(f"{VM} {flags}").workload.shape.machine_type == machine_type


def test_a_reservation_counts_only_with_a_specific_affinity():
    trapped = read(f"{VM} --reservation=pool").workload
    assert (trapped.reservation, trapped.ignored_reservation) == (None, "pool")
    named = read(f"{VM} --reservation=pool --reservation-affinity=specific").workload
    assert (named.reservation, named.ignored_reservation) == (ReservationRef("pool"), None)


def test_bulk_creation():
    workload = read(f"{BULK} --count=8 --min-count=2 --region=us-east1 --location-policy=us-east1-b=deny").workload
    assert (workload.vms, workload.min_vms) == (8, 2)
    assert [workload.places.allows(f"us-east1-{zone}") for zone in "bc"] == [False, True]
    assert read(f"{BULK} --predefined-names=a,b").workload.vms == 2


def test_reservations():
    now = read(f"{RESERVATION} --require-specific-reservation --local-ssd=interface=nvme,size=375,count=2").workload
    assert (now.booking.future, now.vms, now.shape.local_ssd) == (False, 2, "2 x NVME")
    assert now.booking == Booking(name="r", specific=True)
    later = read(
        "gcloud beta compute future-reservations create f --total-count=3 --machine-type=a4-highgpu-8g"
        " --start-time=2027-03-01T00:00:00Z --duration=86400 --reservation-mode=calendar"
    ).workload
    start, end = (datetime(2027, 3, day, tzinfo=UTC) for day in (1, 2))
    assert (later.booking.future, later.vms) == (True, 3)
    assert later.booking == Booking(name="f", future=True, calendar=True, start=start, end=end, draft=True)


def test_a_workbench_app_reads_back_as_it_was_emitted():
    shape = {"machine_type": T4.machine_type, "gpu": T4.gpu, "gpu_count": 2}
    option = Option(project="p", zone="us-east1-c", verdict=Verdict.FITS, reservation="r", specific=True, **shape)
    command = read(*emit_app(option, "a"), "--workspace", "w")
    workload = command.workload
    assert (workload.service, workload.shape, workload.reservation) == (App(workspace="w"), T4, option.target)
    assert workload.places.zones == ("us-east1-c",)
    assert read(f"{APP} --location=us-east1").workload.places == Places(regions=("us-east1",))


def test_batch_submissions():
    submit = read(
        "gcloud batch jobs submit projects/p/locations/us-east1/jobs/j --config - <<'EOF' \\\n"
        " --provisioning-model=spot\ntaskGroups: [{taskCount: 3}] # it's three\nEOF\necho done"
    )
    workload = submit.workload
    assert (submit.project, workload.service.region, workload.names) == ("p", "us-east1", ("j",))
    assert (workload.model, workload.service.task_count) == (Provisioning.SPOT, 3)


def test_pasted_text_is_split_and_never_expanded():
    pasted = '# Go.\r\nexport A=1\r\n$ gcloud compute \\ \r\n  instances create vm-$(date "+%s") \\\r\n'
    pasted += """  --metadata="a=$(cat "b c")",d='$E' --tags <YOUR TAG> 2>&1 | tee log\r\n"""
    assert read(pasted).words[4:] == (
        'vm-$(date "+%s")',
        '--metadata=a=$(cat "b c"),d=$E',
        "--tags",
        "<YOUR TAG>",
    )


@pytest.mark.parametrize(
    "command",
    [
        f"{VM} --reservation-affinity=specific",
        f"{VM} --zone=a --region=b",
        f"{VM} --local-ssd=count=2",
        f"{RESERVATION} --accelerator=type=nvidia-l4",
        "gcloud compute reservations create r --machine-type=m",
    ],
)
def test_what_gcloud_refuses_is_a_finding(command):
    assert [finding.code for finding in read(command).findings] == ["command-invalid"]


BAD = {
    "no command": " ",
    "not a command that can be checked": "gcloud compute instances list",
    r"--zone holds the unfilled placeholder \$ZONE": f"{VM} --zone $ZONE",
    "placeholder <GPU>": f"{VM} --accelerator=type=<GPU>",
    "--zone needs a value": f"{VM} --zone --quiet",
    "whole number": f"{BULK} --count=many",
    "cannot be 'cheap'": f"{VM} --provisioning-model=cheap",
    "ends before '--zone=z'": f"{VM}\n --zone=z",
    "Line 2: .* open": f"{VM} \\\n --tags='a",
    "--flags-file": f"{VM} --flags-file=f",
    "longer than 1 MB": "x" * 2_000_000,
}


@pytest.mark.parametrize("message", BAD)
def test_bad_commands_are_refused_with_their_cause(message):
    with pytest.raises(InputError, match=message):
        read(BAD[message])


@pytest.mark.parametrize(
    ("start", "before", "setting", "value", "after"),
    [
        (
            VM,
            "--reservation r --x y",
            "reservation",
            "r",
            "--reservation r --x y --reservation-affinity specific",
        ),
        (VM, "--reservation=r --x --reservation-affinity=specific", "reservation", None, "--x"),
        (
            VM,
            "--source-instance-template=t",
            "reservation",
            None,
            "--source-instance-template=t --reservation-affinity=any",
        ),
        (
            VM,
            "--on-host-maintenance MIGRATE -q",
            "maintenance_policy",
            "TERMINATE",
            "--on-host-maintenance TERMINATE -q",
        ),
        (VM, "--accelerator=count=1,type=t", "gpu_count", 4, "--accelerator=count=4,type=t"),
        (VM, "--custom-cpu=2 --custom-memory=8", "machine_type", "m", "--machine-type=m"),
        (VM, "--preemptible", "provisioning_model", "STANDARD", "--provisioning-model=STANDARD"),
        (
            VM,
            "--local-ssd=interface=SCSI -q",
            "local_ssd",
            "2 x NVME",
            "--local-ssd=interface=NVME " * 2 + "-q",
        ),
        (VM, "--zone=a --x --zone=b", "zone", "c", "--x --zone=c"),
        (BULK, "--region=r", "zone", "r-a", "--zone=r-a"),
        (APP, "--location us-east1-b", "zone", "us-east1-c", "--location us-east1-c"),
        (APP, "", "reservation", "pool", "--reservation-uri=pool"),
    ],
)
def test_edits_keep_the_users_spelling(start, before, setting, value, after):
    edits = [Edit(Setting(setting), value)]
    edited = read(f"{start} {before}").edited(edits)
    assert " ".join(edited.words) == f"{start} {after}"
    assert edited.edited(edits).words == edited.words


@pytest.mark.parametrize(
    ("command", "edit"),
    [
        (APP, Edit(Setting.LOCAL_SSD, "1 x NVME")),
        (APP, Edit(Setting.RESERVATION, "NO_RESERVATION")),
        (RESERVATION, Edit(Setting.RESERVATION, "r")),
        (VM, Edit(Setting.DRIVERS, True)),
        (f"{VM} --source-instance-template=t", Edit(Setting.GPU, None)),
    ],
)
def test_an_edit_that_a_command_cannot_express_is_refused(command, edit):
    with pytest.raises(InputError):
        read(command).edited([edit])


@pytest.mark.parametrize("command", [VM, RESERVATION, APP])
def test_a_command_can_be_reshaped(command):
    edits = [
        Edit(Setting.GPU_COUNT, 2),
        Edit(Setting.GPU, T4.gpu),
        Edit(Setting.MACHINE_TYPE, T4.machine_type),
    ]
    assert read(command).edited(edits).workload.shape == T4


NAMES = [
    "zone",
    "accelerator",
    "local-ssd",
    "create-disk",
    "count",
    "start-time",
    "duration",
    "custom-memory",
]
SCRAPS = [f" --{name}=" for name in NAMES] + [*" ,='\"\\\n<>^9-$({`", "type=", "size=", "<<E", "2027-01-01"]


@seeded
@given(st.sampled_from([VM, BULK, RESERVATION, APP]), st.lists(st.sampled_from(SCRAPS)))
def test_garbled_commands_raise_only_input_errors(start, scraps):
    with contextlib.suppress(InputError):
        read(start + "".join(scraps)).edited([Edit(Setting.GPU, "t"), Edit(Setting.ZONE, "z")])
