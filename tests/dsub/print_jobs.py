"""Run by dsub's own Python: for each command on standard input, the jobs that its --dry-run prints, as JSON.

dsub builds a Cloud Storage client even for a dry run. It is given none, so nothing looks for credentials.
"""

import contextlib
import io
import json
import sys

from dsub.commands import dsub
from dsub.lib import dsub_util
from dsub.providers import google_batch

dsub_util.get_storage_service = lambda credentials: None


def jobs(words):
    printed = []
    google_batch.print = printed.extend
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            dsub.dsub_main("dsub", [*words, "--dry-run"])
    except (SystemExit, ValueError):
        return None
    return [json.loads(type(each).to_json(each, use_integers_for_enums=False)) for each in printed]


print(json.dumps([jobs(words) for words in json.load(sys.stdin)]))
