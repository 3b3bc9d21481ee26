"""Reloads of a running gateway, by `ctl reload` and SIGHUP."""

import copy
import json
import random
import re
import signal

import pytest
import websocket

from support.gateway import price_at, terms
from support.load import Load
from support.processes import ACKLINE, free_ports, run, wait_for
from support.simulator import write_certificate
from support.site import Site, merged

# What the load brings on itself, by naming an order too early or too late.
OWN_RACES = re.compile("order not found|not yet given|canceled|ended (first|before)|has filled")


def account(config, index):
    return next(each for each in config["gateway"]["accounts"] if each["id"] == f"U{index + 1}")


def drop(items, key, name):
    items[:] = [each for each in items if each[key] != name]


def refusal(session, symbol, **more):
    return session.ask("p", **terms(symbol, **more))["err"]


def test_a_rotated_or_removed_key_loses_its_tokens_and_sessions(start_one_site):
    site = start_one_site()
    secret = site.simulator.directory / "secret"
    secret.write_text("secret-1\n")
    spare = {"username": "ann", "password": "correct horse"}

    def from_file(config):
        keys = account(config, 0)["keys"]
        keys[0]["api_secret"] = {"file": "secret"}
        keys += [spare, {"api_key": "other", "api_secret": "kept"}]

    client = site.client()
    session = client.session(cancel_on_disconnect="true")
    assert site.reload(from_file)["changes"] == ["key ann of U1 added", "key other of U1 added"]
    owned = session.rest(site.symbol)
    bystander = site.gateway.session({"api_key": "other", "api_secret": "kept"})
    token = site.gateway.http("/api/authenticate", spare)[1]["token"]

    secret.write_text("second secret\n")
    result = site.reload(lambda config: account(config, 0)["keys"].remove(spare))
    assert result["changes"] == ["key key-1 of U1 rotated", "key ann of U1 removed"]
    assert session.wait_closed() == 1008
    bystander.event("c", owned)
    assert client.get("open-orders")[0] == 401
    assert site.gateway.http("/orders/open-orders", token=token)[0] == 401
    site.gateway.session({"api_key": "key-1", "api_secret": "second secret"}).rest(site.symbol)
    assert "second secret" not in json.dumps(result) + site.gateway.process.log()

    secret.write_text("secret-1")
    site.gateway.process.send_signal(signal.SIGHUP)
    wait_for(lambda: site.gateway.http("/api/authenticate", site.simulator.accounts[0])[0] == 200)
    assert client.get("open-orders")[0] == 401, "the old secret brought its token back"
    assert bystander.is_open


def test_margin_limits_and_the_log_level_apply_at_once(start_one_site):
    site = start_one_site()
    session = site.session()
    session.rest(site.symbol)
    notional = float(price_at(site.symbol, 0))

    def edit(config):
        account(config, 0)["margin_limit"] = str(2.5 * notional)
        config["gateway"].update(log_level="error")
        config["gateway"]["limits"].update(sessions_per_account=1, frame_bytes=512)

    site.reload(edit)
    assert "reloaded" not in site.gateway.process.log()
    session.rest(site.symbol)
    assert refusal(session, site.symbol)["msg"] == "insufficient margin"
    with pytest.raises(websocket.WebSocketBadStatusException, match="429"):
        site.session()
    session.send("p", padding="x" * 600)
    assert session.wait_closed() == 1009


def test_what_needs_a_restart_is_named_and_nothing_changes(start_one_site):
    site = start_one_site()

    def edit(config):
        drop(config["gateway"]["accounts"], "id", "U1")
        config["gateway"]["listen"] = f"127.0.0.1:{free_ports(1)[0]}"
        config["journal"]["durability"] = "power_loss"

    site.simulator.write_config(edit)
    said = run(ACKLINE, "ctl", "--config", site.gateway.config_path, "reload", status=1)
    assert "needs a restart: gateway.listen, journal.durability" in said.stderr
    site.session().rest(site.symbol)


