# shellcheck shell=bash
# ./run dist.

# The glibc version of RHEL 8. The official Trino image has a later one.
readonly GLIBC_VERSION=2.28
readonly ARCHITECTURES=(x86_64 aarch64)

write_dist() {
  local architecture targets=()
  require_cross_tools "${ARCHITECTURES[@]}"
  for architecture in "${ARCHITECTURES[@]}"; do
    targets+=(--target "$architecture-unknown-linux-gnu.$GLIBC_VERSION")
  done
  echo "Building for ${ARCHITECTURES[*]}; the first time, this takes several minutes." >&2
  # Panic messages would otherwise contain this machine's paths.
  RUSTFLAGS="--remap-path-prefix=${CARGO_HOME:-$HOME/.cargo}/registry/src=crates" \
    cargo-zigbuild build --quiet --release --locked -p nearside-jni -p nearside-cli --target-dir target "${targets[@]}"
  # The option stays set, so that `./run test --docker` tests these jars.
  GRADLE_OPTIONS+=("-Parchitectures=${ARCHITECTURES[*]}")
  run_gradle --quiet dist
  for architecture in "${ARCHITECTURES[@]}"; do
    cp "target/$architecture-unknown-linux-gnu/release/nearside" "build/dist/nearside-$architecture"
  done
  cp "build/dist/nearside-$(uname -m)" build/dist/nearside
  write_checksums build/dist
  ls build/dist/*
}

# Lists every other file of directory in its SHA256SUMS.
write_checksums() {
  local directory=$1 checksums
  rm -f "$directory/SHA256SUMS"
  checksums=$(cd "$directory" && sha256sum -- *)
  echo "$checksums" >"$directory/SHA256SUMS"
}
