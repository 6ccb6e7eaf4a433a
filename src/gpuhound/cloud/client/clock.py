"""Google's time, by which lifetimes and deadlines count even where this machine's clock is wrong."""

from datetime import datetime, timedelta

from gpuhound.model.text.times import Clock

TOLERANCE = timedelta(seconds=2)  # a Date header has whole seconds


class GoogleClock:
    """The local clock, corrected by the Date of Google's replies. Until the first reply it is the local clock."""

    def __init__(self, local: Clock) -> None:
        self.local = local
        self.offset = timedelta()
        self.slept = timedelta()
        """What was waited for on purpose, as opposed to a suspend."""

    def now(self) -> datetime:
        return self.local.now() + self.offset

    def sleep(self, seconds: float, /) -> None:
        self.slept += timedelta(seconds=seconds)
        self.local.sleep(seconds)

    def correct(self, date: datetime, sent: datetime, received: datetime) -> None:
        """Google wrote `date` between these two local times, so a slow reply or a suspend is not taken for skew."""
        least, most = date - received, date - sent
        if not least - TOLERANCE <= self.offset <= most + TOLERANCE:
            self.offset = min(max(self.offset, least), most)