def test_a_removed_account_and_symbol_drain_and_come_back(start_one_site):
    site = start_one_site()
    whole = site.simulator.config()
    leaving, staying, idle = site.session(0), site.session(1), site.session(2)
    other_symbol = next(each for each in site.simulator.symbols if each is not site.symbol)
    first, second = leaving.rest(other_symbol), leaving.rest(other_symbol)
    delisted = staying.rest(site.symbol, qty=2)

    def remove(config):
        drop(config["gateway"]["accounts"], "id", "U1")
        drop(config["gateway"]["accounts"], "id", "U3")
        drop(config["gateway"]["symbols"], "symbol", site.symbol["symbol"])

    assert "A1 is draining, with 2 open" in site.reload(remove)["message"]
    assert idle.wait_closed() == 1008
    assert "can only cancel" in refusal(leaving, other_symbol)["msg"]
    assert refusal(staying, site.symbol)["msg"] == "unknown symbol"
    leaving.request("x", oid=first)
    leaving.event("c", first)

    site.gateway.kill()
    site.gateway.start()
    page = run(ACKLINE, "ctl", "--config", site.gateway.config_path, "status").stdout
    assert "draining     account firms/sim/accounts/A1 (U1): 1 open" in page
    staying = site.session(1)
    site.house("sell", qty=site.symbol["quantity_scale"])
    assert float(staying.event("p", delisted)["xs"]["p"]) == float(site.symbol["price"])
    staying.request("X", symbol=site.symbol["symbol"])
    staying.event("c", delisted)
    assert second in site.open_at_exchange()
    site.gateway.ctl("halt", "account", "U1", "--cancel")
    site.gateway.ctl("resume", "account", "U1")
    wait_for(lambda: site.gateway.ctl("status")["draining"] == [])

    site.house("buy", -5, account="firms/sim/accounts/A3")
    site.reload(lambda config: config.update(whole))
    wait_for(lambda: site.client(2).get("open-orders")[1]["orders"], "the order to be adopted")
    wait_for(lambda: not site.gateway.ctl("status")["recovery"]["accounts_owing_snapshot"])
    site.session(0).rest(site.symbol)
    assert site.gateway.ctl("status")["gaps"] == 0


def test_an_edited_section_reaches_its_plugin_and_undoes_no_swap(start_one_site):
    site = start_one_site(feed="dropcopy", chain="depth1")
    site.gateway.ctl("swap", "feed", "kafka")
    site.gateway.ctl("swap", "chain", "pipelined")

    def move_metrics(config):
        config["plugins"]["telemetry_prometheus"]["listen"] = f"127.0.0.1:{free_ports(1)[0]}"
        config["gateway"]["symbols"].append(
            {"symbol": f"NEW{len(config['gateway']['symbols'])}", "price_scale": 1, "tick": "1"}
        )

    def running():
        status = site.gateway.ctl("status")
        listen = site.simulator.config()["plugins"]["telemetry_prometheus"]["listen"]
        assert listen in status["telemetry"][0]["url"]
        return status["feeds"][0]["name"], status["chain"]["name"]

    site.simulator.write_config(move_metrics)
    assert "added" in site.gateway.ctl("swap", "telemetry", "prometheus")["config_differs"][0]
    assert running() == ("kafka", "pipelined")
    (swapped,) = site.reload(move_metrics)["plugins"]
    assert (swapped["name"], swapped["outcome"]) == ("prometheus", "done")
    assert running() == ("kafka", "pipelined")
    site.simulator.write_config(move_metrics)
    site.gateway.kill()
    site.gateway.start()
    assert running() == ("kafka", "pipelined")


def test_a_new_certificate_file_replaces_the_plugins_that_read_it(
    start_simulator, start_gateway, tmp_path
):
    certificate, key = write_certificate(tmp_path)
    simulator = start_simulator("--tls-cert", certificate, "--tls-key", key)
    roots = tmp_path / "roots.pem"
    roots.write_text(certificate.read_text())
    tls = {"tls": {"ca_file": str(roots)}}
    changes = {"feeds": {"swap_timeout_ms": 1500}, "gateway": {"order_entry": tls}}
    site = Site(simulator, start_gateway(simulator.write_config(lambda c: merged(c, changes))))
    (tmp_path / "other").mkdir()
    wrong = write_certificate(tmp_path / "other")[0].read_text()
    for text, status, outcome in (
        (wrong, 1, "undone"),
        (wrong + certificate.read_text(), 0, "done"),
    ):
        roots.write_text(text)
        (swap,) = site.gateway.ctl("reload", status=status)["plugins"]
        assert (swap["kind"], swap["outcome"]) == ("entry", outcome)
        site.session().rest(site.symbol)


