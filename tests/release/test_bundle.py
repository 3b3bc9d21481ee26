"""What only the release bundle promises. ./run release runs these, with ACKLINE_BUNDLE set."""

import re
import tarfile
from pathlib import Path

from support.foreign_host import trade_in_a_crowded_host
from support.processes import PRODUCT_DIR, SOURCE_DIR, run

GLIBC = re.compile(r"(ld-linux-x86-64|lib(c|m|dl|rt|pthread|resolv))\.so\.\d$")
FILES = [path for path in PRODUCT_DIR.rglob("*") if path.is_file() and not path.is_symlink()]
BINARIES = [path for path in FILES if path.read_bytes().startswith(b"\x7fELF")]
OWN = [path for path in BINARIES if path.parent.name != "ackline-libs"]


def test_it_asks_the_system_for_glibc_2_28_and_nothing_else():
    assert len(OWN) == 12
    for binary in BINARIES:
        versions = re.findall(r"Name: GLIBC_2\.(\d+)", run("readelf", "-V", binary).stdout)
        assert max(map(int, versions), default=0) <= 28, binary
        for path in re.findall(r"=> (.*?)(?: \(|$)", run("ldd", binary).stdout, re.M):
            assert path.startswith(str(PRODUCT_DIR)) or GLIBC.search(path), (binary, path)


def test_no_file_names_the_machine_that_built_it():
    for path in FILES:
        content = path.read_bytes()
        assert bytes(SOURCE_DIR) not in content and b"build-conda/shipped" not in content, path


def test_each_binary_is_listed_and_each_package_has_its_notice():
    contents = (PRODUCT_DIR / "CONTENTS.txt").read_text()
    listed = re.findall(r"^  ((?:bin|lib)/.*)", contents, re.M)
    assert sorted(listed) == sorted(str(path.relative_to(PRODUCT_DIR)) for path in BINARIES)
    packages = dict(re.findall(r"^(\S+) (\S+) \(", contents, re.M))
    assert {"librdkafka", "libsqlite", "libgrpc", "openssl", "protozero"} <= packages.keys()
    notices = (PRODUCT_DIR / "THIRD-PARTY-NOTICES.txt").read_text()
    for name, version in packages.items():
        assert f"\n{name} {version}: " in notices


def test_the_debug_symbols_are_apart_and_fit(tmp_path):
    version = run(PRODUCT_DIR / "bin/ackline", "--version").stdout.split()[1]
    (archive,) = SOURCE_DIR.glob(f"dist/ackline-{version}-*-debug.tar")
    with tarfile.open(archive) as symbols:
        symbols.extractall(tmp_path)
    for binary in OWN:
        assert ".debug_info" not in run("readelf", "--sections", binary).stdout
        (build_id,) = re.findall(r"Build ID: (\w+)", run("readelf", "--notes", binary).stdout)
        (debug,) = tmp_path.glob(f"*/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
        for address in re.findall(
            r"(\w+) T ackline_(?:plugin_entry|runtime_poll)", exports(binary)
        ):
            assert re.search(r"\.cpp:\d+", run("addr2line", "-e", debug, address).stdout)


def exports(binary):
    return run("nm", "--dynamic", "--defined-only", binary).stdout


def test_only_the_c_api_and_glibc_cross_between_the_bundle_and_a_host(start_simulator, tmp_path):
    env = {"LD_BIND_NOW": "1", "LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": str(tmp_path / "ld")}
    trade_in_a_crowded_host(start_simulator("--host-config"), env)

    def is_bundled(path):
        return path.startswith((str(PRODUCT_DIR), "/proc/"))  # A plugin's copy is in memory.

    pattern = r"binding file (\S+) \[\d+\] to (\S+) \[\d+\]: \w+ symbol `(.*?)'"
    bindings = [
        each for log in tmp_path.glob("ld.*") for each in re.findall(pattern, log.read_text())
    ]
    names = {name for _, _, name in bindings}
    for name in ("SSL_new", "grpc_init", "rd_kafka_new", "sqlite3_exec"):
        assert {name, f"{name}.ackline"} <= names
    of_glibc = {
        line.split()[-1].split("@")[0]
        for owner in {owner for _, owner, _ in bindings if GLIBC.search(owner)}
        for line in exports(Path(owner)).splitlines()
    }
    crossing = {name for user, owner, name in bindings if is_bundled(user) != is_bundled(owner)}
    assert {name for name in crossing - of_glibc if not name.startswith("ackline_")} == set()
