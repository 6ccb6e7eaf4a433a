"""Vertex AI's training quota, which is apart from Compute Engine's. Both parts are kept by region, then by metric."""

from msgspec import Struct

from gpuhound.model.project.snapshot import Entries

VERTEX = "aiplatform.googleapis.com"
TRAINING = f"{VERTEX}/custom_model_training"
"""How the name of each metric begins."""


class VertexLimit(Struct, frozen=True):
    quota_id: str
    limit: int | None
    """None is unlimited."""


VERTEX_LIMITS = Entries("Vertex AI limits", dict[str, VertexLimit])
VERTEX_USAGE = Entries("Vertex AI usage", dict[str, int])
