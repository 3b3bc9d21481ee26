"""Trades on a real broker through random faults, and checks each round against the exchange.

The first half has kill -9 among its faults. The second half is one process, so that a leak shows.
With --cluster or --hung-rounds it trades on three brokers instead, and the faults are theirs.
"""

import argparse
import itertools
import json
import random
import socket
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import websocket

from support.cluster import Cluster
from support.cluster_trial import ClusterTrial
from support.gateway import Gateway
from support.kafka import Kafka
from support.load import Load
from support.processes import wait_for
from support.simulator import Simulator
from support.site import Site, merged

MEBIBYTE = 1 << 20
WAL_LIMIT_BYTES = 16 * MEBIBYTE
MEMORY_SLACK_BYTES = 16 * MEBIBYTE
FAULTS_PER_ROUND = 5
CONFIG = {
    "journal": {"wal_limit_bytes": WAL_LIMIT_BYTES},
    "feeds": {"drain_ms": 2000},
    "orders": {"answer_timeout_ms": 3000},
    "gateway": {"limits": {"backlog_bytes": 262144, "stall_timeout_ms": 5000}},
}


class Soak:
    def __init__(self, site: Site, kafka: Kafka, seed: int) -> None:
        self.site = site
        self.kafka = kafka
        self.draw = random.Random(seed)
        self.counts: Counter[str] = Counter()
        self.last_sequence = 0
        self.wal_bytes = 0

    def swap_feed(self, _: ExitStack) -> None:
        self.site.gateway.ctl("swap", "feed", self.draw.choice(["kafka", "kafka", "dropcopy"]))

    def swap_chain(self, _: ExitStack) -> None:
        self.site.gateway.ctl("swap", "chain", self.draw.choice(["pipelined", "depth1"]))

    def swap_exporter(self, _: ExitStack) -> None:
        self.site.gateway.ctl("swap", "telemetry", "prometheus")

    def restart_broker(self, _: ExitStack) -> None:
        self.draw.choice([self.kafka.stop, self.kafka.kill])()
        self.kafka.start()
        self.site.simulator.flush()
        wait_for(self.site.gateway.is_ready, "the feed to return")

    def stop_reading(self, cleanup: ExitStack) -> None:
        small_buffer = [(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)]
        slow = self.site.client().socket(sockopt=small_buffer)
        cleanup.callback(slow.shutdown)
        # Their replies fill the kernel's buffers sooner than events alone would.
        request = websocket.ABNF.create_frame('{"rid":1,"t":"o"}', websocket.ABNF.OPCODE_TEXT)
        slow.sock.sendall(request.format() * 1000)

    def retire_counters(self) -> None:
        metrics = self.site.gateway.metrics()
        self.counts["gaps"] += int(metrics.total("ackline_gaps_total"))
        self.counts["evictions"] += int(metrics.total("og_ws_slow_consumer_evictions_total"))

    def play_round(self, kills: bool) -> None:
        gateway = self.site.gateway
        faults = [
            self.swap_feed,
            self.swap_chain,
            self.swap_exporter,
            self.stop_reading,
            self.restart_broker,
        ]
        with ExitStack() as cleanup:
            load = cleanup.enter_context(Load(self.site, after_sequence=self.last_sequence))
            for fault in self.draw.choices(faults, [8, 4, 1, 2, 1], k=FAULTS_PER_ROUND):
                fault(cleanup)
                self.counts[fault.__name__] += 1
                load.await_events(self.draw.randint(100, 600))
                wal = self.site.simulator.directory / "journal.db-wal"
                self.wal_bytes = max(self.wal_bytes, wal.stat().st_size)
            if kills:
                self.retire_counters()
                gateway.kill()
                gateway.start()
                self.counts["kill_9"] += 1
            self.counts["executions"] += load.check(killed=kills)
        self.last_sequence = load.last_sequence
        self.site.reset()

    def run(self, seconds: float) -> dict[str, float]:
        began = time.monotonic()
        peak_bytes = [0, 0, 0, 0]  # By quarter.
        while (quarter := int(4 * (time.monotonic() - began) / seconds)) < 4:
            self.play_round(kills=quarter < 2 and self.draw.random() < 0.6)
            resident_bytes = self.site.gateway.process.resident_bytes()
            peak_bytes[quarter] = max(peak_bytes[quarter], resident_bytes)
            progress = f"{time.monotonic() - began:5.0f} s, {resident_bytes // MEBIBYTE} MiB"
            print(f"{progress}, {dict(self.counts)}", file=sys.stderr)
        self.retire_counters()
        assert self.counts["gaps"] == 0, "a gap was counted"
        assert self.wal_bytes < 2 * WAL_LIMIT_BYTES, "the WAL outgrew its limit"
        assert peak_bytes[2] and peak_bytes[3], "the run was too short to judge memory"
        assert peak_bytes[3] < peak_bytes[2] + MEMORY_SLACK_BYTES, "memory grew"
        return dict(self.counts) | {
            "third_quarter_mib": round(peak_bytes[2] / MEBIBYTE, 1),
            "last_quarter_mib": round(peak_bytes[3] / MEBIBYTE, 1),
            "wal_mib": round(self.wal_bytes / MEBIBYTE, 1),
        }


def soak_cluster(trial: ClusterTrial, options: argparse.Namespace) -> dict[str, float]:
    draw = random.Random(options.seed)

    def hang() -> None:
        # Some outlast the time after which an unanswered order is looked up.
        trial.hang_leader(draw.choice(trial.busy_partitions), linger_s=draw.choice([0, 3, 15]))

    def kill() -> None:
        trial.kill_leader(draw.choice(trial.busy_partitions))

    def roll() -> None:
        trial.roll()

    def reassign() -> None:
        trial.reassign(draw.sample([1, 2, 3], 2), draw.sample([1, 2, 3], 3))
        trial.cluster.elect_preferred_leaders()

    end = time.monotonic() + 60 * options.minutes
    mixed = itertools.takewhile(
        lambda _: time.monotonic() < end, itertools.cycle([kill, hang, roll, reassign])
    )
    counts: Counter[str] = Counter()
    for fault in [hang] * options.hung_rounds or mixed:
        counts["executions"] += trial.trade_through(fault)
        counts[fault.__name__] += 1
        print(dict(counts), file=sys.stderr)
    return dict(counts)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cluster", action="store_true", help="kill, hang, roll and reassign")
    parser.add_argument("--hung-rounds", type=int, default=0, metavar="N", help="hang N leaders")
    options = parser.parse_args()
    clustered = options.cluster or options.hung_rounds > 0
    with ExitStack() as cleanup:
        root = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ackline-")))
        kafka = cleanup.enter_context((Cluster if clustered else Kafka)(root / "kafka"))
        arguments = ("--brokers", kafka.brokers, "--dropcopy-delay", "production")
        simulator = cleanup.enter_context(Simulator(root / "site", *arguments))
        path = simulator.write_config(lambda config: merged(config, {} if clustered else CONFIG))
        gateway = cleanup.enter_context(Gateway(path))
        try:
            site = Site(simulator, gateway)
            if clustered:
                print(json.dumps(soak_cluster(ClusterTrial(site, kafka), options)))
            else:
                print(json.dumps(Soak(site, kafka, options.seed).run(60 * options.minutes)))
        except Exception:
            for name, part in (("gateway", gateway), ("simulator", simulator)):
                print(f"The {name}'s log ends:\n{part.process.log()[-6000:]}", file=sys.stderr)
            raise


if __name__ == "__main__":
    main()
