"""Images, networks, disks, policies, IAM and billing: what the reads say, and that creates go by it."""

import pytest

A = "us-central1-a"
DLVM = "projects/deeplearning-platform-release/global/images"
INSTANCE = f"projects/acme/zones/{A}/instances/a"


def boot(image=None, **params):
    return [{"boot": True, "autoDelete": True, "initializeParams": params | ({"sourceImage": image} if image else {})}]


def policy_v1(api, name):
    return api.call("POST", "/v1/projects/acme:getEffectiveOrgPolicy", {"constraint": f"constraints/{name}"})


def policy_v2(api, name):
    return api.get(f"/v2/projects/acme/policies/{name}:getEffectivePolicy")["spec"]["rules"]


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"disks": boot(f"{DLVM}/family/pytorch-latest-gpu")}, "was not found"),
        ({"disks": boot(f"{DLVM}/pytorch-latest-gpu-v20240601")}, "is obsolete"),
        ({"disks": boot(f"{DLVM}/common-cu128-ubuntu-2204-nvidia-570-v20260301")}, "ok"),
        ({"disks": boot("projects/nobody/global/images/x")}, "was not found"),
        ({"disks": boot("global/images/big", diskSizeGb="30")}, "smaller than the image size (50 GB)"),
        ({"disks": boot("global/images/arm")}, "(ARM64) is not compatible with machine type architecture (X86_64)"),
        ({"disks": boot("global/images/plain")}, "ok"),
        ({"disks": boot("global/images/plain"), "networkInterfaces": [{"nicType": "GVNIC"}]}, "GVNIC GuestOsFeature"),
        ({"disks": boot("global/images/plain"), "shieldedInstanceConfig": {"enableSecureBoot": True}}, "UEFI"),
        ({"networkInterfaces": [{"network": "global/networks/none"}]}, "network resource cannot be found"),
        ({"networkInterfaces": [{"network": "global/networks/vpc"}]}, "custom subnet mode"),
        ({"networkInterfaces": [{"subnetwork": "regions/us-central1/subnetworks/none"}]}, "cannot be found"),
        ({"networkInterfaces": [{"subnetwork": "regions/us-central1/subnetworks/full"}]}, "is exhausted"),
        ({"networkInterfaces": [{"subnetwork": "projects/host/regions/us-central1/subnetworks/default"}]}, "Cross-pr"),
        ({"serviceAccounts": [{"email": "x@acme.iam.gserviceaccount.com"}]}, "of type 'serviceAccount' was not found"),
    ],
)
def test_what_a_create_refers_to(cloud, api, project, fields, text):
    cloud.add_project("host")
    project.add_image("big", size_gb=50)
    project.add_image("arm", architecture="ARM64")
    project.add_image("plain", architecture=None, features=())
    project.add_subnet("full", "us-central1", "vpc", free=0)
    assert text in api.create("a", **fields)


def test_a_family_skips_deprecated_images(api, project):
    project.add_image("old", "ours")
    project.add_image("new", "ours", state="DEPRECATED", replacement="projects/acme/global/images/old")
    assert api.get("global/images/family/ours")["name"] == "old"
    assert [image.get("deprecated", {}).get("state") for image in api.get("global/images")["items"]] == [
        "DEPRECATED",
        None,
    ]


def test_a_vm_keeps_its_internal_address_until_it_is_deleted(api, project):
    project.add_subnet("lab", "us-central1", "vpc", free=1)
    nics = {"networkInterfaces": [{"subnetwork": "regions/us-central1/subnetworks/lab"}]}
    assert api.create("a", **nics) == api.outcome("POST", f"zones/{A}/instances/a/stop") == "ok"
    (lab,) = (each for each in api.listed("subnetworks", views="WITH_UTILIZATION") if each["name"] == "lab")
    assert lab["utilizationDetails"]["ipv4Utilizations"][0] == {"totalFreeIp": "0"}
    assert "is exhausted" in api.create("b", **nics)
    assert api.outcome("DELETE", f"zones/{A}/instances/a") == api.create("b", **nics) == "ok"


def test_shared_vpc(cloud, api, project):
    host = cloud.add_project("host")
    host.default_network, host.denied_permissions, project.shared_vpc_host = False, {"*"}, "host"
    ours, theirs = (host.add_subnet(name, "us-central1", "vpc", granted=name == "ours") for name in ("ours", "theirs"))
    assert api.get("getXpnHost")["name"] == "host"
    (usable,) = api.get("/compute/v1/projects/host/aggregated/subnetworks/listUsable", serviceProject="acme")["items"]
    assert usable["subnetwork"].endswith(ours.path)
    asked = {"permissions": ["compute.subnetworks.use"]}
    assert api.call("POST", f"/compute/v1/{theirs.path}/testIamPermissions", asked) == {}
    assert "Required 'compute.subnetworks.use'" in api.create("a", networkInterfaces=[{"subnetwork": theirs.path}])
    assert api.create("a", networkInterfaces=[{"subnetwork": ours.path}]) == "ok"
    assert api.get(f"zones/{A}/instances/a")["networkInterfaces"][0]["network"].endswith("host/global/networks/vpc")


def test_networks_and_nat_are_listed(api, project):
    project.add_subnet("lab", "us-west1", "vpc")
    project.add_nat("us-west1", "vpc", ["lab"])
    modes = {each["name"]: each["autoCreateSubnetworks"] for each in api.get("global/networks")["items"]}
    assert modes == {"default": True, "vpc": False}
    (router,) = api.listed("routers")
    assert [each["name"] for each in router["nats"][0]["subnetworks"]] == api.get("global/networks/vpc")["subnetworks"]


