"""Pure functions from workloads and a snapshot to a verdict. No I/O and no clock."""
