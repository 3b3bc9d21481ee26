"""`ackline validate` passes every shipped plugin, and names the defect of each broken one."""

import json

import pytest

from support.postgres import Postgres
from support.processes import ACKLINE, BUILD_DIR, PLUGIN_DIR, run

BROKEN = BUILD_DIR / "tests/plugins/broken_plugin.so"
CHAIN, FEED, EXPORTER = "chain_pipelined", "feed_dropcopy", "telemetry_prometheus"
ENTRY = "entry_ep3"
SHIPPED = [CHAIN, "chain_depth1", "feed_kafka", FEED, ENTRY, EXPORTER, "telemetry_otlp"]


def problems(plugin, *arguments, status, env=None):
    report = json.loads(
        run(ACKLINE, "validate", plugin, "--json", *arguments, status=status, env=env).stdout
    )
    assert report["passed"] == (status == 0)
    return {check["name"]: check["problem"] for check in report["checks"] if not check["passed"]}


def wrapping(plugin, defect):
    return {
        "WRAPPED_PLUGIN": str(PLUGIN_DIR / f"{plugin}.so"),
        "PLUGIN_DEFECT": defect,
        "ASAN_OPTIONS": "handle_segv=0",
    }


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_plugin_passes(name):
    output = run(ACKLINE, "validate", PLUGIN_DIR / f"{name}.so").stdout
    assert "ok    lifecycle" in output and "passes all" in output


def test_a_replica_passes_on_its_example_and_must_refuse_a_stale_write(tmp_path):
    assert problems(PLUGIN_DIR / "replica_postgres.so", status=0) == {}
    config = tmp_path / "replica.json"
    with Postgres() as server:
        config.write_text(json.dumps({"url": server.url(server.create_database()), "name": "v"}))
        env = wrapping("replica_postgres", "hides_conflicts")
        assert list(problems(BROKEN, "--plugin-config", config, status=1, env=env)) == ["store"]


def test_a_policy_must_give_a_verdict_on_any_terms():
    assert "ok    verdicts" in run(ACKLINE, "validate", PLUGIN_DIR / "policy_limits.so").stdout
    found = problems(BUILD_DIR / "tests/simulation/plugins/policy_broken.so", status=1)
    assert "DeadlineExceeded, which is a failure and not a refusal" in found["verdicts"]


@pytest.mark.parametrize(
    "plugin, defect",
    [
        (CHAIN, "later_minor"),
        (CHAIN, "no_restore"),
        (CHAIN, "no_drop"),
        (FEED, "none"),
        (ENTRY, "none"),
        (EXPORTER, "none"),
    ],
)
def test_the_wrapper_itself_is_sound(plugin, defect):
    assert problems(BROKEN, status=0, env=wrapping(plugin, defect)) == {}


