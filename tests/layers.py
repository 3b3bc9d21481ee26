#!/usr/bin/python3
"""Checks that includes run one way. docs/architecture.md draws the same rules.

usage: layers.py [ROOT]
"""

import re
import sys
from pathlib import Path

RUNTIME = "plugin_api/runtime/"
# From the bottom up. A file may include its own layer and those before it.
RUNTIME_LAYERS = [
    ["support/"],
    ["settings."],
    ["metrics/"],
    ["services."],
    ["feeds/parity/"],
    ["feeds/"],
    ["journal/"],
    ["orders/"],
    ["orders/recovery/"],
    [f"orders/order_{part}." for part in "manager checks commands records reports restore".split()],
    ["control/"],
    ["trading."],
    ["runtime.", "runtime_roles."],
    ["api."],
]

EP3 = ["plugins/ep3/", "plugins/grpc_client/", "plugins/gzip."]
# What each folder may include besides itself and the SDK. The longest prefix of a path counts.
MAY_INCLUDE = {
    "plugin_api/include/": [],
    "plugin_api/sdk/": [],
    RUNTIME: [],
    "plugins/": [],
    "plugins/feed_kafka/": EP3,
    "plugins/feed_dropcopy/": EP3,
    "plugins/entry_ep3/": EP3,
    "plugins/telemetry_otlp/": ["plugins/gzip."],
    "plugins/telemetry_prometheus/": ["plugins/gzip."],
    "host_stub/gateway/": [],
    "host_stub/type_pool/": [],
    # With code from plugins/ep3 in the simulator, parity would prove nothing.
    "host_stub/simulator/": ["host_stub/type_pool/"],
    "host_stub/rig/": ["host_stub/gateway/"],
    "host_stub/cli/": ["host_stub/", "plugins/", RUNTIME + "feeds/parity/"],
    "examples/": [],
}
PUBLIC = ["plugin_api/include/", "plugin_api/sdk/"]
INCLUDE_PATHS = [*PUBLIC, RUNTIME, "plugins/", "host_stub/", "host_stub/cli/", ""]


def longest_prefix(path: str, prefixes: list[str]) -> str:
    return max((prefix for prefix in prefixes if path.startswith(prefix)), key=len, default="")


def runtime_layer(path: str) -> int | None:
    layer_of = {RUNTIME + name: n for n, names in enumerate(RUNTIME_LAYERS) for name in names}
    return layer_of.get(longest_prefix(path, list(layer_of)))


def is_allowed(source: str, header: str) -> bool:
    if source.startswith(RUNTIME) and header.startswith(RUNTIME):
        above, below = runtime_layer(source), runtime_layer(header)
        return above is not None and below is not None and above >= below
    rule = longest_prefix(source, list(MAY_INCLUDE))
    # A folder under plugins/ or examples/ that has no rule of its own stands alone.
    own = rule if rule.count("/") > 1 else "/".join(source.split("/")[:2]) + "/"
    public = PUBLIC[:1] if rule == PUBLIC[0] else PUBLIC
    return header.startswith((own, *public, *MAY_INCLUDE.get(rule, [])))


def included(root: Path, source: Path) -> list[str]:
    """The project's files that source includes, as paths from root."""
    found = []
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', source.read_text(), re.MULTILINE):
        folders = [source.parent, *(root / path for path in INCLUDE_PATHS)]
        header = next((folder / name for folder in folders if (folder / name).is_file()), None)
        if header is not None and header.resolve().is_relative_to(root):
            found.append(header.resolve().relative_to(root).as_posix())
    return found


def violations(root: Path) -> list[str]:
    root = root.resolve()
    problems = []
    for top in ("plugin_api", "plugins", "host_stub", "examples"):
        for source in sorted((root / top).rglob("*")):
            if source.suffix not in (".c", ".h", ".cpp", ".hpp"):
                continue
            path = source.relative_to(root).as_posix()
            if path.startswith(RUNTIME) and runtime_layer(path) is None:
                problems.append(f"{path} is in no layer of the runtime")
                continue
            problems += [
                f"{path} must not include {header}"
                for header in included(root, source)
                if not is_allowed(path, header)
            ]
    return problems


if __name__ == "__main__":
    tree = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]
    sys.exit("\n".join(violations(tree)) or None)
