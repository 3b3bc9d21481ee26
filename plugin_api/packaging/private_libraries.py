"""Copies the libraries that an installed tree needs into it, where they cannot meet a host's.

A new soname keeps the dynamic linker from taking one copy for the other. That is not enough: it
looks each symbol up in the host first, and a host would find ours too. So each symbol is renamed.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Iterable

FOLDER = "ackline-libs"
# A debugger still demangles a name with a suffix like this.
SUFFIX = ".ackline"
GLIBC = (
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libm.so.6",
    "libpthread.so.0",
    "libresolv.so.2",
    "librt.so.1",
)


def output_of(*command: object) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"{command[0]} failed on {command[-1]}: {result.stderr}")
    return result.stdout


def private_name(soname: str) -> str:
    return "libackline-" + soname.removeprefix("lib")


def needed_by(binaries: Iterable[Path]) -> set[str]:
    names = {
        name for each in binaries for name in output_of("patchelf", "--print-needed", each).split()
    }
    return names - set(GLIBC) - {name for name in names if name.startswith("libackline.")}


def symbols_of(binaries: Iterable[Path], *options: str) -> set[str]:
    rows = (line.split() for line in output_of("nm", "--dynamic", *options, *binaries).splitlines())
    # An absolute symbol is the name of a version.
    return {row[-1].split("@")[0] for row in rows if len(row) > 1 and row[-2] != "A"}


def find_libraries(binaries: list[Path], environment: Path) -> dict[str, Path]:
    """By soname: what they need, and what that needs."""
    found: dict[str, Path] = {}
    while names := needed_by(binaries) - found.keys():
        binaries = [(environment / "lib" / name).resolve(strict=True) for name in names]
        found.update(zip(names, binaries))
    return found


def add_private_libraries(tree: Path, environment: Path) -> dict[str, Path]:
    """Returns the environment's files that were copied, by their old sonames."""
    runtime = (tree / "lib/libackline.so").resolve()
    plugins, programs = sorted(tree.glob("lib/ackline/*.so")), sorted(tree.glob("bin/*"))
    libraries = find_libraries([runtime, *plugins, *programs], environment)
    folder = tree / "lib" / FOLDER
    folder.mkdir()
    for soname, original in libraries.items():
        copy = Path(shutil.copy(original, folder / private_name(soname)))
        output_of("strip", "--strip-unneeded", copy)
        output_of("patchelf", "--set-soname", copy.name, copy)

    # The runtime loads a plugin from a copy in memory, which has no $ORIGIN to search from. So it
    # loads their libraries itself, and the plugins find them by soname.
    for soname in sorted(needed_by(plugins) - needed_by([runtime])):
        output_of("patchelf", "--add-needed", soname, runtime)

    glibc = next(environment.glob("*/sysroot/lib64"))
    renamed = symbols_of(libraries.values())
    renamed -= symbols_of((glibc / name for name in GLIBC), "--defined-only")
    runpaths = {copy: "$ORIGIN" for copy in folder.iterdir()}
    runpaths |= {runtime: f"$ORIGIN/{FOLDER}"}
    runpaths |= dict.fromkeys(plugins, f"$ORIGIN/../{FOLDER}")
    runpaths |= dict.fromkeys(programs, f"$ORIGIN/../lib:$ORIGIN/../lib/{FOLDER}")
    with tempfile.NamedTemporaryFile("w") as names:
        names.writelines(f"{name} {name}{SUFFIX}\n" for name in sorted(renamed))
        names.flush()
        for binary, runpath in runpaths.items():
            output_of("patchelf", "--set-rpath", runpath, binary)
            swaps = [("--replace-needed", name, private_name(name)) for name in needed_by([binary])]
            if swaps:
                output_of("patchelf", *(word for swap in sorted(swaps) for word in swap), binary)
            output_of("patchelf", "--rename-dynamic-symbols", names.name, binary)
    return libraries
