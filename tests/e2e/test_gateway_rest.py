"""Authentication, the REST routes, and the walls between accounts."""

import http.client
import re
from contextlib import closing
from datetime import datetime

import pytest
import websocket

from support.gateway import price_at, terms
from support.processes import wait_for

WRITES = ("place-order", "cancel-order", "replace-order", "cancel-all-orders")
READS = ("open-orders", "order-status", "order-fills", "orders", "ws")


def test_only_the_right_secret_gets_a_token(site):
    key = {"api_key": "key-1", "api_secret": "secret-1", "expiration_seconds": 30 * 86400}
    status, reply = site.gateway.http("/api/authenticate", key)
    assert status == 200 and re.fullmatch(r"[\w-]{10,256}", reply["token"])
    for wrong in ({"api_secret": "secret-2"}, {"api_key": "nobody"}):
        refusal = site.gateway.http("/api/authenticate", key | wrong)
        assert refusal == (401, {"error": "wrong credentials"})
    assert site.gateway.http("/api/authenticate", b"{")[0] == 400
    assert "secret-" not in site.gateway.process.log()


def test_a_token_expires(site):
    key = {"api_key": "key-1", "api_secret": "secret-1", "expiration_seconds": 1}
    token = site.gateway.http("/api/authenticate", key)[1]["token"]
    wait_for(lambda: site.gateway.http("/orders/open-orders", token=token)[0] == 401)


def test_every_order_route_needs_a_token(site):
    for token in ("", "Bearer wrong"):
        for route in WRITES + READS:
            body = {} if route in WRITES else None
            status, reply = site.gateway.http(f"/orders/{route}", body, token)
            assert status == 401 and list(reply) == ["error"], route
    client = site.client()
    client.token = "wrong"
    with pytest.raises(websocket.WebSocketBadStatusException) as refusal:
        client.socket()
    assert refusal.value.status_code == 401


def test_health_needs_no_token(site):
    for path in ("/orders/health", "/api/health", "/health", "/ready", "/active"):
        status, reply = site.gateway.http(path)
        assert (status, reply["status"]) == (200, "OK")
        assert datetime.fromisoformat(reply["timestamp"]).tzinfo


def test_every_failure_has_an_error_body(site):
    client = site.client()
    failures = [
        (404, client.get("no-such-route")),
        (405, client.get("place-order")),
        (400, client.get("ws")),
        (400, client.post("place-order", s="XAU-PERP")),
        (400, client.get("open-orders", limit="many")),
        (400, client.get("order-status")),
        (404, client.post("cancel-order", cid=404)),
    ]
    for wanted, (status, reply) in failures:
        assert (status, list(reply)) == (wanted, ["error"])


@pytest.mark.parametrize("separator", ["-", "_"])
def test_an_order_lives_over_rest_while_sessions_hear_of_it(site, separator):
    client, session = site.client(), site.session()

    def post(route, **fields):
        status, reply = client.post(route.replace("-", separator), **fields)
        assert status == 200, reply
        return reply

    old = post("place-order", **terms(site.symbol, cid=3))["oid"]
    new = post("replace-order", cid=3, p=price_at(site.symbol, -1))["oid"]
    assert session.event("r", new)["ro"]["oid"] == old
    assert [order["oid"] for order in client.get(f"open{separator}orders")[1]["orders"]] == [new]
    for name, value in (("oid", new), ("order_id", new), ("cid", 3), ("client_order_id", 3)):
        assert client.get("order-status", **{name: value})[1]["status"]["order_id"] == new
    assert post("cancel-order", oid=old) == {"cxl_rx": True}
    session.event("c", new)
    other = post("place-order", **terms(site.symbol))["oid"]
    assert post("cancel-all-orders") == {}
    session.event("c", other)


def test_one_connection_serves_many_requests(site):
    headers = {"Authorization": site.client().token}
    address = site.gateway.url.removeprefix("http://")
    with closing(http.client.HTTPConnection(address)) as connection:
        for method in ("GET", "HEAD", "GET"):
            connection.request(method, "/orders/open-orders", headers=headers)
            response = connection.getresponse()
            assert (response.status, response.will_close) == (200, False)
            assert bool(response.read()) == (method == "GET")


def test_open_orders_come_in_pages_newest_first(site):
    client, session = site.client(), site.session()
    newest_first = [session.rest(site.symbol) for _ in range(5)][::-1]
    pages = [client.get("open-orders", limit=2, offset=offset)[1] for offset in (0, 2, 4, 6)]
    assert [order["oid"] for page in pages for order in page["orders"]] == newest_first
    assert [(page["total_count"], page["limit"]) for page in pages] == [(5, 2)] * 4
    assert client.get("open-orders")[1]["limit"] == 100


