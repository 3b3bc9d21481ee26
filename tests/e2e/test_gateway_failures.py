"""Disconnects, restarts, failed RPCs, a full disk and kill -9, with real processes."""

import random
import resource
import signal
import sqlite3
import threading
from collections import Counter
from contextlib import closing

import pytest
import websocket

from support.gateway import price_at, terms
from support.processes import free_ports, wait_for
from support.simulator import write_certificate
from support.site import FILL_EVENT, Site, merged


def open_orders(session):
    return {order["oid"]: order for order in session.request("o")["orders"]}


def state_of(session, **reference):
    return session.request("s", **reference)["status"]["state"]


def assert_agrees_with_exchange(site, account=0):
    """Open orders equal the book's, and order_log has each of the exchange's fills once."""
    session = site.session(account)
    accounts = [site.simulator.accounts[account]["exchange_account"]]

    def ours():
        orders = open_orders(session).values()
        return {(order["oid"], order["q"], order["xq"]) for order in orders}

    def theirs():
        orders = site.simulator.orders(open=True, accounts=accounts)
        return {(o["clord_id"], o["qty_scaled"], o["cum_qty_scaled"]) for o in orders}

    wait_for(lambda: ours() == theirs(), "the open orders to agree")
    reports = site.simulator.reports(accounts=accounts)
    fills = Counter(r["execution_id"] for r in reports if r["type"].endswith("fill"))

    def logged():
        rows = site.gateway.order_log()
        return Counter(row["event_id"] for row in rows if row["type"] == FILL_EVENT)

    wait_for(lambda: logged() == fills, "order_log to hold each fill once")
    return fills


def test_a_lost_client_loses_only_the_orders_of_that_connection(site):
    guarded, plain = site.session(cancel_on_disconnect="true"), site.session()
    kept = plain.rest(site.symbol)
    replaced = guarded.request("r", oid=guarded.rest(site.symbol), q=2)["oid"]
    guarded.event("r", replaced)
    site.simulator.fault("insert", "delay", ms=60_000)
    guarded.send("p", **terms(site.symbol, cid=7))
    site.await_held_call()
    guarded.close()
    plain.event("c", replaced)
    site.simulator.control("clear_faults")
    plain.event("c", plain.request("s", cid=7)["status"]["order_id"])
    plain.close()
    assert set(open_orders(site.session())) == site.open_at_exchange() == {kept}


def test_a_graceful_stop_answers_cancels_and_then_says_goodbye(start_site):
    site = start_site(gateway={"stop_timeout_ms": 60_000, "order_entry": {"deadline_ms": 60_000}})
    guarded, plain = site.session(cancel_on_disconnect="true"), site.session()
    doomed = guarded.rest(site.symbol)
    site.simulator.fault("insert", "delay", ms=60_000)
    in_flight = plain.send("p", **terms(site.symbol))
    site.await_held_call()
    site.gateway.process.send_signal(signal.SIGTERM)
    guarded.event("c", doomed)
    assert not site.gateway.is_ready() and site.gateway.http("/health")[0] == 200
    assert site.gateway.http("/active")[0] == 503
    assert plain.ask("p", **terms(site.symbol))["err"]["code"] == 503
    site.simulator.control("clear_faults")
    kept = plain.reply(in_flight)["res"]["oid"]
    plain.event("n", kept)
    assert plain.wait_closed() == guarded.wait_closed() == 1001
    assert site.gateway.process.wait() == 0
    site.gateway.start()
    assert set(open_orders(site.session())) == site.open_at_exchange() == {kept}


def test_a_stop_does_not_wait_for_ever_on_a_silent_exchange(start_site):
    site = start_site(gateway={"stop_timeout_ms": 100, "order_entry": {"deadline_ms": 600_000}})
    site.simulator.fault("insert", "apply_then_hang")
    site.hold_events()
    site.session().send("p", **terms(site.symbol, cid=1))
    site.await_held_call()
    assert site.gateway.stop() == 0
    site.hold_events(False)
    site.gateway.start()
    session = site.session()
    wait_for(lambda: state_of(session, cid=1) == "ACCEPTED")
    assert site.calls("insert") == 1


