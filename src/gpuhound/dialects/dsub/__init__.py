"""dsub commands, each of which makes Batch jobs."""
