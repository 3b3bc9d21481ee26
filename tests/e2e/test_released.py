"""What a released Ackline stored must open in every later one. Never regenerate these files."""

import base64
import json

import pytest

from support.feed import Feed, feed_config
from support.processes import ACKLINE, SOURCE_DIR, run
from support.simulator import read_json_lines

RELEASES = sorted((SOURCE_DIR / "tests/released").iterdir())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def test_its_capture_compares_equal(release):
    command = (ACKLINE, "compare", release, "--schema", release / "ep3.binpb", "--json")
    report = json.loads(run(*command).stdout)
    assert report["equal"] and report["executions_matched"] == 7


def test_its_kafka_token_resumes_after_the_same_execution(release):
    token = (release / "kafka.token").read_text().strip()
    arguments = ("--file", release / "bus.jsonl", "--schema", release / "ep3.binpb")
    lines = run(ACKLINE, "tail", *arguments, "--token", token).stdout.splitlines()
    resumed = [each for line in lines for each in json.loads(line)["executions"]]
    assert resumed == read_json_lines(release / "dropcopy.jsonl")[2]["executions"]


def test_its_drop_copy_token_is_taken(release, simulator):
    token = base64.b64decode(read_json_lines(release / "dropcopy.jsonl")[0]["token"])
    simulator.control("scenario", name="chunked")
    simulator.flush()
    with Feed("dropcopy", feed_config(simulator, "dropcopy"), simulator.directory) as feed:
        assert feed.start(token).token() == token
        last_id = simulator.reports()[-1]["execution_id"]
        feed.poll_until(lambda: any(each["id"] == last_id for each in feed.executions))
