"""The errors that gpuhound raises on purpose."""

from gpuhound.model.text.commands import Command, Remedy
from gpuhound.model.text.keywords import as_flags, as_keywords


class GpuhoundError(Exception):
    """Says what went wrong and, where there is one, what to do about it.

    `message` and `remedy` name keywords. See `model/text/keywords.py` for how the text marks them.
    """

    exit_status = 4

    def __init__(self, message: str, remedy: Remedy = "") -> None:
        self.message = as_keywords(message)
        super().__init__(self.message)
        self.remedy = str(remedy) if isinstance(remedy, Command) else as_keywords(remedy)
        self.with_flags = as_flags(message)
        """The message, for the command line."""
        self.next_step = remedy if isinstance(remedy, Command) else as_flags(remedy)
        """The remedy for the command line, as a command where it is one."""


class InputError(GpuhoundError):
    """A bad option, file or command."""

    exit_status = 2


class NotFoundError(InputError):
    """No VM, reservation or job has the name."""

    def __init__(self, message: str, remedy: Remedy = "", known: frozenset[str] = frozenset()) -> None:
        super().__init__(message, remedy)
        self.known = known
        """The names that were seen."""


class NoTemplateError(InputError):
    """No instance template has the name."""


class UndecidedError(GpuhoundError):
    """Going on could buy twice or mislead, because something could not be found out."""

    exit_status = 3


class CloudError(GpuhoundError):
    """No credentials, no network, or Google refused."""
