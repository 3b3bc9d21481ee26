"""The check of includes that `./run lint` makes can fail."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[1] / "layers.py"
RUNTIME = "plugin_api/runtime/"


def check(root, source, header, written):
    for path, text in ((header, ""), (source, f"#include {written}\n")):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    return subprocess.run([sys.executable, CHECK, root], capture_output=True, text=True)


@pytest.mark.parametrize(
    "source, header, written",
    [
        (RUNTIME + "feeds/a.cpp", RUNTIME + "orders/b.hpp", '"orders/b.hpp"'),
        (RUNTIME + "feeds/a.cpp", RUNTIME + "orders/b.hpp", '"../orders/b.hpp"'),
        (RUNTIME + "control/a.cpp", RUNTIME + "runtime.hpp", '"runtime.hpp"'),
        (
            RUNTIME + "orders/recovery/a.cpp",
            RUNTIME + "orders/order_manager.hpp",
            '"orders/order_manager.hpp"',
        ),
        (RUNTIME + "api.cpp", "plugins/chain/b.hpp", '"chain/b.hpp"'),
        ("plugins/chain/a.cpp", RUNTIME + "support/b.hpp", '"support/b.hpp"'),
        ("plugins/chain/a.cpp", "plugins/feed_kafka/b.hpp", '"feed_kafka/b.hpp"'),
        ("host_stub/gateway/a.cpp", "plugins/ep3/b.hpp", "<ep3/b.hpp>"),
        ("host_stub/simulator/a.cpp", "plugins/ep3/b.hpp", '"ep3/b.hpp"'),
        ("plugin_api/include/ackline/a.h", "plugin_api/sdk/ackline/b.hpp", "<ackline/b.hpp>"),
    ],
)
def test_an_include_that_runs_the_wrong_way_is_named(tmp_path, source, header, written):
    result = check(tmp_path, source, header, written)
    assert (result.returncode, result.stderr) == (1, f"{source} must not include {header}\n")


def test_a_new_file_of_the_runtime_needs_a_layer(tmp_path):
    result = check(tmp_path, RUNTIME + "a.cpp", RUNTIME + "support/b.hpp", '"support/b.hpp"')
    assert "a.cpp is in no layer" in result.stderr


def test_an_include_that_runs_downward_passes(tmp_path):
    result = check(tmp_path, RUNTIME + "orders/a.cpp", RUNTIME + "feeds/b.hpp", '"feeds/b.hpp"')
    assert (result.returncode, result.stderr) == (0, "")
