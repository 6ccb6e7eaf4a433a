"""Asks the installed gcloud's own parser, and nothing else of gcloud, about the command lines on standard input."""

import contextlib
import io
import json
import sys
import tempfile

from scripts.make_gcloud_flags import load_gcloud, make_table


def reading(top, words):
    """None if gcloud refuses the line."""
    for action in top.LoadSubElementByPath(["compute", "instances", "create"])._parser._actions:
        action.dest_is_populated = False  # A flag that may be given once remembers the line before.
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            args = top._parser.parse_args(words)
    except SystemExit:
        return None
    return {name: getattr(args, name, None) for name in ("instance_names", "zone", "machine_type", "accelerator")}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        top = load_gcloud(home)
        readings = [reading(top, words) for words in json.load(sys.stdin)]
        json.dump({"readings": readings, "table": make_table(top)}, sys.stdout)
