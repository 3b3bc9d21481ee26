"""feed_kafka on a real Apache Kafka broker. Whatever happens, nothing is lost without a word."""

import base64
import json
import re
import threading
import time
from pathlib import Path

import pytest
from confluent_kafka import Producer

from support import feed as codes
from support.feed import Failure, Feed, feed_config
from support.kafka import READER, TOPIC
from support.processes import wait_for

REPOSITIONED = "ep3_kafka_partition_repositioned_total"


@pytest.fixture
def exchange(kafka, start_simulator):
    return start_simulator("--brokers", kafka.brokers)


@pytest.fixture
def make_feed(cleanup):
    def make(simulator, **keys):
        config = feed_config(simulator, "kafka", start_timeout_ms=30_000) | keys
        return cleanup.enter_context(Feed("kafka", config, simulator.directory))

    return make


def rest(simulator, count, partition=0):
    """Returns the reports of those orders, once the broker has them."""
    before = len(simulator.reports())
    listing = next(each for each in simulator.symbols if each["partition"] == partition)
    simulator.insert(listing["symbol"], "buy", 1, listing["price_scaled"], count=count)
    simulator.flush()
    return simulator.reports()[before:]


def resets(feed):
    counts = {name: count for name, count in feed.metrics.items() if name.startswith(REPOSITIONED)}
    return {int(name.split()[1]): count for name, count in counts.items()}


def test_a_broker_restart(kafka, exchange, make_feed):
    feed = make_feed(exchange).start()
    feed.catch_up(rest(exchange, 5))
    kafka.stop()
    feed_failure = feed.poll_until_failure()
    assert feed_failure.code in codes.TRANSIENT and not feed.health().healthy
    kafka.start()
    rest(exchange, 5)
    feed.catch_up(exchange.reports(), retry=True)
    assert not resets(feed)


def test_deleted_records_reset_that_partition_alone(kafka, exchange, make_feed):
    feeds = [make_feed(exchange, unservable=policy).start() for policy in ("live_edge", "oldest")]
    for feed in feeds:
        feed.stop()
    rest(exchange, 3)
    end = exchange.control("status")["end_offsets"][0]
    retained, elsewhere = rest(exchange, 2), rest(exchange, 2, partition=4)
    kafka.delete_records({0: end})

    for feed in feeds:
        feed.resume()
        failure = feed.poll_until_failure()
        assert failure.code == codes.OUT_OF_RANGE and "partition 0 lost history" in str(failure)
        assert resets(feed) == {0: 1}
        feed.resume()
    later = rest(exchange, 1)
    feeds[0].catch_up(elsewhere + later)
    feeds[1].catch_up(retained + elsewhere + later)


def test_records_deleted_under_a_running_feed(kafka, exchange, make_feed):
    # The host takes nothing and the queue holds one fetch, so the feed falls behind.
    small = {"queued.min.messages": 1, "fetch.message.max.bytes": 1}
    feed = make_feed(exchange, librdkafka=small).start()
    for _ in range(10):
        rest(exchange, 1)
    kafka.delete_records({0: -1})
    assert feed.poll_until_failure().code == codes.OUT_OF_RANGE
    assert resets(feed) == {0: 1}
    read = exchange.reports()[: len(feed.executions)]
    feed.resume()
    feed.catch_up(read + rest(exchange, 2))


def test_an_added_partition_is_read_from_its_beginning(kafka, exchange, make_feed):
    running, stopped = make_feed(exchange).start(), make_feed(exchange).start()
    stopped.stop()
    kafka.grow_topic(13)
    exchange.control("route", symbol=exchange.symbols[0]["symbol"], partition=12)
    reports = rest(exchange, 4)
    for feed in (running, make_feed(exchange).start(stopped.token())):
        feed.catch_up(reports, retry=True)
        assert {each["partition"] for each in feed.executions} == {12}


@pytest.mark.parametrize("new_length", [1, 20])
def test_a_recreated_topic_is_a_gap(kafka, exchange, start_simulator, make_feed, new_length):
    running, stopped = make_feed(exchange).start(), make_feed(exchange).start()
    reports = rest(exchange, 5)
    for feed in (running, stopped):
        feed.catch_up(reports)
        feed.request_barrier(1)
        feed.poll_until(lambda: feed.health().barrier_passed)
    stopped.stop()
    exchange.stop()
    kafka.delete_topic()
    successor = start_simulator("--brokers", kafka.brokers)
    rest(successor, new_length)

    resumed = make_feed(successor).start(stopped.token())
    for feed in (running, resumed):
        failure = feed.poll_until_failure(retry=True)
        assert failure.code == codes.OUT_OF_RANGE and "recreated" in str(failure)
        feed.resume()
    later = rest(successor, 2)
    running.catch_up(reports + later, retry=True)
    resumed.catch_up(later, retry=True)


def test_an_unknown_topic_counts_only_once_it_is_confirmed(kafka, exchange, make_feed, start_proxy):
    proxy = start_proxy(kafka.brokers, kafka=True)
    feed = make_feed(exchange, brokers=proxy.address).start()
    for barrier in (1, 2, 3):
        rest(exchange, 3)
        proxy.hide_topic()
        rest(exchange, 3)
        feed.request_barrier(barrier)
        feed.poll_until(lambda: "does not know it" in feed.health().detail)
        assert feed.health().barrier_passed < barrier
        proxy.restore()
        feed.poll_until(lambda: feed.health().barrier_passed == barrier)
        assert len(feed.executions) == 6 * barrier
    feed.catch_up(exchange.reports())

    proxy.hide_topic()
    assert feed.poll_until_failure().code == codes.NOT_FOUND
    assert not resets(feed)


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_each_compression_codec(kafka, start_simulator, make_feed, codec):
    simulator = start_simulator("--brokers", kafka.brokers, "--compression", codec)
    feed = make_feed(simulator).start()
    simulator.control("sweep", makers=50, padding_bytes=1_500_000)
    feed.catch_up(simulator.reports())


