"""A host in C reloads, halts, changes policies and replays, through the C API alone."""

import json
import subprocess

from support.processes import BUILD_DIR, wait_for

FIRST, SECOND = "firms/sim/accounts/A1", "firms/sim/accounts/A2"
ACCEPTED, CANCELED, REJECTED, NOTE = "1", "3", "5", "11"


class ForeignHost:
    """tests/runtime/foreign_host.c has its commands."""

    def __init__(self, config_path):
        command = [BUILD_DIR / "tests/bin/foreign_host", config_path]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.child = subprocess.Popen(
            command, cwd=config_path.parent, text=True, bufsize=1, **pipes
        )
        self.lines = []
        wait_for(lambda: self.control(op="status")["status"]["ready"], "the host")

    def ask(self, command, answer):
        print(command, file=self.child.stdin)
        while not (line := self.child.stdout.readline()).startswith(answer):
            assert line, self.lines[-5:]
            self.lines.append(line.split())
        return line.removeprefix(answer).strip()

    def control(self, **request):
        return json.loads(self.ask(f"control {json.dumps(request)}", "result"))

    def place(self, order_id, account, qty=1):
        return self.ask(f"place {order_id} {account} XAU-PERP 265000 {qty}", "submitted")

    def said(self, label, account):
        return [words[1:] for words in self.lines if words[0] == label and words[2] == account]

    def await_event(self, account, kind, order_id):
        def has_come():
            self.control(op="status")
            return [kind, order_id] in (event[2:] for event in self.said("event", account))

        wait_for(has_come, f"event {kind} of {order_id}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.child.kill()
        self.child.communicate()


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
