"""A loopback stand-in for the Google Cloud APIs that deal in GPUs. See docs/fakecloud.md."""

from fakecloud.cloud import FakeCloud
from fakecloud.project import Project
from fakecloud.web.messages import Request

__all__ = ["FakeCloud", "Project", "Request"]
