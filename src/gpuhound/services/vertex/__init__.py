"""Vertex AI, which picks the zone of a custom job, and has quota of its own."""