def test_fills_and_history_come_from_the_journal(site):
    client, session = site.client(2), site.session(2)
    filled = session.rest(site.symbol, "B", 1, 3)
    site.house("sell", qty=1)
    site.house("sell", qty=2)
    trade = session.event("f", filled)["xs"]
    first, second = client.get("order-fills", order_id=filled)[1]["fills"]
    assert first["quantity"] == 1 and datetime.fromisoformat(second.pop("timestamp")).tzinfo
    assert re.fullmatch(r"-?\d+(\.\d+)?", second.pop("fee"))
    assert second == {
        **{"trade_id": trade["tid"], "order_id": filled, "user_id": "U3", "account_id": "U3"},
        **{"symbol": "XAU-PERP", "price": "2650.1", "quantity": 2, "is_taker": False},
        **{"side": "B", "realized_pnl": None},
    }

    oil = session.rest(site.symbol_named("WTI-PERP"))
    last = session.rest(site.symbol)

    def listed(**query):
        return [order["oid"] for order in client.get("orders", **query)[1]["orders"]]

    assert listed() == [last, oil, filled] and listed(sort_ts="asc") == [filled, oil, last]
    assert listed(symbol="WTI-PERP") == listed(order_id=oil) == [oil]
    assert listed(order_states="FILLED,CANCELED") == [filled]
    assert listed(order_ids=f"{filled},{last}") == [last, filled]
    assert listed(end_timestamp_ns=1) == listed(start_timestamp_ns=2**62) == []
    page = client.get("orders", limit=2)[1]
    assert (page["total_count"], page["limit"], page["offset"]) == (3, 2, 0)
    session.rest(site.symbol)
    rest = client.get("orders", limit=2, cursor=page["next_cursor"])[1]
    assert [order["oid"] for order in rest["orders"]] == [filled] and "next_cursor" not in rest


def test_status_outlasts_the_chain_s_memory(start_site):
    site = start_site(chains={"kept_closed": 1})
    session = site.session()
    site.house("sell", 1)
    old = session.rest(site.symbol, cid=8, po=True)
    new = session.request("r", cid=8, q=2)["oid"]
    session.request("r", cid=8, p=price_at(site.symbol, 1))
    session.event("e", new)
    assert "err" in session.ask("p", **terms(site.symbol, cid=8))
    session.request("x", cid=8)
    session.event("c", new)
    for _ in range(3):
        session.event("x", session.place(site.symbol, tif="IOC"))
    assert session.request("s", oid=old)["status"]["state"] == "REPLACED"
    by_cid = session.request("s", cid=8)["status"]
    assert (by_cid["order_id"], by_cid["state"]) == (new, "CANCELED")


def test_without_a_journal_orders_flow_and_history_says_why_it_is_missing(start_site):
    site = start_site(journal=None)
    client = site.client()
    site.session().rest(site.symbol)
    status, reply = client.get("orders")
    assert status == 501 and "journal" in reply["error"]
    assert client.get("order-status", cid=1) == (404, {"error": "no matching orders"})


def test_no_account_can_see_or_touch_another_s_orders(site):
    owner, stranger, client = site.session(0), site.session(3), site.client(3)
    oid = owner.rest(site.symbol, qty=2, cid=42)
    site.house("sell")
    owner.event("p", oid)
    for reference in ({"oid": oid}, {"cid": 42}):
        for kind in ("x", "r", "s"):
            assert stranger.ask(kind, **reference)["err"]["code"] == 404
            assert stranger.ask(kind, aid="U1", **reference)["err"]["code"] == 403
    for kind in ("X", "o"):
        assert stranger.ask(kind, account_id="U1")["err"]["code"] == 403
    assert stranger.ask("p", **terms(site.symbol, aid="U1"))["err"]["code"] == 403
    assert stranger.request("X") == {} and stranger.request("o") == {"orders": []}
    assert client.get("order-fills", order_id=oid)[1] == {"fills": []}
    assert client.get("orders", order_id=oid)[1]["orders"] == []
    assert client.get("orders", account_id="U1")[0] == 403
    with pytest.raises(websocket.WebSocketBadStatusException) as refusal:
        client.socket(account_id="U1")
    assert refusal.value.status_code == 403

    own = stranger.rest(site.symbol, cid=42)
    assert [event["o"]["oid"] for event in stranger.events] == [own]
    assert site.open_at_exchange() == {oid, own}


def test_a_read_only_key_sees_all_and_changes_nothing(site):
    reader = site.gateway.client(site.simulator.ready["read_only_key"])
    watcher = reader.session()
    oid = site.session(4).rest(site.symbol)
    watcher.event("n", oid)
    assert watcher.request("o")["orders"][0]["oid"] == oid
    for kind, route in zip("pxrX", WRITES):
        fields = terms(site.symbol) if kind == "p" else {"oid": oid}
        assert watcher.ask(kind, **fields)["err"]["code"] == 403
        assert reader.post(route, **fields)[0] == 403
    assert site.open_at_exchange() == {oid}
