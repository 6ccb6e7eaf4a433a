"""gcloud commands."""
