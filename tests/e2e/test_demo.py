"""`ackline demo`, whole and interrupted."""

import json
import signal
from pathlib import Path

import pytest

from support.processes import ACKLINE, Process, run, wait_for
from support.schemas import foreign_schema


def children_in(directory):
    """The live processes whose command line names that folder."""
    found = []
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if f"{directory}/ackline-".encode() in command_line.read_bytes():
                found.append(command_line.parent.name)
        except OSError:
            pass
    return found


def test_the_demo_trades_through_a_rollout_with_nothing_lost(tmp_path):
    # It must keep to its own simulator, whatever the user's environment selects.
    env = {"TMPDIR": str(tmp_path), "EP3_EXECUTION_FEED": "nonsense"}
    report = json.loads(run(ACKLINE, "demo", "--json", env=env).stdout)
    assert report["orders"] >= 5000 and report["executions"] > report["orders"]
    assert [report[key] for key in ("lost", "duplicated", "misordered", "mismatched")] == [0] * 4
    assert report["swaps"] == 7 and report["stacks_before_place_ack"] > 0
    assert report["takeover_ms"] > 0 and report["gaps"] == 0
    assert report["parity"]["matched"] > 0 and report["parity"]["differing"] == 0
    assert (report["exchange"], report["dropcopy_delay"]) == ("simulated", "modelled")
    assert all(report["ack_ms"][feed]["count"] > 1000 for feed in ("dropcopy", "kafka"))
    assert children_in(tmp_path) == [] and list(tmp_path.iterdir()) == []


def test_the_rollout_passes_on_a_renumbered_renamed_nested_and_retyped_schema(tmp_path):
    schema, mapping = foreign_schema()
    report = json.loads(run(ACKLINE, "demo", "--json", *schema.write(tmp_path, mapping)).stdout)
    assert report["orders"] >= 5000 and report["swaps"] == 7
    assert [report[key] for key in ("lost", "duplicated", "misordered", "mismatched")] == [0] * 4
    assert report["parity"]["matched"] > 1000 and report["parity"]["differing"] == 0
    unmapped = run(ACKLINE, "demo", *schema.write(tmp_path), status=2).stderr
    assert "cannot speak this schema" in unmapped


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_an_interrupted_demo_leaves_no_process(tmp_path, number):
    with Process([ACKLINE, "demo"], tmp_path / "demo.log", {"TMPDIR": str(tmp_path)}) as demo:
        wait_for(lambda: "1/8" in demo.log())
        assert len(children_in(tmp_path)) == 2
        assert demo.stop(number) == -number
    wait_for(lambda: children_in(tmp_path) == [])
    assert number == signal.SIGKILL or not list(tmp_path.glob("ackline-*"))
