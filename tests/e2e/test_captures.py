"""`ackline tail`, `capture` and `compare`."""

import base64
import json
import shutil
import subprocess

import pytest

from support.processes import ACKLINE, Process, run, wait_for
from support.schemas import NATIVE, Schema, write_json_lines
from support.simulator import read_json_lines, scenario_names, write_capture


def tail(path, *arguments, status=0):
    result = run(ACKLINE, "tail", "--file", path, *arguments, status=status)
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def compare(directory, *arguments, status=0):
    return json.loads(
        run(ACKLINE, "compare", directory, "--json", *arguments, status=status).stdout
    )


def joined(lines, key="executions"):
    return [each for line in lines for each in line[key]]


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    return write_capture("all", tmp_path_factory.mktemp("all"))


@pytest.fixture
def fill(tmp_path):
    return write_capture("fill", tmp_path)


def test_tail_prints_what_the_drop_copy_does_in_every_scenario(everything):
    lines, _ = tail(everything / "bus.jsonl")
    native = read_json_lines(everything / "dropcopy.jsonl")
    assert len(joined(lines)) > 9_000
    assert joined(lines) == joined(native)
    assert joined(lines, "cancel_rejects") == joined(native, "cancel_rejects")


def test_the_scenarios_set_every_native_field_that_can_be_set(everything):
    report = compare(everything)
    native = read_json_lines(everything / "dropcopy.jsonl")
    assert report["equal"] and report["executions_matched"] == len(joined(native))
    assert report["cancel_rejects_matched"] == len(joined(native, "cancel_rejects")) > 0
    # Only a spread rule sets it, and synthesis stops at one.
    assert report["fields_never_set"] == ["commission_spread_px"]


def test_the_sweep_is_one_chunked_event_of_3016_orders(tmp_path):
    capture = write_capture("sweep", tmp_path)
    lines, _ = tail(capture / "bus.jsonl")
    sweep = max((line["executions"] for line in lines), key=len)
    assert (len(sweep), len({each["order"]["id"] for each in sweep})) == (6_031, 3_016)
    assert max(int(each["order"].get("cum_qty", 0)) for each in sweep) == 301_500
    records = read_json_lines(capture / "bus.jsonl")
    assert sum("chunkedMessageId" in each["headers"] for each in records) >= 2


CAUSES = {
    "commission_spread": "apply_as_spread",
    "commission_expression": "expression",
    "commission_bad_rate": "basis_points",
    "missing_status": "order_status is missing",
    "unresolved_order": "not among the event's orders",
    "corrupt_record": "cut short",
}


def test_each_scenario_that_must_fail_stops_with_its_cause(tmp_path):
    assert sorted(scenario_names(must_fail=True)) == sorted(CAUSES)
    for name, cause in CAUSES.items():
        bus = write_capture(name, tmp_path / name) / "bus.jsonl"
        lines, error = tail(bus, status=1)
        assert "DataLoss" in error and "(record id " in error and cause in error
        resume = ["--token", lines[-1]["token"]] if lines else []
        assert tail(bus, *resume, status=1) == ([], error)
        assert cause in run(ACKLINE, "compare", bus.parent, status=1).stderr


@pytest.mark.parametrize("scenario", ["chunked", "redelivery", "other_payloads"])
def test_every_token_resumes_with_exactly_the_rest(tmp_path, scenario):
    bus = write_capture(scenario, tmp_path) / "bus.jsonl"
    lines, _ = tail(bus)
    assert len(lines) > 1
    for place, line in enumerate(lines):
        assert tail(bus, "--token", line["token"])[0] == lines[place + 1 :]


def test_decimal_chunk_headers_are_a_setting_and_never_a_guess(tmp_path):
    capture = write_capture("chunked", tmp_path, "--chunk-headers", "decimal")
    assert 'set chunk_headers to "decimal"' in tail(capture / "bus.jsonl", status=1)[1]
    assert compare(capture, "--chunk-headers", "decimal")["executions_matched"] > 0


def test_a_file_that_starts_or_ends_inside_a_message_says_so(tmp_path):
    records = read_json_lines(write_capture("chunked", tmp_path) / "bus.jsonl")
    second = 1 + next(i for i, each in enumerate(records) if "chunkedMessageId" in each["headers"])
    _, warning = tail(write_json_lines(tmp_path / "head", records[:second]))
    assert "ends inside message" in warning

    end = write_json_lines(tmp_path / "end", records[second:])
    lines, error = tail(end, status=1)
    assert "OutOfRange" in error and "incomplete at its sentinel" in error
    tail(end, "--token", lines[-1]["token"])


