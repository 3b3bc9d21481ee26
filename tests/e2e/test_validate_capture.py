"""`ackline validate --capture` passes both feeds, and names what a wrong feed does wrong."""

import base64
import json
import random
import shutil

import pytest

from support.processes import ACKLINE, BUILD_DIR, PLUGIN_DIR, Process, run, wait_for
from support.schemas import foreign_schema, write_json_lines
from support.simulator import read_json_lines, write_capture

KAFKA, DROPCOPY = PLUGIN_DIR / "feed_kafka.so", PLUGIN_DIR / "feed_dropcopy.so"
BROKEN = BUILD_DIR / "tests/plugins/broken_plugin.so"
both_feeds = pytest.mark.parametrize("feed", [KAFKA, DROPCOPY], ids=["kafka", "dropcopy"])


def validate(feed, capture, *arguments, resumes=2, status=0, env=None):
    command = (ACKLINE, "validate", feed, "--capture", capture, "--resumes", resumes, "--json")
    return json.loads(run(*command, *arguments, status=status, env=env).stdout)


def problems(*arguments, **options):
    checks = validate(*arguments, status=1, **options)["checks"]
    return {check["name"]: check["problem"] for check in checks if not check["passed"]}


def refusal(feed, capture, *arguments):
    result = run(ACKLINE, "validate", feed, "--capture", capture, *arguments, status=2)
    assert not result.stdout
    return result.stderr


def reports(capture, *keys):
    lines = read_json_lines(capture / "dropcopy.jsonl")
    keys = keys or ("executions", "cancel_rejects")
    return [each for line in lines for key in keys for each in line[key]]


def settings(folder, **keys):
    (folder / "settings.json").write_text(json.dumps(keys))
    return "--plugin-config", folder / "settings.json"


def wrapping(feed, defect):
    return {"WRAPPED_PLUGIN": str(feed), "PLUGIN_DEFECT": defect}


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    return write_capture("all", tmp_path_factory.mktemp("all"))


@pytest.fixture
def fill(tmp_path):
    return write_capture("fill", tmp_path / "fill")


@both_feeds
def test_a_shipped_feed_delivers_every_scenario(feed, everything):
    report = validate(feed, everything, resumes=3)
    assert [check["name"] for check in report["checks"]][-3:] == ["delivery", "resumes", "restarts"]
    assert report["capture"]["reports"] == len(reports(everything)) > 9_000
    assert report["capture"]["resumes"] == 3


@both_feeds
def test_every_token_in_an_operators_schema_with_decimal_chunks(feed, tmp_path):
    schema, mapping = foreign_schema()
    headers = ("--chunk-headers", "decimal")
    capture = write_capture("chunked", tmp_path / "own", *schema.write(tmp_path, mapping), *headers)
    counts = validate(feed, capture, *headers, resumes=1000)["capture"]
    assert counts["reports"] == len(reports(capture))
    assert counts["resumes"] == counts["tokens"] > 2


def test_options_name_the_schema_of_a_capture_that_does_not(tmp_path):
    schema, mapping = foreign_schema()
    options = schema.write(tmp_path, mapping)
    capture = write_capture("cancel_filled", tmp_path / "own", *options)
    (capture / "capture.json").unlink()
    assert "dropcopy.jsonl line 1" in refusal(DROPCOPY, capture)
    assert validate(DROPCOPY, capture, *options, resumes=1)["passed"]


