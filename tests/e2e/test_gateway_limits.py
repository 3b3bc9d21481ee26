"""Each limit is refused with its own error, and leaves other clients alone."""

import json
import socket
import time
from contextlib import suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
import websocket

from support.gateway import Gateway, price_at, terms
from support.processes import DEADLINE_S, wait_for
from support.site import Site

EVICTIONS = "og_ws_slow_consumer_evictions_total"


def connect(site):
    address = urlsplit(site.gateway.url)
    return socket.create_connection((address.hostname, address.port), DEADLINE_S)


def answer_to(site, request):
    with connect(site) as connection, connection.makefile("rb") as response:
        connection.sendall(request)
        head, body = response.read().split(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)["error"]


def test_an_oversized_frame_closes_the_session_on_its_header_alone(site):
    session = site.session()
    session.socket.sock.sendall(b"\x81\xff" + (2**40).to_bytes(8, "big") + b"mask")
    assert session.wait_closed() == 1009
    assert site.session().request("o", padding="x" * 16_000) == {"orders": []}


def test_an_oversized_or_broken_http_request_is_refused(site):
    post = b"POST /api/authenticate HTTP/1.1\r\n"
    status, error = answer_to(site, post + b"Content-Length: 1000000000\r\n\r\n")
    assert status == 413 and "16384" in error
    assert answer_to(site, post + b"X: " + b"x" * 70_000)[0] == 431
    assert answer_to(site, b"\x16\x03\x01 not http\r\n\r\n")[0] == 400


def test_json_may_nest_only_so_deep(site):
    error = site.client().post("cancel-all-orders", extra=json.loads("[" * 16 + "]" * 16))
    assert error == (400, {"error": "JSON is nested more than 16 deep"})


def test_a_silent_connection_or_session_is_closed(start_site):
    site = start_site(gateway={"limits": {"authenticate_timeout_ms": 1000}})
    quiet = site.session(client_heartbeat_timeout=1, cancel_on_disconnect="true")
    beating = site.session(client_heartbeat_timeout=3)
    beating.socket.send('{"t":"h"}')
    with connect(site) as connection:
        connection.sendall(b"GET /orders/ws HTTP/1.1\r\n")

        def beat_until_quiet_closes():
            beating.socket.send('{"t":"h"}')
            return not quiet.is_open

        wait_for(beat_until_quiet_closes)
        assert connection.recv(1) == b""
    assert quiet.close_code == 1008
    assert beating.request("o") == {"orders": []} and list(beating.replies) == [1]


def test_a_peer_that_stops_answering_pings_loses_its_session_and_its_orders(start_site):
    site = start_site(gateway={"heartbeat_ms": 100, "limits": {"idle_timeout_ms": 1500}})
    answering = site.session()
    deaf = site.client().socket(cancel_on_disconnect="true")
    deaf.send(json.dumps({"rid": 1, "t": "p", **terms(site.symbol)}))
    answering.wait(lambda: [event["t"] for event in answering.events] == ["n", "c"])
    deaf.shutdown()


def test_sessions_and_connections_are_counted_and_given_back(start_site):
    site = start_site(gateway={"limits": {"sessions_per_account": 2, "connections": 8}})
    client = site.client()
    sessions = [client.session(), client.session()]
    with pytest.raises(websocket.WebSocketBadStatusException) as refusal:
        client.socket()
    assert refusal.value.status_code == 429
    site.session(1).request("o")

    sessions += [site.session(account) for account in (1, 2, 2, 3, 3)]
    with pytest.raises(websocket.WebSocketBadStatusException) as refusal:
        site.client(4).socket()
    assert refusal.value.status_code == 503
    status, reply = client.get("open-orders")
    assert status == 503 and "8 connections" in reply["error"]
    assert site.gateway.http("/health")[0] == client.post("cancel-all-orders")[0] == 200
    sessions[0].close()
    wait_for(lambda: client.get("open-orders")[0] == 200)
    wait_for(lambda: try_session(client), "a seat").request("o")


def try_session(client):
    with suppress(websocket.WebSocketBadStatusException):
        return client.session()


def test_leaked_and_silent_connections_shut_nobody_out(start_one_site, cleanup):
    site = start_one_site()
    headers = {"Authorization": site.client(0).token}
    kept = 0
    for _ in range(300):
        leak = HTTPConnection(urlsplit(site.gateway.url).netloc, timeout=DEADLINE_S)
        cleanup.callback(leak.close)
        leak.request("GET", "/orders/open-orders", headers=headers)
        response = leak.getresponse()
        assert response.status == 200 and response.read()
        kept += not response.will_close
    assert 120 <= kept <= 128
    for _ in range(600):
        cleanup.enter_context(connect(site))
    assert site.gateway.http("/health")[0] == site.client(1).post("cancel-all-orders")[0] == 200
    site.session(1).rest(site.symbol)
    wait_for(lambda: "closing connections of U1" in site.gateway.process.log())


