"""Runs cargo. Every build shares one target folder, which keeps the compiled crates."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any, Optional

from support.processes import BUILD_DIR, SOURCE_DIR, run
from support.tools import unavailable

TARGET_DIR = Path(os.environ.get("CARGO_TARGET_DIR", BUILD_DIR / "tests/rust")).resolve()
OLDEST_RUST = (1, 85)


def need_rust() -> None:
    said = run("cargo", "--version", status=None).stdout if shutil.which("cargo") else ""
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST_RUST:
        unavailable("cargo %d.%d or later is not installed" % OLDEST_RUST)


def cargo(
    folder: Path, command: str, *arguments: Any, status: Optional[int] = 0, **variables: Any
) -> subprocess.CompletedProcess:
    """It finds libackline only through the variables that are given."""
    env = {
        "CARGO_TARGET_DIR": TARGET_DIR,
        "CARGO_PROFILE_DEV_DEBUG": "false",
        "CARGO_INCREMENTAL": 0,
        "ACKLINE_PREFIX": "",
        "PKG_CONFIG_PATH": "",
        "PKG_CONFIG_LIBDIR": folder,
    }
    env = {name: str(value) for name, value in (env | variables).items()}
    manifest = ["--manifest-path", folder / "Cargo.toml"]
    return run("cargo", command, *manifest, *arguments, status=status, env=env, timeout_s=1500)


def repository_of_sources() -> Path:
    """A git repository of the checkout's files as they are now, committed or not.

    The same files give the same commit in the same place, so cargo need not build them again.
    """
    repository = TARGET_DIR / "repository"
    shutil.rmtree(repository, ignore_errors=True)
    listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in run("git", "-C", SOURCE_DIR, *listing).stdout.split("\0"):
        if (SOURCE_DIR / name).is_file():
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(SOURCE_DIR / name, repository / name)
    fixed = {"NAME": "test", "EMAIL": "test@localhost", "DATE": "2000-01-01T00:00:00Z"}
    env = {f"GIT_{who}_{k}": v for who in ("AUTHOR", "COMMITTER") for k, v in fixed.items()}
    env["GIT_CONFIG_GLOBAL"] = os.devnull
    for command in ("init", "add --all", "commit --message=Sources"):
        run("git", "-C", repository, *command.split(), env=env)
    return repository
