"""The installed tree, the packages, and the ways in which a build can depend on Ackline."""

import json
import os
import shutil
import tarfile

import pytest

from support.gateway import Gateway
from support.processes import BUILD_DIR, SOURCE_DIR, Process, run
from support.tools import build_option, build_with_cmake, dynamic_section, exported_symbols
from support.tools import links_grpc_statically

PLUGINS = [
    "chain_depth1.so",
    "chain_pipelined.so",
    "entry_ep3.so",
    "feed_dropcopy.so",
    "feed_kafka.so",
    "policy_limits.so",
    "replica_postgres.so",
    "telemetry_otlp.so",
    "telemetry_prometheus.so",
]
PRINTS_VERSION = """#include <ackline/runtime.h>
#include <stdio.h>
int main(void) { return puts(ackline_version_string()) < 0; }
"""
SDK_PLUGIN = """#include <ackline/sdk/telemetry_plugin.hpp>
struct Quiet {
  Quiet(ackline::sdk::Config&, const ackline::sdk::Host&) {}
  std::string start() { return ""; }
  void stop() {}
  std::string render() { return "nothing to say"; }
};
ACKLINE_DEFINE_PLUGIN(ACKLINE_KIND_TELEMETRY, "quiet", "1.0.0", "{}",
                      ackline::sdk::telemetry_api<Quiet>)
"""


def write_project(directory, languages, *lines):
    head = ["cmake_minimum_required(VERSION 3.25)", f"project(user {languages})"]
    (directory / "CMakeLists.txt").write_text("\n".join([*head, *lines]))
    return directory


def files_under(root):
    return {path.relative_to(root) for path in root.rglob("*") if not path.is_dir()}


@pytest.mark.parametrize("compiler", ["cc -xc -std=c11", "c++ -xc++ -std=c++11"])
def test_each_public_header_compiles_alone(installed, compiler):
    headers = sorted(installed.glob("include/ackline/*.h"))
    assert len(headers) == 10
    strict = "-Wall -Wextra -Wpedantic -Wconversion -Werror -fsyntax-only"
    run(*compiler.split(), *strict.split(), *headers)


def test_modules_export_one_symbol_and_nothing_needs_libprotobuf(installed):
    plugins = sorted(installed.glob("lib/ackline/*"))
    assert [path.name for path in plugins] == PLUGINS
    for plugin in plugins:
        assert exported_symbols(plugin) == {"ackline_plugin_entry"}, plugin
    for binary in [*plugins, installed / "lib/libackline.so"]:
        needed = run("ldd", binary).stdout
        assert "libc.so" in needed and "libprotobuf" not in needed
        assert "libgrpc" not in needed or not links_grpc_statically()


def test_the_moved_tree_refers_to_no_other(installed):
    assert dynamic_section(installed / "lib/libackline.so", "SONAME") == ["libackline.so.1"]
    assert f"{installed}/bin/../lib/libackline.so.1" in run("ldd", installed / "bin/ackline").stdout
    for binary in [*installed.glob("bin/*"), *installed.glob("lib/**/*.so")]:
        for folders in dynamic_section(binary, "RUNPATH"):
            assert all(folder.startswith("$ORIGIN") for folder in folders.split(":")), binary
    for path in [*installed.glob("lib/cmake/*/*"), *installed.glob("lib/pkgconfig/*")]:
        assert str(SOURCE_DIR) not in path.read_text() and str(BUILD_DIR) not in path.read_text()


def test_pkg_config(installed, tmp_path):
    env = {"PKG_CONFIG_PATH": f"{installed}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{installed}/lib"}
    (tmp_path / "main.c").write_text(PRINTS_VERSION)
    flags = run("pkg-config", "--cflags", "--libs", "ackline", env=env).stdout.split()
    run("cc", tmp_path / "main.c", "-o", tmp_path / "main", *flags)
    version = run("pkg-config", "--modversion", "ackline", env=env).stdout
    assert run(tmp_path / "main", env=env).stdout == version