def test_wrong_secrets_are_slowed_and_logged_and_the_owner_still_gets_in(start_one_site):
    site = start_one_site()
    wrong = {"api_key": "key-1", "api_secret": "stale"}
    began = time.monotonic()
    assert {site.gateway.http("/api/authenticate", wrong)[0] for _ in range(7)} == {401}
    assert time.monotonic() - began > 1.8
    site.session(0).rest(site.symbol)
    site.gateway.http("/api/authenticate", {"api_key": "a-secret\nerror", "api_secret": "x"})
    log = wait_for(lambda: "an unknown key" in (text := site.gateway.process.log()) and text)
    assert log.count("wrong credentials for key key-1 from 127.0.0.1") == 1
    assert "stale" not in log and "a-secret" not in log


def test_a_latch_s_details_are_for_operators_alone(start_one_site):
    site = start_one_site()
    session = site.session()
    site.simulator.control("poison", damage="corrupt")
    site.house("sell", 5)
    wait_for(lambda: not site.gateway.is_ready())
    told = [site.gateway.http("/ready")[1]["error"]]
    told += [session.ask("p", **terms(site.symbol))["err"]["msg"], session.events[-1]["txt"]]
    assert told == ["feed kafka is latched"] * 3
    assert "offset" in site.gateway.ctl("status")["detail"]


def test_the_rate_limit_spares_cancels_and_other_accounts(start_site):
    site = start_site(gateway={"limits": {"requests_per_second": 5}})
    session = site.session()
    oid = session.rest(site.symbol)
    rids = [session.send("o") for _ in range(400)]
    cancel = session.send("x", oid=oid)
    codes = {session.reply(rid).get("err", {}).get("code") for rid in rids}
    assert codes == {None, 429} and "res" in session.reply(cancel)
    site.session(1).rest(site.symbol)
    wait_for(lambda: "res" in session.ask("o"), "the bucket to fill")


def test_open_orders_and_stacked_replaces_are_capped(start_site):
    site = start_site(chains={"max_open_orders": 2, "max_depth": 2})
    session = site.session()
    oid = [session.rest(site.symbol) for _ in range(2)][0]
    assert session.ask("p", **terms(site.symbol))["err"]["code"] == 400
    assert session.events[-1]["r"] == "MAX_OPEN_ORDERS_EXCEEDED"
    site.hold_events()
    replies = [session.ask("r", oid=oid, q=qty) for qty in (2, 3, 4)]
    assert ["res" in reply for reply in replies] == [True, True, False]
    assert replies[-1]["err"]["code"] == 429


def test_margin_is_reserved_released_and_restored(each_feed, simulator, cleanup):
    def edit(config):
        config["feed"] = each_feed
        config["gateway"]["accounts"][0]["margin_limit"] = "26500"

    site = Site(simulator, cleanup.enter_context(Gateway(simulator.write_config(edit))))
    session = site.session()
    oid = session.rest(site.symbol, qty=10)  # 10 at 2,650: the whole limit.
    assert session.ask("p", **terms(site.symbol))["err"]["code"] == 400
    assert session.events[-1]["r"] == "INSUFFICIENT_MARGIN"
    assert session.ask("r", oid=oid, p=price_at(site.symbol, 1))["err"]["code"] == 400
    smaller = session.request("r", oid=oid, q=9)["oid"]
    session.event("r", smaller)
    session.rest(site.symbol)

    assert site.gateway.stop() == 0
    site.gateway.start()
    session = site.session()
    assert "err" in session.ask("p", **terms(site.symbol))
    site.house("sell", qty=9)
    session.event("f", smaller)
    session.rest(site.symbol, qty=9)


@pytest.mark.parametrize(
    "limits",
    [{"backlog_bytes": 65536}, {"backlog_bytes": 2**30, "stall_timeout_ms": 300}],
    ids=["too far behind", "stalled too long"],
)
def test_a_slow_consumer_is_evicted_and_holds_nobody_up(start_site, limits):
    site = start_site(gateway={"limits": limits})
    healthy = site.session()
    for rid in [healthy.send("p", **terms(site.symbol, "B", -1)) for _ in range(100)]:
        healthy.reply(rid)
    small_buffer = [(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)]
    slow = site.client().socket(sockopt=small_buffer, cancel_on_disconnect="true")
    slow.send(json.dumps({"rid": 1, "t": "p", **terms(site.symbol, cid=1)}))
    oid = healthy.wait(lambda: [e["o"]["oid"] for e in healthy.events if "cid" in e["o"]])[0]
    # About 12 MB of replies that it never reads: more than the kernel will buffer.
    request = websocket.ABNF.create_frame('{"rid":2,"t":"o"}', websocket.ABNF.OPCODE_TEXT)
    slow.sock.sendall(request.format() * 600)
    healthy.event("c", oid)
    healthy.rest(site.symbol)
    assert site.gateway.metrics().total(EVICTIONS) == 1
    slow.shutdown()
