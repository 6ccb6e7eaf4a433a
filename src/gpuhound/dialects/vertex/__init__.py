"""Vertex AI custom jobs: the config file, and the gcloud command that takes it."""
