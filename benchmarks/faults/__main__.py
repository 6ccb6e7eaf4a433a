"""`python -m benchmarks.faults SEED...` tells what happens in those trials."""

import sys

from benchmarks.faults.trial import Trial
from benchmarks.in_process import frozen_cloud

with frozen_cloud() as cloud:
    for seed in sys.argv[1:]:
        print(Trial(cloud, int(seed)).run())
