# shellcheck shell=bash
# Finds the tools that ./run needs, or installs them in the cache directory.

readonly CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/nearside
readonly JAVA_VERSION=25
readonly SEAWEEDFS_VERSION=4.18
GRADLE_VERSION=$(sed -n 's/.*gradle-\(.*\)-bin\.zip$/\1/p' gradle/wrapper/gradle-wrapper.properties)
RUST_VERSION=$(sed -n 's/^rust-version *= *"\(.*\)"/\1/p' Cargo.toml)
PRESTO_VERSION=$(sed -n 's/^prestoVersion=//p' gradle.properties)
readonly GRADLE_VERSION RUST_VERSION PRESTO_VERSION
GRADLE_OPTIONS=()

fail() {
  echo "run: $*" >&2
  exit 1
}

# Usage: is_member VALUE ELEMENT...
is_member() {
  [[ " ${*:2} " == *" $1 "* ]]
}

has_command() {
  command -v "$1" >/dev/null
}

# Prints the directory that holds a conda-forge package, installing it the first time.
conda_package() {
  local name=$1 version=$2
  local prefix=$CACHE/$name-$version
  # The record is written last, so an interrupted installation is done again.
  if ! compgen -G "$prefix/conda-meta/$name-*.json" >/dev/null; then
    has_command micromamba || return 1
    echo "Installing $name $version in $prefix" >&2
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$name=$version" >&2 || return 1
  fi
  echo "$prefix"
}

# Puts a conda-forge package's command on the PATH, and fails if it is neither installed nor installable.
find_command() {
  local name=$1 version=$2 prefix
  if prefix=$(conda_package "$name" "$version"); then
    PATH=$PATH:$prefix/bin
  fi
  has_command "$name"
}

# A missing tool is an error in CI, and otherwise skips the checks that need it.
report_missing_tool() {
  [[ -z ${CI:-} ]] || fail "please install $1, or micromamba"
  echo "Skipping the checks that need $1. Install it, or micromamba, to run them." >&2
}

require_native_tools() {
  [[ $(uname -s) == Linux ]] || fail "Nearside builds on Linux only: use a Linux container or virtual machine, as CONTRIBUTING.md describes"
  has_command cargo || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  local missing=()
  if ! has_command cargo || ! printf '%s\n' "$RUST_VERSION" "$(cargo --version | cut -d' ' -f2)" | sort --check=quiet --version-sort; then
    missing+=("Rust $RUST_VERSION or later, with cargo (https://rustup.rs)")
  fi
  has_command cc || missing+=("a C compiler named cc, to build jemalloc (package gcc)")
  has_command make || missing+=("make, to build jemalloc (package make)")
  ((${#missing[@]} == 0)) || fail "please install:$(printf '\n  - %s' "${missing[@]}")"
}

require_cargo_command() {
  local command=$1 component=$2
  cargo "$command" --version &>/dev/null || { has_command rustup && rustup component add "$component"; } ||
    fail "please install $component, for \`cargo $command\`"
}

is_suitable_jdk() {
  [[ -x $1/bin/javac ]] && grep -qs "^JAVA_VERSION=\"${JAVA_VERSION}[.\"]" "$1/release"
}

# Gradle, Trino and HDFS all run on this one JDK.
find_jdk() {
  local on_path='' candidate prefix
  has_command javac && on_path=$(dirname "$(dirname "$(realpath "$(command -v javac)")")")
  for candidate in "${JAVA_HOME:-}" "$on_path" /usr/lib/jvm/* "$HOME"/.sdkman/candidates/java/* "$HOME"/.jdks/*; do
    if is_suitable_jdk "$candidate"; then
      export JAVA_HOME=$candidate
      return
    fi
  done
  prefix=$(conda_package openjdk "$JAVA_VERSION") ||
    fail "please install JDK $JAVA_VERSION (https://adoptium.net), or point JAVA_HOME at it"
  export JAVA_HOME=$prefix/lib/jvm
}

find_gradle() {
  local prefix
  if has_command gradle && gradle --version 2>/dev/null | grep -x "Gradle $GRADLE_VERSION" >/dev/null; then
    GRADLE=gradle
  elif prefix=$(conda_package gradle "$GRADLE_VERSION"); then
    GRADLE=$prefix/bin/gradle
  else
    GRADLE=./gradlew
  fi
}

# The S3 server of the tests and benchmarks.
find_seaweedfs() {
  local prefix
  if prefix=$(conda_package seaweedfs "$SEAWEEDFS_VERSION"); then
    PATH=$prefix/bin:$PATH
  elif ! has_command weed; then
    report_missing_tool SeaweedFS
  fi
}

# PrestoDB runs on it, and so do the tests of the bridge and of an older Hadoop client.
find_java_8() {
  local candidate
  for candidate in "$(conda_package openjdk 8)" /usr/lib/jvm/* "$HOME"/.sdkman/candidates/java/*; do
    if [[ -x $candidate/bin/java ]] && "$candidate/bin/java" -version 2>&1 | grep 'version "1\.8\.' >/dev/null; then
      GRADLE_OPTIONS+=("-Pjava8Home=$candidate" "-PprestoHome=$CACHE/presto-$PRESTO_VERSION")
      return
    fi
  done
  report_missing_tool "Java 8"
}

prepare() {
  require_native_tools
  find_jdk
  find_gradle
}

# As prepare, with the programs that the tests and benchmarks start.
prepare_servers() {
  prepare
  find_seaweedfs
  find_java_8
  find_command docker-compose 5.5.1 || has_command docker || report_missing_tool docker-compose
}

run_gradle() {
  "$GRADLE" --no-daemon "${GRADLE_OPTIONS[@]}" "$@"
}

# Zig links against any version of glibc, for any processor.
require_cross_tools() {
  local tools=$CACHE/zigbuild-0.25.1 architecture
  if ! has_command cargo-zigbuild; then
    [[ -x $tools/bin/cargo-zigbuild ]] ||
      { python3 -m venv "$tools" && "$tools/bin/pip" install --quiet cargo-zigbuild==0.25.1 ziglang==0.17.1; } ||
      fail "please install cargo-zigbuild and Zig, or python3 with its venv module, which then fetches them"
    PATH=$tools/bin:$PATH
  fi
  for architecture in "$@"; do
    local target=$architecture-unknown-linux-gnu
    [[ -d $(rustc --print target-libdir --target "$target") ]] || { has_command rustup && rustup target add "$target"; } ||
      fail "please install Rust's standard library for $target"
  done
}
