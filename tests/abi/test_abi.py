"""Holds the public headers and the library to every ABI version that freeze.py has frozen."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

import freeze
from support.processes import ACKLINE, PRODUCT_DIR, SOURCE_DIR, Process, run, wait_for
from support.tools import exported_symbols, needs, skip_if_sanitized

FIRST = freeze.HERE / "v1.0"
VERSIONS = sorted(freeze.HERE.glob("v*.*"))
LIBRARY_DIR = PRODUCT_DIR / "lib"


def check_promises(include, version, scratch):
    """C refuses a second declaration of a function with another type."""
    source = scratch / "promises.c"
    source.write_text((version / "layout.inc").read_text() + freeze.prototypes(version))
    return run("cc", "-std=c11", "-fsyntax-only", f"-I{include}", source, status=None)


def abidiff(include, scratch):
    needs("abidiff")
    baseline = freeze.frozen_dir() / "baseline.abi"
    surface = freeze.build_surface(include, scratch)
    return run("abidiff", "--harmless", "--no-architecture", baseline, surface, status=None)


@pytest.mark.parametrize("version", VERSIONS, ids=lambda path: path.name)
def test_every_frozen_layout_and_function_stands(version, tmp_path):
    result = check_promises(freeze.INCLUDE, version, tmp_path)
    assert result.returncode == 0, result.stderr
    promised = set(freeze.functions(version)) - {"ackline_plugin_entry"}
    assert promised <= exported_symbols(LIBRARY_DIR / "libackline.so")


def test_the_library_exports_nothing_but_the_c_api():
    declared = set(freeze.functions(freeze.INCLUDE)) - {"ackline_plugin_entry"}
    assert exported_symbols(LIBRARY_DIR / "libackline.so") == declared


def test_the_headers_are_those_of_the_version_that_they_state(tmp_path):
    result = abidiff(freeze.INCLUDE, tmp_path)
    assert result.returncode == 0, f"a change needs a new minor version:\n{result.stdout}"
    for listing in (freeze.structs, freeze.constants):
        assert listing(freeze.INCLUDE) == listing(freeze.frozen_dir())


@pytest.mark.parametrize(
    "header, old, new, breaks, changes_types",
    [
        ("feed.h", "  int32_t order_state;", "  int64_t order_state;", "v1.0 v1.1", True),
        ("feed.h", "  void (*stop)", "  void (*pause)(void);\n  void (*stop)", "v1.0 v1.1", True),
        ("common.h", "} ackline_str;", "  int flags;\n} ackline_str;", "v1.0 v1.1", True),
        ("order.h", "ACKLINE_EVENT_FILL = 2", "ACKLINE_EVENT_FILL = 12", "v1.0 v1.1", False),
        ("runtime.h", "uint32_t max_batches", "uint64_t max_batches", "v1.0 v1.1", True),
        ("feed.h", "int64_t silence_ns;", "double silence_ns;", "", True),
        ("feed.h", "} ackline_batch;", "  int64_t more;\n} ackline_batch;", "", True),
        ("explain.h", "  int64_t total_ns;", "  int32_t total_ns;", "v1.1", True),
        ("order.h", "} ackline_trace;", "  int64_t more;\n} ackline_trace;", "v1.1", True),
        ("common.h", "ACKLINE_KIND_POLICY = 5", "ACKLINE_KIND_POLICY = 7", "v1.1", False),
        ("runtime.h", "ackline_runtime_note(", "ackline_runtime_note(int more, ", "v1.1", True),
    ],
)
def test_the_guard_sees_a_change(tmp_path, header, old, new, breaks, changes_types):
    include = shutil.copytree(freeze.INCLUDE, tmp_path / "include")
    path = include / "ackline" / header
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    broken = [v.name for v in VERSIONS[:2] if check_promises(include, v, tmp_path).returncode]
    assert broken == breaks.split()
    assert bool(abidiff(include, tmp_path).returncode & 4) == changes_types


def test_a_frozen_version_cannot_be_frozen_again(tmp_path, monkeypatch):
    monkeypatch.setattr(freeze, "frozen_dir", lambda: tmp_path)
    with pytest.raises(SystemExit, match="frozen already"):
        freeze.freeze()


@pytest.fixture
def old_feed(tmp_path):
    plugin = tmp_path / "feed_old.so"
    source = freeze.HERE / "old_feed.c"
    run("cc", "-shared", "-fPIC", f"-I{FIRST}", source, "-o", plugin, "-ljansson")
    return plugin


def test_a_plugin_built_for_the_first_version_conforms(old_feed):
    assert "passes all" in run(ACKLINE, "validate", old_feed).stdout


def test_a_host_and_a_plugin_built_for_the_first_version_run_on_this_library(old_feed, tmp_path):
    skip_if_sanitized()
    host, config, database = tmp_path / "host", tmp_path / "config.json", tmp_path / "trades.db"
    libraries = [f"-L{LIBRARY_DIR}", f"-Wl,-rpath,{LIBRARY_DIR}", "-lackline", "-lsqlite3"]
    source = SOURCE_DIR / "examples/trade_store/trade_store.c"
    run("cc", f"-I{FIRST}", source, "-o", host, *libraries)
    config.write_text(json.dumps({"feed": "old", "plugin_dir": "."}))
    with Process([host, config, database], tmp_path / "host.log") as process:
        process.read_line()
        with closing(sqlite3.connect(database)) as stored:
            query = "SELECT id, symbol, last_qty_scaled FROM executions ORDER BY id"
            wait_for(lambda: len(stored.execute(query).fetchall()) == 3, "three fills")
            rows = stored.execute(query).fetchall()
        assert process.stop() == 0
    assert rows == [("a", "OLD", 1), ("b", "OLD", 2), ("c", "OLD", 3)]