def test_after_a_crash_fills_are_logged_and_guarded_orders_canceled(start_site):
    site = start_site()
    site.session(cancel_on_disconnect="true").rest(site.symbol, "B", -1)
    oid = site.session().rest(site.symbol, qty=3, cid=11, tag="kept")
    site.gateway.kill()
    site.house("sell", qty=2)
    site.gateway.start()
    wait_for(lambda: site.open_at_exchange() == {oid}, "the guarded order to be canceled")
    assert len(assert_agrees_with_exchange(site)) == 1
    order = open_orders(site.session())[oid]
    assert (order["cid"], order["tag"], order["xq"]) == (11, "kept", 2)


def test_while_it_recovers_it_is_alive_and_takes_cancels_but_not_orders(start_site):
    site = start_site()
    oid = site.session().rest(site.symbol)
    assert site.gateway.stop() == 0
    with closing(sqlite3.connect(site.simulator.directory / "journal.db")) as journal, journal:
        journal.execute("DELETE FROM settings WHERE name = 'owed'")  # As 0.1.0 leaves it.
    site.simulator.fault("search_orders", "delay", ms=60_000)
    site.gateway.start(wait=False)
    site.await_held_call()
    assert site.gateway.http("/health")[0] == 200 and not site.gateway.is_ready()
    assert site.gateway.http("/active")[0] == 200
    session = site.session()
    assert session.ask("p", **terms(site.symbol))["err"]["code"] == 503
    assert session.ask("r", oid=oid, q=2)["err"]["code"] == 503
    session.request("x", oid=oid)
    site.simulator.control("clear_faults")
    site.gateway.wait_ready()
    session.event("c", oid)
    session.rest(site.symbol)


def test_recovery_reads_every_page_of_the_snapshot(each_feed, simulator, start_gateway):
    symbol, account = simulator.symbols[0], simulator.accounts[0]
    placed = {"account": account["exchange_account"], "count": 2100}
    simulator.insert(symbol["symbol"], "buy", 1, symbol["price_scaled"], **placed)
    simulator.flush()
    gateway = start_gateway(simulator.write_config(lambda config: config.update(feed=each_feed)))
    assert len(gateway.session(account).request("o")["orders"]) == 2100


def test_a_timed_out_place_is_unknown_until_the_feed_or_a_search_settles_it(start_site):
    site = start_site(
        gateway={"order_entry": {"deadline_ms": 1000}}, orders={"answer_timeout_ms": 1000}
    )
    session = site.session()
    site.hold_events()
    site.simulator.fault("insert", "apply_then_hang")
    arrived = session.ask("p", **terms(site.symbol))["err"]
    assert arrived["code"] == 504 and session.events == []
    site.hold_events(False)
    session.event("n", arrived["oid"])

    site.simulator.fault("insert", "hang")
    lost = session.ask("p", **terms(site.symbol, cid=2))["err"]
    assert lost["code"] == 504
    session.event("j", lost["oid"])
    session.rest(site.symbol, cid=2)
    assert site.calls("insert") == 3


def test_an_exchange_restart_refuses_orders_plainly_and_loses_nothing(start_site):
    site = start_site()
    session = site.session()
    oid = session.rest(site.symbol, qty=3)
    site.simulator.control("grpc", state="down")
    wait_for(lambda: "order entry" in site.gateway.http("/ready")[1].get("error", ""))
    wait_for(lambda: session.ask("x", oid=oid)["err"]["code"] == 503, "a certain refusal")
    assert session.ask("p", **terms(site.symbol))["err"]["code"] == 503
    assert session.events[-1]["t"] == "j"
    site.house("sell")
    site.simulator.control("grpc", state="up")
    session.event("p", oid)
    wait_for(site.gateway.is_ready)
    session.rest(site.symbol)
    assert len(assert_agrees_with_exchange(site)) == 1


