"""The errors that gpuhound raises on purpose."""

from gpuhound.model.text.commands import Remedy


class GpuhoundError(Exception):
    """Says what went wrong and, where there is one, what to do about it."""

    exit_status = 4

    def __init__(self, message: str, remedy: Remedy = "") -> None:
        super().__init__(message)
        self.message = message
        self.remedy = str(remedy)
        self.next_step = remedy
        """The remedy, as a command where it is one."""


class InputError(GpuhoundError):
    """A bad option, file or command."""

    exit_status = 2


class UndecidedError(GpuhoundError):
    """Going on could buy twice or mislead, because something could not be found out."""

    exit_status = 3


class CloudError(GpuhoundError):
    """No credentials, no network, or Google refused."""
