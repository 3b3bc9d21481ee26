"""Builds each example against the installed tree, and runs it."""

import json
import socket
import sqlite3
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPSConnection

import pytest
import websocket

from support.gateway import Session, terms
from support.nginx import start_nginx
from support.processes import ACKLINE, DEADLINE_S, Process, free_ports, run, wait_for
from support.simulator import write_certificate
from support.telemetry import LATENCY, Collector, PlainHost, series
from support.tools import build_with_cmake, needs


@pytest.fixture(scope="module")
def examples(installed):
    return installed / "share/doc/ackline/examples"


@pytest.fixture(scope="module")
def trade_store(installed, examples, tmp_path_factory):
    build = tmp_path_factory.mktemp("trade_store")
    build_with_cmake(examples / "trade_store", build, f"-DCMAKE_PREFIX_PATH={installed}")
    return build / "trade_store"


def feed_only(simulator, feed):
    config = simulator.config()
    plugins = {f"feed_{feed}": config["plugins"][f"feed_{feed}"]}
    return {"feed": feed, "schema": config["schema"], "plugins": plugins}


def trade(simulator, count=20):
    symbol = simulator.symbols[0]
    simulator.insert(symbol["symbol"], "buy", 100, symbol["price_scaled"], count=count)
    simulator.insert(symbol["symbol"], "sell", 100 * count, symbol["price_scaled"])


def rows(database, query):
    with closing(sqlite3.connect(database)) as stored:
        return stored.execute(query).fetchall()


def store_command(trade_store, simulator, feed):
    config = simulator.directory / "store.json"
    config.write_text(json.dumps(feed_only(simulator, feed)))
    return [trade_store, config, simulator.directory / "trades.db"]


@pytest.mark.parametrize("feed", ["kafka", "dropcopy"])
def test_the_trade_store_has_every_execution_across_kills(trade_store, simulator, feed):
    command = store_command(trade_store, simulator, feed)
    log = simulator.directory / "store.log"
    for _ in range(3):
        with Process(command, log) as store:
            assert store.read_line() == "following\n"
            trade(simulator)
        trade(simulator)
    truth = [(each["execution_id"], each["last_qty_scaled"]) for each in simulator.reports()]
    assert any(quantity for _, quantity in truth)
    query = "SELECT id, last_qty_scaled FROM executions"
    with Process(command, log) as store:
        store.read_line()
        wait_for(lambda: len(rows(command[2], query)) >= len(truth), "every execution")
        assert store.stop() == 0
    assert sorted(rows(command[2], query)) == sorted(truth)
    assert rows(command[2], "SELECT * FROM gaps") == []


def test_the_trade_store_stops_at_an_unreadable_record_and_stays_there(trade_store, simulator):
    command = store_command(trade_store, simulator, "kafka")
    with Process(command, simulator.directory / "store.log") as store:
        store.read_line()
        simulator.control("poison", damage="corrupt")
        trade(simulator)
        assert store.wait() == 1
    assert "stopped" in run(*command, status=1).stderr
    assert rows(command[2], "SELECT id FROM executions") == []


@pytest.mark.parametrize("feed", ["kafka", "dropcopy"])
def test_the_feeds_work_in_a_host_with_the_same_protos_in_its_libprotobuf(simulator, feed):
    config = feed_only(simulator, feed) | {"feeds": {"drain_ms": 100}}
    with PlainHost(simulator.directory, config) as host:
        wait_for(lambda: host.record_again()["ready"], "the feed")
        run(ACKLINE, "ctl", "--socket", host.socket, "swap", "feed", feed)
        symbol = simulator.symbols[0]
        simulator.insert(symbol["symbol"], "buy", 100, symbol["price_scaled"])
        assert host.read_json() == {
            "type": "connamara.ep3.v1beta1.Execution",
            "id": simulator.reports()[0]["execution_id"],
            "price": symbol["price_scaled"],
        }
        assert host.stop() == 0


@pytest.fixture(scope="module")
def order_host(installed, examples, tmp_path_factory):
    build = tmp_path_factory.mktemp("order_host")
    build_with_cmake(examples / "order_host", build, f"-DCMAKE_PREFIX_PATH={installed}")
    return build / "order_host"


