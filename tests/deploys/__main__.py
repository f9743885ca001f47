"""python -m tests.deploys dbos|temporal FIRST_SEED SEEDS EVENTS"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.deploys.model import play
from tests.deploys.on_dbos import OnDbos
from tests.deploys.on_temporal import OnTemporal
from tests.support.postgres import postgres_server
from tests.support.temporal import QUICK_POLLS, temporal_server

engine, (first, count, events) = sys.argv[1], map(int, sys.argv[2:])
total = Counter()
with postgres_server() if engine == "dbos" else temporal_server(count, QUICK_POLLS) as server:
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as folder:
            total += (seen := play(OnDbos if engine == "dbos" else OnTemporal, Path(folder), server, seed, events))
        print(f"seed {seed}: {dict(seen)}", flush=True)
print(dict(total))
