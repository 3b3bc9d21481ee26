#!/usr/bin/env bash
# Sourced by ./run: gets what a command needs, from Debian's packages or else from conda-forge.

packaging=plugin_api/packaging
conda_dir=$PWD/build-conda
preset=release
export ACKLINE_PYTHON=/usr/bin/python3

# gRPC's CMake package does not load without protobuf-compiler-grpc, and CPack needs file.
declare -A debian_packages=(
  [build]='g++ cmake ninja-build ccache pkgconf libprotobuf-dev protobuf-compiler
    protobuf-compiler-grpc libgrpc++-dev libssl-dev zlib1g-dev librdkafka-dev libprotozero-dev
    libspdlog-dev libcli11-dev prometheus-cpp-dev libcurl4-openssl-dev libsqlite3-dev
    libdeflate-dev libpq-dev'
  [servers]='default-jre-headless maven python3-confluent-kafka postgresql'
  [test]='libgtest-dev libgmock-dev git file openssl prometheus abigail-tools python3-venv
    python3-pytest python3-pytest-timeout python3-pytest-xdist python3-websocket python3-protobuf
    python3-grpcio python3-yaml dpkg-dev libjansson-dev nginx-light systemd procps'
  [lint]='clang-format-16 clang-tidy-22 libclang-rt-22-dev shellcheck black flake8'
  [fuzz]='clang-16 libclang-rt-16-dev sqlite3 python3-protobuf'
  [release]='debootstrap'
)

debian=$(sed -n 's/^VERSION_CODENAME=\(bookworm\|trixie\)$/\1/p' /etc/os-release 2>/dev/null) || true
if [[ $debian == bookworm ]]; then
  debian_packages[build]+=' libboost1.81-dev'
  debian_packages[test]+=' clang-16'
  # Its plain cargo is too old.
  command -v cargo >/dev/null || debian_packages[test]+=' cargo-web rust-web-clippy rustfmt-web'
else
  debian_packages[build]+=' libboost-dev'
  debian_packages[test]+=' clang'
  command -v cargo >/dev/null || debian_packages[test]+=' cargo'
fi

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

apt_install() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  printf 'Installing with apt-get: %s\n' "${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# conda_create NAME LIST [OPTION...] makes build-conda/NAME, unless it was made from that list.
conda_create() {
  local prefix=$conda_dir/$1 list=$2
  cmp -s "$list" "$prefix/made-from.txt" && return
  printf 'Installing with micromamba, into %s: the packages in %s\n' "$prefix" "$list" >&2
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    --file "$list" "${@:3}" >&2
  cp "$list" "$prefix/made-from.txt"
  # Backup tools, and the test of the docs' links, then leave the folder alone.
  echo 'Signature: 8a477f597d28d172789f06886806bc55' >"$conda_dir/CACHEDIR.TAG"
}

use_conda_toolchain() {
  local prefix=$conda_dir/toolchain
  [[ $(uname -m) == x86_64 ]] || fail "$packaging/toolchain.txt is pinned for x86-64 only."
  # It is headers alone, and the one library that does not come from conda-forge.
  if [[ ! -d /usr/include/protozero ]]; then
    command -v apt-get >/dev/null ||
      fail "Install protozero's headers in /usr/include. Their package is often protozero-devel."
    apt_install libprotozero-dev
  fi
  conda_create toolchain "$packaging/toolchain.txt"
  ln -sfn /usr/include/protozero "$prefix/include/protozero"
  export PATH=$prefix/bin:$PATH CC=$prefix/bin/gcc CXX=$prefix/bin/g++ CMAKE_PREFIX_PATH=$prefix
  export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
  preset=conda
}

configure() { cmake --preset "$preset" --log-level=WARNING "$@" >&2; }

# install GROUP... takes keys of debian_packages.
install() {
  local group names='' packages
  for group; do names+=" ${debian_packages[$group]}"; done
  read -ra packages <<<"${names//$'\n'/ }"
  if [[ $debian ]]; then
    apt_install "${packages[@]}"
  elif command -v micromamba >/dev/null; then
    if [[ $* == *servers* ]]; then
      conda_create tools "$packaging/test-tools.txt"
      export PATH=$conda_dir/tools/bin:$PATH ACKLINE_PYTHON=$conda_dir/tools/bin/python3
    fi
    use_conda_toolchain
  else
    printf '%s\n' "This is not Debian 12 or 13, and there is no micromamba, so nothing is installed." \
      "Install micromamba, and this gets what it needs from conda-forge. Or install your" \
      "system's equivalents of these packages of Debian 13:" "  ${packages[*]}" >&2
    hash cmake ninja ccache c++ 2>/dev/null || exit 1
  fi
}
