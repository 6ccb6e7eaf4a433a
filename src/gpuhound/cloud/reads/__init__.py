"""The reads that fill a snapshot. To add one, declare it here and name its permission in docs/permissions.md."""

from gpuhound.cloud.reads import environment, gke, resources, vertex_quota

READS = (*resources.READS, *environment.READS, *gke.READS, *vertex_quota.READS)
