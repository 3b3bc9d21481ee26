"""Every public header compiles alone, without a warning, under GCC and Clang."""

import shutil

import pytest

from support.processes import SOURCE_DIR, run
from support.tools import needs

INCLUDE, SDK = SOURCE_DIR / "plugin_api/include", SOURCE_DIR / "plugin_api/sdk"
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Werror", "-fsyntax-only"]


@pytest.mark.parametrize(
    "compiler", ["g++", "clang++-16" if shutil.which("clang++-16") else "clang++"]
)
@pytest.mark.parametrize(
    "folder, pattern, language",
    [
        (INCLUDE, "*.h", "-xc -std=c11 -Wpedantic"),
        (INCLUDE, "*.h", "-xc++ -std=c++11 -Wpedantic"),
        (SDK, "*.hpp", "-xc++ -std=c++20"),
    ],
    ids=["abi-c11", "abi-c++11", "sdk-c++20"],
)
def test_each_header_compiles_alone(tmp_path, compiler, folder, pattern, language):
    needs(compiler)
    units = []
    for header in sorted(folder.rglob(pattern)):
        units.append(tmp_path / f"{header.stem}.unit")
        # Twice, which also checks its guard.
        units[-1].write_text(f"#include <{header.relative_to(folder)}>\n" * 2)
    assert units
    run(compiler, *STRICT, f"-I{INCLUDE}", f"-I{folder}", *language.split(), *units, timeout_s=550)