@pytest.mark.parametrize(
    "plugin, defect, check, problem",
    [
        (CHAIN, "no_description", "description", "returned null"),
        (CHAIN, "wrong_major", "description", "built for ABI 2"),
        (CHAIN, "wrong_kind", "description", "kind, 9, is unknown"),
        (CHAIN, "short_table", "description", "struct_size"),
        (CHAIN, "null_function", "description", "is null"),
        (CHAIN, "crashes", "create", "crashed"),
        (CHAIN, "prints", "create", "wrote to stdout"),
        (CHAIN, "wants_a_nul", "create", "crashed"),
        (CHAIN, "ignores_config", "bad config", "not refused"),
        (CHAIN, "exits", "bad config", "ended the process"),
        (CHAIN, "mute", "bad config", "lacks the code or a message"),
        (CHAIN, "overruns_error", "error sizes", "crashed"),
        (CHAIN, "wants_its_own_size", "host sizes", "long ackline_host"),
        (CHAIN, "trusts_size", "struct sizes", "crashed"),
        (CHAIN, "drops_fills", "lifecycle", "one event each"),
        (CHAIN, "loses_stamps", "state round trip", "cancel_stamp.session"),
        (CHAIN, "restores_unchanged", "restart", "a restart changed chain CANCELING's"),
        (CHAIN, "forgets_at_restart", "restart", "a restart lost chain A's"),
        (CHAIN, "never_drops", "following", "dropping every chain"),
        (CHAIN, "takes_junk_state", "junk state", "not refused"),
        (FEED, "takes_junk_tokens", "junk tokens", "not refused"),
        (FEED, "hides_failures", "lifecycle", "a poll before start"),
        (FEED, "resets_size", "struct sizes", "long ackline_feed_schema"),
        (ENTRY, "null_function", "description", "is null"),
        (ENTRY, "always_connected", "lifecycle", "health says connected"),
        (ENTRY, "always_succeeds", "lifecycle", "a lookup succeeded"),
        (ENTRY, "always_succeeds", "unknown command", "not Unimplemented"),
        (ENTRY, "sends_twice", "lifecycle", "completed twice"),
        (ENTRY, "wakes_after_destroy", "lifecycle", "after destroy"),
        (ENTRY, "forgets_not_sent", "unknown command", "lacks not_sent"),
        (ENTRY, "ignores_budget", "poll budget", "more than max_completions"),
        (ENTRY, "strands_completions", "poll budget", "wake was not called"),
        (ENTRY, "takes_short_commands", "struct sizes", "short ackline_command"),
        (ENTRY, "takes_short_health", "struct sizes", "short ackline_entry_health"),
        (ENTRY, "resets_size", "struct sizes", "long ackline_entry_health"),
        (EXPORTER, "starts_once", "lifecycle", "a start after stop"),
    ],
)
def test_a_broken_plugin_fails(plugin, defect, check, problem):
    assert problem in problems(BROKEN, status=1, env=wrapping(plugin, defect))[check]


def test_a_hang_is_ended_at_the_timeout():
    found = problems(BROKEN, "--timeout", 3, status=1, env=wrapping(EXPORTER, "hangs"))
    assert found["lifecycle"] == "it did not finish in 3 s"


@pytest.mark.parametrize(
    "defect, problem", [("drops_commands", "never completed"), ("never_wakes", "wake was not")]
)
def test_an_entry_plugin_that_leaves_a_command_waiting_fails(defect, problem):
    found = problems(BROKEN, "--timeout", 6, status=1, env=wrapping(ENTRY, defect))
    assert found["lifecycle"] == "it did not finish in 6 s" and problem in found["unknown command"]


def test_a_file_that_is_no_plugin(tmp_path):
    text = tmp_path / "text.so"
    text.write_text("not a shared object")
    assert "does not load" in problems(text, status=1)["description"]
    assert "does not exist" in run(ACKLINE, "validate", tmp_path / "absent.so", status=2).stderr


def test_a_given_config_takes_the_place_of_the_example(tmp_path):
    config = tmp_path / "plugin.json"
    config.write_bytes(b'\xef\xbb\xbf{"max_depth": 0, // too small\r\n}')
    found = problems(PLUGIN_DIR / f"{CHAIN}.so", "--plugin-config", config, status=1)
    assert "max_depth" in found["create"]


@pytest.mark.parametrize("feed", ["feed_kafka", FEED])
def test_a_shipped_feed_passes_while_its_source_is_up(simulator, feed):
    config = simulator.directory / "plugin.json"
    config.write_text(json.dumps(simulator.config()["plugins"][feed]))
    assert problems(PLUGIN_DIR / f"{feed}.so", "--plugin-config", config, status=0) == {}


def test_the_entry_plugin_passes_while_the_exchange_is_up_and_sends_it_no_order(simulator):
    config = simulator.directory / "plugin.json"
    config.write_text(json.dumps(simulator.config()["gateway"]["order_entry"]))
    assert problems(PLUGIN_DIR / f"{ENTRY}.so", "--plugin-config", config, status=0) == {}
    calls = simulator.control("status")["calls"]
    assert {method for method, count in calls.items() if count} == {"search_orders"}