def test_a_token_from_before_the_files_start_is_a_gap(fill):
    lines, _ = tail(fill / "bus.jsonl")
    records = read_json_lines(fill / "bus.jsonl")
    later = write_json_lines(fill / "later", records[-1:])
    assert "older than retention" in tail(later, "--token", lines[0]["token"], status=1)[1]


def test_foreign_and_damaged_tokens_are_refused(fill):
    own = bytearray(base64.b64decode(tail(fill / "bus.jsonl")[0][0]["token"]))
    own[10] ^= 1
    foreign = read_json_lines(fill / "dropcopy.jsonl")[0]["token"]
    for token in (foreign, base64.b64encode(own).decode(), "not base64!", "="):
        lines, error = tail(fill / "bus.jsonl", "--token", token, status=1)
        assert not lines and "FailedPrecondition" in error


def test_the_symbol_filter_and_the_count(everything):
    native = joined(read_json_lines(everything / "dropcopy.jsonl"))
    symbol = min({each["order"]["symbol"] for each in native}, key=str(native).count)
    lines, _ = tail(everything / "bus.jsonl", "--symbol", symbol)
    assert joined(lines) == [each for each in native if each["order"]["symbol"] == symbol]
    assert joined(lines, "cancel_rejects")
    assert joined(tail(everything / "bus.jsonl", "--count", 1)[0]) == native[:1]


def test_files_as_people_save_them(fill):
    clean = compare(fill)
    for name in ("bus.jsonl", "dropcopy.jsonl"):
        lines = (fill / name).read_bytes().splitlines()
        (fill / name).write_bytes(b"\xef\xbb\xbf" + b"\r\n \r\n".join(lines))
    assert compare(fill) == clean


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda lines: [lines[0], lines[1][:-20]], "line 2: it is not one whole JSON object"),
        (lambda lines: [lines[0].replace('"value":"', '"value":"*')], '"value" must be base64'),
        (lambda lines: [lines[0].replace('"offset"', '"at"')], 'line 1: "offset" is missing'),
        (lambda lines: [lines[1], lines[0]], "line 2: offset 0 comes after offset 1"),
        (lambda lines: ["\0".join(lines[0])], "not UTF-16"),
    ],
)
def test_a_damaged_file_is_refused_by_line(fill, damage, cause):
    bus = fill / "bus.jsonl"
    bus.write_text("\n".join(damage(bus.read_text().splitlines())))
    assert cause in tail(bus, status=1)[1]


def test_bad_usage(fill):
    for arguments in (
        [],
        ["--file", fill / "absent"],
        ["--file", fill],
        ["--config", "a", "--file", "b"],
    ):
        run(ACKLINE, "tail", *arguments, status=2)
    run(ACKLINE, "compare", fill / "absent", status=2)
    assert "not a FileDescriptorSet" in tail(fill / "bus.jsonl", "--schema", __file__, status=2)[1]


def test_a_full_disk_is_a_failure(fill):
    with open("/dev/full", "w") as full:
        command = [ACKLINE, "tail", "--file", fill / "bus.jsonl"]
        assert subprocess.run(command, stdout=full, stderr=subprocess.DEVNULL).returncode == 1


def leaf_paths(fields, prefix=()):
    for name, value in fields.items():
        if name == "order":
            yield from leaf_paths(value, (name,))
        else:
            yield (*prefix, name)


def test_compare_names_any_field_that_differs(fill):
    lines = read_json_lines(fill / "dropcopy.jsonl")
    paths = [path for path in leaf_paths(lines[-1]["executions"][-1]) if path != ("id",)]
    assert len(paths) > 20
    for path in paths:
        changed = json.loads(json.dumps(lines))
        holder = changed[-1]["executions"][-1]
        del (holder["order"] if len(path) == 2 else holder)[path[-1]]
        write_json_lines(fill / "dropcopy.jsonl", changed)
        (differing,) = {
            each[: len(".".join(path))] for each in compare(fill, status=1)["differing_paths"]
        }
        assert differing == ".".join(path)


