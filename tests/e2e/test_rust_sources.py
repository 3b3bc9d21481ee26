"""The Rust crates against the headers and the docs. These need no cargo build."""

import json
import re
import shutil

import pytest

from support.processes import SOURCE_DIR
from support.rust import need_rust
from support.rust_abi import differences

INCLUDE = SOURCE_DIR / "plugin_api/include/ackline"
CRATES = SOURCE_DIR / "plugin_api/rust"


def test_the_sys_crate_declares_exactly_what_the_headers_do(tmp_path):
    need_rust()
    assert differences(INCLUDE, CRATES / "ackline-sys", tmp_path) == ""


@pytest.mark.parametrize(
    "header, old, new, named",
    [
        ("explain.h", "/* Set one", "ACKLINE_EXPORT int ackline_new(void); /*", "ackline_new"),
        ("runtime.h", "uint32_t max_batches", "int32_t max_batches", "ackline_runtime_poll"),
        ("feed.h", "uint64_t barrier);", "uint32_t barrier);", "request_barrier"),
        ("order.h", "uint8_t follows_end;", "uint8_t follows_end; uint8_t padded;", "padded"),
        ("order.h", "uint8_t follows_end;", "", "follows_end"),
        (
            "common.h",
            "int64_t monotonic_ns;\n  int64_t unix_ns;",
            "int64_t unix_ns;\n  int64_t monotonic_ns;",
            "offset_of!(ackline_time",
        ),
        ("common.h", "message[4088]", "message[4096]", "size_of::<ackline_error>"),
        ("replica.h", "SNAPSHOT = 2", "SNAPSHOT = 3", "ACKLINE_STREAM_SNAPSHOT"),
    ],
)
def test_a_change_to_a_header_is_found(tmp_path, header, old, new, named):
    need_rust()
    changed = shutil.copytree(INCLUDE, tmp_path / "include") / header
    assert old in changed.read_text()
    changed.write_text(changed.read_text().replace(old, new))
    assert named in differences(changed.parent, CRATES / "ackline-sys", tmp_path)


# Where the keys of each table belong, for the tables under that heading.
KEY_TABLES = [
    ("configuration", "Top-level keys", [""]),
    *[
        ("configuration", f"`{section}`", [section])
        for section in ("chains", "orders", "orders.dispatch", "feeds", "journal")
    ],
    ("recovery", "Gap repair", ["orders.repair"]),
    ("kafka", "Settings", ["plugins.feed_kafka"]),
    ("feeds", "The drop-copy feed", ["plugins.feed_dropcopy"]),
    ("entry", "Settings", ["plugins.entry_ep3"]),
    ("policies", "Limits", ["plugins.policy_limits", "plugins.policy_limits.rules"]),
    ("replica", "Settings", ["plugins.replica_postgres", "replication"]),
    ("metrics", "OTLP", ["plugins.telemetry_otlp"]),
]


def key_paths(value, prefix=""):
    if isinstance(value, list):
        return {path for each in value for path in key_paths(each, prefix)}
    items = value.items() if isinstance(value, dict) else []
    return {p for key, each in items for p in {prefix + key} | key_paths(each, f"{prefix}{key}.")}


@pytest.mark.parametrize("page, heading, sections", KEY_TABLES)
def test_the_typed_config_has_every_documented_key(page, heading, sections):
    """The crate's own test shows that this file has just the typed keys."""
    typed = key_paths(json.loads((CRATES / "ackline/tests/api/every_key.json").read_text()))
    text = (SOURCE_DIR / f"docs/{page}.md").read_text()
    text = re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^## |\Z)", text, re.M | re.S)[1]
    tables = re.findall(r"^\| Key.*\n((?:\|.*\n)+)", text, re.M)
    for section, table in zip(sections, tables, strict=True):
        keys = re.findall(r"`(.+?)`", " ".join(re.findall(r"^\|(.*?)\|", table, re.M)))
        documented = {f"{section}.{key}".lstrip(".") for key in keys} - {"gateway"}
        assert documented and documented - typed == set()


def test_the_crates_have_the_projects_version():
    version = re.search(
        r"project\(Ackline VERSION (\S+)", (SOURCE_DIR / "CMakeLists.txt").read_text()
    )
    assert f'\nversion = "{version[1]}"\n' in (CRATES / "Cargo.toml").read_text()


def test_the_installed_tree_has_the_whole_workspace(installed):
    folders = [CRATES, *SOURCE_DIR.glob("examples/rust_*")]
    sources = [p for f in folders for kind in ("rs", "toml") for p in f.rglob(f"*.{kind}")]
    sources = [p.relative_to(SOURCE_DIR) for p in sources if "target" not in p.parts]
    assert len(sources) > 40
    for path in sources:
        copy = installed / "share/doc/ackline" / path
        assert copy.read_bytes() == (SOURCE_DIR / path).read_bytes()
