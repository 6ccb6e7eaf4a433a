"""Does organization policy allow it? Each constraint has its own check, and is read only if it matters."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from msgspec.structs import replace

from gpuhound.engine import subnets
from gpuhound.engine.checks.images import boot_image
from gpuhound.engine.interface import Case, Check, RequestCase, Unread, ZoneCase, service_of
from gpuhound.engine.subnets import nics_in
from gpuhound.model import codes
from gpuhound.model.findings import Edit, Finding, Severity, error
from gpuhound.model.hardware import series_of, series_with
from gpuhound.model.places import region_of
from gpuhound.model.project.environment import ANCESTRY, POLICIES
from gpuhound.model.project.needs import Needs
from gpuhound.model.project.policy import COMPUTE_SERVICE, Constraint, Policy
from gpuhound.model.setup import VmSetup, split_path
from gpuhound.model.shape import last_segment
from gpuhound.model.text.commands import gcloud
from gpuhound.model.text.words import some
from gpuhound.model.vm import image_of
from gpuhound.model.workload import Setting, Workload

C = TypeVar("C", bound=Case)
Rule = Callable[[C, Policy], Iterable[Finding]]
_NO_POLICY = Policy()
_NO_ADDRESS = (Edit(Setting.ADDRESS, False, safe=False),)


def _under(
    constraint: Constraint,
    scope: type[C],
    applies: Callable[[Workload], object],
    about: Iterable[Setting] = (),
    also: Callable[[Workload], Needs] | None = None,
    *,
    per_kind: bool = True,
) -> Callable[[Rule[C]], Check[C]]:
    """The rule gets the constraint's policy, and its findings get the constraint's name."""
    needs = Needs.of(POLICIES, constraint.value)

    def declare(rule: Rule[C]) -> Check[C]:
        def run(case: C) -> Iterator[Finding]:
            policy = case.snapshot.entry(POLICIES, constraint)
            for finding in rule(case, policy) if policy and policy != _NO_POLICY else ():
                finding = replace(
                    finding, message=f"{finding.message} (constraints/{constraint})", constraint=constraint
                )
                yield _unless_exempt(finding, case.workload.vm_setup)

        return Check(
            scope, run, lambda _: needs, Unread.NOTE, applies, frozenset(about), also, per_kind, forceable=True
        )

    return declare


def _unless_exempt(finding: Finding, setup: VmSetup) -> Finding:
    is_changed = finding.constraint in setup.changed_policies
    if not (is_changed or setup.resource_tags):
        return finding
    why = "The same input changes that policy." if is_changed else "The VM's tags may exempt it."
    return replace(finding, severity=Severity.WARNING, message=f"{finding.message} {why}")


def _forbids(what: str, remedy: str = "", **facts: Any) -> Finding:
    return error(codes.ORG_POLICY, f"An organization policy {what}.", remedy, **facts)


def _or_allow(first: str, constraint: Constraint, value: str, case: Case) -> str:
    """gcloud's `allow` is not suggested: on a project it would replace all that the project inherits."""
    show = gcloud("resource-manager org-policies describe", constraint, effective=True, project=case.snapshot.project)
    return f"{first}, or ask an organization policy administrator to allow {value}. `{show}` shows the policy."


@_under(Constraint.LOCATIONS, ZoneCase, lambda workload: not workload.restart)
def location_is_allowed(case: ZoneCase, policy: Policy) -> Iterator[Finding]:
    """The words are the same in every zone, so that a search says them once."""
    if policy.allows_zone(case.zone) is False:
        remedy = _or_allow("Choose another region", Constraint.LOCATIONS, "it", case)
        yield error(
            codes.LOCATION_POLICY, "An organization policy forbids this location.", remedy, setting=Setting.ZONE
        )


def _is_described(workload: Workload) -> bool:
    return workload.setup is not None and not workload.setup.partial


def _has_address(workload: Workload) -> bool:
    return _is_described(workload) and workload.external_address


@_under(Constraint.EXTERNAL_ADDRESS, ZoneCase, _has_address, [Setting.ADDRESS], per_kind=False)
def address_is_allowed(case: ZoneCase, policy: Policy) -> Iterator[Finding]:
    if not may_have_address(case.workload, case.zone, policy):
        whom = "" if policy.enforced else " for this name in this zone"
        yield _forbids(f"forbids external addresses{whom}", setting=Setting.ADDRESS, edits=_NO_ADDRESS)


def may_have_address(workload: Workload, zone: str, policy: Policy) -> bool:
    """A list names VMs with their zones. A service makes up the names, so none of its VMs is on one."""
    if not service_of(workload).direct:
        return not (policy.enforced or policy.allowed)
    paths = (f"projects/{workload.project}/zones/{zone}/instances/{name}" for name in workload.names)
    return not policy.enforced and all(policy.allows(path, None) is not False for path in paths)


@_under(Constraint.MANAGED_EXTERNAL_ADDRESS, RequestCase, _has_address, [Setting.ADDRESS])
def any_address_is_allowed(case: RequestCase, policy: Policy) -> Iterator[Finding]:
    if policy.enforced:
        yield _forbids("forbids external addresses", setting=Setting.ADDRESS, edits=_NO_ADDRESS)


