"""Three Apache Kafka brokers and a controller on loopback, with the events topic on all three."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Optional, Sequence

from confluent_kafka import KafkaException
from confluent_kafka.admin import NewTopic

from support.kafka import PARTITIONS, START_DEADLINE_S, TOPIC
from support.kafka import Kafka, Node, admin_client, new_cluster_id, run_tool
from support.processes import free_ports, wait_for

CONTROLLER, BROKERS = 0, (1, 2, 3)
KAFKAS_SESSION_MS = 9000  # How long the controller waits for a silent broker, by default.

PROPERTIES = """\
process.roles={role}
node.id={number}
controller.quorum.voters=0@127.0.0.1:{controller}
listeners={listener}://127.0.0.1:{port}
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
auto.create.topics.enable=false
auto.leader.rebalance.enable=false
log.cleaner.dedupe.buffer.size=2097152
log.index.size.max.bytes=1048576
broker.heartbeat.interval.ms=500
broker.session.timeout.ms={session_ms}
"""


class Cluster:
    """Partition p is first led by broker p % 3 + 1. A write needs two replicas."""

    def __init__(self, directory: Path, session_ms: int = KAFKAS_SESSION_MS) -> None:
        self._directory = directory
        ports, cluster_id = free_ports(4), new_cluster_id()
        self.brokers = ",".join(f"127.0.0.1:{ports[number]}" for number in BROKERS)

        def make(number: int) -> Node:
            properties = PROPERTIES.format(
                role="controller" if number == CONTROLLER else "broker",
                listener="CONTROLLER" if number == CONTROLLER else "PLAINTEXT",
                number=number,
                port=ports[number],
                controller=ports[CONTROLLER],
                session_ms=session_ms,
            )
            return Node(directory / str(number), ports[number], properties, cluster_id)

        with ThreadPoolExecutor() as pool:
            self.nodes = list(pool.map(make, (CONTROLLER, *BROKERS)))
        self._hung: Optional[int] = None

    def __enter__(self) -> "Cluster":
        for node in self.nodes:
            node.launch()
        for node in self.nodes:
            node.await_listening()
        admin = admin_client(self.brokers)
        wait_for(lambda: len(admin.list_topics(timeout=START_DEADLINE_S).brokers) == 3, "brokers")
        replicas = [[(p + i) % 3 + 1 for i in range(3)] for p in range(PARTITIONS)]
        config = {"min.insync.replicas": "2"}
        topic = NewTopic(TOPIC, PARTITIONS, replica_assignment=replicas, config=config)
        admin.create_topics([topic])[TOPIC].result()
        self.await_in_sync()
        return self

    def __exit__(self, *_: object) -> None:
        for node in self.nodes:
            node.kill()

    def _partitions(self, asked: Optional[int] = None) -> dict[int, Any]:
        """As a broker that is up sees them. Empty if it cannot say yet."""
        up = (n for n in BROKERS if n != self._hung and self.nodes[n].is_running())
        admin = admin_client(f"127.0.0.1:{self.nodes[asked or next(up)].port}")
        try:
            return admin.list_topics(TOPIC, timeout=2).topics[TOPIC].partitions
        except KafkaException:
            return {}

    def leaders(self) -> dict[int, int]:
        return {p: each.leader for p, each in wait_for(self._partitions, "metadata").items()}

    def await_in_sync(self, replicas: Sequence[int] = BROKERS) -> None:
        """Until every broker sees every partition on just those brokers, and led."""

        def agrees(broker: int) -> bool:
            partitions = self._partitions(broker).values()
            return bool(partitions) and all(
                set(each.isrs) == set(each.replicas) == set(replicas) and each.leader > 0
                for each in partitions
            )

        wait_for(lambda: all(map(agrees, BROKERS)), "replicas to be in sync", START_DEADLINE_S)

    def await_replaced(self, broker: int) -> None:
        wait_for(lambda: not {broker, -1} & set(self.leaders().values()), "new leaders")

    def start(self, broker: int) -> None:
        self.nodes[broker].launch()
        self.nodes[broker].await_listening()
        self.await_in_sync()

    def hang(self, broker: int) -> None:
        """Its sockets stay open, and the kernel still accepts connections for it."""
        self._hung = broker
        self.nodes[broker].process.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.nodes[self._hung].process.send_signal(signal.SIGCONT)
        self._hung = None
        self.await_in_sync()

    def reassign(self, replicas: Sequence[int]) -> None:
        moves = [{"topic": TOPIC, "partition": p, "replicas": replicas} for p in range(PARTITIONS)]
        plan = self._directory / "reassignment.json"
        plan.write_text(json.dumps({"version": 1, "partitions": moves}))
        arguments = ("--execute", "--reassignment-json-file", plan)
        run_tool("reassign.ReassignPartitionsCommand", self.brokers, *arguments)
        self.await_in_sync(replicas)

    delete_records = Kafka.delete_records

    def elect_preferred_leaders(self) -> None:
        arguments = ("--election-type", "preferred", "--all-topic-partitions")
        run_tool("LeaderElectionCommand", self.brokers, *arguments)
