"""The ways in which a workload is written: a module or folder for each."""
