#!/usr/bin/python3
"""Freezes the public headers as vMAJOR.MINOR: a copy, layout assertions and an abidiff baseline.

To grow the ABI, raise ACKLINE_ABI_MINOR and run this. Earlier versions' folders stay, and the
tests hold the headers to each of them. It refuses a version that is frozen already.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "plugin_api/include"
PRELUDE = "#include <ackline/explain.h>\n"  # It includes all the others.

# A struct that begins with struct_size may grow at its end. Nothing else may change.
ASSERTIONS = """\
#define SIZE(t, size) _Static_assert(sizeof(t) == (size), #t " changed its size");
#define LEAST(t, size) _Static_assert(sizeof(t) >= (size), #t " shrank");
#define ALIGN(t, size) _Static_assert(_Alignof(t) == (size), #t " changed its alignment");
#define AT(f, at, size) \\
  _Static_assert(offsetof(T, f) == (at) && sizeof(((T*)0)->f) == (size), #f " moved or changed");
#define IS(name, value) _Static_assert((name) == (value), #name " changed its value");
"""


def declarations(include: Path) -> str:
    text = "".join(path.read_text() for path in sorted(include.glob("ackline/*.h")))
    return re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)


def structs(include: Path) -> dict[str, list[str]]:
    """The names of each struct's fields."""
    field = re.compile(r"\(\*(\w+)\)|(\w+)(?:\[\d+\])?$")
    return {
        name: [field.search(each).expand(r"\1\2") for each in body.split(";")[:-1]]
        for name, body in re.findall(r"struct (\w+) \{(.*?)\}", declarations(include), re.DOTALL)
    }


def functions(include: Path) -> list[str]:
    return re.findall(r"^ACKLINE_EXPORT [^(]*?(\w+)\(", declarations(include), re.MULTILINE)


def prototypes(include: Path) -> str:
    return "\n".join(re.findall(r"^ACKLINE_EXPORT [^;]*;", declarations(include), re.MULTILINE))


def constants(include: Path) -> list[str]:
    enums = " ".join(re.findall(r"enum \{(.*?)\}", declarations(include), re.DOTALL))
    return re.findall(r"ACKLINE_\w+", enums) + ["ACKLINE_ABI_MAJOR", "ACKLINE_MAX_NAME_SIZE"]


def frozen_dir(include: Path = INCLUDE) -> Path:
    numbers = re.findall(r"#define ACKLINE_ABI_M\w+ (\d+)", declarations(include))
    return HERE / f"v{'.'.join(numbers)}"


def compile_c(source: str, include: Path, output: Path, *options: str) -> Path:
    command = ["cc", "-std=c11", f"-I{include}", *options, "-o", output, "-xc", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    return output


def build_surface(include: Path, directory: Path) -> Path:
    """A library whose debug information holds every type, even those behind a void pointer."""
    types = [f"{name}* type_{name};" for name in structs(include)]
    calls = [f"__typeof__({name})* call_{name};" for name in functions(include)]
    source = PRELUDE + "\n".join(types + calls)
    return compile_c(source, include, directory / "surface.so", "-g", "-shared", "-fPIC")


def layout_assertions(directory: Path) -> str:
    lines = []
    for name, fields in structs(INCLUDE).items():
        size = "LEAST" if fields[0] == "struct_size" else "SIZE"
        lines.append(
            rf'printf("\n#define T {name}\n{size}(T, %zu) ALIGN(T, %zu)\n", '
            f"sizeof({name}), _Alignof({name}));"
        )
        lines += [
            rf'printf("AT({f}, %zu, %zu)\n", offsetof({name}, {f}), sizeof((({name}*)0)->{f}));'
            for f in fields
        ]
        lines.append('puts("#undef T");')
    lines += [rf'printf("IS({name}, %d)\n", {name});' for name in constants(INCLUDE)]
    source = f"{PRELUDE}#include <stdio.h>\nint main(void) {{ {' '.join(lines)} }}"
    measured = subprocess.check_output([compile_c(source, INCLUDE, directory / "probe")], text=True)
    # Three assertions to a line.
    measured = re.sub(
        r"^((?:AT|IS).*)\n((?:AT|IS).*)\n((?:AT|IS).*)", r"\1 \2 \3", measured, 0, re.M
    )
    return f"/* Written by freeze.py, for 64-bit Linux. */\n{PRELUDE}{ASSERTIONS}{measured}"


def freeze() -> None:
    target = frozen_dir()
    if target.exists():
        sys.exit(f"{target.name} is frozen already; raise ACKLINE_ABI_MINOR first")
    shutil.copytree(INCLUDE, target)
    with tempfile.TemporaryDirectory() as scratch:
        (target / "layout.inc").write_text(layout_assertions(Path(scratch)))
        options = ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-architecture"]
        surface = build_surface(INCLUDE, Path(scratch))
        (target / "baseline.abi").write_bytes(subprocess.check_output(["abidw", *options, surface]))
    print(f"froze {target.name}")


if __name__ == "__main__":
    freeze()
