"""Turns a build on the pinned toolchain into the release's archives, and prints the bundle's path.

Usage: bundle.py BUILD_DIR ENVIRONMENT DIST_DIR, with the toolchain's programs on the PATH.
"""

import platform
import re
import sys
import tempfile
from pathlib import Path

import notices
from private_libraries import FOLDER, add_private_libraries, output_of, private_name


def move_debug_symbols(binary: Path, folder: Path) -> None:
    """Files them by build id, as gdb looks for them. That works for a plugin's copy too."""
    build_id = re.findall(r"Build ID: (\w+)", output_of("readelf", "--notes", binary))[0]
    symbols = folder / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    symbols.parent.mkdir(parents=True, exist_ok=True)
    output_of("objcopy", "--only-keep-debug", "--compress-debug-sections", binary, symbols)
    output_of("strip", "--strip-unneeded", binary)


def archive(folder: Path, path: Path) -> None:
    plain = ("--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--mode=a+rX,go-w")
    output_of("tar", "--auto-compress", *plain, "-cf", path, "-C", folder.parent, folder.name)


def write_bundle(build: Path, environment: Path, dist: Path, scratch: Path) -> Path:
    version = output_of(build / "bin/ackline", "--version").split()[1]
    name = f"ackline-{version}-linux-{platform.machine()}"
    tree, debug = scratch / name, scratch / f"{name}-debug"
    output_of("cmake", "--install", build, "--prefix", tree)
    own = [*tree.glob("bin/*"), (tree / "lib/libackline.so").resolve(), *tree.glob("lib/ackline/*")]
    for binary in own:
        move_debug_symbols(binary, debug)

    copied = add_private_libraries(tree, environment)
    paths = {original: f"lib/{FOLDER}/{private_name(name)}" for name, original in copied.items()}
    packages = notices.packages_of(paths, environment)
    title = f"Ackline {version}, built with GCC {output_of('g++', '-dumpfullversion').strip()}"
    own_files = sorted(str(binary.relative_to(tree)) for binary in own)
    (tree / "CONTENTS.txt").write_text(notices.contents(title, own_files, packages))
    (tree / "THIRD-PARTY-NOTICES.txt").write_text(notices.notices(packages))

    dist.mkdir(exist_ok=True)
    archive(debug, dist / f"{debug.name}.tar")
    archive(tree, dist / f"{name}.tar.gz")
    return dist / f"{name}.tar.gz"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        build, environment, dist = (Path(argument).resolve() for argument in sys.argv[1:])
        print(write_bundle(build, environment, dist, Path(directory).resolve()))
