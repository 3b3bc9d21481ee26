"""feed_kafka, as a shared object, on the simulator's embedded broker."""

import json
import threading
import time

import pytest

from support import feed as codes
from support.feed import Failure, Feed, feed_config, load_plugin
from support.processes import wait_for

CLOSED_PORT = {"brokers": "127.0.0.1:0", "schema": {"stand_in": True}}
BEARER = {"security.protocol": "sasl_plaintext", "sasl.mechanism": "OAUTHBEARER"}


@pytest.fixture
def make_feed(cleanup, simulator):
    return lambda **keys: cleanup.enter_context(
        Feed("kafka", feed_config(simulator, "kafka", **keys), simulator.directory)
    )


def rest(simulator, count=1, symbol=0):
    listing = simulator.symbols[symbol]
    return simulator.insert(listing["symbol"], "buy", 1, listing["price_scaled"], count=count)


def test_delivers_every_scenario_once_and_in_order(simulator, make_feed):
    feed = make_feed().start()
    simulator.control("scenario", name="all")
    feed.catch_up(simulator.reports())
    assert feed.metrics["ackline_kafka_duplicates_total"] > 0
    assert feed.metrics["ackline_kafka_chunked_messages_total"] > 0


def test_starts_at_the_live_edge_and_wakes_its_host(simulator, make_feed):
    rest(simulator, 3)
    simulator.flush()
    feed = make_feed().start()
    feed.request_barrier(1)
    feed.poll_until(lambda: feed.health().barrier_passed == 1)
    feed.woken.clear()
    while feed.poll():
        pass
    (order,) = rest(simulator)
    assert feed.woken.wait(60)
    feed.poll_until(lambda: feed.executions)
    assert [(each["order_id"], each["partition"]) for each in feed.executions] == [
        (order, simulator.symbols[0]["partition"])
    ]


def test_a_new_instance_resumes_and_still_knows_a_redelivery(simulator, make_feed):
    first = make_feed().start()
    rest(simulator, 20)
    first.catch_up(simulator.reports())
    first.stop()
    simulator.control("redeliver", messages=10)
    rest(simulator, 5)

    second = make_feed().start(first.token())
    second.catch_up(simulator.reports()[20:])
    assert second.metrics["ackline_kafka_duplicates_total"] == 10
    assert len(second.token()) < 200


def test_the_filter_spares_cancel_rejects_and_the_token_moves_on(simulator, make_feed):
    feed = make_feed(symbols=["NOT-LISTED"]).start()
    before = feed.token()
    simulator.control("scenario", name="cancel_unknown")
    rest(simulator, 3)
    simulator.flush()
    feed.request_barrier(1)
    feed.poll_until(lambda: feed.health().barrier_passed == 1)
    assert (len(feed.executions), len(feed.rejects)) == (0, 1)
    assert feed.token() != before
    assert feed.health().lag_records == 0


def test_a_barrier_passes_only_once_all_before_it_is_lent(simulator, make_feed):
    feed = make_feed().start()
    rest(simulator, 50)
    simulator.flush()
    feed.request_barrier(7)
    feed.poll_until(lambda: feed.health().barrier_passed)
    assert (feed.health().barrier_passed, len(feed.executions)) == (7, 50)


def test_a_poison_record_stops_it_in_the_same_place_each_time(simulator, make_feed):
    feed = make_feed().start()
    rest(simulator, 2)
    simulator.control("poison", damage="missing_status")
    rest(simulator, 2)
    failure = feed.poll_until_failure()
    assert failure.code == codes.DATA_LOSS
    offset = json.loads(feed.failed_records())["offset"]
    assert f"offset {offset} (record id " in str(failure) and "order_status" in str(failure)
    assert len(feed.executions) == 2
    assert str(feed.poll_until_failure()) == str(failure)
    assert not feed.health().healthy

    token = feed.token()
    for again in (feed, make_feed()):
        again.stop()
        again.start(token)
        assert str(again.poll_until_failure()) == str(failure)
        assert again.token() == token


def test_an_idle_exchange_is_healthy_and_a_black_hole_is_not(simulator, make_feed, start_proxy):
    proxy = start_proxy(simulator.brokers, kafka=True)
    feed = make_feed(brokers=proxy.address, heartbeat_ms=500).start()
    feed.poll_until(lambda: feed.empty_batches > 6)
    feed.poll_until(lambda: feed.health().healthy)

    proxy.black_hole()
    time.sleep(0.5)  # For an answer that was already past the proxy; the clock below is passed in.
    later = feed.health(time.monotonic_ns() + 2_500_000_000)
    assert not later.healthy and "no answer" in later.detail
    assert later.troubled_partitions == [], "it is the whole feed"
    feed.poll_until(lambda: not feed.health().healthy)

    rest(simulator, 3)
    proxy.restore()
    feed.catch_up(simulator.reports(), retry=True)
    feed.poll_until(lambda: feed.health().healthy, retry=True)


