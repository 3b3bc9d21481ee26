"""`ackline ctl`, against a gateway and against a control socket that misbehaves."""

import json
import socket
import threading

import pytest

from support.processes import ACKLINE, Process, run, wait_for

DONE = {"done": True, "ok": True, "message": "it is done"}
UNDONE = {
    "done": True,
    "ok": False,
    "code": "DeadlineExceeded",
    "error": "cannot swap dropcopy for kafka",
    "cause": "no broker\x1b[2J answered",
    "impact": "none",
    "next": "check the brokers",
}


@pytest.fixture
def ask(tmp_path, cleanup):
    """Runs ctl against a socket that gives these lines, and returns its result and its request."""
    folder = tmp_path / ("too long for a socket address " * 5)
    folder.mkdir()
    (folder / "ackline.json").write_text('{"control_socket": "ctl.sock"}')
    listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
    (tmp_path / "short").symlink_to(folder)
    listener.bind(str(tmp_path / "short/ctl.sock"))
    listener.listen()

    def call(words, *lines, status=0):
        requests = []

        def answer():
            with listener.accept()[0] as link, link.makefile() as reader:
                requests.append(json.loads(reader.readline()))
                link.sendall("".join(json.dumps(line) + "\n" for line in lines).encode())

        threading.Thread(target=answer, daemon=True).start()
        config = folder / "ackline.json"
        return run(ACKLINE, "ctl", "--config", config, *words.split(), status=status), requests[0]

    return call


@pytest.mark.parametrize(
    "words, keys",
    [
        ("swap chain depth1 --dry-run", {"kind": "chain", "name": "depth1", "dry_run": True}),
        ("add feed kafka --role active", {"name": "kafka", "role": "active"}),
        ("promote kafka", {"name": "kafka"}),
        ("promote feed kafka", {"name": "kafka"}),
        ("remove telemetry otlp", {"kind": "telemetry", "name": "otlp"}),
        ("retry", {}),
        ("retry feed", {}),
        ("retry feed kafka --skip", {"name": "kafka", "skip": True}),
        ("swap policy a --replacing b", {"kind": "policy", "name": "a", "replacing": "b"}),
        ("halt account U1 --cancel", {"kind": "account", "name": "U1", "cancel": True}),
        ("halt all --timeout 2 --reason x", {"kind": "all", "timeout_ms": 2000, "reason": "x"}),
        ("resume symbol S", {"kind": "symbol", "name": "S"}),
    ],
)
def test_words_become_a_request(ask, words, keys):
    result, request = ask(words, {"progress": "loading"}, DONE)
    assert request == {"op": words.split()[0], "kind": "feed", "dry_run": False} | keys
    assert (result.stdout, result.stderr) == ("it is done\n", "loading\n")


def test_a_failure_gives_its_cause_impact_and_next_step(ask):
    result, _ = ask("swap feed kafka", UNDONE, status=1)
    assert result.stdout == ""
    assert result.stderr.splitlines() == [
        "error[DeadlineExceeded]: cannot swap dropcopy for kafka",
        "  cause:  no broker [2J answered",
        "  impact: none",
        "  next:   check the brokers",
    ]
    assert json.loads(ask("swap feed kafka --json", UNDONE, status=1)[0].stdout) == UNDONE


@pytest.mark.parametrize("last", [{"progress": "loading"}, "not an object"])
def test_a_swap_with_no_result_is_of_unknown_effect(ask, last):
    assert "may or may not" in ask("swap feed kafka", last, status=1)[0].stderr


@pytest.mark.parametrize(
    "config, words, status, message",
    [
        ({"control_socket": "absent.sock"}, "status", 1, "cannot reach the gateway"),
        ({}, "status", 2, "control_socket"),
        ({"control_socket": "absent.sock"}, "swap journal x", 2, "journal"),
        ({"control_socket": "absent.sock"}, "promote chain x", 2, "only for feeds"),
        ({"control_socket": "absent.sock"}, "swap feed", 2, "name"),
        ({"control_socket": "absent.sock"}, "halt account", 2, "account ID"),
        ({"control_socket": "absent.sock"}, "resume all U1", 2, "account ID"),
        ("not an object", "halt all", 2, "--socket PATH reaches it"),
    ],
)
def test_no_gateway_and_bad_usage(tmp_path, config, words, status, message):
    path = tmp_path / "ackline.json"
    path.write_text(json.dumps(config))
    assert message in run(ACKLINE, "ctl", "--config", path, *words.split(), status=status).stderr


def test_a_rollout_as_an_operator_sees_it(simulator, start_gateway):
    gateway = start_gateway(simulator.config_path)
    session = gateway.session(simulator.accounts[0])

    def ctl(words, status=0):
        return run(ACKLINE, "ctl", "--config", gateway.config_path, *words.split(), status=status)

    def feeds():
        return {feed["name"]: feed["role"] for feed in gateway.ctl("status")["feeds"]}

    ctl("swap feed dropcopy --dry-run")
    assert feeds() == {"kafka": "active"}
    assert "impact:" in ctl("swap chain absent", status=None).stderr

    ctl("add feed dropcopy")
    session.rest(simulator.symbols[0])
    wait_for(lambda: "1 matched, 0 differing" in ctl("status").stdout, "parity")
    page = [line.split() for line in ctl("status").stdout.splitlines()]
    assert page[0][2:] == ["is", "ready"]
    assert any(row[:1] + row[2:4] == ["dropcopy", "shadow", "running"] for row in page)
    (ack,) = [row for row in page if row[:1] == ["og_ws_order_to_ack_ms"]]
    assert ack[-4] == "1" and all(float(cell) > 0 for cell in ack[-3:])

    ctl("promote dropcopy")
    simulator.control("poison", damage="corrupt")
    session.rest(simulator.symbols[0])
    wait_for(lambda: "kafka is latched [DataLoss]" in ctl("status").stdout, "the latch")
    ctl("retry --skip")
    assert "latched" not in ctl("status").stdout
    ctl("remove feed kafka")
    assert feeds() == {"dropcopy": "active"}


def test_a_watch_outlasts_a_restart(simulator, start_gateway):
    gateway = start_gateway(simulator.config_path)
    command = [ACKLINE, "ctl", "--config", gateway.config_path, "status", "--watch"]
    with Process(command, simulator.directory / "watch.log") as watch:
        assert "is ready" in watch.read_line()
        gateway.kill()
        wait_for(lambda: "cannot reach" in watch.read_line(), "the outage")
        gateway.start()
        wait_for(lambda: "is ready" in watch.read_line(), "the return")
