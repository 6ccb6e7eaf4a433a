"""Pure functions from a workload and a snapshot to findings. No I/O and no clock."""
