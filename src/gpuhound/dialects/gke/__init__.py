"""The gcloud commands that make GKE node pools."""