class Editor:
    """Random edits that leave the first account, its key and its symbols alone."""

    def __init__(self, config):
        self.draw = random.Random(14)
        self.first = copy.deepcopy(config)
        self.config = config

    def accounts(self, gateway):
        others = copy.deepcopy(self.first["gateway"]["accounts"][1:])
        gateway["accounts"][1:] = self.draw.sample(others, self.draw.randint(0, len(others)))

    def symbols(self, gateway):
        added = [{"symbol": f"NEW{n}", "price_scale": 10, "tick": "0.5"} for n in range(3)]
        gateway["symbols"] = self.first["gateway"]["symbols"] + added[: self.draw.randint(0, 3)]

    def keys(self, gateway):
        spare = {"api_key": "spare", "api_secret": str(self.draw.random())}
        gateway["accounts"][0]["keys"][1:] = self.draw.choice([[], [spare]])

    def limits(self, gateway):
        gateway["accounts"][0]["margin_limit"] = self.draw.choice([None, "1000000000"])
        gateway["limits"]["requests_per_second"] = self.draw.randint(50_000, 100_000)
        gateway["log_level"] = self.draw.choice(["info", "debug"])
        self.config["orders"]["dispatch"] = {"insert": {"window": self.draw.randint(64, 256)}}

    def policy(self, _):
        self.config["policies"] = self.draw.choice([[], ["limits"], ["limits"]])
        rules = [{"max_quantity": self.draw.randint(4, 9)}]
        self.config["plugins"]["policy_limits"] = {"rules": rules}

    def sections(self, gateway):
        section, key = self.draw.choice(
            [
                (self.config["chains"], "max_open_orders"),
                (gateway["order_entry"], "deadline_ms"),
                (self.config["plugins"]["feed_kafka"]["librdkafka"], "socket.timeout.ms"),
            ]
        )
        section[key] = self.draw.randint(20_000, 30_000)

    def feeds(self, _):
        feed, shadow = self.draw.choice(
            [("kafka", ""), ("dropcopy", ""), ("kafka", "dropcopy"), (["kafka", "dropcopy"], "")]
        )
        self.config.update(feed=feed, shadow=shadow)

    def sound(self):
        edits = [self.accounts, self.symbols, self.keys, self.limits, self.policy, self.sections]
        for edit in self.draw.sample([*edits, self.feeds], 2):
            edit(self.config["gateway"])
        return json.dumps(self.config)

    def spoiled(self):
        """Were it applied, it would also take the first account away."""
        config = copy.deepcopy(self.config)
        config["gateway"]["accounts"] = self.first["gateway"]["accounts"][1:]
        fault = self.draw.choice(
            [
                {"misspelt": 1},
                {"chain": "absent"},
                {"journal": {"path": "other.db"}},
                {"gateway": {"listen": "127.0.0.1:1"}},
                {"gateway": {"order_entry": {"token": {"file": "absent"}}}},
                {"plugins": {"feed_kafka": {"topic": 5}}},
                {"plugins": {"policy_limits": {"rules": [{"account": "U0"}]}}},
                None,
            ]
        )
        return json.dumps(merged(config, fault)) if fault else json.dumps(config)[:-9]


def test_a_hundred_random_reloads_trouble_no_other_client(start_one_site, cleanup):
    site = start_one_site()
    editor = Editor(site.simulator.config())
    load = cleanup.enter_context(Load(site))
    command = (ACKLINE, "ctl", "--socket", site.simulator.directory / "ackline.sock", "reload")
    refused = 0
    for _ in range(100):
        is_sound = editor.draw.random() < 0.7
        site.gateway.config_path.write_text(editor.sound() if is_sound else editor.spoiled())
        said = run(*command, status=0 if is_sound else None)
        assert is_sound or "none; nothing has changed" in said.stderr
        refused += not is_sound
        load.await_events()
    site.gateway.config_path.write_text(editor.sound())
    assert load.check() > 1_000
    errors = {reply["err"]["msg"] for reply in load.session.replies.values() if "err" in reply}
    assert all(OWN_RACES.search(each) for each in errors), errors
    status, metrics = site.gateway.ctl("status"), site.gateway.metrics()
    assert status["gaps"] == 0 and status["swaps"] > 30
    assert metrics.total("ackline_reloads_total", result="refused") == refused > 20
    assert metrics.total("ackline_reloads_total", result="done") == 100 - refused
