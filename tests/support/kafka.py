"""A real Apache Kafka broker on loopback, in KRaft mode, from the jars that Maven fetches."""

import argparse
import base64
import fcntl
import hashlib
import json
import logging
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path
from typing import Any, Mapping, Optional

from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from support.processes import BUILD_DIR, DEADLINE_S, Process, free_ports, run, wait_for
from support.simulator import write_certificate

TOPIC = "events"
PARTITIONS = 12
POM = Path(__file__).with_name("kafka_broker") / "pom.xml"
READER, READER_PASSWORD = "feed", "feed-password"
START_DEADLINE_S = 4 * DEADLINE_S

# A test's JVM lives for seconds, so it is set to start quickly and not to run quickly.
QUICK_START = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")

PROPERTIES = """\
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{controller}
listeners=PLAINTEXT://127.0.0.1:{plain},SASL_PLAINTEXT://127.0.0.1:{sasl},\
SASL_SSL://127.0.0.1:{tls},CONTROLLER://127.0.0.1:{controller}
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,\
SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location={keystore}
listener.name.sasl_ssl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=\
org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_{reader}="{password}";
sasl.enabled.mechanisms=PLAIN,OAUTHBEARER
listener.name.sasl_plaintext.oauthbearer.sasl.jaas.config=\
org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required \
unsecuredLoginStringClaim_sub="broker";
listener.name.sasl_plaintext.plain.sasl.jaas.config=\
org.apache.kafka.common.security.plain.PlainLoginModule required user_{reader}="{password}";
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
log.cleaner.dedupe.buffer.size=2097152
log.index.size.max.bytes=1048576
log.segment.delete.delay.ms=1000
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
"""


class Unavailable(Exception):
    """Java, Maven or the jars cannot be had on this machine."""