def test_a_live_capture_with_ragged_ends(cleanup, simulator, tmp_path):
    simulator.control("scenario", name="fill")  # So that the capture's offsets do not start at 0.
    simulator.flush()
    capture = tmp_path / "live"
    command = [ACKLINE, "capture", "--config", simulator.config_path, "--write", capture]
    recorder = cleanup.enter_context(Process([*command, "--margin-ms", 0], tmp_path / "log"))
    wait_for(lambda: "recording" in recorder.log(), "the capture")
    for name in ("chunked", "replace_stack", "fill"):
        simulator.control("scenario", name=name)
    last = simulator.reports()[-1]["execution_id"]
    wait_for(lambda: last in (capture / "dropcopy.jsonl").read_text(), "the drop copy")
    tail = (ACKLINE, "tail", "--file", capture / "bus.jsonl")
    wait_for(lambda: last in run(*tail, status=None).stdout, "the bus")
    assert recorder.stop() == 0

    # The bus began late, inside a chunked message, and the drop copy ended early.
    bus, native = (read_json_lines(capture / f"{name}.jsonl") for name in ("bus", "dropcopy"))
    chunks = [i for i, each in enumerate(bus) if "chunkedMessageId" in each["headers"]]
    write_json_lines(capture / "bus.jsonl", bus[chunks[1] :])
    cut = dict(native[-1], executions=native[-1]["executions"][:-1])
    write_json_lines(capture / "dropcopy.jsonl", [*native[:-1], cut])
    assert "OutOfRange" in problems(KAFKA, capture)["delivery"]

    summary = json.loads((capture / "capture.json").read_text())
    summary["after_line"] = {"bus": len(bus), "dropcopy": len(native)}
    (capture / "capture.json").write_text(json.dumps(summary))
    assert validate(KAFKA, capture)["capture"]["reports"] > 0
    assert validate(DROPCOPY, capture)["capture"]["reports"] == len(reports(capture))


@pytest.mark.parametrize(
    "feed, address", [(KAFKA, {"brokers": "${BROKERS}"}), (DROPCOPY, {"target": "${DROPCOPY}"})]
)
def test_given_settings_take_the_addresses_and_may_choose_symbols(feed, address, tmp_path):
    # Two scenarios on different partitions, as one capture. Their record ids would clash.
    capture, other = (write_capture(name, tmp_path / name) for name in ("fill", "calendar_spread"))
    for name, change in (("bus.jsonl", {"headers": {}}), ("dropcopy.jsonl", {})):
        added = [line | change for line in read_json_lines(other / name)]
        write_json_lines(capture / name, read_json_lines(capture / name) + added)
    wanted = [each for each in reports(capture) if each["order"]["symbol"] == "TEST-FX"]
    options = settings(tmp_path, symbols=["TEST-FX"], **address)
    counts = validate(feed, capture, *options, resumes=1)["capture"]
    assert 0 < counts["reports"] == len(wanted) < len(reports(capture))


@pytest.mark.parametrize(
    "feed, defect, check, problem",
    [
        (DROPCOPY, "drops_first", "delivery", "execution {first} was skipped or is out of order"),
        (KAFKA, "drops_last", "delivery", "execution {last} was not delivered before its barrier"),
        (DROPCOPY, "repeats", "delivery", "execution {last} was delivered twice"),
        (DROPCOPY, "reorders", "delivery", "execution {last} follows it in TEST-"),
        (DROPCOPY, "invents", "delivery", "execution {{}} is not in the capture"),
        (DROPCOPY, "wrong_price", "delivery", "execution {last} has last_price_scaled "),
        (DROPCOPY, "wrong_account", "delivery", 'has account "{{}}" in its flat view'),
        (KAFKA, "wrong_partition", "delivery", "execution {last} has partition 99"),
        (DROPCOPY, "wrong_native", "delivery", "order.cum_qty"),
        (DROPCOPY, "no_native", "delivery", "execution {last} has no native message"),
        (KAFKA, "drops_rejects", "delivery", "{reject} was not delivered"),
        (DROPCOPY, "repeats_rejects", "delivery", "{reject} was delivered twice"),
        (DROPCOPY, "wrong_reject", "delivery", "{reject} has is_replace 1"),
        (DROPCOPY, "resumes_late", "resumes", "after 0 of 5 reports: execution {first} was skip"),
        (DROPCOPY, "resumes_early", "resumes", "{reject} was repeated: it had come before"),
        (KAFKA, "ignores_token", "resumes", "execution {first} was not delivered"),
        (KAFKA, "restarts_late", "restarts", "{reject} was not delivered"),
    ],
)
def test_a_wrong_feed_fails(feed, defect, check, problem, tmp_path):
    capture = write_capture("cancel_filled", tmp_path)
    executions, (reject,) = reports(capture, "executions"), reports(capture, "cancel_rejects")
    names = {
        "first": executions[0]["id"],
        "last": executions[-1]["id"],
        "reject": f"cancel reject of order {reject['order_id']}, clord {reject['clord_id']}",
    }
    found = problems(BROKEN, capture, env=wrapping(feed, defect))
    assert list(found) == [check] and problem.format(**names) in found[check]
    assert ('from the token "' in found[check]) == (check == "resumes")


