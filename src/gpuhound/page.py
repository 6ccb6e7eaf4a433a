"""The one public call whose result is a rendering. Like `cli`, it stands above both `api` and `render`."""

import os
from pathlib import Path

from gpuhound.api.reporting import write_report
from gpuhound.api.session import Session
from gpuhound.model.findings import Answer
from gpuhound.render.html.page import report_page


def report(session: Session, path: str | os.PathLike[str]) -> Answer:
    """Writes one self-contained HTML page. The answer's findings say what could not be read."""
    return write_report(session, Path(path), report_page)