def test_a_leftover_disk_is_booted_and_then_deleted(api, project):
    leftover = project.add_disk("a", A, 77)
    assert api.create("a", disks=boot()) == "ok"
    (disk,) = api.listed("disks")
    assert (disk["id"], disk["sizeGb"], len(disk["users"])) == (str(leftover.id), "77", 1)
    assert "already being used" in api.outcome("DELETE", f"zones/{A}/disks/a")
    assert "already being used" in api.create("b", disks=[*boot(), {"source": leftover.path}])
    assert api.outcome("DELETE", f"zones/{A}/instances/a") == "ok"
    assert (project.disks, api.usage("SSD_TOTAL_GB")) == ([], 0)


def test_a_disk_that_is_kept_goes_on_taking_quota(api, project):
    assert api.create("a", disks=[{"boot": True}]) == api.outcome("DELETE", f"zones/{A}/instances/a") == "ok"
    assert api.usage("SSD_TOTAL_GB") == 10
    assert api.outcome("DELETE", f"zones/{A}/disks/a") == "ok"
    assert api.usage("SSD_TOTAL_GB") == 0


@pytest.mark.parametrize("direct", [False, True])
def test_every_broken_policy_is_listed(api, project, direct):
    project.direct_errors = direct
    project.set_policy("compute.requireShieldedVm")
    project.set_policy("compute.vmExternalIpAccess")
    _, reply = api.send("POST", f"zones/{A}/instances", api.vm("a"))
    if not direct:
        reply = api.get(f"zones/{A}/operations/{reply['name']}")
    first, second = (each["message"] for each in reply["error"]["errors"])
    assert f"Add instance {INSTANCE} to the constraint" in first and "Secure Boot is not enabled" in second


@pytest.mark.parametrize(
    ("constraint", "values", "allowed"),
    [
        ("compute.vmExternalIpAccess", {"allow": [INSTANCE]}, True),
        ("compute.vmExternalIpAccess", {"allow": [INSTANCE], "deny": [f"is:{INSTANCE}"]}, False),
        ("compute.managed.vmExternalIpAccess", {}, False),
        ("compute.trustedImageProjects", {"allow": ["projects/cos-cloud"]}, False),
        ("compute.requireOsLogin", {}, True),
        ("compute.restrictNonConfidentialComputing", {"deny": ["compute.googleapis.com"]}, False),
        ("gcp.restrictNonCmekServices", {"deny": ["compute.googleapis.com"]}, False),
        ("gcp.resourceLocations", {"allow": ["in:us-locations"]}, True),
        ("gcp.resourceLocations", {"allow": ["us"]}, False),
        ("gcp.resourceLocations", {"deny": ["in:us-central1-locations"]}, False),
    ],
)
def test_policies(api, project, constraint, values, allowed):
    project.set_policy(constraint, **values)
    assert policy_v2(api, constraint) != [{"allowAll": True}]
    outcome = api.create("a", disks=boot("projects/debian-cloud/global/images/family/debian-12"))
    assert outcome == "ok" if allowed else f"constraints/{constraint}" in outcome


def test_only_v2_sees_an_exemption(api, project):
    name = "compute.requireShieldedVm"
    assert policy_v1(api, name)["booleanPolicy"] == {}
    project.set_policy(name)
    project.exempt_from.add(name)
    assert (policy_v1(api, name)["booleanPolicy"], policy_v2(api, name)) == ({"enforced": True}, [{"enforce": False}])
    assert api.create("a") == "ok"


def test_locations_come_back_expanded(api, project):
    project.set_policy("gcp.resourceLocations", allow=["in:us-west1-locations"])
    values = policy_v1(api, "gcp.resourceLocations")["listPolicy"]["allowedValues"]
    assert values == ["us-west1-locations", "us-west1", "us-west1-a", "us-west1-b", "us-west1-c"]
    assert api.call("POST", "/v1/projects/acme:getAncestry", {})["ancestor"][-1] == {
        "resourceId": {"type": "organization", "id": "100"}
    }


def test_acting_as_an_account_can_be_granted_on_it_alone(api, project):
    project.denied_permissions = {"iam.*"}
    ours, asked = project.add_account("ours", granted=True), {"permissions": ["iam.serviceAccounts.actAs"]}
    assert api.call("POST", "/v1/projects/acme:testIamPermissions", asked) == {}
    assert api.call("POST", f"/v1/projects/acme/serviceAccounts/{ours}:testIamPermissions", asked) == asked
    assert api.get(f"/v1/projects/acme/serviceAccounts/{ours}")["email"] == ours
    assert "does not have access to service account" in api.create("a", serviceAccounts=[{"email": "default"}])
    assert api.create("a", serviceAccounts=[{"email": ours}]) == "ok"


def test_a_free_trial_looks_like_any_account_and_gets_no_gpus(api, project):
    project.free_trial = True
    assert api.get("/v1/projects/acme/billingInfo")["billingEnabled"]
    assert "free tier" in api.create("a")
    assert api.create("a", A, "e2-small") == "ok"


def test_billing_that_is_off(api, project):
    project.billing_enabled = False
    assert "billingEnabled" not in api.get("/v1/projects/acme/billingInfo")
    assert "requires billing" in api.create("a")
