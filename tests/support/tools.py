"""Tools that are not Debian packages, and the installed tree that examples are built against."""

import functools
import os
import re
import shutil
import sys
from pathlib import Path
from typing import Any, NoReturn

import pytest

from support.processes import BUILD_DIR, BUNDLE, run

OPENTELEMETRY_PROTO = "opentelemetry-proto==1.27.0"


def unavailable(reason: str) -> NoReturn:
    """Skips the test, which in CI is a failure."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@functools.cache
def python_with_opentelemetry() -> Path:
    venv = BUILD_DIR / "tests/opentelemetry"
    python = venv / "bin/python"
    if not (venv / "bin/pip").exists():
        run(sys.executable, "-m", "venv", venv)
    pip = run(python, "-m", "pip", "install", OPENTELEMETRY_PROTO, status=None)
    if pip.returncode != 0:
        unavailable(f"pip cannot install {OPENTELEMETRY_PROTO}: {pip.stderr[-500:]}")
    return python


def needs(*programs: str) -> None:
    if missing := [name for name in programs if not shutil.which(name)]:
        unavailable(f"not installed: {', '.join(missing)}")


def build_option(name: str) -> str:
    return re.findall(f"^{name}:.*=(.*)", (BUILD_DIR / "CMakeCache.txt").read_text(), re.M)[0]


def links_grpc_statically() -> bool:
    """The bundle has a private shared one, and a build on conda-forge has that environment's."""
    return not BUNDLE and build_option("ACKLINE_STATIC_GRPC").upper() in ("ON", "TRUE")


def skip_if_grpc_would_clash() -> None:
    if not BUNDLE and not links_grpc_statically() and "grpc" in sys.modules:
        pytest.skip("a plugin on a shared gRPC cannot load beside Python's; run this file alone")


def skip_if_sanitized() -> None:
    if build_option("ACKLINE_SANITIZE"):
        pytest.skip("a sanitized library loads only into a sanitized program")


def build_with_cmake(source: Path, build: Path, *options: Any, target: str = "all") -> Path:
    # On Debian 13, gRPC's package makes pkg-config walk Abseil's libraries, which is slow.
    run("cmake", "-G", "Ninja", "-S", source, "-B", build, *options, timeout_s=500)
    run("cmake", "--build", build, "--target", target)
    return build


def dynamic_section(binary: Path, tag: str) -> list[str]:
    return re.findall(rf"\({tag}\).*\[(.*)\]", run("readelf", "--dynamic", binary).stdout)


def exported_symbols(binary: Path) -> set[str]:
    table = run("nm", "--dynamic", "--defined-only", binary).stdout
    rows = [line.split() for line in table.splitlines()]
    return {name.split("@")[0] for _, kind, name in rows if kind != "A"}
