"""Order entry through a proxy, over an idle or silent link, and for orders placed elsewhere."""

import socket

import pytest

from support.ep3 import Ep3Client
from support.gateway import terms
from support.nginx import start_nginx
from support.processes import DEADLINE_S, free_ports, wait_for

HTTP2_PREFACE_BYTES, SETTINGS, PING, ACK = 24, 4, 6, 1


def test_a_proxy_s_goaway_fails_and_doubles_no_order(simulator, start_one_site, cleanup):
    (port,) = free_ports(1)
    http = (
        f"upstream ep3 {{ server {simulator.grpc}; keepalive 64; }} "
        f"server {{ listen 127.0.0.1:{port} http2; location / {{ grpc_pass grpc://ep3; }} }}"
    )
    cleanup.enter_context(start_nginx(simulator.directory, http, port))
    site = start_one_site(gateway={"order_entry": {"target": f"127.0.0.1:{port}"}})
    session = site.session()
    site.rest_many(session, 3500)  # nginx ends a connection after 1,000 calls.
    assert {event["t"] for event in session.events} == {"n"}
    assert site.calls("insert") == len(site.open_at_exchange()) == 3500


def test_an_idle_link_is_pinged_for_as_long_as_it_is_idle(simulator, start_gateway):
    def frame(kind, flags=0, payload=b""):
        return len(payload).to_bytes(3, "big") + bytes([kind, flags, 0, 0, 0, 0]) + payload

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(DEADLINE_S)
        entry = {"target": "127.0.0.1:%d" % listener.getsockname()[1], "ping_ms": 1000}

        def edit(config):
            config["gateway"]["order_entry"].update(entry)
            config["plugins"]["feed_kafka"]["brokers"] = "127.0.0.1:%d" % free_ports(1)[0]

        start_gateway(simulator.write_config(edit), wait=False)  # With no feed, it makes no call.
        link, _ = listener.accept()
    with link, link.makefile("rb") as stream:
        link.settimeout(DEADLINE_S)
        stream.read(HTTP2_PREFACE_BYTES)
        link.sendall(frame(SETTINGS) + frame(SETTINGS, ACK))
        pings = 0
        while pings < 4:
            head = stream.read(9)
            payload = stream.read(int.from_bytes(head[:3], "big"))
            if head[3] == PING:
                pings += 1
                link.sendall(frame(PING, ACK, payload))


def test_a_silent_link_is_left_after_one_deadline(simulator, start_proxy, start_one_site):
    proxy = start_proxy(simulator.grpc)
    site = start_one_site(gateway={"order_entry": {"target": proxy.address, "deadline_ms": 1000}})
    session = site.session()
    oid = session.rest(site.symbol)
    proxy.black_hole()
    assert session.ask("x", oid=oid)["err"]["code"] == 504
    wait_for(lambda: not site.gateway.is_ready())
    assert proxy.connections >= 2
    assert session.ask("p", **terms(site.symbol))["err"]["code"] == 503, "certainly not sent"
    proxy.restore()
    wait_for(site.gateway.is_ready)
    session.rest(site.symbol)


OTHER_TERMS = [
    {"type": 4, "stop_price": 270000},
    {"time_in_force": 4, "good_till_time": {"seconds": 2**32}},
    {"strict_limit": True},
]


@pytest.mark.parametrize("known_from", ["the feed", "the snapshot"])
def test_an_order_placed_elsewhere_is_replaced_only_if_it_keeps_every_term(
    each_feed, simulator, start_one_site, known_from
):
    def place_all():
        account = simulator.accounts[0]["exchange_account"]
        limit = dict(symbol="XAU-PERP", account=account, type=2, side=1, time_in_force=2)
        with Ep3Client(simulator.grpc) as exchange:
            for qty, more in enumerate([{}, *OTHER_TERMS], 1):
                fields = limit | dict(clord_id=f"c{qty}", price=260000, order_qty=qty) | more
                exchange.call("OrderEntryAPI/InsertOrder", **fields)
        simulator.flush()

    if known_from == "the snapshot":
        place_all()
    session = start_one_site(feed=each_feed).session()
    if known_from == "the feed":
        place_all()
    wait_for(lambda: len(session.request("o")["orders"]) == 1 + len(OTHER_TERMS))
    for order in session.request("o")["orders"]:
        reply = session.ask("r", oid=order["oid"], q=20, tif="GTC")
        refusal = reply.get("err", {}).get("msg", "")
        assert ("res" in reply) if order["q"] == 1 else ("would drop" in refusal), (order, reply)
