"""Custom jobs for the tests to check."""

import yaml

REGION, ZONE = "us-central1", "us-central1-a"
CREATE = f"gcloud ai custom-jobs create --region {REGION} --display-name train"
PATH = f"projects/acme-ml/zones/{ZONE}/reservations/lab"


def pool(machine="g2-standard-8", gpu="NVIDIA_L4", count=1, replicas=1, reservation=None):
    spec = {"machineType": machine, "acceleratorType": gpu, "acceleratorCount": count}
    if reservation == "any":
        spec["reservationAffinity"] = {"reservationAffinityType": "ANY_RESERVATION"}
    elif reservation:
        spec["reservationAffinity"] = {
            "reservationAffinityType": "SPECIFIC_RESERVATION",
            "key": "compute.googleapis.com/reservation-name",
            "values": [reservation],
        }
    machine_spec = {key: value for key, value in spec.items() if value}
    return {"machineSpec": machine_spec, "replicaCount": replicas, "containerSpec": {"imageUri": "img"}}


def job(*pools, strategy=None, **fields):
    spec = {"workerPoolSpecs": list(pools or [pool()])} | ({"scheduling": {"strategy": strategy}} if strategy else {})
    return yaml.safe_dump(spec | fields, sort_keys=False)
