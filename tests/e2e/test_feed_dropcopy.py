"""feed_dropcopy, as a shared object, on the simulator's gRPC server."""

import json
import time

import pytest

from support import feed as codes
from support.feed import Failure, Feed, feed_config, load_plugin
from support.simulator import write_certificate

CLOSED_PORT = {"target": "127.0.0.1:0", "schema": {"stand_in": True}}


@pytest.fixture
def make_feed(cleanup):
    return lambda simulator, name="dropcopy", **keys: cleanup.enter_context(
        Feed(name, feed_config(simulator, name, **keys), simulator.directory)
    )


def rest(simulator, count=1, symbol=0):
    listing = simulator.symbols[symbol]
    return simulator.insert(listing["symbol"], "buy", 1, listing["price_scaled"], count=count)


def flat_views(views):
    ignored = ("native", "partition")
    return sorted(str({k: v for k, v in view.items() if k not in ignored}) for view in views)


def test_both_live_feeds_give_the_same_flat_views(simulator, make_feed):
    native, bus = make_feed(simulator).start(), make_feed(simulator, "kafka").start()
    simulator.control("scenario", name="all")
    reports = simulator.reports()
    native.catch_up(reports)
    bus.catch_up(reports)
    assert flat_views(native.executions) == flat_views(bus.executions)
    assert flat_views(native.rejects) == flat_views(bus.rejects)


def test_a_new_instance_resumes_from_the_exchanges_own_token(simulator, make_feed):
    first = make_feed(simulator).start()
    first.stop()
    assert len(first.token()) == 12 * 12
    rest(simulator, 5)
    make_feed(simulator).start(first.token()).catch_up(simulator.reports())


def test_a_batch_cut_between_its_parts_comes_again_whole(simulator, make_feed):
    feed = make_feed(simulator).start()
    simulator.control("dropcopy", part_executions=10)
    simulator.control("cut_dropcopy", mid_batch=True)
    simulator.control("sweep", makers=30)
    assert feed.poll_until_failure().code == codes.UNAVAILABLE
    assert not any(each["last_qty_scaled"] for each in feed.executions)
    feed.resume()
    feed.catch_up(simulator.reports())


def test_the_symbol_filter_is_the_exchanges(simulator, make_feed):
    feed = make_feed(simulator, symbols=[simulator.symbols[1]["symbol"]]).start()
    rest(simulator, 3, symbol=0)
    rest(simulator, 2, symbol=1)
    feed.catch_up(simulator.reports()[3:])


def test_a_message_over_the_limit_latches_until_the_limit_is_raised(simulator, make_feed):
    feed = make_feed(simulator, max_message_bytes=100_000).start()
    simulator.control("sweep", makers=3, padding_bytes=200_000)
    failure = feed.poll_until_failure()
    assert failure.code == codes.DATA_LOSS and "max_message_bytes" in str(failure)
    rest_of_it = simulator.reports()[len(feed.executions) :]
    make_feed(simulator).start(feed.token()).catch_up(rest_of_it)


def test_a_dead_link_is_unhealthy_and_then_ends_the_stream(simulator, make_feed):
    feed = make_feed(simulator, idle_timeout_ms=2500).start()
    feed.poll_until(lambda: feed.empty_batches > 2 and feed.health().healthy)
    simulator.control("dropcopy", state="black_hole")
    rest(simulator, 2)
    feed.poll_until(lambda: not feed.health(time.monotonic_ns() + 1_500_000_000).healthy)
    assert "sent nothing for 2500 ms" in str(feed.poll_until_failure())
    simulator.control("dropcopy", state="up")
    feed.resume()
    feed.catch_up(simulator.reports())


def test_a_token_that_the_exchange_refuses_as_too_old_is_a_gap(simulator, make_feed):
    feed = make_feed(simulator).start()
    simulator.fault("subscribe", "fail", code="OutOfRange")
    feed.resume()
    assert feed.poll_until_failure().code == codes.OUT_OF_RANGE
    assert feed.token() == b""


@pytest.mark.parametrize("scheme", ["bearer", "bare"])
def test_tls_and_a_renewed_token(start_simulator, make_feed, tmp_path, scheme):
    certificate, key = write_certificate(tmp_path)
    tls = ("--tls-cert", certificate, "--tls-key", key)
    simulator = start_simulator(*tls, "--token", "first-secret", "--token-scheme", scheme)
    feed = make_feed(simulator).start()

    simulator.control("token", value="second-secret", write_file=False)
    with pytest.raises(Failure) as refusal:
        feed.resume()
    assert refusal.value.code == codes.UNAUTHENTICATED and "-secret" not in str(refusal.value)

    rest(simulator, 2)
    (simulator.directory / "token").write_bytes(b"\xef\xbb\xbfsecond-secret\r\n")
    feed.resume()
    feed.catch_up(simulator.reports())


def test_a_certificate_that_is_not_trusted_is_refused(start_simulator, make_feed, tmp_path):
    certificate, key = write_certificate(tmp_path)
    simulator = start_simulator("--tls-cert", certificate, "--tls-key", key)
    stranger, _ = write_certificate(simulator.directory)
    with pytest.raises(Failure, match="certificate verify failed"):
        make_feed(simulator, tls={"ca_file": str(stranger)}).start()


def test_each_feed_refuses_the_others_token(simulator, make_feed):
    native, bus = make_feed(simulator).start(), make_feed(simulator, "kafka").start()
    tokens = native.token(), bus.token()
    for feed, token in zip((bus, native), tokens):
        with pytest.raises(Failure, match="resume token is not") as refusal:
            feed.start(token)
        assert refusal.value.code == codes.FAILED_PRECONDITION


def test_the_example_config_needs_no_network_until_start():
    with Feed("dropcopy", json.loads(load_plugin("dropcopy").example_config)) as feed:
        with pytest.raises(Failure, match="127.0.0.1:0") as refusal:
            feed.start()
        assert refusal.value.code == codes.UNAVAILABLE


@pytest.mark.parametrize(
    "keys, cause",
    [
        ({"schema": None}, '"schema" is missing'),
        ({"firms": ["F"]}, '"firms" is not supported'),
        ({"token": "two\nlines"}, "printable ASCII"),
        ({"tls": {"ca_file": "absent.pem"}}, "absent.pem: No such file"),
        ({"tls": {"verify": False}}, 'unknown config key "tls.verify"'),
    ],
)
def test_refuses_a_bad_config(keys, cause):
    with pytest.raises(Failure, match=cause) as refusal:
        Feed("dropcopy", CLOSED_PORT | keys)
    assert refusal.value.code == codes.INVALID_ARGUMENT