def test_with_no_feed_cancels_still_reach_the_exchange(start_site, each_feed):
    site = start_site()
    session = site.session()
    oid = session.rest(site.symbol)
    source = "broker" if each_feed == "kafka" else "dropcopy"
    site.simulator.control(source, state="down")
    wait_for(lambda: not site.gateway.is_ready())
    assert session.ask("p", **terms(site.symbol))["err"]["code"] == 503
    session.request("x", oid=oid)
    assert site.open_at_exchange() == set()
    site.simulator.control(source, state="up")
    session.event("c", oid)


def test_a_search_that_is_ahead_of_the_bus_takes_no_event_s_place(simulator, start_gateway):
    changes = {"feed": "dropcopy", "feeds": {"drain_ms": 100}}
    site = Site(simulator, start_gateway(simulator.write_config(lambda c: merged(c, changes))))
    session = site.session()
    site.hold_events()
    oid = session.place(site.symbol, qty=2)
    site.house("sell")
    site.gateway.ctl("swap", "feed", "kafka")
    wait_for(lambda: site.calls("search_orders") >= 2, "the check that follows a drain")
    site.gateway.ctl("status")
    site.hold_events(False)
    session.event("p", oid)
    executions = [report["execution_id"] for report in simulator.reports(clord_id=oid)]
    assert [event["eid"] for event in session.events] == executions
    assert site.gateway.metrics().total("ackline_gaps_total") == 0


@pytest.mark.parametrize("scheme", ["bearer", "bare"])
def test_order_entry_has_tls_and_follows_its_token_file(start_site, tmp_path, scheme):
    certificate, key = write_certificate(tmp_path)
    tls = ("--tls-cert", certificate, "--tls-key", key)
    site = start_site(*tls, "--token", "first-token", "--token-scheme", scheme)
    session = site.session()
    session.rest(site.symbol)
    site.simulator.control("token", value="second-token")
    session.rest(site.symbol)
    site.simulator.control("token", value="third-token", write_file=False)
    assert session.ask("p", **terms(site.symbol))["err"]["code"] == 502
    assert len(site.open_at_exchange()) == 2
    assert "second-token" not in site.gateway.process.log()


