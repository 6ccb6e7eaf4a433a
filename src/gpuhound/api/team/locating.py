"""Finding gpuhound.toml. Its reader is imported only if there is one."""

import os
from collections.abc import Iterator
from pathlib import Path

from gpuhound.model.errors import InputError
from gpuhound.model.team import TeamSettings

NAME = "gpuhound.toml"
MOST_BYTES = 2**20


def team_settings() -> TeamSettings:
    """A file that is there but cannot be read is an error, since its limits would be lost."""
    for path in (folder / NAME for folder in _folders()):
        if os.path.lexists(path):
            from gpuhound.api.team.reading import parse_team_settings
            from gpuhound.cloud.files import read_file

            if not os.path.isfile(path):  # noqa: PTH113 - it never raises
                raise InputError(f"Cannot read {path}: it is not a file, or is a link to none.")
            return parse_team_settings(read_file(path, MOST_BYTES), str(path))
    return TeamSettings()


def _folders() -> Iterator[Path]:
    """Outside a repository the folders above may be anyone's, as /tmp is."""
    try:
        upwards = [here := Path.cwd(), *here.parents]
    except OSError:
        raise InputError("The working folder no longer exists.", "Change to one that does.") from None
    root = next((depth for depth, folder in enumerate(upwards) if os.path.lexists(folder / ".git")), 0)
    yield from upwards[: root + 1]
    own = os.environ.get("APPDATA" if os.name == "nt" else "XDG_CONFIG_HOME")
    yield Path(own or os.path.expanduser("~/.config"), "gpuhound")  # noqa: PTH111 - there may be no home
