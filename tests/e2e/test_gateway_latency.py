"""Which requests give which latency samples, over real WebSockets; and busy polling."""

from pathlib import Path

import pytest

from support.gateway import price_at, terms
from support.processes import wait_for

TO_EP3 = "og_ws_order_to_ep3_ms"
TO_EP3_ACK = "og_ws_order_to_ep3_ack_ms"
TO_ACK = "og_ws_order_to_ack_ms"
CANCEL_TO_OUT = "og_ws_cancel_to_out_ms"
DELIVERY = "og_dropcopy_to_ws_ms"
REST = "og_rest_request_to_response_ms"
SERIES = (TO_EP3, TO_EP3_ACK, TO_ACK, CANCEL_TO_OUT, DELIVERY, REST)
UNANSWERED = "ackline_unanswered_stamps_total"


class Since:
    """What has been recorded since it was made."""

    def __init__(self, site):
        self.gateway = site.gateway
        self.before = self.scrape()

    def scrape(self):
        # The answer comes after whatever the gateway's loop was doing, its samples included.
        self.gateway.http("/health")
        return self.gateway.metrics()

    def counts(self):
        now = self.scrape()
        return {name: n for name in SERIES if (n := now.count(name) - self.before.count(name))}

    def total(self, name, **labels):
        return self.scrape().total(name, **labels) - self.before.total(name, **labels)

    def count(self, name, **labels):
        return self.total(f"{name}_count", **labels)


def test_a_place_and_a_cancel_fill_every_series_and_its_window(site):
    session = site.session()
    since = Since(site)
    oid = session.rest(site.symbol)
    session.request("x", oid=oid)
    session.event("c", oid)
    site.client().post("cancel-all-orders")
    counts = {TO_EP3: 2, TO_EP3_ACK: 1, TO_ACK: 1, CANCEL_TO_OUT: 1, DELIVERY: 2, REST: 1}
    assert since.counts() == counts
    accepted = {"request": "place", "result": "accepted"}
    expected = [
        (TO_EP3, {"request": "place"}),
        (TO_EP3, {"request": "cancel"}),
        (TO_EP3_ACK, accepted),
        (TO_ACK, accepted),
        (CANCEL_TO_OUT, {}),
        (DELIVERY, {"event": "acked"}),
        (DELIVERY, {"event": "canceled"}),
        (REST, {"route": "/cancel-all-orders", "status": "200"}),
    ]
    metrics = since.scrape()
    for name, labels in expected:
        assert metrics.count(name, **labels) == since.before.count(name, **labels) + 1
        assert f"# TYPE {name} histogram" in metrics.text
        assert f"# TYPE {name}_window summary" in metrics.text
        least, most = (metrics.total(f"{name}_window", quantile=q, **labels) for q in "01")
        assert 0 < least <= most
    bounds = [has["le"] for name, has, _ in metrics.samples if name == f"{CANCEL_TO_OUT}_bucket"]
    assert len(bounds) == 156 and float(bounds[0]) == 0.05 and float(bounds[-2]) >= 30_000
    assert oid not in metrics.text and '"U1"' not in metrics.text and "firms/" not in metrics.text


def test_the_three_order_series_start_together_and_end_in_turn(site):
    session = site.session()
    since = Since(site)
    site.simulator.fault("insert", "delay", ms=150)
    session.rest(site.symbol)
    sent, answered, written = (since.total(f"{name}_sum") for name in (TO_EP3, TO_EP3_ACK, TO_ACK))
    assert 0 < sent and sent + 140 < answered < written


def test_each_stacked_replace_has_its_own_stamp(site):
    session = site.session()
    oid = session.rest(site.symbol)
    since = Since(site)
    rids = [session.send("r", oid=oid, q=qty) for qty in (2, 3, 4)]
    session.event("r", session.reply(rids[-1])["res"]["oid"])
    assert since.counts() == {TO_EP3: 3, TO_EP3_ACK: 3, TO_ACK: 3, DELIVERY: 3}
    assert since.count(TO_ACK, request="replace", result="accepted") == 3


