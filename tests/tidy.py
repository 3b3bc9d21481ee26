#!/usr/bin/python3
"""Runs clang-tidy on each unit of a build, but for those that have passed just as they are now.

A pass is remembered in the user's cache, under a hash of all that the result depends on, so every
checkout on the machine shares it. Usage: tidy.py BUILD_DIR
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# From release 22 the checks leave system headers out, which were most of their time.
CLANG = "clang-22"
TIDY = "clang-tidy-22"
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ackline/tidy"

Unit = dict[str, str]


def output_of(*command: str, directory: Path | str = ROOT) -> str:
    return subprocess.check_output(command, cwd=directory, text=True)


def inputs_of(unit: Unit) -> list[Path]:
    # Clang's own headers are among them, so the unit's compiler cannot tell.
    words = [CLANG, *shlex.split(unit["command"])[1:], "-w"]
    del words[words.index("-o") : words.index("-o") + 2]
    rule = output_of(*words, "-M", directory=unit["directory"]).replace("\\\n", " ")
    return [Path(unit["directory"], name).resolve() for name in shlex.split(rule)[1:]]


def fingerprint(unit: Unit, inputs: list[Path]) -> str:
    digest = hashlib.sha256()
    settings = output_of(TIDY, "--version").splitlines()[0] + unit["command"]
    for part in (settings.encode(), *map(Path.read_bytes, [ROOT / ".clang-tidy", *inputs])):
        digest.update(hashlib.sha256(part.replace(bytes(ROOT), b"")).digest())
    return digest.hexdigest()


def check(build: Path, unit: Unit) -> tuple[str, list[Path]]:
    """Returns "unchanged", "passed" or "failed", and the files that the unit reads."""
    inputs = inputs_of(unit)
    stamp = PASSED / fingerprint(unit, inputs)
    if stamp.exists():
        return "unchanged", inputs
    # The commands are GCC's, and may name a warning that only it has. Clang also warns of what
    # GCC 12's own stable_sort calls.
    silenced = ("unknown-warning-option", "deprecated-declarations")
    options = ("--quiet", *(f"--extra-arg=-Wno-{name}" for name in silenced))
    command = (TIDY, "-p", build, f"--config-file={ROOT}/.clang-tidy", *options, unit["file"])
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return "failed", inputs
    stamp.touch()
    return "passed", inputs


def main(build: Path) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    every = json.loads((build / "compile_commands.json").read_text())
    generated = re.compile(r"\.pb\.cc$|/stand_in\.cpp$")
    units = {unit["file"]: unit for unit in every if not generated.search(unit["file"])}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: check(build, unit), units.values()))

    read = {path for _, inputs in results for path in inputs}
    sources = output_of("git", "ls-files", "-co", "--exclude-standard", "*.c", "*.cpp").splitlines()
    unread = [name for name in sources if ROOT / name not in read]
    if unread:
        print("in no target, so not checked:", *unread)
    verdicts = [verdict for verdict, _ in results]
    counts = (f"{each} {verdicts.count(each)}" for each in ("passed", "unchanged", "failed"))
    print("clang-tidy's units:", ", ".join(counts))
    return 1 if unread or "failed" in verdicts else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