def test_a_plugin_on_the_installed_sdk_conforms(installed, tmp_path):
    (tmp_path / "quiet.cpp").write_text(SDK_PLUGIN)
    write_project(
        tmp_path,
        "CXX",
        "find_package(Ackline 0.1 REQUIRED COMPONENTS sdk)",
        "ackline_add_plugin(telemetry_quiet quiet.cpp)",
        "target_link_libraries(telemetry_quiet PRIVATE Ackline::sdk)",
        f"add_subdirectory({installed}/share/doc/ackline/examples/lot_size_policy policy)",
    )
    build = build_with_cmake(tmp_path, tmp_path / "build", f"-DCMAKE_PREFIX_PATH={installed}")
    for plugin in (build / "telemetry_quiet.so", build / "policy/policy_lot_size.so"):
        assert exported_symbols(plugin) == {"ackline_plugin_entry"}
        assert "passes all" in run(installed / "bin/ackline", "validate", plugin).stdout


def test_fetch_content_from_a_git_url(installed, tmp_path):
    origin = tmp_path / "origin"
    for folder in ("plugin_api", "plugins", "protos", "migrations"):
        shutil.copytree(SOURCE_DIR / folder, origin / folder)
    shutil.copy(SOURCE_DIR / "CMakeLists.txt", origin)
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in ("init -b main", "add .", "commit --no-gpg-sign --no-verify -m test"):
        run(*git, *step.split())
    (tmp_path / "main.c").write_text(PRINTS_VERSION)
    write_project(
        tmp_path,
        "C",
        "include(FetchContent)",
        f"FetchContent_Declare(Ackline GIT_REPOSITORY file://{origin} GIT_TAG main)",
        "FetchContent_MakeAvailable(Ackline)",
        "add_executable(host main.c)",
        "target_link_libraries(host PRIVATE Ackline::runtime)",
        f"ackline_add_plugin(feed_old {SOURCE_DIR}/tests/abi/old_feed.c)",
        "target_link_libraries(feed_old PRIVATE jansson)",
    )
    # The runtime takes minutes to compile, so the host is only planned and the plugin is built.
    grpc = f"-DACKLINE_STATIC_GRPC={build_option('ACKLINE_STATIC_GRPC')}"
    build = build_with_cmake(tmp_path, tmp_path / "build", grpc, target="feed_old")
    assert "passes all" in run(installed / "bin/ackline", "validate", build / "feed_old.so").stdout
    assert "libackline.so.1" in run("ninja", "-C", build, "-t", "commands", "host").stdout


def test_the_deb_and_the_tarball_hold_the_installed_tree(installed, tmp_path):
    if not links_grpc_statically():
        pytest.skip("CPack's packages are for a build on Debian's libraries")
    run("cpack", "--config", BUILD_DIR / "CPackConfig.cmake", "-B", tmp_path, timeout_s=500)
    (deb,), (tarball,) = tmp_path.glob("ackline_*.deb"), tmp_path.glob("ackline-*.tar.gz")
    depends = run("dpkg-deb", "--field", deb, "Depends").stdout
    assert "librdkafka1" in depends and "libsqlite3-0" in depends
    run("dpkg-deb", "--extract", deb, tmp_path / "deb")
    with tarfile.open(tarball) as archive:
        archive.extractall(tmp_path / "tar")
    for root in (tmp_path / "deb/usr", next((tmp_path / "tar").iterdir())):
        assert files_under(root) == files_under(installed)
        plugin = root / "lib/ackline/chain_pipelined.so"
        assert "passes all" in run(root / "bin/ackline", "validate", plugin).stdout


def test_a_user_who_cannot_write_to_the_tree_trades_and_swaps(installed, cleanup):
    as_user = []
    home = installed.parent / "home"
    home.mkdir()
    if os.geteuid() == 0:
        os.chown(home, 65534, 65534)
        as_user = "setpriv --reuid 65534 --regid 65534 --clear-groups --pdeathsig KILL".split()
    assert run(*as_user, "touch", installed / "lib/ackline/new", status=1)
    # Nor is there a temporary folder to copy plugins into.
    env = {"TMPDIR": str(installed)}
    simulator = [*as_user, installed / "bin/ackline-sim", "--dir", home]
    market = cleanup.enter_context(Process(simulator, home / "sim.log", env)).read_json()

    program = [*as_user, installed / "bin/ackline"]
    gateway = cleanup.enter_context(Gateway(home / "ackline.json", env, program=program))
    session = gateway.session(market["accounts"][0])
    session.rest(market["symbols"][0])
    ctl = [*program, "ctl", "--config", gateway.config_path, "--json"]
    for swap in ("feed dropcopy", "chain depth1", "telemetry prometheus"):
        assert json.loads(run(*ctl, "swap", *swap.split()).stdout)["ok"]
        session.rest(market["symbols"][0])
    assert gateway.stop() == 0
