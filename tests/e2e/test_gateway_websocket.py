"""Every WebSocket request and event, as existing clients expect them."""

import json
import re
import time

import pytest
import websocket

from support.gateway import price_at, terms

ORDER_ID = re.compile(r"O-[0-7][0-9A-HJKMNP-TV-Z]{25}")
LARGEST_CID = 2**64 - 1


def kinds(session):
    return [event["t"] for event in session.events]


def test_the_server_speaks_first_and_echoes_the_options(site):
    assert site.session().login == {"rid": 0, "res": {"li": "U1", "o": None, "cod": False}}
    options = {"cancel_on_disconnect": "true", "client_heartbeat_timeout": 30, "account_id": "U1"}
    login = site.session(path="/ws", **options).login
    assert login["res"] == {"li": "U1", "o": None, "cod": True, "chb": 30}


def test_a_place_is_acknowledged_with_the_whole_order(site):
    session = site.session()
    before = int(time.time())
    extra = {"order_type": "LIMIT", "trigger_price": None}
    oid = session.place(site.symbol, "B", -5, 7, cid=LARGEST_CID, tag='a"\\é', st="xi", **extra)
    assert ORDER_ID.fullmatch(oid)
    event = session.event("n", oid)
    assert event.keys() == {"t", "ts", "tn", "eid", "o", "seq"}
    order = event["o"]
    assert before <= order.pop("ts") <= time.time() and 0 <= order.pop("tn") < 10**9
    assert order == {
        **{"oid": oid, "u": "U1", "aid": "U1", "s": "XAU-PERP", "p": "2649.5", "o": "ACCEPTED"},
        **{"q": 7, "xq": 0, "rq": 7, "d": "B", "tif": "GTC", "po": False, "rb": "rej"},
        **{"cid": LARGEST_CID, "tag": 'a"\\é'},
    }
    (booked,) = site.simulator.orders(open=True)
    assert (booked["clord_id"], booked["price_scaled"], booked["qty_scaled"]) == (oid, 264950, 7)


def test_both_sides_hear_of_a_trade_in_whole_contracts(site):
    symbol = site.symbol_named("XAG-PERP")
    maker, taker = site.session(0), site.session(1)
    quote = maker.rest(symbol, "S", 1, 5)
    first = taker.place(symbol, "B", 3, 2)
    partial, taken = maker.event("p", quote), taker.event("f", first)
    trade = {"tid": taken["xs"]["tid"], "s": "XAG-PERP", "q": 2, "p": "31.255"}
    assert partial["xs"] == trade | {"aid": "U1", "d": "S", "agg": False}
    assert taken["xs"] == trade | {"aid": "U2", "d": "B", "agg": True}
    assert [partial["o"][key] for key in ("o", "xq", "rq")] == ["PARTIALLY_FILLED", 2, 3]

    second = taker.place(symbol, "B", 3, 10, tif="IOC")
    expired = taker.event("x", second)["o"]
    assert [expired[key] for key in ("o", "xq", "rq")] == ["EXPIRED", 3, 0]
    assert maker.event("f", quote)["o"]["o"] == "FILLED"
    assert kinds(taker) == ["n", "f", "n", "p", "x"]


def test_a_cancel_by_id_or_cid_and_then_again(site):
    session = site.session()
    first, second = session.rest(site.symbol), session.rest(site.symbol, cid=0)
    assert session.request("x", oid=first) == session.request("x", cid=0) == {"cxl_rx": True}
    event = session.event("c", first)
    assert (event["xr"], event["txt"], event["o"]["rq"]) == ("USER_REQUESTED", "", 0)
    session.event("c", second)
    assert session.ask("x", oid=first)["err"] == {"code": 404, "msg": "order not found"}
    assert kinds(session) == ["n", "n", "c", "c"]


def test_a_replace_inherits_what_it_leaves_out(site):
    session = site.session()
    old = session.rest(site.symbol, "B", -1, 5, cid=77, tag="t")
    new = session.request("r", cid=77, p=price_at(site.symbol, -2), q=None)["oid"]
    event = session.event("r", new)
    assert (event["ro"]["oid"], event["ro"]["o"], event["ro"]["rq"]) == (old, "REPLACED", 0)
    assert event["noid"] == new != old and event["no"] == event["o"]
    wanted = {"p": "2649.8", "q": 5, "cid": 77, "tag": "t", "o": "ACCEPTED"}
    assert wanted.items() <= event["no"].items()
    assert session.request("s", oid=old)["status"]["state"] == "REPLACED"
    assert session.request("s", cid=77)["status"] == {
        **{"symbol": "XAU-PERP", "order_id": new, "clord_id": 77, "state": "ACCEPTED"},
        **{"filled_quantity": 0, "remaining_quantity": 5},
    }


