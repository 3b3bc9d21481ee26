"""Says whose code is in the bundle, in which version, and under what licence."""

import json
from dataclasses import dataclass
from pathlib import Path

from private_libraries import output_of

# Their headers are compiled into Ackline's own files.
COMPILED_IN = ("libboost-headers", "cli11")


@dataclass
class Package:
    name: str
    version: str
    origin: str
    licence: str
    notices: list[Path]
    files: list[str]


def protozero() -> Package:
    version = output_of("dpkg-query", "-W", "-f", "${Version}", "libprotozero-dev")
    notice = Path("/usr/share/doc/libprotozero-dev/copyright")
    return Package("protozero", version, "Debian", "BSD-2-Clause", [notice], [])


def packages_of(libraries: dict[Path, str], environment: Path) -> list[Package]:
    """Takes each copied file of the environment, with its path in the bundle."""
    packages = [protozero()]
    for path in environment.glob("conda-meta/*.json"):
        record = json.loads(path.read_text())
        owned = {environment / name for name in record["files"]}
        files = sorted(name for original, name in libraries.items() if original in owned)
        if not files and record["name"] not in COMPILED_IN:
            continue
        folder = Path(record["extracted_package_dir"])
        notices = sorted(each for each in folder.glob("info/licenses/**/*") if each.is_file())
        notices += sorted(each for each in owned if "licenses" in each.parts)
        origin = f"conda-forge, build {record['build']}"
        packages.append(
            Package(record["name"], record["version"], origin, record["license"], notices, files)
        )
    unclaimed = set(libraries.values()) - {name for each in packages for name in each.files}
    if unclaimed:
        raise LookupError(f"no package owns {sorted(unclaimed)}")
    return sorted(packages, key=lambda each: each.name)


def contents(title: str, own_files: list[str], packages: list[Package]) -> str:
    lines = [title, *(f"  {name}" for name in own_files)]
    for each in packages:
        lines += ["", f"{each.name} {each.version} ({each.origin}): {each.licence}"]
        lines += [f"  {name}" for name in each.files or ["compiled into Ackline's own files"]]
    return "\n".join(lines) + "\n"


def notices(packages: list[Package]) -> str:
    parts = [
        "This bundle holds other people's software, under the licences below. Each library is its\n"
        "origin's build, with its soname, symbols' names and search path changed. The origin\n"
        "has the source and the recipe of each version that CONTENTS.txt lists.\n"
    ]
    for each in packages:
        # SQLite is in the public domain, and has a blessing in place of a licence.
        if not each.notices and each.licence != "blessing":
            raise LookupError(f"{each.name} comes with no licence text")
        parts.append(f"{'=' * 100}\n{each.name} {each.version}: {each.licence}\n{'=' * 100}\n")
        parts += dict.fromkeys(path.read_text(errors="replace") for path in each.notices)
    return "\n".join(parts)