def test_a_full_disk_stops_new_orders_while_cancels_and_events_flow(start_site):
    site = start_site()
    session = site.session()
    canceled, filled = session.rest(site.symbol, "B", -1), session.rest(site.symbol)
    # To a process with no room to grow a file, the disk is full.
    unlimited = resource.RLIM_INFINITY
    resource.prlimit(site.gateway.process.pid, resource.RLIMIT_FSIZE, (1, unlimited))
    wait_for(lambda: "err" in session.ask("p", **terms(site.symbol, tif="IOC")), "a refusal")
    assert session.ask("p", **terms(site.symbol))["err"]["code"] == 503
    assert site.open_at_exchange() == {canceled, filled} and not site.gateway.is_ready()
    session.request("x", oid=canceled)
    session.event("c", canceled)
    site.house("sell")
    session.event("f", filled)

    resource.prlimit(site.gateway.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    wait_for(site.gateway.is_ready)
    session.rest(site.symbol)
    site.gateway.kill()
    site.gateway.start()
    assert len(assert_agrees_with_exchange(site)) == 1


def trade_until_killed(site, session, draw, cids, told):
    """Stacks replaces on new orders, and notes in told the cid of each id that it is given."""
    try:
        for cid in cids:
            told[session.place(site.symbol, "B", -draw.randint(1, 5), 6, cid=cid)] = cid
            prices = [price_at(site.symbol, -draw.randint(1, 5)) for _ in range(4)]
            rids = [session.send("r", cid=cid, p=price) for price in prices]
            site.house("sell", -5, draw.randint(1, 5), time_in_force="ioc")
            for reply in map(session.reply, rids):
                if "res" in reply:
                    told[reply["res"]["oid"]] = cid
    except (EOFError, OSError, websocket.WebSocketException):
        site.gateway.process.wait()


def test_kills_under_stacked_replaces_lose_no_order_cid_or_fill(start_site, each_feed):
    kills = {"kafka": 200, "dropcopy": 20}[each_feed]
    site = start_site(orders={"answer_timeout_ms": 1000})
    draw, cids, told = random.Random(1), iter(range(1, 10**6)), {}
    for _ in range(kills):
        session = site.session()
        trade_until_killed(site, session, draw, [next(cids)], told)
        threading.Timer(draw.uniform(0, 0.05), site.gateway.process.popen.kill).start()
        trade_until_killed(site, session, draw, cids, told)
        site.gateway.start()
    assert len(assert_agrees_with_exchange(site)) >= kills

    session = site.session()
    wait_for(lambda: all(state_of(session, oid=oid) != "PENDING" for oid in told))
    assert {oid: session.request("s", oid=oid)["status"]["clord_id"] for oid in told} == told
    site.client().get("fills")  # A history query has SQLite take all of the log.
    log = site.gateway.order_log()
    reports = site.simulator.reports(accounts=[site.simulator.accounts[0]["exchange_account"]])
    for abi_type, name in ((1, "new"), (4, "replace")):
        logged = Counter(row["order_id"] for row in log if row["type"] == abi_type)
        assert logged == Counter(r["clord_id"] for r in reports if r["type"] == name)
    assert all(row["cid"] is not None for row in log)


def test_two_gateways_share_an_exchange_and_keep_to_their_own_accounts(
    each_feed, simulator, start_gateway
):
    def replica(account):
        def edit(config):
            accounts = [config["gateway"]["accounts"][account]]
            own = {"journal": {"path": f"{account}.db"}, "control_socket": f"{account}.sock"}
            listen = f"127.0.0.1:{free_ports(1)[0]}"
            merged(config, own | {"feed": each_feed, "telemetry": []})
            merged(config, {"gateway": {"listen": listen, "accounts": accounts}})

        return Site(simulator, start_gateway(simulator.write_config(edit, f"{account}.json")))

    east = replica(0)
    seller = east.session(0)
    quote = seller.rest(east.symbol, "S", qty=5, cid=1)
    west = replica(1)
    buyer = west.session(1)
    resting = buyer.rest(west.symbol, "B", -1, cid=1)
    trade = buyer.event("f", buyer.place(west.symbol, "B", qty=2))["xs"]
    assert seller.event("p", quote)["xs"]["tid"] == trade["tid"]
    assert west.gateway.http("/orders/open-orders", token=east.client(0).token)[0] == 401
    assert buyer.ask("x", oid=quote)["err"]["code"] == 404
    buyer.request("X")
    buyer.event("c", resting)
    assert east.open_at_exchange() == {quote}
    for account, site in enumerate((east, west)):
        assert len(assert_agrees_with_exchange(site, account)) == 1
        logged = {row["account"] for row in site.gateway.order_log()}
        assert logged == {simulator.accounts[account]["exchange_account"]}


def test_clients_hear_the_total_of_a_lost_fill_that_cannot_be_fetched(simulator, start_gateway):
    site = Site(simulator, start_gateway(simulator.config_path))
    simulator.fault("search_executions", "fail", code="PermissionDenied")
    session = site.session()
    oid = session.rest(site.symbol, qty=5)
    simulator.control("poison", damage="omitted")
    site.house("sell", qty=2)
    site.house("sell", qty=1)
    fill = session.event("p", oid)
    assert (fill["xs"]["q"], fill["o"]["xq"]) == (1, 3)
    assert session.event("restated", oid)["o"]["xq"] >= 2
