"""Clocks, signals, namespaces and descriptors: the process's, and a host's."""

import json
import os
import re
import signal
import socket
from pathlib import Path

from support.gateway import terms
from support.preload import CLOCK_TEN_MINUTES_BACK, Preload
from support.processes import ACKLINE, PLUGIN_DIR, run, wait_for
from support.telemetry import Collector, PlainHost, scrape
from support.tools import unavailable


def test_a_clock_that_steps_back_stops_no_timeout_and_hides_no_order(start_one_site, tmp_path):
    clock = Preload(tmp_path, CLOCK_TEN_MINUTES_BACK)
    entry = {"order_entry": {"deadline_ms": 1000}}
    site = start_one_site(clock.env, gateway=entry, orders={"answer_timeout_ms": 1000})
    session, client = site.session(), site.client()
    before = session.rest(site.symbol)
    site.simulator.fault("insert", "hang")
    rid = session.send("p", **terms(site.symbol))
    site.await_held_call()
    clock.switch.touch()
    lost = session.reply(rid)["err"]["oid"]
    assert session.event("j", lost)["ts"] < session.event("n", before)["ts"] - 500
    assert {order["oid"] for order in client.get("orders")[1]["orders"]} == {before, lost}


def test_sighup_is_survived(start_one_site):
    site = start_one_site()
    session = site.session(cancel_on_disconnect="true")
    site.gateway.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "SIGHUP" in site.gateway.process.log())
    session.rest(site.symbol)
    assert site.gateway.stop() == 0 and not site.open_at_exchange()


def test_metrics_are_served_over_ipv6(tmp_path):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError as error:
        unavailable(f"no IPv6 loopback: {error}")
    config = {"telemetry": "prometheus", "plugins": {"telemetry_prometheus": {"listen": "[::1]:0"}}}
    with PlainHost(tmp_path, config) as host:
        url = host.status["telemetry"][0]["url"]
        assert url.startswith("http://[::1]:") and "exposer_scrapes_total 0" in scrape(url)


def test_check_says_what_would_stop_a_start(tmp_path):
    def check(status, **config):
        (tmp_path / "config.json").write_text(json.dumps(config))
        return run(ACKLINE, "check", "--config", tmp_path / "config.json", status=status).stderr

    assert "must be HOST:PORT" in check(2, plugins={"telemetry_prometheus": {"listen": "[x]:1"}})
    assert "its folder is missing" in check(0, journal={"path": "nowhere/journal.db"})


def test_plugins_load_in_a_pid_namespace_with_the_parent_s_proc(tmp_path):
    unshare = ("unshare", "--pid", "--fork", *(("--map-root-user",) if os.getuid() else ()))
    if run(*unshare, "true", status=None).returncode != 0:
        unavailable("this user cannot make a PID namespace")
    (tmp_path / "config.json").write_text(json.dumps({"telemetry": ["prometheus"]}))
    run(*unshare, ACKLINE, "check", "--config", tmp_path / "config.json")


def test_the_log_says_where_each_plugin_s_symbols_belong(start_one_site):
    process = start_one_site().gateway.process
    maps = Path(f"/proc/{process.pid}/maps").read_text()
    for name in ("feed_kafka", "chain_pipelined"):
        command = rf"add-symbol-file {re.escape(str(PLUGIN_DIR))}/{name}\.so -o 0x(\w+)"
        start = wait_for(lambda: re.search(command, process.log()))[1]
        assert re.search(rf"^{start}-\S+ \S+ 0+ .*memfd:{name}\.so", maps, re.M)


def test_a_host_keeps_its_signals_and_passes_on_no_file_or_connection_of_ours(simulator, cleanup):
    collector = cleanup.enter_context(Collector()).listen()
    config = {key: simulator.config()[key] for key in ("schema", "plugins")}
    config |= {"feed": "kafka", "shadow": "dropcopy", "telemetry": ["prometheus", "otlp"]}
    config["journal"] = {"path": str(simulator.directory / "host.db")}
    config["plugins"]["telemetry_otlp"] = {"endpoint": collector.url}
    # A proxy in the environment must get nothing that is meant for loopback.
    proxy = dict.fromkeys(("http_proxy", "grpc_proxy"), "http://127.0.0.1:1") | {"no_proxy": ""}
    host = cleanup.enter_context(PlainHost(simulator.directory, config, env=proxy))
    collector.request(0)
    wait_for(lambda: all(feed["healthy"] for feed in host.record_again()["feeds"]))
    scraper = host.status["telemetry"][0]["url"].split("/")[2].split(":")
    cleanup.enter_context(socket.create_connection((scraper[0], int(scraper[1]))))
    scrape(host.status["telemetry"][0]["url"])

    def signals(status, field):
        mask = int(re.search(rf"{field}:\s+(\w+)", status)[1], 16)
        return {number for number in range(1, 32) if mask >> (number - 1) & 1}

    process = Path(f"/proc/{host.pid}")
    main = (process / "status").read_text()
    assert signals(main, "SigCgt") == set() and signal.SIGPIPE not in signals(main, "SigIgn")
    assert signals(main, "SigBlk") == {signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
    threads = [each for each in (process / "task").iterdir() if each.name != str(host.pid)]
    assert len(threads) > 5
    for thread in threads:
        blocked = signals((thread / "status").read_text(), "SigBlk")
        assert blocked >= {signal.SIGHUP, signal.SIGCHLD, signal.SIGPIPE}, (
            thread / "comm"
        ).read_text()

    def is_inherited(info):
        return not int(re.search(r"flags:\s+(\d+)", info.read_text())[1], 8) & os.O_CLOEXEC

    inherited = [each.name for each in (process / "fdinfo").iterdir() if is_inherited(each)]
    targets = [os.readlink(process / "fd" / number) for number in inherited if int(number) > 2]
    # librdkafka and libcurl wake their own threads through these, and offer no way to mark them.
    local = {line.split()[6] for line in (process / "net/unix").read_text().splitlines()[1:]}
    pairs = [each for each in targets if each.removeprefix("socket:[").rstrip("]") in local]
    others = [each for each in targets if each not in pairs and not each.startswith("pipe:")]
    assert len(pairs) <= 2 and others == ["anon_inode:[signalfd]"], "that one is the host's own"
