"""Both exporters, as shared objects in a host. Each endpoint is a loopback port of the test's."""

import itertools
import json
import math
import socket
import ssl
import subprocess

import pytest

from support.processes import ACKLINE, SOURCE_DIR, run, wait_for
from support.simulator import write_certificate
from support.telemetry import COUNTER, GAUGE, LATENCY, Answer, Collector, PlainHost
from support.telemetry import key, parse_prometheus, scrape, series
from support.tools import needs, python_with_opentelemetry

AWKWARD = 'a "quote", a \\, a\nline and an é'
SAMPLES = [
    series(LATENCY, "test_ms", [0.05, 0.1, 0.1, 7.5, 60_000], side="buy"),
    series(LATENCY, "test_ms", [], side="sell"),
    series(COUNTER, "test_total", [1, 2], text=AWKWARD),
    series(GAUGE, "test_level", [9, -1.5]),
]
HOUR_MS = 3_600_000
PROMETHEUS = {"telemetry_prometheus": {"listen": "127.0.0.1:0"}}


@pytest.fixture
def start_host(cleanup, tmp_path):
    def start(plugins, env=None, **config):
        names = [name.removeprefix("telemetry_") for name in plugins]
        config = {"telemetry": names, "plugins": plugins} | config
        return cleanup.enter_context(PlainHost(tmp_path, config, SAMPLES, env))

    return start


@pytest.fixture
def collect(cleanup):
    return lambda *script, **keys: cleanup.enter_context(Collector(*script, **keys)).listen()


def otlp(collector, **keys):
    return {"telemetry_otlp": {"endpoint": collector.url, "interval_ms": 50} | keys}


def url_of(status, name="prometheus"):
    return next(each["url"] for each in status["telemetry"] if each["name"].endswith(name))


def logs(host, text):
    return wait_for(lambda: text in host.log(), f"the log to say {text!r}")


def refusal(tmp_path, plugins, env=None):
    config = tmp_path / "refused.json"
    config.write_text(json.dumps({"plugins": plugins}))
    return run(ACKLINE, "check", "--config", config, status=2, env=env).stderr


def decoded(request, tmp_path):
    body = tmp_path / "body.binpb"
    body.write_bytes(request.body)
    reader = SOURCE_DIR / "tests/support/read_otlp.py"
    result = run(python_with_opentelemetry(), "-I", reader, body)
    return json.loads(result.stdout)["resource_metrics"][0]


def attributes(holder):
    return {pair["key"]: pair["value"]["string_value"] for pair in holder.get("attributes", [])}


def as_prometheus(metric):
    (kind,) = metric.keys() & {"gauge", "sum", "histogram", "summary"}
    name, data = metric["name"], metric[kind]
    if kind in ("sum", "histogram"):
        assert data["aggregation_temporality"] == "AGGREGATION_TEMPORALITY_CUMULATIVE"
    assert data.get("is_monotonic", False) == (kind == "sum")
    for point in data["data_points"]:
        labels = attributes(point)
        assert 0 < int(point["start_time_unix_nano"]) <= int(point["time_unix_nano"])
        if kind in ("gauge", "sum"):
            yield key(name, **labels), point["as_double"]
            continue
        yield key(f"{name}_count", **labels), int(point.get("count", 0))
        yield key(f"{name}_sum", **labels), point.get("sum", 0)
        for each in point.get("quantile_values", []):
            yield key(name, quantile=each.get("quantile", 0), **labels), each["value"]
        if kind == "histogram":
            assert (len(point["explicit_bounds"]), len(point["bucket_counts"])) == (155, 156)
            totals = itertools.accumulate(map(int, point["bucket_counts"]))
            for bound, total in zip(point["explicit_bounds"] + [math.inf], totals):
                yield key(f"{name}_bucket", le=bound, **labels), total


def test_prometheus_serves_histograms_and_windows(start_host):
    text = scrape(url_of(start_host(PROMETHEUS).status))
    assert "# TYPE test_ms histogram" in text and "# TYPE test_ms_window summary" in text
    samples = parse_prometheus(text)
    buckets = [samples[key("test_ms_bucket", side="buy", le=le)] for le in (0.05, 0.1, math.inf)]
    assert buckets == [1, 3, 5]
    assert sum(name == "test_ms_bucket" for name, _ in samples) == 2 * 156
    assert samples[key("test_ms_window", side="buy", quantile=0)] == 0.05
    assert samples[key("test_ms_window", side="buy", quantile=1)] == 60_000
    assert math.isnan(samples[key("test_ms_window", side="sell", quantile=0)])
    assert samples[key("test_total", text=AWKWARD)] == 3
    assert samples[key("test_level")] == -1.5
    needs("promtool")
    lint = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True
    )
    # The specified names abbreviate their unit, which is promtool's only complaint.
    assert [line for line in lint.stderr.splitlines() if "abbreviated units" not in line] == []


