# Names the reservation a100-lab, but asks for another machine in another zone.
taskGroups:
  - taskCount: 2
    taskCountPerNode: 1
    taskSpec:
      runnables:
        - script:
            text: nvidia-smi
allocationPolicy:
  instances:
    - installGpuDrivers: true
      policy:
        machineType: a2-highgpu-2g
        reservation: a100-lab
  location:
    allowedLocations: [zones/us-central1-a]
