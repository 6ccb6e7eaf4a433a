# A Vertex AI custom job: four replicas, each with one L4.
workerPoolSpecs:
  - replicaCount: 1
    machineSpec: &l4
      machineType: g2-standard-8
      acceleratorType: NVIDIA_L4
      acceleratorCount: 1
    containerSpec: &container
      imageUri: us-docker.pkg.dev/acme-ml/images/train
  - replicaCount: 3
    machineSpec: *l4
    containerSpec: *container