@_under(Constraint.TRUSTED_IMAGES, RequestCase, lambda each: _is_described(each) and each.disks, [Setting.IMAGE])
def images_are_trusted(case: RequestCase, policy: Policy) -> Iterator[Finding]:
    workload = case.workload
    own = service_of(workload).image_project
    for disk in workload.disks:
        path = image_of(disk, workload)
        project = split_path(path, "")[0] if path else own if disk.boot else None
        if project and not project.isdecimal() and policy.allows(f"projects/{project}", None) is False:
            trusted = [last_segment(each) for each in policy.allowed]
            first = f"Use an image of {some(trusted)}" if trusted else "Use another project's image"
            remedy = _or_allow(first, Constraint.TRUSTED_IMAGES, f"projects/{project}", case)
            yield _forbids(f"forbids the images of {project}", remedy, setting=Setting.IMAGE)


def _written_by_user(workload: Workload) -> bool:
    return workload.setup is not None and service_of(workload).direct and not workload.only_asked_about


@_under(Constraint.SHIELDED_VM, RequestCase, _written_by_user, [Setting.SECURE_BOOT])
def is_shielded(case: RequestCase, policy: Policy) -> Iterator[Finding]:
    if policy.enforced and not case.workload.vm_setup.secure_boot:
        edits = (Edit(Setting.SECURE_BOOT, True, safe=False),)
        yield _forbids("requires Secure Boot", setting=Setting.SECURE_BOOT, edits=edits)
        if (image := boot_image(case.workload, case.snapshot)) and "UEFI_COMPATIBLE" not in image.features:
            remedy = "Use an image with the guest OS feature UEFI_COMPATIBLE."
            yield _forbids(f"requires Shielded VM, which {image.name} does not support", remedy, setting=Setting.IMAGE)


def _turns_os_login_off(workload: Workload) -> bool:
    return workload.vm_setup.metadata.get("enable-oslogin", "").lower() in ("false", "no", "n", "0")


def _os_login(case: RequestCase, policy: Policy) -> Iterator[Finding]:
    if policy.enforced:
        yield _forbids("requires OS Login", "Remove enable-oslogin from the metadata.", setting=Setting.METADATA)


@_under(Constraint.CMEK, RequestCase, _is_described, [Setting.KMS_KEY])
def disks_have_keys(case: RequestCase, policy: Policy) -> Iterator[Finding]:
    if policy.allows(COMPUTE_SERVICE) is False and not all(disk.kms_key for disk in case.workload.disks):
        edits = (Edit(Setting.KMS_KEY, "KEY", safe=False),)
        yield _forbids("requires a Cloud KMS key on every new disk", setting=Setting.KMS_KEY, edits=edits)


def _may_have_local_ssd(workload: Workload) -> bool:
    shape = workload.shape
    series = [series_of(shape.machine_type)] if shape.machine_type else series_with(shape.gpu or "")
    return not (workload.booking or workload.restart) and (
        shape.local_ssds > 0 or any(each.bundled_ssd for each in series)
    )


@_under(Constraint.CMEK, RequestCase, _may_have_local_ssd)
def has_no_local_ssd(case: RequestCase, policy: Policy) -> Iterator[Finding]:
    if policy.allows(COMPUTE_SERVICE) is False:
        remedy = "Use a machine without local SSD, or ask an organization policy administrator for an exception."
        yield _forbids("requires Cloud KMS keys, which local SSD cannot have", remedy, setting=Setting.LOCAL_SSD)


@_under(Constraint.CONFIDENTIAL, RequestCase, lambda each: _is_described(each) and not each.vm_setup.confidential)
def need_not_be_confidential(case: RequestCase, policy: Policy) -> Iterator[Finding]:
    if policy.allows(COMPUTE_SERVICE) is False:
        remedy = "Use gcloud's --confidential-compute-type, or ask an administrator for an exception."
        yield _forbids("allows only Confidential VMs", remedy)


@_under(
    Constraint.SHARED_SUBNETS, ZoneCase, lambda workload: workload.setup and subnets.hosts(workload), [Setting.NETWORK]
)
def subnet_is_allowed(case: ZoneCase, _: Policy) -> Iterator[Finding]:
    for nic in nics_in(case.workload, case.zone):
        name = last_segment(nic.subnet or nic.network or "default")
        path = (
            f"projects/{subnets.owner_of(nic, case.snapshot.project)}/regions/{region_of(case.zone)}/subnetworks/{name}"
        )
        if subnets.policy_allows(path, case.snapshot) is False:
            remedy = _or_allow("Use another subnet", Constraint.SHARED_SUBNETS, path, case)
            yield _forbids(f"forbids the subnet {name}", remedy, setting=Setting.NETWORK)


@_under(
    Constraint.SHARED_RESERVATIONS,
    RequestCase,
    lambda workload: workload.booking and workload.booking.shared_with,
    also=lambda _: Needs.of(ANCESTRY),
)
def may_share(case: RequestCase, policy: Policy) -> Iterator[Finding]:
    snapshot = case.snapshot
    value, above = f"projects/{snapshot.project_number or 'NUMBER'}", snapshot.entry(ANCESTRY, snapshot.project)
    if policy.enforced or (snapshot.project_number and policy.allows(value, above) is False):
        remedy = _or_allow("Do not share it", Constraint.SHARED_RESERVATIONS, value, case)
        yield _forbids(f"does not let {snapshot.project} own shared reservations", remedy)


CHECKS: tuple[Check[Any], ...] = (
    location_is_allowed,
    address_is_allowed,
    any_address_is_allowed,
    images_are_trusted,
    is_shielded,
    _under(Constraint.OS_LOGIN, RequestCase, _turns_os_login_off)(_os_login),
    _under(Constraint.MANAGED_OS_LOGIN, RequestCase, _turns_os_login_off)(_os_login),
    disks_have_keys,
    has_no_local_ssd,
    need_not_be_confidential,
    subnet_is_allowed,
    may_share,
)
