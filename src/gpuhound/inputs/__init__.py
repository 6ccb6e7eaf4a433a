"""A module per dialect: read it into a workload, or write edits back into it."""
