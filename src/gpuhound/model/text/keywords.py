"""An option in an error's text: a flag on the command line, and a keyword in Python.

`<--for DURATION>` marks one. Where the two differ in more than spelling, both are given: `<--zone|zones=>`.
What is not marked, such as a flag of the user's gcloud command, is never touched.
"""

import re

_MARKED = r"<(--([a-z][a-z-]*)(?: ([^<>|]+))?)(?:\|([^<>]+))?>"
_RENAMED = {"for": "duration", "subnet": "subnets"}
_SWITCHES = r"all_\w+|keep\w*|no_\w+|demo|diff|discard_local_ssd|fix|flex_start|spot"


def as_flags(text: str) -> str:
    return re.sub(_MARKED, r"\1", text)


def as_keywords(text: str) -> str:
    return re.sub(_MARKED, lambda marked: marked[4] or _keyword(marked[2], marked[3] or ""), text)


def _keyword(flag: str, value: str) -> str:
    """A value in capitals only stands for one."""
    name = _RENAMED.get(flag, flag.replace("-", "_"))
    if re.fullmatch(_SWITCHES, name):
        return f"{name}=True"
    return f"{name}=" if not value or value.isupper() else f"{name}={value!r}"
