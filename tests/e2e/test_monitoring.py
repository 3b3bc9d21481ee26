"""The dashboard, the alerts and docs/metrics.md, against a real Prometheus and a real gateway."""

import json
import math
import re
from contextlib import suppress
from urllib.parse import urlencode

from support.failovers import Clients, Pair
from support.gateway import fetch, price_at, terms
from support.postgres import Postgres
from support.processes import SOURCE_DIR, Process, free_ports, run, wait_for
from support.telemetry import DIRECT, Answer, Collector
from support.tools import needs

MONITORING = SOURCE_DIR / "examples/monitoring"
RULES = (MONITORING / "alerts.yml").read_text()
METRIC_NAME = r"\b(?:ackline|og|ep3)_\w+"
# Prometheus 3 stores le="1" and quantile="1" as "1.0". Debian has only 2, which this makes do so.
AS_PROMETHEUS_3 = [
    {"source_labels": [label], "regex": r"(\d+)", "target_label": label, "replacement": "${1}.0"}
    for label in ("le", "quantile")
]


def dashboard_queries():
    dashboard = json.loads((MONITORING / "dashboard.json").read_text())
    targets = [target for panel in dashboard["panels"] for target in panel.get("targets", [])]
    variables = {"instance": ".*", "__rate_interval": "1m", "__range": "1h"}
    return [
        re.sub(r"\$(\w+)", lambda match: variables[match[1]], each["expr"])
        for each in targets + dashboard["annotations"]["list"]
    ]


def start_prometheus(directory, gateways, cleanup, relabeling=()):
    targets = [each.config["plugins"]["telemetry_prometheus"]["listen"] for each in gateways]
    scrape = {"job_name": "ackline", "static_configs": [{"targets": targets}]}
    scrape["metric_relabel_configs"] = relabeling
    config = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(MONITORING / "alerts.yml")],
        "scrape_configs": [scrape],
    }
    (directory / "prometheus.yml").write_text(json.dumps(config))
    address = f"127.0.0.1:{free_ports(1)[0]}"
    command = [
        "prometheus",
        f"--config.file={directory}/prometheus.yml",
        f"--storage.tsdb.path={directory}/tsdb",
        f"--web.listen-address={address}",
    ]
    cleanup.enter_context(Process(command, directory / "prometheus.log"))

    def query(expression):
        """The samples that are numbers."""
        with suppress(ConnectionRefusedError):
            status, body = fetch(
                f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
            )
            assert status in (200, 503), body
            samples = json.loads(body)["data"]["result"] if status == 200 else []
            return [each for each in samples if not math.isnan(float(each["value"][1]))]
        return []

    return query


def exercise(gateway, session, simulator):
    symbol = simulator.symbols[0]
    replaced = session.request("r", oid=session.rest(symbol), p=price_at(symbol, -1))["oid"]
    session.event("r", replaced)
    session.request("x", oid=replaced)
    session.event("c", replaced)
    assert gateway.client(simulator.accounts[1]).post("place-order", **terms(symbol))[0] == 200


def test_promtool_fires_each_alert():
    needs("promtool")
    run("promtool", "test", "rules", MONITORING / "alerts_test.yml")
    fired = re.findall(r'alertname="(\w+)"', (MONITORING / "alerts_test.yml").read_text())
    assert list(dict.fromkeys(fired)) == re.findall(r"alert: (\w+)", RULES)


def test_prometheus_scrapes_a_rollout_and_every_query_has_data(simulator, start_gateway, cleanup):
    gateway = start_gateway(
        simulator.write_config(lambda config: config.update(policies=["limits"]))
    )
    query = start_prometheus(simulator.directory, [gateway], cleanup)
    (simulator.directory / "3").mkdir()
    query_3 = start_prometheus(simulator.directory / "3", [gateway], cleanup, AS_PROMETHEUS_3)
    session = gateway.session(simulator.accounts[0])
    gateway.ctl("add", "feed", "dropcopy")
    wait_for(lambda: query("ackline_ready == 1"), "the first scrape")
    gateway.ctl("swap", "chain", "depth1")
    queries = dashboard_queries()
    assert len(queries) > 20

    def all_answered():
        exercise(gateway, session, simulator)
        queries[:] = [each for each in queries if not (query(each) and query_3(each))]
        return not queries

    wait_for(all_answered, queries)
    assert query('{quantile="1"}') and not query_3('{quantile="1"}')
    for name in set(re.findall(METRIC_NAME, RULES)):
        assert query(name), f"an alert reads {name}, which the gateway does not export"

    # A feed that has been removed must not alert, and one that has latched must.
    gateway.ctl("remove", "feed", "dropcopy")
    wait_for(lambda: not query('ackline_feed_healthy{feed="dropcopy"}'), "the feed to go")
    simulator.control("poison", damage="corrupt")
    session.place(simulator.symbols[0])
    wait_for(lambda: query('ALERTS{alertname="AcklineFeedLatched",feed="kafka"}'), "the alert")


def test_a_pair_counts_once_and_alerts_only_of_its_failover(simulator, cleanup):
    pair = Pair(simulator, cleanup.enter_context(Postgres()), cleanup)
    query = start_prometheus(simulator.directory, [pair.active, pair.standby], cleanup)
    wait_for(lambda: len(query("ackline_ready")) == 2, "the first scrapes")
    clients = Clients(simulator, pair.active)
    pair.black_hole(clients)
    clients.check()
    open_orders = pair.active.ctl("status")["chain"]["open_chains"]
    ready, _, counted = dashboard_queries()[:3]
    wait_for(lambda: query(f"({ready}) == 1") and query(f"({counted}) == {open_orders}"))

    def alerts():
        names = {each["metric"]["alertname"] for each in query("ALERTS")}
        return names - {"AcklineAckSlow", "AcklineOrdersShed"}  # Orders waited in the black hole.

    expected = {"AcklineTakeover", "AcklineReplaced"}
    with suppress(TimeoutError):
        wait_for(lambda: alerts() == expected)
    assert alerts() == expected
    pair.standby.kill()
    wait_for(lambda: "AcklineStandbyMissing" in alerts())


def test_orders_flow_past_a_stuck_collector_and_every_series_is_documented(
    simulator, start_gateway, cleanup
):
    collector = cleanup.enter_context(Collector(Answer(None))).listen()

    def edit(config):
        config.update(shadow="dropcopy", telemetry=["prometheus", "otlp"], policies=["limits"])
        config["plugins"]["telemetry_otlp"] = {"endpoint": collector.url, "timeout_ms": 0}

    gateway = start_gateway(simulator.write_config(edit), env=DIRECT)
    collector.request(0)
    exercise(gateway, gateway.session(simulator.accounts[0]), simulator)
    assert len(collector.requests) == 1

    def exported():
        names = re.findall(r"^# TYPE (\w+) (?!summary)", gateway.metrics().text, re.MULTILINE)
        return "ackline_parity_total" in names and set(names)

    page = (SOURCE_DIR / "docs/metrics.md").read_text()
    documented = set(re.findall(r"^\| `(\w+_\w+)` \| (?:latency|counter|gauge)", page, re.M))
    assert wait_for(exported, "the shadow") == documented
    assert gateway.stop() == 0