def test_a_host_can_take_the_text_with_no_listener_and_turn_a_series_off(start_host):
    host = start_host({"telemetry_prometheus": {}}, metrics={"disabled": ["test_ms"]})
    assert not url_of(host.status)
    text = host.render()["text"]
    assert parse_prometheus(text)[key("test_level")] == -1.5
    assert "test_ms" not in text


def test_a_silent_client_does_not_block_a_scrape(start_host):
    url = url_of(start_host(PROMETHEUS).status)
    with socket.create_connection(("127.0.0.1", int(url.split(":")[2].split("/")[0]))):
        assert "test_level" in scrape(url)


def test_a_taken_port_is_named(start_host):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with pytest.raises(EOFError, match=f"cannot listen on {address}"):
            start_host({"telemetry_prometheus": {"listen": address}})


@pytest.mark.parametrize("listen", ["127.0.0.1", "127.0.0.1:70000", "127.0.0.1:1,2", "::1:80"])
def test_a_bad_listen_address_is_refused(tmp_path, listen):
    assert "HOST:PORT" in refusal(tmp_path, {"telemetry_prometheus": {"listen": listen}})


def test_otlp_parses_under_the_official_schema_and_equals_prometheus(start_host, collect, tmp_path):
    collector = collect()
    host = start_host(PROMETHEUS | otlp(collector, interval_ms=HOUR_MS, compression="gzip"))
    host.record_again()
    scraped = parse_prometheus(scrape(url_of(host.status)))
    assert host.stop() == 0
    last = collector.request(1)  # One at start, and one at stop.
    assert (last.path, last.headers["Content-Type"]) == ("/v1/metrics", "application/x-protobuf")
    assert last.headers["Content-Encoding"] == "gzip"
    metrics = decoded(last, tmp_path)["scope_metrics"][0]["metrics"]
    ours = [metric for metric in metrics if metric["name"].startswith("test_")]
    pushed = dict(itertools.chain.from_iterable(map(as_prometheus, ours)))
    assert pushed[key("test_ms_count", side="buy")] == 10
    assert pushed == {
        (name, labels): value
        for (name, labels), value in scraped.items()
        if name.startswith("test_") and not math.isnan(value)
    }


@pytest.mark.parametrize(
    "variables, path",
    [
        ({"ENDPOINT": "/base"}, "/base/v1/metrics"),
        ({"ENDPOINT": "/base/", "METRICS_ENDPOINT": None}, "/base/v1/metrics"),
        ({"ENDPOINT": "/base", "METRICS_ENDPOINT": "/whole"}, "/whole"),
        ({"METRICS_ENDPOINT": ""}, "/"),
    ],
)
def test_the_endpoint_variables(start_host, collect, variables, path):
    collector = collect()
    env = {
        f"OTEL_EXPORTER_OTLP_{name}": "" if suffix is None else collector.url + suffix
        for name, suffix in variables.items()
    }
    start_host({"telemetry_otlp": {}}, env)
    assert collector.request(0).path == path


def test_headers_and_resource_come_from_variables_and_the_config_wins(
    start_host, collect, tmp_path
):
    collector = collect()
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url + "/overruled",
        "OTEL_EXPORTER_OTLP_HEADERS": "Authorization=overruled, x-team = a%20b%3D,",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        "OTEL_EXPORTER_OTLP_TIMEOUT": "soon",
        "OTEL_METRIC_EXPORT_INTERVAL": "20",
        "OTEL_RESOURCE_ATTRIBUTES": "region=eu,service.name=overruled,zone=overruled",
        "OTEL_SERVICE_NAME": "gateway",
        "API_TOKEN": "Bearer hunter2",
    }
    settings = {
        "endpoint": collector.url + "?key=hunter2",
        "headers": {"authorization": {"env": "API_TOKEN"}},
        "resource": {"zone": "a"},
    }
    host = start_host({"telemetry_otlp": settings}, env)
    request = collector.request(3)
    assert request.path == "/v1/metrics?key=hunter2"
    assert request.headers.get_all("authorization") == ["Bearer hunter2"]
    assert (request.headers["x-team"], request.headers["content-encoding"]) == ("a b=", "gzip")
    resource = attributes(decoded(request, tmp_path)["resource"])
    assert resource.pop("service.instance.id").endswith(f":{host.pid}")
    assert resource == {"region": "eu", "service.name": "gateway", "zone": "a"}
    assert "OTEL_EXPORTER_OTLP_TIMEOUT is ignored" in host.log()
    assert "hunter2" not in host.log() + json.dumps(host.status)


