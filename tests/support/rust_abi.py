"""Compares ackline-sys with the C headers. The C compiler gives the numbers, and rustc the verdict.

A declaration that this cannot read is an error, so nothing in a header goes unchecked.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from support.processes import run

SCALARS = {"char": "c_char", "int": "c_int", "void": "c_void", "size_t": "usize", "double": "f64"}
SCALARS |= {f"int{bits}_t": f"i{bits}" for bits in (8, 16, 32, 64)}
SCALARS |= {f"uint{bits}_t": f"u{bits}" for bits in (8, 16, 32, 64)}


@dataclass
class Declarations:
    """Each by its name, with types in Rust's syntax."""

    constants: list[str] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    opaque: list[str] = field(default_factory=list)
    structs: dict[str, dict[str, str]] = field(default_factory=dict)
    functions: dict[str, str] = field(default_factory=dict)

    def names(self) -> set[str]:
        return {*self.constants, *self.aliases, *self.opaque, *self.structs, *self.functions}


def rust_type(c_type: str) -> str:
    const, base, stars = re.fullmatch(r"(const )?(?:struct )?(\w+)(\**)", c_type.strip()).groups()
    result = SCALARS.get(base, base)
    for depth in range(len(stars)):
        result = ("*const " if const and depth == 0 else "*mut ") + result
    return result


def signature(returns: str, parameters: str) -> str:
    named = [] if parameters == "void" else map(variable, parameters.split(","))
    result = "" if returns == "void" else f" -> {rust_type(returns)}"
    return f"({', '.join(f'{name}: {kind}' for name, kind in named)}){result}"


def variable(text: str) -> tuple[str, str]:
    """The name and type of a field, a parameter or a typedef."""
    if pointer := re.fullmatch(r"(.+?) \(\*(\w+)\)\((.*)\)", text.strip()):
        return pointer[2], f'Option<unsafe extern "C" fn{signature(pointer[1], pointer[3])}>'
    kind, name, length = re.fullmatch(r"(.+) (\w+)(?:\[(\d+)\])?", text.strip()).groups()
    return name, f"[{rust_type(kind)}; {length}]" if length else rust_type(kind)


def read_header(header: Path, found: Declarations) -> None:
    text = re.sub(r"/\*.*?\*/|#ifdef __cplusplus.*?#endif", "", header.read_text(), flags=re.S)
    found.constants += re.findall(r"^#define (?!ACKLINE_EXPORT )(\w+) +\S", text, re.M)
    text = " ".join(re.sub(r"^#.*", "", text, flags=re.M).split())
    for each in map(str.strip, re.findall(r"((?:[^;{]|\{.*?\})+);", text)):
        if match := re.fullmatch(r"enum \{(.*)\}", each):
            found.constants += [item.split()[0] for item in match[1].split(",") if item.strip()]
        elif match := re.fullmatch(r"typedef struct (\w+) \{(.*); \} \1", each):
            found.structs[match[1]] = dict(map(variable, match[2].split(";")))
        elif match := re.fullmatch(r"typedef struct (\w+) \1", each):
            found.opaque.append(match[1])
        elif each.startswith("typedef "):
            found.aliases.update([variable(each.removeprefix("typedef "))])
        elif match := re.fullmatch(r"ACKLINE_EXPORT (.+?) (\w+)\((.*)\)", each):
            found.functions[match[2]] = signature(match[1], match[3])
        elif not re.fullmatch(r"struct \w+", each):
            raise ValueError(f"{header.name}: cannot read {each}")


def in_rust(name: str) -> str:
    return "r#type" if name == "type" else name


def number_checks(found: Declarations, headers: list[Path], scratch: Path) -> list[str]:
    pairs = [(name, name) for name in found.constants]
    for name, fields in found.structs.items():
        pairs.append((f"sizeof({name})", f"size_of::<{name}>()"))
        pairs.append((f"_Alignof({name})", f"align_of::<{name}>()"))
        pairs += [(f"offsetof({name}, {f})", f"offset_of!({name}, {in_rust(f)})") for f in fields]
    lines = [f'#include "{header}"' for header in headers] + ["#include <stdio.h>", "int main() {"]
    lines += [f'printf("%lld\\n", (long long){in_c});' for in_c, _ in pairs] + ["}"]
    (scratch / "numbers.c").write_text("\n".join(lines))
    run("cc", scratch / "numbers.c", "-o", scratch / "numbers")
    values = run(scratch / "numbers").stdout.split()
    return [
        f"const _: () = assert!({rust} as i64 == {value});"
        for (_, rust), value in zip(pairs, values, strict=True)
    ]


def type_checks(found: Declarations) -> list[str]:
    lines = [f"const _: fn({name}) -> {kind} = |it| it;" for name, kind in found.aliases.items()]
    for name, kind in found.functions.items():
        lines.append(f'const _: unsafe extern "C" fn{kind} = {name};')
    for name, fields in found.structs.items():
        # A pattern with no ".." fails on a field that only Rust has.
        pattern = ", ".join(f"{in_rust(each)}: _" for each in fields)
        lines.append(f"const _: fn({name}) = |{name} {{ {pattern} }}| ();")
        # Behind *mut, one type is never coerced to another.
        lines += [
            f"const _: fn(&mut {name}) -> *mut {kind} = |it| &raw mut it.{in_rust(each)};"
            for each, kind in fields.items()
        ]
    return lines


def differences(include: Path, crate: Path, scratch: Path) -> str:
    """Empty if the crate declares exactly what the headers in that folder do."""
    headers, found = sorted(include.glob("*.h")), Declarations()
    for header in headers:
        read_header(header, found)
    source = "".join(path.read_text() for path in (crate / "src").glob("*.rs"))
    declared = set(re.findall(r"pub (?:const|type|struct|fn) (ackline_\w+)", source, re.I))
    if only_one := declared ^ found.names():
        return f"only on one side: {sorted(only_one)}"
    lines = ["use {ackline_sys::*, std::ffi::*, std::mem::offset_of};"]
    lines += number_checks(found, headers, scratch) + type_checks(found)
    (scratch / "checks.rs").write_text("\n".join(lines))
    rustc = ["rustc", "--edition=2024", "--crate-type=lib", "--emit=metadata", "--out-dir", scratch]
    run(*rustc, "--crate-name=ackline_sys", crate / "src/lib.rs")
    extern = f"--extern=ackline_sys={scratch}/libackline_sys.rmeta"
    result = run(*rustc, extern, scratch / "checks.rs", status=None)
    return (result.stderr or "rustc failed") if result.returncode else ""