def test_memory_is_bounded_whatever_the_compression(kafka, exchange, start_gateway):
    gateway = start_gateway(exchange.config_path)
    gateway.stop()
    limits = {"message.max.bytes": 1 << 28, "batch.size": 1 << 28, "linger.ms": 60_000}
    producer = Producer({"bootstrap.servers": kafka.brokers, "compression.codec": "zstd"} | limits)
    unknown_field = b"\xc2\xb2\x04" + b"\x80\x80\x80\x02" + bytes(4 << 20)  # Number 9000.
    for _ in range(20):  # Batches of 1,280 MiB in all, which take under 100 KiB on the broker.
        for _ in range(16):
            producer.produce(TOPIC, unknown_field, partition=1)
        assert producer.flush(60) == 0

    gateway.start()
    wait_for(lambda: gateway.metrics().total("ackline_kafka_records_total") >= 320, "every record")
    status = Path(f"/proc/{gateway.process.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 1 << 20


@pytest.mark.parametrize(
    "codec, padding_bytes", [("none", 0), ("none", 500_000), ("zstd", 500_000)]
)
def test_a_long_window_is_refilled_whatever_its_batches(
    kafka, start_simulator, make_feed, codec, padding_bytes
):
    simulator = start_simulator("--brokers", kafka.brokers, "--compression", codec)
    first = make_feed(simulator).start()

    def rest_in_small_batches(listing):
        for _ in range(15):
            simulator.insert(listing["symbol"], "buy", 1, listing["price_scaled"], count=100)
            simulator.flush()

    rest_in_small_batches(simulator.symbols[2])
    simulator.control("sweep", makers=5, padding_bytes=padding_bytes)  # Padded, it ends a refill.
    rest_in_small_batches(simulator.symbols[0])
    first.catch_up(simulator.reports())
    first.stop()
    simulator.control("redeliver", messages=100)
    later = rest(simulator, 3) + rest(simulator, 3, partition=4)

    second = make_feed(simulator).start(first.token())
    second.catch_up(later)
    assert second.metrics["ackline_kafka_duplicates_total"] == 100


def test_a_message_of_64_mb(exchange, make_feed):
    feed = make_feed(exchange).start()
    exchange.control("sweep", makers=100, padding_bytes=64 << 20)
    feed.poll_until(lambda: len(feed.executions) == 301, retry=True)
    assert sum(len(each["text"]) for each in feed.executions) > 64_000_000
    assert feed.metrics["ackline_kafka_chunked_messages_total"] == 1


def test_a_sasl_user_who_may_only_read_the_topic(kafka, exchange, make_feed, tmp_path):
    login = kafka.read_only_user()
    (tmp_path / "password").write_text(login["sasl.password"] + "\r\n")
    secret = {"sasl.password": {"file": str(tmp_path / "password")}}
    feed = make_feed(exchange, brokers=kafka.sasl_brokers, librdkafka=login | secret).start()
    feed.catch_up(rest(exchange, 3))
    feed.request_barrier(1)
    feed.poll_until(lambda: feed.health().barrier_passed == 1 and feed.health().healthy)

    refused = {
        codes.UNAUTHENTICATED: {"librdkafka": login | {"sasl.password": "wrong-one"}},
        codes.PERMISSION_DENIED: {"librdkafka": login, "topic": "another"},
    }
    for code, keys in refused.items():
        with pytest.raises(Failure) as refusal:
            make_feed(exchange, brokers=kafka.sasl_brokers, start_timeout_ms=3000, **keys).start()
        assert refusal.value.code == code and "wrong-one" not in str(refusal.value)


def unsigned_token(subject, lifetime_s):
    claims = {"sub": subject, "iat": time.time() - 7200, "exp": time.time() + lifetime_s}
    parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
    return "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)


def test_an_oauth_token_is_read_from_its_file_and_renewed(kafka, exchange, make_feed, tmp_path):
    kafka.read_only_user()
    path = tmp_path / "token"
    keys = {
        "brokers": kafka.sasl_brokers,
        "librdkafka": {"security.protocol": "sasl_plaintext", "sasl.mechanism": "OAUTHBEARER"},
        "oauth_token_file": str(path),
    }
    expired = unsigned_token(READER, -3600)
    path.write_text(expired + "\n")
    with pytest.raises(Failure) as refusal:
        make_feed(exchange, start_timeout_ms=3000, **keys).start()
    assert refusal.value.code == codes.UNAUTHENTICATED and expired not in str(refusal.value)

    # It is renewed while the feed's connections are being refused, with a byte-order mark.
    (tmp_path / "next").write_text(unsigned_token(READER, 3600), encoding="utf-8-sig")
    feed = make_feed(exchange, **keys)
    threading.Timer(1, (tmp_path / "next").rename, [path]).start()
    feed.start().catch_up(rest(exchange, 3))


def test_a_missing_topic_is_named_and_not_created(kafka, exchange, make_feed):
    with pytest.raises(Failure, match="topic absent") as refusal:
        make_feed(exchange, topic="absent").start()
    assert refusal.value.code == codes.NOT_FOUND
    assert kafka.partition_count("absent") == 0
