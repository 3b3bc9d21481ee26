"""A host in C reloads, halts, changes policies and replays, through the C API alone."""

import json

from support.foreign_host import ACCEPTED, CANCELED, FIRST, NOTE, REJECTED, SECOND
from support.foreign_host import ForeignHost, trade_in_a_crowded_host
from support.processes import wait_for


def test_a_foreign_host_does_all_of_it(start_simulator):
    simulator = start_simulator("--host-config")
    path = simulator.directory / "host.json"
    config = json.loads(path.read_text()) | {"journal": {"path": "host.db"}}

    def save(accounts, **keys):
        config["orders"]["accounts"] = accounts
        config.update(keys)
        path.write_text(json.dumps(config))

    save([FIRST])
    simulator.insert("XAU-PERP", "buy", 1, 260000, account=SECOND, clord_id="elsewhere")
    with ForeignHost(path) as host:
        assert host.place("a1", FIRST) == "ok"
        host.await_event(FIRST, ACCEPTED, "a1")

        config["plugins"]["policy_limits"] = {"rules": [{"account": SECOND, "max_quantity": 5}]}
        save([SECOND], policies=["limits"], misspelt=1)
        assert not host.control(op="reload")["ok"] and ["reloaded"] not in host.lines
        del config["misspelt"]
        save([SECOND])
        assert "is draining, with 1 open" in host.control(op="reload")["message"]
        assert ["reloaded"] in host.lines
        host.await_event(SECOND, ACCEPTED, "elsewhere")
        assert "can only cancel" in host.place("a2", FIRST)
        wait_for(lambda: "over the limit" in host.place("b1", SECOND, qty=6), "the policy")
        assert host.control(op="remove", kind="policy", name="limits")["ok"]
        assert host.place("b2", SECOND, qty=6) == "ok"
        host.lines.append(["event", *host.ask(f"note {SECOND} hello", "event").split()])

        halted = host.control(op="halt", kind="account", name=SECOND, cancel=True)
        assert halted["message"].endswith("nothing is open")
        assert [order["clord_id"] for order in simulator.orders(open=True)] == ["a1"]
        heard = host.said("event", SECOND)

    with ForeignHost(path) as host:
        assert host.ask(f"replay {SECOND} {heard[0][0]}", "replayed") == "ok"
        assert host.said("missed", SECOND) == heard[1:]
        assert {REJECTED, NOTE, CANCELED} <= {event[2] for event in heard}
        assert "halted" in host.place("b3", SECOND, qty=6)
        assert host.control(op="resume", kind="account", name=SECOND)["ok"]
        assert host.place("b4", SECOND, qty=6) == "ok"
        assert host.ask(f"cancel a1 {FIRST}", "submitted") == "ok"
        host.await_event(FIRST, CANCELED, "a1")


def test_a_host_with_its_own_protobuf_grpc_openssl_librdkafka_and_sqlite_trades(start_simulator):
    trade_in_a_crowded_host(start_simulator("--host-config"))