def test_replaces_stack_before_any_ack_and_each_gets_its_own_answer(site):
    session = site.session()
    site.house("sell", 0)
    site.hold_events()
    place = session.place(site.symbol, "B", -1, cid=1, po=True)
    rids = [session.send("r", cid=1, p=price_at(site.symbol, ticks)) for ticks in (-2, 0, -3)]
    first, crossing, last = (session.reply(rid)["res"]["oid"] for rid in rids)
    assert session.events == []
    site.hold_events(False)
    assert session.event("r", last)["ro"]["oid"] == first
    refusal = session.wait(lambda: next((e for e in session.events if e["t"] == "e"), None))
    assert refusal.keys() == {"t", "ts", "tn", "oid", "noid", "cid", "r", "txt", "o", "seq"}
    assert refusal["noid"] == crossing and refusal["oid"] in (first, last)
    assert session.event("r", first)["ro"]["oid"] == place
    assert last in site.open_at_exchange()


def test_a_refused_replace_names_the_order_that_stands(site):
    session = site.session()
    site.house("sell", 0)
    oid = session.rest(site.symbol, "B", -1, po=True)
    session.request("r", oid=oid, p=price_at(site.symbol, 0))
    assert session.event("e", oid)["oid"] == oid
    assert [order["oid"] for order in session.request("o")["orders"]] == [oid]


def test_a_replace_whose_original_ends_is_rejected(site):
    session = site.session()
    oid = session.rest(site.symbol)
    site.hold_events()
    site.house("sell")
    new = session.request("r", oid=oid, q=2)["oid"]
    site.hold_events(False)
    assert session.event("j", new)["r"] == "ORIGINAL_ORDER_TERMINATED"


def test_a_request_before_the_exchange_id_is_too_early(site):
    session = site.session()
    site.simulator.fault("insert", "delay", ms=60_000)
    place = session.send("p", **terms(site.symbol, cid=5))
    site.await_held_call()
    assert session.ask("x", cid=5)["err"]["code"] == 409
    assert session.ask("r", cid=5, q=2)["err"]["code"] == 409
    assert session.request("s", cid=5)["status"]["state"] == "PENDING"
    assert session.request("X") == {}
    site.simulator.control("clear_faults")
    session.event("c", session.reply(place)["res"]["oid"])


def test_a_crossing_post_only_order_is_rejected_or_repriced(site):
    session = site.session()
    site.house("sell", 0)
    site.house("buy", -4)
    event = session.event("j", session.place(site.symbol, "B", 2, po=True))
    assert event["r"] is None
    assert event["txt"] == event["o"]["txt"] == "post-only order would cross the book"
    for instruction, price in (("tbl", "2649.6"), ("bo", "2649.9")):
        oid = session.place(site.symbol, "B", 2, po=True, rb=instruction)
        assert session.event("n", oid)["o"]["p"] == price


@pytest.mark.parametrize(
    "instruction, incoming, resting_stays",
    [(None, "j", True), ("CancelResting", "n", False), ("xb", "c", False)],
)
def test_an_account_never_trades_with_itself(site, instruction, incoming, resting_stays):
    session = site.session()
    resting = session.rest(site.symbol, "S")
    session.event(incoming, session.place(site.symbol, "B", st=instruction))
    assert (resting in site.open_at_exchange()) == resting_stays
    assert not {"p", "f"} & set(kinds(session))


@pytest.mark.parametrize(
    "change, reason",
    [
        ({"s": "NO-SUCH"}, "UNKNOWN_SYMBOL"),
        ({"p": "2650.01"}, "INVALID_PRICE_INCREMENT"),
        ({"p": "2650.0001"}, "INVALID_PRICE_INCREMENT"),
        ({"p": "1" + "0" * 30}, "PRICE_OUT_OF_BOUNDS"),
        ({"q": 0}, "INCORRECT_QUANTITY"),
        ({"q": 2**63}, "INCORRECT_QUANTITY"),
        ({"cid": 9}, "DUPLICATE_CLIENT_ORDER_ID"),
    ],
)
def test_a_refused_place_gets_its_event_before_its_error(site, change, reason):
    session = site.session()
    first = session.rest(site.symbol, cid=9)
    reply = session.ask("p", **terms(site.symbol) | change)
    assert reply.keys() == {"rid", "err"} and reply["err"]["code"] == 400
    event = session.events[-1]
    assert (event["t"], event["r"], event["o"]["o"]) == ("j", reason, "REJECTED")
    assert event["eid"] and event["txt"]
    assert site.open_at_exchange() == {first}


