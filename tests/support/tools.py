"""Tools that are not Debian packages, and the installed tree that examples are built against."""

import functools
import os
import re
from pathlib import Path
from typing import Any, NoReturn

import pytest

from support.processes import BUILD_DIR, run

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
        run("/usr/bin/python3", "-m", "venv", venv)
    pip = run(python, "-m", "pip", "install", OPENTELEMETRY_PROTO, status=None)
    if pip.returncode != 0:
        unavailable(f"pip cannot install {OPENTELEMETRY_PROTO}: {pip.stderr[-500:]}")
    return python


def skip_if_sanitized() -> None:
    if re.search("^ACKLINE_SANITIZE:STRING=.", (BUILD_DIR / "CMakeCache.txt").read_text(), re.M):
        pytest.skip("a sanitized library loads only into a sanitized program")


def build_with_cmake(source: Path, build: Path, *options: Any, target: str = "all") -> Path:
    run("cmake", "-G", "Ninja", "-S", source, "-B", build, *options)
    run("cmake", "--build", build, "--target", target)
    return build


def dynamic_section(binary: Path, tag: str) -> list[str]:
    return re.findall(rf"\({tag}\).*\[(.*)\]", run("readelf", "--dynamic", binary).stdout)


def exported_symbols(binary: Path) -> set[str]:
    table = run("nm", "--dynamic", "--defined-only", binary).stdout
    rows = [line.split() for line in table.splitlines()]
    return {name.split("@")[0] for _, kind, name in rows if kind != "A"}
