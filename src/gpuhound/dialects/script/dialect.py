"""Tell a shell script from data."""

import re

from gpuhound.dialects.interface import Dialect, Document, Input
from gpuhound.dialects.script.commands import PROGRAMS

_OPENS_AS_DATA = re.compile(r"""(?:\s*+#.*+\n)*+\s*+(?:\{|\[\s*+[{"\]]|---|%YAML|["']?[\w-]++["']?\s*+:(?!\\))""")
_PROGRAM = re.compile(rf"(?m)^(?![ \t]*+#).*?(?<![\w.-])(?:{PROGRAMS})(?:\.cmd|\.exe)?(?![\w.-])")
_SURELY_A_SCRIPT = re.compile(rf"(?m)\A#!.*sh\b|^(?:\$ )?(?:{PROGRAMS}) [\w-]")
_SURELY_JSON = re.compile(r'\s*+\{\s*+"')


class _Shell(Dialect):
    name = "shell"

    def recognises(self, given: Input) -> bool:
        """A job may hold gcloud in its scripts, but it opens as JSON or YAML does."""
        if given.words:
            return True
        text = _text(given).replace("\r", "\n")
        if _OPENS_AS_DATA.match(text):
            return not _SURELY_JSON.match(text) and _SURELY_A_SCRIPT.search(text) is not None
        return bool(_SURELY_A_SCRIPT.match(text) or _PROGRAM.search(text))

    def read(self, given: Input) -> Document:
        from gpuhound.dialects.script.reading import read_script

        return read_script(_text(given), given)


DIALECT = _Shell()


def _text(given: Input) -> str:
    return given.words[0] if given.words else given.data.decode("utf-8-sig", "replace")