def test_a_slow_host_is_healthy(simulator, make_feed):
    feed = make_feed(librdkafka={"queued.min.messages": 1}).start()
    feed.poll_until(lambda: feed.empty_batches > 1)
    for _ in range(3):
        rest(simulator)
        simulator.flush()
    time.sleep(3)  # Longer than stale_after_ms, with a full queue and so with no fetch.
    wait_for(lambda: feed.health().healthy, "health with no poll")
    feed.catch_up(simulator.reports())


def test_a_cut_link_is_transient_and_loses_nothing(simulator, make_feed, start_proxy):
    proxy = start_proxy(simulator.brokers, kafka=True)
    feed = make_feed(brokers=proxy.address).start()
    rest(simulator, 3)
    feed.catch_up(simulator.reports())
    proxy.cut()
    rest(simulator, 3)
    assert feed.poll_until_failure().code == codes.UNAVAILABLE
    proxy.restore()
    feed.resume()
    feed.catch_up(simulator.reports(), retry=True)


def test_an_outage_that_ends_during_a_start_is_forgotten(simulator, make_feed, start_proxy):
    proxy = start_proxy(simulator.brokers, kafka=True)
    feed = make_feed(brokers=proxy.address, start_timeout_ms=30_000)
    proxy.cut()
    threading.Timer(0.5, proxy.restore).start()
    feed.start()
    rest(simulator, 3)
    feed.catch_up(simulator.reports())


def test_refuses_the_token_of_another_topic(make_feed):
    token = make_feed().start().token()
    with pytest.raises(Failure, match="another topic") as refusal:
        make_feed(topic="other").start(token)
    assert refusal.value.code == codes.FAILED_PRECONDITION


def test_refuses_the_drop_copys_token_with_no_network():
    with Feed("kafka", CLOSED_PORT) as feed, pytest.raises(Failure) as refusal:
        feed.start(bytes(144))
    assert refusal.value.code == codes.FAILED_PRECONDITION


def test_the_example_config_needs_no_network_until_start():
    with Feed("kafka", json.loads(load_plugin("kafka").example_config)) as feed:
        assert feed.poll_until_failure().code == codes.FAILED_PRECONDITION
        with pytest.raises(Failure, match="127.0.0.1:0") as refusal:
            feed.start()
        assert refusal.value.code == codes.UNAVAILABLE


@pytest.mark.parametrize(
    "keys, cause",
    [
        ({"schema": None}, '"schema" is missing'),
        ({"schema": {}}, '"schema" needs one of'),
        ({"brokers": ""}, '"brokers" must be'),
        ({"firms": ["F"]}, '"firms" is not supported'),
        ({"resume_time": "2026-01-01T00:00:00Z"}, '"resume_time" is not supported'),
        ({"topics": "events"}, 'unknown config key "topics"'),
        ({"librdkafka": {"auto.offset.reset": "latest"}}, "lost history would be skipped"),
        ({"librdkafka": {"topic.auto.offset.reset": "latest"}}, "cannot be changed"),
        ({"librdkafka": {"check.crcs": False}}, "corrupt record"),
        ({"librdkafka": {"group.id": "g"}}, "no consumer group"),
        ({"librdkafka": {"isolation.level": "read_uncommitted"}}, "aborted records"),
        ({"librdkafka": {"sasl.mechanism": "OAUTHBEARER"}}, '"oauth_token_file" is missing'),
        ({"librdkafka": BEARER, "oauth_token_file": "absent"}, "cannot read one token"),
        ({"oauth_token_file": "token"}, "is only for sasl.mechanism OAUTHBEARER"),
        ({"librdkafka": {"no.such": 1}}, "librdkafka.no.such"),
        ({"librdkafka": {"security.protocol": "ssl", "ssl.ca.location": "absent.pem"}}, "ssl.ca"),
    ],
)
def test_refuses_a_config_that_would_break_a_guarantee(keys, cause):
    with pytest.raises(Failure, match=cause) as refusal:
        Feed("kafka", CLOSED_PORT | keys)
    assert refusal.value.code == codes.INVALID_ARGUMENT
