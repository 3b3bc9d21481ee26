"""Drives a host in C, which has nothing but the C API."""

import json
import os
import subprocess

from support.processes import BUILD_DIR, on_product, wait_for

FIRST, SECOND = "firms/sim/accounts/A1", "firms/sim/accounts/A2"
ACCEPTED, FILL, CANCELED, REJECTED, NOTE = "1", "2", "3", "5", "11"


class ForeignHost:
    """tests/runtime/foreign_host.c has its commands."""

    def __init__(self, config_path, program="foreign_host", env=None):
        command = [*on_product(BUILD_DIR / "tests/bin" / program), config_path]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.child = subprocess.Popen(
            command,
            cwd=config_path.parent,
            text=True,
            bufsize=1,
            env=os.environ | (env or {}),
            **pipes,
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
        self.child.__exit__(None, None, None)


def trade_in_a_crowded_host(simulator, env=None):
    """On each feed, with a journal, in a host that uses its own copy of each of our libraries."""
    path = simulator.directory / "host.json"
    config = json.loads(path.read_text()) | {"journal": {"path": "host.db"}}
    config["plugins"]["feed_dropcopy"] = simulator.config()["plugins"]["feed_dropcopy"]
    path.write_text(json.dumps(config))
    with ForeignHost(path, "crowded_host", env) as host:
        for feed in ("dropcopy", "kafka"):
            assert host.control(op="swap", kind="feed", name=feed)["ok"]
            assert host.place(feed, FIRST) == "ok"
            host.await_event(FIRST, ACCEPTED, feed)
            simulator.insert("XAU-PERP", "sell", 1, 265000)
            host.await_event(FIRST, FILL, feed)
        assert host.lines[0] == "own libraries work".split()
        host.child.stdin.close()
        assert host.child.stdout.read().endswith("own libraries work\n") and host.child.wait() == 0
