"""Which quotas a workload is charged to, and what is left of them."""
