"""The readers of gcloud's commands for Compute Engine."""

from functools import partial

from gpuhound.dialects.call import Syntax
from gpuhound.dialects.gcloud.compute import read_booking, read_template, read_vms
from gpuhound.dialects.gcloud.dialect import DIALECT
from gpuhound.dialects.gcloud.edits import edit_gcloud
from gpuhound.dialects.gcloud.lint import lint

INSTANCES = Syntax(DIALECT, read_vms, edit_gcloud, lint)
TEMPLATE = INSTANCES._replace(read=read_template)
RESERVATION = INSTANCES._replace(read=partial(read_booking, future=False))
FUTURE_RESERVATION = INSTANCES._replace(read=partial(read_booking, future=True))
