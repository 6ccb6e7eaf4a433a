"""How tests and scenarios set up a project. Nothing here checks quota, stock or what a zone offers."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime

from fakecloud import catalog
from fakecloud.engine import (
    disks,
    futures,
    hardware,
    jobs,
    networks,
    policies,
    preferences,
    reservations,
    slots,
    vertex,
    vms,
)
from fakecloud.engine.assets import FEATURES, Account, Image, Nat, Network, Policy, Subnet, Template
from fakecloud.engine.ledger import CAPS, FAMILY, GLOBAL, STOCK, defaults
from fakecloud.errors import Json
from fakecloud.world import Attachment, Disk, FutureReservation, Job, ProjectState, Reservation, Vm


class Project(ProjectState):
    def set_quota(self, metric: str, limit: int | None, region: str = "*") -> None:
        """-1 is unlimited. None removes the row."""
        whole_project = metric in (*CAPS, "SNAPSHOTS")
        if not whole_project and metric not in defaults("none", "us-central1") and "COMMITTED" not in metric:
            raise ValueError(f"no such quota metric: {metric}")
        self.ledger.set(GLOBAL if whole_project else region, metric, limit)

    def set_family_quota(self, family: str, limit: int | None, region: str = "*") -> None:
        self.ledger.set(region, FAMILY + family, limit)

    def set_vertex_quota(self, name: str, limit: int, region: str = "*", used: int = 0) -> None:
        """`name` is what follows `custom_model_training_` in the metric. Usage needs a region."""
        if (metric := vertex.PREFIX + name) not in vertex.METRICS.values():
            raise ValueError(f"no such quota metric: {metric}")
        self.ledger.set(region, metric, limit)
        if used:
            self.ledger.usage[region][metric] = used

    def add_cluster(self, name: str, location: str, zones: Iterable[str] = (), **fields: object) -> None:
        """A regional one has its region's first three zones, unless told. `fields` go into the cluster as they are."""
        locations = list(zones) or self.regions().get(location, [location])[:3]
        cluster = {"name": name, "location": location, "locations": locations, "status": "RUNNING"}
        self.clusters[location, name] = cluster | fields

    def set_stock(self, zone: str, gpu: str, gpus: int | None) -> None:
        """How many more GPUs the zone (or "*") can hand out from now on. None is unlimited."""
        metric = STOCK + catalog.gpu_named(gpu).removesuffix("-vws")
        for each in self.zones() if zone == "*" else [zone]:
            self.ledger.set(each, metric, None if gpus is None else gpus + self.ledger.used(each, metric))

    def add_reservation(
        self,
        name: str,
        zone: str,
        machine_type: str,
        count: int = 1,
        gpu: str | None = None,
        gpu_count: int = 0,
        specific: bool = False,
        local_ssds: int = 0,
        ssd_interface: str = "NVME",
        min_cpu_platform: str | None = None,
        status: str = "READY",
        assured: int | None = None,
        shared_with: Iterable[str] = (),
        dense: bool = False,
        delete_at: datetime | None = None,
        placement: str | None = None,
        commitment: str | None = None,
        description: str = "",
        open_to_services: bool = False,
    ) -> Reservation:
        gpu = gpu and catalog.gpu_named(gpu)
        shape = hardware.shape(machine_type, gpu, gpu_count, local_ssds, ssd_interface, min_cpu_platform, placement)
        reservation = Reservation(
            project=self,
            name=name,
            zone=zone,
            shape=shape,
            status=status,
            body=({"description": description} if description else {})
            | ({"reservationSharingPolicy": {"serviceShareType": "ALLOW_ALL"}} if open_to_services else {}),
            count=count,
            specific=specific or dense,
            assured=assured,
            shared_with=tuple(map(self.world.project_id, shared_with)),
            dense=dense,
            delete_at=delete_at,
            commitment=commitment,
        )
        with self.world.clock.lock:
            return reservations.establish(reservation)

    def add_vm(
        self,
        name: str,
        zone: str,
        machine_type: str,
        gpu: str | None = None,
        gpu_count: int = 0,
        status: str = "RUNNING",
        model: str = "STANDARD",
        reservation: str | None = None,
        local_ssds: int = 0,
        ssd_interface: str = "NVME",
        min_cpu_platform: str | None = None,
        placement: str | None = None,
        disk_gb: int = 10,
        disk_type: str | None = None,
        address: bool = True,
        **fields: object,
    ) -> Vm:
        """`reservation` is one to name, or "NO_RESERVATION". `fields` go into the instance as they are."""
        gpu = gpu and catalog.gpu_named(gpu)
        shape = hardware.shape(machine_type, gpu, gpu_count, local_ssds, ssd_interface, min_cpu_platform, placement)
        kinds = hardware.series(shape.machine).boot_disks
        boot = self.add_disk(name, zone, disk_gb, disk_type or ("pd-balanced" if "pd-balanced" in kinds else kinds[0]))
        body: Json = {"scheduling": {"onHostMaintenance": "TERMINATE"}} if shape.gpu else {}
        vm = Vm(
            project=self,
            name=name,
            zone=zone,
            shape=shape,
            status=status,
            body=body | fields,
            model=model,
            disks=[Attachment(boot)],
            addresses=int(address),
        )
        if reservation == "NO_RESERVATION":
            vm.affinity = reservation
        elif reservation:
            vm.affinity, vm.target = "SPECIFIC_RESERVATION", reservation
        with self.world.clock.lock:
            vms.furnish(vm)
            named = slots.lookup(vm) if vm.target else None
            if named and not named.specific:
                vm.affinity, vm.target = "ANY_RESERVATION", None
            if named and named.dense:
                vm.model = "RESERVATION_BOUND"
            if status in ("TERMINATED", "STOPPED", "SUSPENDED", "PENDING"):
                slots.unseat(vm)
            else:
                slots.seat(vm, slots.choose(vm))
            if status == "RUNNING":
                vms.run(vm)
            return self.vms.add(zone, vm)

    def add_future_reservation(
        self,
        name: str,
        zone: str,
        machine_type: str,
        count: int,
        start: datetime,
        end: datetime,
        calendar: bool = False,
        status: str = "APPROVED",
        gpu: str | None = None,
        gpu_count: int = 0,
        specific: bool = True,
        auto_delete: bool = True,
        reservation_name: str | None = None,
        **fields: object,
    ) -> FutureReservation:
        """It moves on from `status` with the clock. What it delivers has its name, unless told otherwise."""
        body: Json = {
            "reservationName": reservation_name or name,
            "specificReservationRequired": specific or calendar,
            "autoDeleteAutoCreatedReservations": auto_delete or calendar,
        }
        if calendar:
            body |= {"reservationMode": "CALENDAR", "deploymentType": "DENSE"}
        future = FutureReservation(
            project=self,
            name=name,
            zone=zone,
            shape=hardware.shape(machine_type, gpu and catalog.gpu_named(gpu), gpu_count),
            status=status,
            body=body | fields,
            count=count,
            start=start,
            end=end,
            calendar=calendar,
        )
        with self.world.clock.lock:
            futures.enter(future, status)
            self.world.clock.catch_up()
            return self.future_reservations.add(zone, future)

    def add_template(self, name: str, properties: Json, region: str | None = None) -> Template:
        return self.templates.add(region or "global", Template(name, region, next(self.world.ids), properties))

    def add_disk(self, name: str, zone: str, size_gb: int = 10, kind: str = "pd-balanced") -> Disk:
        with self.world.clock.lock:
            return disks.establish(Disk(project=self, name=name, zone=zone, status="READY", kind=kind, size_gb=size_gb))

    def attach(self, vm: Vm, disk: Disk, device_name: str, auto_delete: bool = False, read_only: bool = False) -> None:
        vm.disks.append(Attachment(disk, auto_delete, read_only, device_name))
        disk.users.append(vm)

    def interrupt(self, name: str, event: str = "preempted") -> None:
        """End a VM's run as Google would. `vms.EVENTS` has the events."""
        with self.world.clock.lock:
            vms.terminate(self.vms[name], event)

    def add_network(self, name: str, auto: bool = False) -> None:
        self.networks[name] = Network(name, auto)

    def add_subnet(
        self,
        name: str,
        region: str,
        network: str = "default",
        free: int = 4092,
        purpose: str = "PRIVATE",
        granted: bool = False,
    ) -> Subnet:
        """A network that is not there yet is made, in custom mode."""
        if network not in networks.of(self):
            self.add_network(network)
        return self.subnets.add(region, Subnet(self.id, name, region, network, free, purpose, granted=granted))

    def add_nat(self, region: str, network: str = "default", subnets: Iterable[str] = ()) -> None:
        """For these subnets, or for all of the network's."""
        self.nats.add(region, Nat(f"{network}-nat", network, tuple(subnets)))

    def add_image(
        self,
        name: str,
        family: str | None = None,
        size_gb: int = 10,
        architecture: str | None = "X86_64",
        features: Iterable[str] = FEATURES,
        state: str | None = None,
        replacement: str | None = None,
    ) -> None:
        self.images.append(Image(self.id, name, family, size_gb, architecture, tuple(features), state, replacement))

    def add_account(self, name: str, disabled: bool = False, granted: bool = False) -> str:
        """Returns its address."""
        email = f"{name}@{self.id}.iam.gserviceaccount.com"
        self.accounts[email] = Account(email, disabled, granted)
        return email

    def set_policy(self, constraint: str, allow: Iterable[str] = (), deny: Iterable[str] = ()) -> None:
        """With no values, a boolean constraint is enforced, and a list denies everything."""
        if constraint not in policies.BOOLEANS + policies.LISTS:
            raise ValueError(f"no such constraint: {constraint}")
        self.policies[constraint] = Policy(not (allow or deny), tuple(allow), tuple(deny))

    def add_job(self, name: str, region: str, job: Json, state: str, events: Iterable[str] = ()) -> Job:
        """A job that stays as it is given. `events` are the descriptions of its status events."""
        now, uid = self.world.clock.now(), f"{name[:18]}-{catalog.stable_id(name):08x}"
        history = [(now, "OPERATIONAL_INFO", event) for event in events]
        record = Job(name=name, region=region, uid=uid, body=job, state=state, created=now, history=history)
        return self.jobs.add(region, record)

    def finish_job(self, name: str, state: str = "SUCCEEDED") -> None:
        """A running job keeps its VMs until this is called."""
        with self.world.clock.lock:
            jobs.move(self, self.jobs[name], state)

    def decide_preference(self, id_or_quota: str, granted: int) -> None:
        """Answer the requests with this preference id, quota id, metric or GPU family."""
        with self.world.clock.lock:
            found = [
                each
                for each in self.preferences
                if id_or_quota in (each.name, each.quota_id, each.dimensions.get("gpu_family"))
                or each.quota_id.startswith(id_or_quota.replace("_", "-") + "-per-")
            ]
            if not found:
                raise KeyError(id_or_quota)
            for preference in found:
                preferences.decide(self, preference, granted)
