REGION, ZONE = "us-central1", "us-central1-a"
CREATE = f"gcloud compute instances create vm --zone={ZONE} --machine-type=g2-standard-4 --maintenance-policy=TERMINATE"
DLVM = "--image-project=deeplearning-platform-release"
KEY = "projects/keys/locations/us-central1/keyRings/ring/cryptoKeys/disks"


def errors(result):
    """Each once, though it may hold in several zones. A region's zone that lacks the GPU is beside the point."""
    found = {(each["code"], each["message"]): each for each in result.findings() if each["severity"] == "error"}
    return [each for each in found.values() if each["code"] != "not-offered"]


def blocked_by(result, code):
    """The one cause, as its message and its remedy."""
    assert (result.status, [each["code"] for each in errors(result)]) == (1, [code]), result.out
    return "{message} {remedy}".format(**errors(result)[0])


def fits(result):
    return (result.status, result.json["verdict"]) == (0, "fits")
