#!/usr/bin/python3
"""Trades through many failovers, on a real PostgreSQL, and checks that nothing is lost."""

import argparse
import contextlib
import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from support.failovers import Clients, Pair
from support.postgres import Postgres
from support.simulator import Simulator


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run failovers", description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="ackline-"))
    print(f"The logs are in {folder}", file=sys.stderr)
    with contextlib.ExitStack() as stack:
        simulator = stack.enter_context(Simulator(folder))
        pair = Pair(simulator, stack.enter_context(Postgres()), stack)
        clients = Clients(simulator, pair.active)
        faults = (pair.faults() * options.rounds)[: options.rounds]
        random.Random(options.seed).shuffle(faults)
        for number, fault in enumerate(faults, 1):
            print(f"{number} of {options.rounds}: {fault.__name__}", file=sys.stderr)
            pair.await_warm()
            fault(clients)
        print(json.dumps(dict(Counter(fault.__name__ for fault in faults)) | clients.check()))


if __name__ == "__main__":
    main()
