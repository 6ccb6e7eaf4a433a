"""The Compute Engine API, a file for each resource."""