def test_only_the_session_that_asked_records_the_ack(site):
    asker, other = site.session(), site.session()
    since = Since(site)
    other.event("n", asker.rest(site.symbol))
    assert since.counts() == {TO_EP3: 1, TO_EP3_ACK: 1, TO_ACK: 1, DELIVERY: 2}


def test_a_rejection_by_the_exchange_is_an_ack(site):
    session = site.session()
    site.house("sell")
    since = Since(site)
    session.event("j", session.place(site.symbol, po=True))
    assert since.count(TO_EP3_ACK, result="rejected") == since.count(TO_ACK, result="rejected") == 1


@pytest.mark.parametrize("change", [{"cid": 1}, {"s": "NO-SUCH"}], ids=["cid", "symbol"])
def test_the_gateway_s_own_rejection_has_no_exchange_or_delivery_sample(site, change):
    session = site.session()
    session.rest(site.symbol, cid=1)
    since = Since(site)
    session.ask("p", **terms(site.symbol) | change)
    assert since.counts() == {TO_ACK: 1} and since.count(TO_ACK, result="rejected") == 1


def test_a_refused_rpc_has_no_exchange_ack_sample(site):
    session = site.session()
    since = Since(site)
    site.simulator.fault("insert", "fail", code="InvalidArgument")
    assert session.ask("p", **terms(site.symbol))["err"]["code"] == 400
    assert since.counts() == {TO_EP3: 1, TO_ACK: 1}


def test_a_repeated_cancel_is_measured_from_the_first(site):
    first, second = site.session(), site.session()
    oid = first.rest(site.symbol)
    since = Since(site)
    site.hold_events()
    site.simulator.fault("cancel", "apply_then_delay", ms=150)
    first.request("x", oid=oid)
    second.request("x", oid=oid)
    site.hold_events(False)
    first.event("c", oid)
    assert since.count(CANCEL_TO_OUT) == 1 and since.total(f"{CANCEL_TO_OUT}_sum") > 140


def test_a_cancel_all_records_only_its_rpc(site):
    session = site.session()
    oids = [session.rest(site.symbol) for _ in range(2)]
    since = Since(site)
    session.request("X")
    for oid in oids:
        session.event("c", oid)
    assert since.counts() == {TO_EP3: 1, DELIVERY: 2}
    assert since.count(TO_EP3, request="cancel_all") == 1


def test_no_sample_for_a_malformed_frame(site):
    session = site.session()
    since = Since(site)
    assert "err" in session.ask("p", s="XAU-PERP")
    assert since.counts() == {}


def test_no_sample_for_a_permission_refusal(site):
    session = site.gateway.session(site.simulator.ready["read_only_key"])
    since = Since(site)
    assert "err" in session.ask("p", **terms(site.symbol))
    assert since.counts() == {}


@pytest.mark.parametrize("ending", ["f", "x"], ids=["fill", "expiry"])
def test_no_sample_for_a_cancel_whose_order_ends_another_way(site, ending):
    session = site.session()
    oid = session.rest(site.symbol)
    since = Since(site)
    site.hold_events()
    site.house("sell") if ending == "f" else site.simulator.control("expire")
    session.request("x", oid=oid)
    site.hold_events(False)
    session.event(ending, oid)
    assert since.counts() == {TO_EP3: 1, DELIVERY: 1} and since.total(UNANSWERED) == 1


def test_no_sample_for_a_refused_cancel_even_when_the_order_is_canceled_later(site):
    session = site.session()
    oid = session.rest(site.symbol)
    since = Since(site)
    site.simulator.fault("cancel", "fail", code="FailedPrecondition")
    assert "err" in session.ask("x", oid=oid)
    site.simulator.control("cancel")
    session.event("c", oid)
    assert since.counts() == {TO_EP3: 1, DELIVERY: 1}


def test_no_sample_for_a_replace_that_the_exchange_refuses(site):
    session = site.session()
    site.house("sell", 1)
    oid = session.rest(site.symbol, po=True)
    since = Since(site)
    session.request("r", oid=oid, p=price_at(site.symbol, 1))
    session.event("e", oid)
    assert since.counts() == {TO_EP3: 1, DELIVERY: 1}
    assert since.count(DELIVERY, event="cancel_rejected") == since.total(UNANSWERED) == 1


