"""A check that comes with a change to make."""

from gpuhound.model.findings import Verdict
from gpuhound.model.listings import Checked


class Mended(Checked, frozen=True, kw_only=True):
    """`verdict` is about the job or command as it stands."""

    fixed_verdict: Verdict
    fixed_shell_words: tuple[str, ...] = ()
    """`fixed_command` as it is typed: quoted, but for the variables that a pasted command left to the shell."""
