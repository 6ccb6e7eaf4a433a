"""Handing the terminal over to gcloud."""

import shutil
import subprocess

from gpuhound.cli.run import Run
from gpuhound.model.answers.plans import Connection
from gpuhound.model.errors import CloudError
from gpuhound.model.findings import Verdict
from gpuhound.model.text.commands import Command
from gpuhound.render.text.plans import outcome_lines


def connect(run: Run, connection: Connection) -> int:
    if not connection.done:
        return run.show(connection, lambda: outcome_lines(connection, run.screen), Verdict.BLOCKED)
    command = Command(connection.command)
    if run.dry_run or run.output == "json" or run.session.offline:
        return run.show(connection, lambda: [str(command)])
    if not (program := shutil.which(command[0])):
        raise CloudError("gcloud is not installed, or is not on the PATH.", command)
    status = subprocess.call([program, *command[1:]])
    return status if status >= 0 else 128 - status  # as a shell reports a signal