@pytest.mark.parametrize(
    "name, edit, finding",
    [
        ("dropcopy.jsonl", lambda lines: lines[:-1], "only_bus"),
        ("bus.jsonl", lambda lines: lines[1:], "only_dropcopy"),
        ("dropcopy.jsonl", lambda lines: lines + lines[:1], "repeated"),
        ("dropcopy.jsonl", lambda lines: lines[::-1], "out_of_order"),
    ],
)
def test_compare_finds_what_is_lost_repeated_or_reordered(fill, name, edit, finding):
    write_json_lines(fill / name, edit(read_json_lines(fill / name)))
    assert compare(fill, status=1)[finding]["count"] > 0
    assert "THE FEEDS DIFFER" in run(ACKLINE, "compare", fill, status=1).stdout


def test_compare_refuses_a_native_field_that_the_schema_lacks(fill):
    schema = Schema()
    schema.remove_field(f"{NATIVE}.Order.price_scale")
    assert "price_scale" in run(ACKLINE, "compare", fill, *schema.write(fill), status=1).stderr


def start(cleanup, simulator, ready, *arguments, env=None):
    command = [ACKLINE, *arguments, "--config", simulator.config_path]
    log = simulator.directory / f"{len(list(simulator.directory.iterdir()))}.log"
    process = cleanup.enter_context(Process(command, log, env))
    wait_for(lambda: ready in process.log() or not process.is_running(), ready)
    return process


def read_executions(process, count):
    lines = []
    while len(joined(lines)) < count:
        lines.append(process.read_json())
    return lines


@pytest.mark.parametrize("feed", ["kafka", "dropcopy"])
def test_tail_follows_a_live_feed_and_resumes_it(cleanup, simulator, feed):
    env = {"EP3_EXECUTION_FEED": feed}
    following = start(cleanup, simulator, f"feed {feed} started", "tail", env=env)
    simulator.control("scenario", name="replace_stack")
    expected = [each["execution_id"] for each in simulator.reports() if "execution_id" in each]
    lines = read_executions(following, len(expected))
    assert [each["id"] for each in joined(lines)] == expected
    assert following.stop() == 0
    assert not (simulator.directory / "journal.db").exists()

    first = next(line for line in lines if line["executions"])
    resumed = start(
        cleanup, simulator, "resumed", "tail", "--feed", feed, "--token", first["token"]
    )
    rest = expected[len(first["executions"]) :]
    assert [each["id"] for each in joined(read_executions(resumed, len(rest)))] == rest


def test_a_live_tail_stops_at_a_poison_record(cleanup, simulator):
    following = start(cleanup, simulator, "started", "tail")
    simulator.control("scenario", name="commission_spread")
    assert following.wait() == 1
    assert "error[DataLoss]" in following.log()


def test_a_live_capture_compares_equal_until_the_bus_lies(cleanup, simulator, tmp_path):
    for damage in (None, "omitted"):
        shutil.rmtree(tmp_path)
        capture = start(cleanup, simulator, "recording", "capture", "--write", tmp_path)
        before = len(simulator.reports())
        if damage:
            simulator.control("poison", damage=damage)
        simulator.control("scenario", name="chunked")
        reports = simulator.reports()[before:]
        last = reports[-1]["execution_id"]
        wait_for(lambda: last in (tmp_path / "dropcopy.jsonl").read_text(), "the drop copy")
        wait_for(
            lambda: last
            in run(ACKLINE, "tail", "--file", tmp_path / "bus.jsonl", status=None).stdout
        )
        assert capture.stop() == 0
        report = compare(tmp_path, status=1 if damage else 0)
        assert report["only_dropcopy"]["count"] == (1 if damage else 0)
        assert report["executions_matched"] + report["only_dropcopy"]["count"] == len(reports)

    again = run(
        ACKLINE, "capture", "--config", simulator.config_path, "--write", tmp_path, status=2
    )
    assert "File exists" in again.stderr


def test_what_only_one_side_saw_in_a_margin_is_left_out(fill):
    lines = read_json_lines(fill / "dropcopy.jsonl")
    write_json_lines(fill / "dropcopy.jsonl", lines[1:])
    (fill / "capture.json").write_text('{"after_line": {"bus": 1}}')
    assert compare(fill)["unpaired_in_margins"] == len(lines[0]["executions"])