def test_a_replace_with_bad_terms_changes_nothing(site):
    session = site.session()
    oid = session.rest(site.symbol)
    for change in ({"p": "2650.01"}, {"p": "2650.0001"}, {"q": 0}, {"q": 2**63}):
        assert session.ask("r", oid=oid, **change)["err"]["code"] == 400
    assert site.open_at_exchange() == {oid}


def test_cancel_all_can_keep_to_one_symbol(site):
    session = site.session()
    gold, oil = session.rest(site.symbol), session.rest(site.symbol_named("WTI-PERP"))
    assert session.ask("X", symbol="XAU")["err"]["code"] == 400
    assert session.request("X", symbol="XAU-PERP") == {}
    session.event("c", gold)
    assert site.open_at_exchange() == {oil}
    session.request("X")
    session.event("c", oil)


@pytest.mark.parametrize("op, kind", [("expire", "x"), ("end_day", "d"), ("cancel", "c")])
def test_the_exchange_can_end_an_order(site, op, kind):
    session = site.session()
    oid = session.rest(site.symbol, tif="DAY")
    site.simulator.control(op)
    event = session.event(kind, oid)
    assert event["o"]["rq"] == 0 and event.get("xr") != "USER_REQUESTED"


def test_an_order_placed_elsewhere_gets_an_id_that_clients_can_use(site):
    session = site.session()
    site.house("buy", account=site.simulator.accounts[0]["exchange_account"])
    oid = session.wait(lambda: session.events)[0]["o"]["oid"]
    assert ORDER_ID.fullmatch(oid)
    assert session.request("s", oid=oid)["status"]["order_id"] == oid
    session.request("x", oid=oid)
    session.event("c", oid)


def test_every_session_of_the_account_hears_each_event_but_only_one_the_reply(site):
    first, second = site.session(), site.session()
    oid = first.rest(site.symbol)
    assert second.event("n", oid) == first.event("n", oid)
    assert second.replies == {}


def test_bad_frames_get_errors_and_the_session_goes_on(site):
    session = site.session()
    for frame in ("{", "[]", '{"t":"o"}', "[" * 1000):
        session.socket.send(frame)
    session.socket.send_binary(b"{}")
    session.socket.send(json.dumps({"request_id": 90, "t": "o"}))
    assert session.reply(90) == {"rid": 90, "res": {"orders": []}}
    errors = [message for message in session.messages if "err" in message]
    assert [(list(error), error["err"]["code"]) for error in errors] == [(["err"], 400)] * 5
    assert session.ask("x", oid="O-1", cid=1)["err"]["code"] == 400
    assert session.ask("ef", symbol="XAU-PERP")["err"]["code"] == 404
    assert session.ask("s", cid=123456)["err"] == {"code": 404, "msg": "no matching orders"}


def test_a_ping_gets_exactly_one_pong(site):
    session = site.session()
    for payload in (b"a", b"", b"c"):
        session.socket.ping(payload)
    session.request("o")
    assert list(session.pongs.queue) == [b"a", b"", b"c"]


def test_a_close_frame_is_answered(site):
    session = site.session()
    session.socket.send_close(1000)
    assert session.wait_closed() == 1000


def test_each_heartbeat_is_an_empty_ping_and_then_an_event(start_site):
    socket = start_site(gateway={"heartbeat_ms": 100}).client().socket()
    frames = [socket.recv_frame() for _ in range(5)][1:]
    socket.shutdown()
    ping, text = websocket.ABNF.OPCODE_PING, websocket.ABNF.OPCODE_TEXT
    assert [frame.opcode for frame in frames] == [ping, text, ping, text]
    assert frames[0].data == b"" and json.loads(frames[1].data).keys() == {"t", "ts", "tn"}


def test_depth1_keeps_the_gates_that_clients_know(start_site):
    site = start_site(chain="depth1")
    session = site.session()
    site.hold_events()
    oid = session.place(site.symbol)
    assert session.ask("r", oid=oid, q=2)["err"]["code"] == 400
    site.hold_events(False)
    session.event("n", oid)
    site.hold_events()
    session.request("r", oid=oid, q=2)
    assert session.ask("r", oid=oid, q=3)["err"]["code"] == 409