def fetch_jars() -> Path:
    jars = BUILD_DIR / "kafka-jars" / hashlib.sha256(POM.read_bytes()).hexdigest()[:12]
    for program in ("java",) if jars.exists() else ("java", "mvn"):
        if not shutil.which(program):
            raise Unavailable(f"{program} is not installed")
    jars.parent.mkdir(parents=True, exist_ok=True)
    with open(jars.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Tests run side by side.
        if jars.exists():
            return jars
        draft = tempfile.mkdtemp(dir=jars.parent)
        goal = ("dependency:copy-dependencies", f"-DoutputDirectory={draft}")
        try:
            run("mvn", "--batch-mode", "--quiet", "-f", POM, *goal, timeout_s=300)
        except (AssertionError, subprocess.TimeoutExpired) as error:
            raise Unavailable(f"Maven could not fetch Kafka: {error}") from None
        Path(draft).rename(jars)
    return jars


def new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


def java(main_class: str, options: tuple[str, ...] = QUICK_START) -> list[Any]:
    return ["java", "-Xmx768m", *options, "-cp", fetch_jars() / "*", main_class]


def run_tool(name: str, brokers: str, *arguments: Any) -> None:
    run(*java(f"org.apache.kafka.tools.{name}"), "--bootstrap-server", brokers, *arguments)


def admin_client(brokers: str) -> AdminClient:
    quiet = logging.Logger("librdkafka", logging.CRITICAL)
    return AdminClient({"bootstrap.servers": brokers, "logger": quiet})


class Node:
    """One JVM, which keeps its ports and its data from one launch to the next."""

    def __init__(
        self,
        directory: Path,
        port: int,
        properties: str,
        cluster_id: str,
        java_options: tuple[str, ...] = QUICK_START,
        format_options: tuple[str, ...] = (),
    ) -> None:
        self.port = port
        self.process: Optional[Process] = None
        self._directory = directory
        path = directory / "server.properties"
        self._command = java("kafka.Kafka", java_options) + [path]
        directory.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{properties}log.dirs={directory.resolve() / 'data'}\n")
        storage = ("format", f"--cluster-id={cluster_id}", "--config", path, *format_options)
        run(*java("kafka.tools.StorageTool"), *storage)

    def is_running(self) -> bool:
        return bool(self.process and self.process.is_running())

    def launch(self) -> None:
        self.process = Process(self._command, self._directory / "kafka.log")

    def await_listening(self) -> None:
        wait_for(self._is_listening, "the broker to listen", START_DEADLINE_S)

    def _is_listening(self) -> bool:
        if not self.is_running():
            raise RuntimeError(f"the broker exited:\n{self.process.log()[-4000:]}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self) -> None:
        if self.process:
            self.process.stop()

    def kill(self) -> None:
        if self.process:
            self.process.kill()


class Kafka(Node):
    """One broker, which is its own controller.

    `brokers` takes anyone, with every right. `sasl_brokers` takes only the read-only user, and so
    does `tls_brokers`, by PLAIN or SCRAM-SHA-256 and under `certificate`.
    """

    def __init__(self, directory: Path, java_options: tuple[str, ...] = QUICK_START) -> None:
        fetch_jars()  # First, so that a machine without Java is told just that.
        self._reader_allowed = False
        plain, sasl, tls, controller = free_ports(4)
        self.brokers = f"127.0.0.1:{plain}"
        self.sasl_brokers = f"127.0.0.1:{sasl}"
        self.tls_brokers = f"127.0.0.1:{tls}"
        directory.mkdir(parents=True, exist_ok=True)
        self.certificate, key = write_certificate(directory)
        keystore = directory.resolve() / "keystore.pem"
        keystore.write_text(key.read_text() + self.certificate.read_text())
        ports = {"plain": plain, "sasl": sasl, "tls": tls, "controller": controller}
        properties = PROPERTIES.format(
            **ports, keystore=keystore, reader=READER, password=READER_PASSWORD
        )
        scram = ("--add-scram", f"SCRAM-SHA-256=[name={READER},password={READER_PASSWORD}]")
        super().__init__(directory, plain, properties, new_cluster_id(), java_options, scram)
        self.start()

    def start(self) -> None:
        """Returns once the broker serves. Does nothing if it is running."""
        if self.is_running():
            return
        self.launch()
        self.await_listening()
        self._admin = admin_client(self.brokers)
        wait_for(lambda: self._admin.list_topics(timeout=DEADLINE_S).brokers, "the broker")

    def restart(self) -> None:
        self.stop()
        self.start()

    def partition_count(self, topic: str = TOPIC) -> int:
        """Counts the partitions that have a leader: 0 if the topic is missing."""
        found = self._admin.list_topics(timeout=DEADLINE_S).topics.get(topic)
        return sum(each.leader >= 0 for each in found.partitions.values()) if found else 0

    def _await_partitions(self, topic: str, count: int) -> None:
        wait_for(lambda: self.partition_count(topic) == count, f"{count} partitions in {topic}")

    def create_topic(
        self,
        topic: str = TOPIC,
        partitions: int = PARTITIONS,
        config: Optional[Mapping[str, str]] = None,
    ) -> None:
        request = NewTopic(topic, partitions, 1, config=dict(config or {}))
        self._admin.create_topics([request])[topic].result()
        self._await_partitions(topic, partitions)

    def delete_topic(self, topic: str = TOPIC) -> None:
        """Does nothing if the topic is missing."""
        if topic in self._admin.list_topics(timeout=DEADLINE_S).topics:
            self._admin.delete_topics([topic])[topic].result()
            self._await_partitions(topic, 0)

    def grow_topic(self, partitions: int, topic: str = TOPIC) -> None:
        self._admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()
        self._await_partitions(topic, partitions)

    def delete_records(self, before: Mapping[int, int], topic: str = TOPIC) -> None:
        """Takes an offset for each partition, as retention would. -1 is the partition's end."""
        entries = [{"topic": topic, "partition": p, "offset": o} for p, o in before.items()]
        request = self._directory / "delete-records.json"
        request.write_text(json.dumps({"version": 1, "partitions": entries}))
        run_tool("DeleteRecordsCommand", self.brokers, "--offset-json-file", request)

    def read_only_user(self) -> dict[str, str]:
        """librdkafka's settings for `sasl_brokers`, as a user who may only read the topic."""
        if not self._reader_allowed:
            grant = ("--allow-principal", f"User:{READER}", "--operation", "Read")
            run_tool("AclCommand", self.brokers, "--add", *grant, "--topic", TOPIC)
            self._reader_allowed = True
        return {
            "security.protocol": "sasl_plaintext",
            "sasl.mechanism": "PLAIN",
            "sasl.username": READER,
            "sasl.password": READER_PASSWORD,
        }

    def __enter__(self) -> "Kafka":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


def main() -> None:
    argparse.ArgumentParser(
        prog="start-kafka",
        description="Runs a Kafka broker on loopback and prints its address as a line of JSON. "
        "SIGHUP restarts it and prints the line again. SIGINT or SIGTERM ends it and its data.",
    ).parse_args()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    try:
        with tempfile.TemporaryDirectory(prefix="kafka-") as directory:
            with Kafka(Path(directory), java_options=()) as kafka:
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
                while True:
                    print(json.dumps({"brokers": kafka.brokers}), flush=True)
                    signal.sigwaitinfo([signal.SIGHUP])
                    kafka.restart()
    except Unavailable as error:
        sys.exit(f"start-kafka: {error}")


if __name__ == "__main__":
    main()