def test_the_order_host_stacks_replaces_before_any_ack_and_cancels(
    order_host, examples, start_simulator
):
    simulator = start_simulator("--host-config")
    assert len((examples / "order_host/order_host.c").read_text().splitlines()) < 100
    simulator.control("publishing", hold=True)
    command = [order_host, simulator.directory / "host.json"]
    with Process(command, simulator.directory / "host.log") as host:
        wait_for(lambda: [o["price_scaled"] for o in simulator.orders(open=True)] == [264970])
        simulator.control("publishing", hold=False)
        output = "".join(host.read_line() for _ in range(5))
        assert host.wait() == 0
    assert f"```text\n{output}```" in (examples / "order_host/README.md").read_text()
    assert [(each["type"], each["price_scaled"]) for each in simulator.reports()] == [
        ("new", 265000),
        ("replace", 264990),
        ("replace", 264980),
        ("replace", 264970),
        ("canceled", 264970),
    ]
    assert simulator.orders(open=True) == []


def test_the_order_host_says_when_it_may_have_left_its_order_live(order_host, start_simulator):
    simulator = start_simulator("--host-config")
    simulator.fault("replace", "fail", code="InvalidArgument")
    result = run(order_host, simulator.directory / "host.json", status=1)
    assert "may still be live" in result.stderr and len(simulator.orders(open=True)) == 1


def test_the_log_exporter_conforms_and_joins_a_running_host(installed, examples, tmp_path):
    build = tmp_path / "build"
    build_with_cmake(examples / "log_exporter", build, f"-DCMAKE_PREFIX_PATH={installed}")
    ackline = installed / "bin/ackline"
    assert "passes all" in run(ackline, "validate", build / "telemetry_log.so").stdout
    samples = [series(LATENCY, "test_ms", [1, 2.5], side="buy")]
    with PlainHost(tmp_path, {"plugin_dir": str(build)}, samples) as host:
        run(ackline, "ctl", "--socket", host.socket, "add", "telemetry", "log")
        wait_for(lambda: "test_ms count=2 max_ms=2.5 side=buy" in host.log(), "its line")
        run(ackline, "ctl", "--socket", host.socket, "remove", "telemetry", "log")
        assert host.stop() == 0


def with_replacements(source, target, replacements):
    text = source.read_text()
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, str(new))
    target.write_text(text)
    return target


def test_systemd_takes_the_unit(installed, examples, tmp_path):
    needs("systemd-analyze")
    unit = with_replacements(
        examples / "deploy/ackline.service",
        tmp_path / "ackline.service",
        {"/usr/bin/ackline": installed / "bin/ackline"},
    )
    # An unknown key or a bad value is only a warning.
    assert "ackline.service" not in run("systemd-analyze", "verify", unit).stderr


def test_nginx_carries_orders_over_tls_routes_the_api_and_calls_a_death_unknown(
    examples, simulator, start_gateway, cleanup
):
    platform = cleanup.enter_context(Collector()).listen()
    gateway, home = start_gateway(simulator.config_path), simulator.directory
    certificate, key = write_certificate(home)
    address = ("127.0.0.1", *free_ports(1))
    site = with_replacements(
        examples / "deploy/nginx.conf",
        home / "site.conf",
        {
            "127.0.0.1:8080": gateway.config["gateway"]["listen"],
            "127.0.0.1:8000": platform.url.split("/")[2],
            "listen 443": "listen %s:%d" % address,
            "/etc/ackline/tls/certificate.pem": certificate,
            "/etc/ackline/tls/key.pem": key,
        },
    )
    cleanup.enter_context(start_nginx(home, f"include {site};", address[1]))
    trust = ssl.create_default_context(cafile=certificate)
    link = trust.wrap_socket(
        socket.create_connection(address, DEADLINE_S), server_hostname="localhost"
    )
    header = {"Authorization": gateway.client(simulator.accounts[0]).token}
    url = "wss://%s:%d/orders/ws" % address
    session = Session(websocket.create_connection(url, header=header, socket=link))
    cleanup.callback(session.close)
    order_id = session.rest(simulator.symbols[0])
    assert [order["clord_id"] for order in simulator.orders()] == [order_id]

    def through(path, body=None):
        with closing(HTTPSConnection(*address, timeout=DEADLINE_S, context=trust)) as connection:
            connection.request("POST" if body else "GET", path, body and json.dumps(body), header)
            response = connection.getresponse()
            return response.status, response.read().decode()

    assert through("/api/fills") == (200, '{"fills":[],"limit":100}')
    through("/api/positions", {"of": "the platform"})
    assert platform.request(0).path == "/api/positions"

    simulator.fault("insert", "apply_then_hang")
    with ThreadPoolExecutor() as pool:
        placing = pool.submit(through, "/orders/place-order", terms(simulator.symbols[0]))
        wait_for(lambda: simulator.control("status")["held_calls"], "the place to arrive")
        gateway.kill()
        status, body = placing.result()
    assert status == 504 and "unknown" in json.loads(body)["error"]
