"""The protocol as NautilusTrader, Hummingbot and the AX SDK use it, and HTTP as RFC 9110 has it."""

import http.client
import json
import socket
from email.utils import parsedate_to_datetime
from urllib.parse import urlencode, urlsplit

from support.gateway import price_at, terms
from support.processes import DEADLINE_S


def test_with_place_reply_event_an_event_settles_every_place(simulator, start_one_site):
    accounts = simulator.config()["gateway"]["accounts"]
    accounts[0]["margin_limit"] = "10000"
    gateway = {"place_reply": "event", "accounts": accounts, "order_entry": {"deadline_ms": 1000}}
    site = start_one_site(gateway=gateway, orders={"answer_timeout_ms": 1000})
    session, client = site.session(), site.client()
    assert session.event("j", session.place(site.symbol, qty=100))["r"] == "INSUFFICIENT_MARGIN"
    assert client.post("place-order", **terms(site.symbol, qty=100))[0] == 400, "REST hears no j"
    simulator.fault("insert", "fail", code="InvalidArgument")
    session.event("j", session.place(site.symbol))

    simulator.fault("insert", "hang", count=2)
    over_rest = client.post("place-order", **terms(site.symbol))[1]["oid"]
    for oid in (session.place(site.symbol), over_rest):
        session.event("j", oid)


def test_an_unsent_replace_s_rejection_does_not_name_the_live_order(site):
    session = site.session()
    oid = session.rest(site.symbol, cid=5)
    site.simulator.fault("replace", "delay", ms=60_000)
    session.send("r", cid=5, q=2)
    site.await_held_call()
    session.send("r", cid=5, q=3)
    session.request("x", cid=5)
    session.wait(lambda: len(session.events) == 4)
    seen = [(event["t"], event["o"].get("cid")) for event in session.events]
    assert seen == [("n", 5), ("j", None), ("c", 5), ("j", 5)]
    assert session.events[2]["o"]["oid"] == oid


def test_a_token_outlives_a_restart_and_ends_with_its_key(start_one_site):
    site = start_one_site()
    kept, rotated = site.client(0), site.client(1)
    site.gateway.kill()
    site.simulator.write_config(
        lambda config: config["gateway"]["accounts"][1]["keys"][0].update(api_secret="new")
    )
    site.gateway.start()
    kept.session().rest(site.symbol)
    assert rotated.get("open-orders")[0] == 401


def test_open_orders_take_an_order_and_a_page_on_either_transport(site):
    client, session = site.client(), site.session()
    oids = [session.rest(site.symbol) for _ in range(4)]
    assert [o["oid"] for o in client.get("open-orders", sort_ts="asc")[1]["orders"]] == oids
    page = session.request("o", limit=2, offset=1)
    assert [order["oid"] for order in page["orders"]] == [oids[2], oids[1]]
    assert page["total_count"] == 4


def test_terms_that_clients_leave_out_take_their_defaults(site):
    session = site.session()
    fields = terms(site.symbol)
    del fields["po"]
    assert session.event("n", session.request("p", **fields)["oid"])["o"]["po"] is False
    oid = session.rest(site.symbol, po=True, rb="bo")
    kept = session.request("r", oid=oid, p=price_at(site.symbol, -1))["oid"]
    reset = session.request("r", oid=oid, po=True)["oid"]
    assert [session.event("r", each)["o"]["rb"] for each in (kept, reset)] == ["bo", "rej"]


def test_an_account_s_fills_come_in_pages_by_time(site):
    client, session = site.client(3), site.session(3)

    def fills(token=client.token, **query):
        status, reply = site.gateway.http(f"/api/fills?{urlencode(query)}", token=token)
        assert status == 200, reply
        return reply

    oids = [session.rest(site.symbol, qty=qty) for qty in range(1, 6)]
    site.house("sell", qty=3)  # Each sweep's fills share one time.
    site.house("sell", qty=12)
    session.event("f", oids[-1])
    for order, wanted in (("asc", [1, 2, 3, 4, 5]), ("desc", [5, 4, 3, 2, 1])):
        pages = [fills(limit=2, sort_ts=order)]
        while "next_cursor" in pages[-1]:
            pages.append(fills(limit=2, sort_ts=order, cursor=pages[-1]["next_cursor"]))
        assert [fill["quantity"] for page in pages for fill in page["fills"]] == wanted
    assert fills()["fills"][-1] == client.get("order-fills", order_id=oids[0])[1]["fills"][0]

    last = session.event("f", oids[-1])
    last_ns = last["ts"] * 10**9 + last["tn"]
    assert len(fills(start_timestamp_ns=last_ns)["fills"]) == 3
    assert len(fills(end_timestamp_ns=last_ns)["fills"]) == 2
    assert fills(symbol="WTI-PERP")["fills"] == fills(site.client(2).token)["fills"] == []
    assert site.gateway.http("/api/fills")[0] == 401


def exchange(site, *pieces):
    """Sends each piece after the response to the one before, and returns the responses."""
    address = urlsplit(site.gateway.url)
    responses = []
    with socket.create_connection((address.hostname, address.port), DEADLINE_S) as link:
        with link.makefile("rb") as stream:
            for piece in pieces:
                link.sendall(piece)
                status = int(stream.readline().split()[1])
                responses.append((status, http.client.parse_headers(stream)))
    return responses


def test_http_is_as_the_standard_has_it(site):
    ((status, headers),) = exchange(site, b"GET http://x/health HTTP/1.1\r\nHost: x\r\n\r\n")
    assert status == 200 and parsedate_to_datetime(headers["Date"]).tzinfo
    ((status, headers),) = exchange(site, b"POST /health HTTP/1.1\r\nHost: x\r\n\r\n")
    assert (status, headers["Allow"]) == (405, "GET, HEAD")
    assert exchange(site, b"GET /health HTTP/1.1\r\n\r\n")[0][0] == 400
    assert exchange(site, b"GET /health HTTP/1.0\r\n\r\n")[0][0] == 200

    body = json.dumps({"api_key": "key-1", "api_secret": "secret-1"}).encode()
    head = b"POST /api/authenticate HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\n"
    responses = exchange(site, head + b"Content-Length: %d\r\n\r\n" % len(body), body)
    assert [status for status, _ in responses] == [100, 200]
