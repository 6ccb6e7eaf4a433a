"""GKE, which makes the nodes of a pool in each of its zones."""
