from pathlib import Path

import pytest


@pytest.fixture
def team():
    """Writes gpuhound.toml into the working folder, which is the root of an empty repository."""

    def write(text, folder="."):
        path = Path(folder, "gpuhound.toml").resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write
