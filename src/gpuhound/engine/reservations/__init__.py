"""Which reservations a workload consumes, and why it misses the others."""