@pytest.mark.parametrize(
    "settings, env, cause",
    [
        ({"endpoint": "ftp://hunter2@127.0.0.1:0"}, {}, "http:// or https://"),
        ({"headers": {"a": "hunter2\r\nb: c"}}, {}, "line break"),
        ({"tls": {"ca_file": "absent.pem"}}, {}, "absent.pem"),
        ({"interval_ms": 0}, {}, "interval_ms"),
        ({}, {"OTEL_EXPORTER_OTLP_HEADERS": "hunter2"}, "key=value"),
        ({}, {"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "only http/protobuf"),
    ],
)
def test_bad_otlp_settings_are_refused_and_no_secret_is_repeated(tmp_path, settings, env, cause):
    message = refusal(tmp_path, {"telemetry_otlp": settings}, env)
    assert cause in message and "hunter2" not in message


@pytest.mark.parametrize("status", [429, 502, 503, 504])
def test_a_retryable_status_is_retried_long_before_the_next_interval(start_host, collect, status):
    collector = collect(Answer(status), Answer())
    host = start_host(otlp(collector, interval_ms=HOUR_MS))
    logs(host, "works again")
    assert f"HTTP {status}" in host.log() and len(collector.requests) == 2


def test_any_other_status_waits_for_the_next_interval(cleanup, collect, tmp_path):
    def start(status):
        # The body is a google.rpc.Status.
        collector = collect(Answer(status, b"\x12\x09no thanks"))
        (tmp_path / str(status)).mkdir()
        config = {"telemetry": ["otlp"], "plugins": otlp(collector, interval_ms=HOUR_MS)}
        host = cleanup.enter_context(PlainHost(tmp_path / str(status), config))
        logs(host, f"HTTP {status}: no thanks")
        return collector

    refused = [start(status) for status in (400, 401, 404, 500)]
    start(503).request(2)  # This one began last, and has been retried twice.
    assert [len(collector.requests) for collector in refused] == [1, 1, 1, 1]


def test_retry_after_is_obeyed(start_host, collect):
    collector = collect(Answer(429, retry_after="1"), Answer())
    start_host(otlp(collector, interval_ms=10))
    assert collector.request(1).monotonic_s - collector.request(0).monotonic_s >= 1


def test_a_partial_success_is_logged_once(start_host, collect):
    collector = collect(Answer(200, b"\x0a\x0b\x08\x02\x12\x07too old"))
    host = start_host(otlp(collector))
    collector.request(3)
    assert host.log().count("2 data points rejected: too old") == 1


def test_a_dead_collector_gets_the_totals_when_it_is_back(start_host, cleanup):
    collector = cleanup.enter_context(Collector())
    host = start_host(PROMETHEUS | otlp(collector))
    logs(host, "failed")
    collector.listen()
    assert b"test_total" in collector.request(1).body
    samples = parse_prometheus(host.render()["text"])
    assert samples[key("ackline_otlp_exports_total", result="failed")] >= 1
    assert samples[key("ackline_otlp_exports_total", result="sent")] >= 1


def test_a_slow_collector_times_out(start_host, collect):
    host = start_host(otlp(collect(Answer(None), Answer()), timeout_ms=500))
    logs(host, "works again")
    assert "Timeout" in host.log()


def test_a_collector_that_never_answers_holds_up_neither_the_host_nor_its_stop(start_host, collect):
    collector = collect(Answer(None))
    host = start_host(PROMETHEUS | otlp(collector, timeout_ms=0))
    collector.request(0)
    host.record_again()
    assert parse_prometheus(scrape(url_of(host.status)))[key("test_total", text=AWKWARD)] == 6
    assert host.stop() == 0


@pytest.mark.parametrize("flaw", [None, "unknown server", "no client certificate"])
def test_mutual_tls(start_host, collect, tmp_path, flaw):
    (tmp_path / "client").mkdir()
    server, client = write_certificate(tmp_path), write_certificate(tmp_path / "client")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client[0])
    context.load_cert_chain(*server)
    context.verify_mode = ssl.CERT_REQUIRED
    collector = collect(tls=context)
    env = {
        "OTEL_EXPORTER_OTLP_CERTIFICATE": str((client if flaw == "unknown server" else server)[0])
    }
    tls = {"cert_file": str(client[0]), "key_file": str(client[1])}
    host = start_host(otlp(collector, tls={} if flaw == "no client certificate" else tls), env)
    if flaw:
        logs(host, "failed")
        assert collector.requests == []
    else:
        assert b"test_total" in collector.request(1).body


def test_a_swap_of_exporters_resets_nothing(start_host, collect):
    collector = collect()
    host = start_host(PROMETHEUS | otlp(collector), telemetry=["prometheus"])
    for name in ("otlp", "prometheus", "prometheus"):
        run(ACKLINE, "ctl", "--socket", host.socket, "swap", "telemetry", name)
        status = host.record_again()
        assert len(status["telemetry"]) == 1
    assert b"test_total" in collector.request(0).body
    assert parse_prometheus(scrape(url_of(status)))[key("test_ms_count", side="buy")] == 4 * 5
