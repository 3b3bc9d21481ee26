"""ackline-bench gives every row in the promised shape. Speed is never judged here."""

import json
from xml.etree import ElementTree

import pytest

from support.processes import BUILD_DIR, SOURCE_DIR, run

BENCH = BUILD_DIR / "bin/ackline-bench"
AT_TWO_RATES = {
    "submit_p50",
    "submit_p99",
    "ack_p50",
    "ack_p99_relay",
    "gateway_cpu",
    "ack_p50_undelayed",
}
BESIDE_A_BASELINE = AT_TWO_RATES | {
    "synthesis_small",
    "synthesis_sweep",
    "bus_p50",
    "bus_p99",
    "ack_p99",
    "replace_stack",
    "chain_scale",
    "record",
    "swap_p99",
    "longest_turn",
    "ack_p50_replica",
}
BESIDE_AN_AIM = {
    "chain_rate",
    "chain_memory",
    "chain_swap_pause",
    "journal_load",
    "idle_cpu",
    "gateway_share_p99",
    "throughput",
    "restart",
    "handover",
    "failover",
    "handover_replica",
    "failover_replica",
    "api_throughput",
    "journal_bytes",
    "overload_rate",
}


def check_the_worse_rate_is_given(row):
    details, unit = row["details"], row["unit"]
    assert details["low_rate_per_s"] == 100 and details["high_rate_per_s"] > 0
    pairs = [
        (details[f"{at}_ours_{unit}"], details[f"{at}_baseline_{unit}"]) for at in ("low", "high")
    ]
    assert (row["ours"], row["baseline"]) == max(pairs, key=lambda pair: pair[0] / pair[1])
    assert details["low_idle_share"] >= 0 and details["high_idle_share"] >= 0


@pytest.mark.alone
def test_a_quick_run_gives_every_row_and_the_plot(kafka, tmp_path):
    plot = tmp_path / "acks.svg"
    options = ("--quick", "--json", "--brokers", kafka.brokers, "--plot", plot)
    rows = json.loads(run(BENCH, *options, timeout_s=280).stdout)

    assert sorted(row["name"] for row in rows) == sorted(BESIDE_A_BASELINE | BESIDE_AN_AIM)
    for row in rows:
        assert row["ours"] > 0 and row["baseline"] > 0 and row["unit"], row
        assert row["baseline_is_aim"] == (row["name"] in BESIDE_AN_AIM)
        assert f"`{row['name']}`" in (SOURCE_DIR / "docs/performance.md").read_text()
        if row["name"] in AT_TWO_RATES:
            check_the_worse_rate_is_given(row)
    assert {row["name"] for row in rows if row["modelled"]} == {"ack_p99", "replace_stack"}
    (chain_rate,) = (row for row in rows if row["name"] == "chain_rate")
    assert chain_rate["details"]["allocations"] == 0
    assert len(ElementTree.parse(plot).findall("{*}polyline")) == 3


def test_a_row_with_no_broker_says_why_and_the_others_still_run(tmp_path):
    (tmp_path / "dirname").symlink_to("/usr/bin/dirname")
    (tmp_path / "bash").symlink_to("/bin/bash")
    result = run(BENCH, "--quick", "record", "bus_p50", env={"PATH": str(tmp_path)}, status=1)

    assert [line.split()[0] for line in result.stdout.splitlines()] == ["row", "record"]
    assert "bus_p50 is left out" in result.stderr and "java is not installed" in result.stderr


def test_bad_usage_is_refused():
    assert "no_such_row" in run(BENCH, "no_such_row", status=2).stderr
    # This row uses no broker, so the address is judged as text and nothing else.
    assert "HOST:PORT" in run(BENCH, "record", "--brokers", "not an address", status=2).stderr