def test_no_sample_for_a_replace_whose_original_ends(site):
    session = site.session()
    oid = session.rest(site.symbol)
    since = Since(site)
    site.hold_events()
    site.house("sell")
    new = session.request("r", oid=oid, q=2)["oid"]
    site.hold_events(False)
    session.event("j", new)
    assert since.counts() == {TO_EP3: 1, DELIVERY: 2}
    assert since.count(DELIVERY, event="rejected") == 1


def test_no_sample_for_the_write_to_a_session_that_has_closed(site):
    asker, other = site.session(), site.session()
    resting = asker.rest(site.symbol)
    since = Since(site)
    site.hold_events()
    placed = asker.place(site.symbol)
    asker.request("x", oid=resting)
    asker.socket.send_close()
    asker.wait_closed()
    site.hold_events(False)
    other.event("n", placed)
    other.event("c", resting)
    assert since.counts() == {TO_EP3: 2, TO_EP3_ACK: 1, DELIVERY: 2}
    assert since.total(UNANSWERED) == 2


def test_no_sample_for_an_order_recovered_at_startup(start_site):
    site = start_site()
    site.hold_events()
    oid = site.session().place(site.symbol)
    site.gateway.kill()
    site.hold_events(False)
    site.gateway.start()
    session = site.session()
    wait_for(lambda: session.request("s", oid=oid)["status"]["state"] == "ACCEPTED")
    metrics = site.gateway.metrics()
    assert [metrics.count(name) for name in (TO_EP3, TO_EP3_ACK, TO_ACK)] == [0, 0, 0]


def test_no_sample_for_a_redelivered_execution(site):
    session = site.session()
    session.rest(site.symbol)
    since = Since(site)
    site.simulator.control("redeliver")
    session.rest(site.symbol)
    assert since.counts() == {TO_EP3: 1, TO_EP3_ACK: 1, TO_ACK: 1, DELIVERY: 1}


def test_no_sample_for_a_heartbeat(start_site):
    site = start_site(gateway={"heartbeat_ms": 100})
    session = site.session()
    since = Since(site)
    session.wait(lambda: len(session.messages) > 2)
    assert since.counts() == {}


def test_rest_requests_record_no_websocket_series(site):
    client, session = site.client(), site.session()
    since = Since(site)
    oid = client.post("place_order", **terms(site.symbol))[1]["oid"]
    client.post("cancel-order", oid=oid)
    session.event("c", oid)
    client.get("open-orders")
    assert since.counts() == {REST: 2, DELIVERY: 2}


def test_rest_samples_cover_authorization_and_have_a_fixed_set_of_labels(site):
    client = site.client()
    since = Since(site)
    site.gateway.http("/orders/place-order", {})
    client.post("replace_order", cid=1)
    client.post("anything-at-all")
    client.get("cancel_order")
    for route, status in [
        ("/place-order", "401"),
        ("other", "404"),
        ("unmatched", "404"),
        ("/cancel_order", "4xx"),
    ]:
        assert since.count(REST, route=route, status=status) == 1


def owner_sleeps(gateway):
    """Whether the loop's thread is waiting. One that spins is always running or ready to."""
    pid = gateway.process.pid
    return Path(f"/proc/{pid}/task/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "S"


def test_the_loop_sleeps_by_default(start_one_site):
    site = start_one_site()
    wait_for(lambda: owner_sleeps(site.gateway))


def test_a_busy_polling_gateway_stays_awake_and_still_trades_and_stops(start_one_site):
    site = start_one_site(gateway={"busy_poll": True})
    site.session(cancel_on_disconnect="true").rest(site.symbol)
    # It can still wait a moment for a lock.
    assert sum(owner_sleeps(site.gateway) for _ in range(1000)) < 500
    assert site.gateway.stop() == 0 and not site.open_at_exchange()
