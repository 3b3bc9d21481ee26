"""Trades through random faults, on three real brokers and with a standby behind PostgreSQL.

After each fault it checks the clients, the journal and the open orders against the exchange.
Failovers come only in the first third, so that the same two processes run the rest and a leak
shows. It goes on after a failure where it can, and then keeps its folder.
"""

import argparse
import itertools
import json
import random
import shutil
import statistics
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Iterator

from support.cluster import Cluster
from support.failovers import Clients, Pair
from support.gateway import Gateway, Json
from support.ledger import SETTLE_S
from support.postgres import Postgres
from support.processes import wait_for
from support.simulator import Simulator
from support.soak_faults import Fault, Faults

MEBIBYTE = 1 << 20
REQUESTS_PER_SECOND = 100
WAL_LIMIT_BYTES = 16 * MEBIBYTE
MEMORY_SLACK_MIB = 8
MEMORY_JUDGED_FROM_S = 3600  # In a shorter run the bounded caches are still filling.
FAILED_ROUNDS_IN_A_ROW = 3
CONFIG = {
    "journal": {"wal_limit_bytes": WAL_LIMIT_BYTES},
    "gateway": {"limits": {"backlog_bytes": 262144, "stall_timeout_ms": 5000}},
}


def footprint(side: Gateway) -> Json:
    folder = Path(f"/proc/{side.process.pid}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    parts = {"resident": "VmRSS", "heap": "RssAnon", "files": "RssFile", "shared": "RssShmem"}
    return {
        f"{n}_mib": round(int(status[key].split()[0]) / 1024, 1) for n, key in parts.items()
    } | {
        "threads": int(status["Threads"]),
        "descriptors": len(list((folder / "fd").iterdir())),
        "pid": side.process.pid,
    }


def shuffled_for_ever(faults: list[Fault], draw: random.Random) -> Iterator[Fault]:
    """As from a deck of cards, so that no kind of fault is left out by chance."""
    while True:
        yield from draw.sample(faults, len(faults))


class Soak:
    def __init__(self, faults: Faults) -> None:
        self.faults = faults
        self.pair = faults.pair
        self.clients = faults.clients
        self.played: Counter[str] = Counter()
        self.failures: list[str] = []
        self.rounds: list[Json] = []
        self._began = time.monotonic()
        self._gaps_repaired = 0
        self._gaps_by_side: dict[int, int] = {}
        self._logged_sequence = 0
        self._wal_bytes = 0

    def elapsed_s(self) -> float:
        return time.monotonic() - self._began

    def mixed(self, seconds: float, seed: int) -> Iterator[Fault]:
        others = shuffled_for_ever(self.faults.within_a_process(), random.Random(seed))
        failovers = shuffled_for_ever(self.faults.failovers(), random.Random(seed))
        while self.elapsed_s() < seconds:
            if self.elapsed_s() < seconds / 3:
                yield next(failovers)
            yield next(others)

    def play(self, faults: Iterator[Fault]) -> None:
        failed_in_a_row = 0
        for fault in faults:
            try:
                problems = self._play_round(fault)
            except Exception:
                problems = [traceback.format_exc()]
            self.played[fault.__name__] += 1
            if problems:
                where = f"{time.strftime('%T')}, round {self.played.total()}, {fault.__name__}"
                self.failures.append("\n  ".join([f"{where}: {len(problems)}", *problems[:10]]))
                print(f"FAILED at {self.failures[-1]}", file=sys.stderr)
            failed_in_a_row = failed_in_a_row + 1 if problems else 0
            if failed_in_a_row == FAILED_ROUNDS_IN_A_ROW:
                self.failures.append("the run ended early, as it could not go on")
                return

    def _play_round(self, fault: Fault) -> list[str]:
        self.pair.await_warm()
        self.clients.move_to(self.pair.active)
        for side in self.pair.links:
            side.sessions[:] = [session for session in side.sessions if session.is_open]
        fault()
        with self.clients.trading():
            wait_for(self.pair.active.is_ready, "orders to be taken", SETTLE_S)
            self.clients.await_events(400)
        may_leave_gap, self.faults.may_leave_gap = self.faults.may_leave_gap, False
        problems = [p for each in self.clients.ledgers for p in each.check(not may_leave_gap)]
        problems += self._check_gaps(may_leave_gap) + self._check_journal()
        if not any(report["type"] == "new" for report in self.clients.ledgers[0].checked):
            problems.append("no order was taken")
        sides = {"active": footprint(self.pair.active), "standby": footprint(self.pair.standby)}
        progress = {"s": round(self.elapsed_s()), "fault": fault.__name__}
        self.rounds.append(progress | self.clients.counts() | sides)
        print(json.dumps(self.rounds[-1]), file=sys.stderr)
        return problems

    def _check_gaps(self, may_leave_gap: bool) -> list[str]:
        def settled() -> Json:
            status = self.pair.active.ctl("status")
            return status if status["gaps"] == status["gaps_repaired"] + status["gaps_left"] else {}

        status = wait_for(settled, "each gap's repair to end", SETTLE_S)
        pid = self.pair.active.process.pid
        new = status["gaps"] - self._gaps_by_side.get(pid, 0)
        self._gaps_by_side = {pid: status["gaps"]}  # A side that is replaced counts afresh.
        self._gaps_repaired += new
        if new and status["gaps_left"]:
            return [f"{status['gaps_left']} gaps were left unrepaired"]
        return [f"{new} gaps were counted with no cause"] if new and not may_leave_gap else []

    def _check_journal(self) -> list[str]:
        side = self.pair.active
        wal = side.config_path.with_name(f"{side.config['journal']['path']}-wal")
        self._wal_bytes = max(self._wal_bytes, wal.stat().st_size)
        made = Counter(
            (report["execution_id"], report["last_qty_scaled"])
            for ledger in self.clients.ledgers
            for report in ledger.checked
        )
        ids = {name for name, _ in made}

        def whole_log() -> list[Json]:
            time.sleep(0.2)
            rows = side.order_log(self._logged_sequence)
            rows = [row for row in rows if row["event_id"] in ids]
            return rows if ids == {row["event_id"] for row in rows} else []

        rows = wait_for(whole_log, "order_log to have every execution")
        self._logged_sequence = rows[-1]["sequence"]
        logged = Counter((row["event_id"], row["last_qty_scaled"] or 0) for row in rows)
        return [f"order_log has {row}, and the exchange has not" for row in logged - made]

    def judge_memory(self, seconds: float) -> Json:
        """The median of each side's resident memory, in the third quarter and in the last."""
        late = [each for each in self.rounds if each["s"] >= seconds / 2]
        third = [each for each in late if each["s"] < seconds * 3 / 4]
        last = late[len(third) :]
        if seconds < MEMORY_JUDGED_FROM_S:
            return {"memory": "not judged in less than an hour"}
        if not third or not last or len({each["active"]["pid"] for each in late}) > 1:
            self.failures.append("no one process was active through the second half")
            return {}
        medians = {}
        for side in ("active", "standby"):
            before, after = (
                statistics.median(each[side]["resident_mib"] for each in quarter)
                for quarter in (third, last)
            )
            medians[f"{side}_mib"] = [round(before, 1), round(after, 1)]
            if after > before + MEMORY_SLACK_MIB:
                self.failures.append(f"the {side} side grew from {before} to {after} MiB")
        return medians

    def summary(self) -> Json:
        if self._wal_bytes >= 2 * WAL_LIMIT_BYTES:
            self.failures.append("the WAL outgrew its limit")
        figures = {"gaps": self._gaps_repaired, "wal_mib": round(self._wal_bytes / MEBIBYTE, 1)}
        return {"faults": dict(self.played)} | self.clients.counts() | figures


def run_soak(folder: Path, options: argparse.Namespace) -> list[str]:
    seconds = 60 * options.minutes
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster(folder / "kafka"))
        arguments = ("--brokers", cluster.brokers, "--dropcopy-delay", "production")
        simulator = stack.enter_context(Simulator(folder / "site", *arguments))
        pair = Pair(simulator, stack.enter_context(Postgres()), stack, **CONFIG)
        clients = Clients(simulator, pair.active, REQUESTS_PER_SECOND, symbol_count=2)
        faults = Faults(pair, cluster, clients, options.seed)
        soak, memory = Soak(faults), {}
        if options.hung_rounds:
            soak.play(itertools.repeat(faults.hang_leader, options.hung_rounds))
        elif options.cluster:
            in_turn = itertools.cycle(faults.of_brokers())
            soak.play(itertools.takewhile(lambda _: soak.elapsed_s() < seconds, in_turn))
        else:
            soak.play(soak.mixed(seconds, options.seed))
            memory = soak.judge_memory(seconds)
        print(json.dumps(soak.summary() | memory | {"failures": len(soak.failures)}))
        return soak.failures


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cluster", action="store_true", help="only the brokers' faults, in turn")
    parser.add_argument("--hung-rounds", type=int, default=0, metavar="N", help="hang N leaders")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="ackline-"))
    print(f"The logs and journals are in {folder}", file=sys.stderr)
    if failures := run_soak(folder, options):
        sys.exit("\n".join([*failures, f"The soak failed. Its logs and journals are in {folder}"]))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
