# Eight tasks at once, each on a VM with one L4. It installs no GPU driver.
taskGroups:
  - taskCount: 8
    taskCountPerNode: 1
    taskSpec:
      runnables:
        - script:
            text: nvidia-smi
allocationPolicy:
  instances:
    - policy:
        machineType: g2-standard-8
  location:
    allowedLocations: [regions/us-west1]