@pytest.mark.parametrize(
    "feed, defect, problem",
    [
        (DROPCOPY, "drops_last", "was not delivered within 2000 ms"),
        (KAFKA, "ignores_barriers", "its barrier did not pass"),
    ],
    ids=["silence", "barrier"],
)
def test_a_feed_that_goes_quiet_fails(feed, defect, problem, tmp_path):
    capture = write_capture("cancel_filled", tmp_path)
    found = problems(BROKEN, capture, "--timeout", 8, env=wrapping(feed, defect))
    assert problem in found["delivery"]


def test_a_feed_that_stops_at_a_record_fails_with_its_cause(tmp_path):
    found = problems(KAFKA, write_capture("commission_spread", tmp_path))
    assert "DataLoss" in found["delivery"] and "apply_as_spread" in found["delivery"]


@pytest.mark.parametrize(
    "name, edit, cause",
    [
        ("dropcopy.jsonl", lambda text: "", "holds no execution or cancel reject"),
        ("dropcopy.jsonl", lambda text: text[:-20], "dropcopy.jsonl line 5: it is not one whole"),
        ("dropcopy.jsonl", lambda text: text + text, "is there twice"),
        ("bus.jsonl", lambda text: "\n", "bus.jsonl holds no record"),
        ("bus.jsonl", lambda text: text.replace('"value":"', '"value":"!'), "bus.jsonl line 1"),
        ("bus.jsonl", None, "bus.jsonl: No such file"),
    ],
)
def test_a_bad_capture_is_refused(fill, name, edit, cause):
    path = fill / name
    path.write_text(edit(path.read_text())) if edit else path.unlink()
    assert cause in refusal(KAFKA, fill)


def test_bad_usage_is_refused(fill):
    assert "is for a feed" in refusal(PLUGIN_DIR / "chain_pipelined.so", fill)
    assert "${BROKERS}" in refusal(KAFKA, fill, *settings(fill, brokers="127.0.0.1:9"))
    assert "does not exist" in refusal(KAFKA, fill / "absent")
    assert "requires --capture" in run(ACKLINE, "validate", KAFKA, "--resumes", 1, status=2).stderr


def test_a_large_bus_is_compressed_to_fit_or_else_refused(fill, tmp_path):
    records = read_json_lines(fill / "bus.jsonl")
    large = shutil.copytree(fill, tmp_path / "large")

    def repeat_last_with(padding):
        # The feed drops a record whose id it has seen, and reads no such header.
        more = [dict(records[-1], offset=records[-1]["offset"] + 1 + i) for i in range(12)]
        for each in more:
            each["headers"] = each["headers"] | {"padding": base64.b64encode(padding()).decode()}
        write_json_lines(large / "bus.jsonl", records + more)

    repeat_last_with(lambda: bytes(500_000))
    assert validate(KAFKA, large, resumes=1)["passed"]
    repeat_last_with(lambda: random.randbytes(500_000))
    assert "record a shorter one" in refusal(KAFKA, large)
    assert validate(DROPCOPY, large, resumes=1)["passed"]
