# shellcheck shell=bash
# ./run test and ./run stress.

readonly TEST_PARTS=(lint rust java trino presto hadoop)
readonly SHUTTLE_TESTS=(--locked -p nearside-store --features shuttle --test protocols)

# Sums one attribute over Gradle's JUnit reports.
count_java_tests() {
  find {java-shim,tests}/*/build/test-results -name 'TEST-*.xml' \
    -exec sed -n "s/^<testsuite .* $1=\"\([0-9]*\)\".*/\1/p" {} + 2>/dev/null |
    awk '{ sum += $1 } END { print sum + 0 }' || true
}

# Runs a linter. If it cannot be installed, that is an error in CI and a warning elsewhere.
run_linter() {
  local name=$1 version=$2
  shift 2
  if find_command "$name" "$version"; then
    "$name" "$@"
  else
    report_missing_tool "$name"
  fi
}

run_lints() {
  cargo fmt --check
  run_linter cargo-deny 0.19.0 --locked check --hide-inclusion-graph licenses bans sources
  run_linter cargo-machete 0.9.1 native
  run_linter shellcheck 0.11.0 --external-sources --check-sourced run .ci/run tests/benchmarks/advisor.sh
  run_linter actionlint 1.7.12
  check_crate_boundaries
  cargo clippy --workspace --all-targets --locked -- -D warnings
  cargo clippy "${SHUTTLE_TESTS[@]}" -- -D warnings
}

# Each rule is a crate, and the crates that it must not depend on, directly or indirectly.
check_crate_boundaries() {
  local rule dependencies
  for rule in 'placement store' 'metadata store' 'policy store|advisor' 'columnar store|cache' 'scan advisor'; do
    dependencies=$(cargo tree --locked --edges normal --package "nearside-${rule% *}" --prefix none)
    if grep -E "^nearside-(${rule#* }) " <<<"$dependencies"; then
      fail "nearside-${rule% *} must not depend on the crates above"
    fi
  done
}

run_rust_tests() {
  cargo test --workspace --locked
  cargo test "${SHUTTLE_TESTS[@]}"
  if [[ -n ${NEARSIDE_CORPUS:-} ]]; then
    cargo test --workspace --locked --test footers -- --ignored corpus
  fi
}

is_selected() {
  is_member "$1" "${SELECTED_PARTS[@]}"
}

# Sets BUILD_TASKS, which need no native library, and TEST_TASKS, which do.
select_gradle_tasks() {
  BUILD_TASKS=() TEST_TASKS=()
  # The longest tasks come first, because Gradle starts them in this order.
  if is_selected trino || is_selected presto; then
    BUILD_TASKS+=(:integration-tests:testClasses :trino:compileJava :presto:compileJava)
    TEST_TASKS+=(:integration-tests:test)
    is_selected trino || TEST_TASKS+=(-Pengine=presto)
    is_selected presto || TEST_TASKS+=(-Pengine=trino)
  fi
  if is_selected presto; then
    BUILD_TASKS+=(:test-fixtures:prestoServer)
  fi
  if is_selected trino; then
    TEST_TASKS+=(:benchmarks:test)
  fi
  if is_selected hadoop; then
    BUILD_TASKS+=(:test-fixtures:classes :hadoop:compileJava)
    TEST_TASKS+=(:hadoop-tests:test)
  fi
  if is_selected java; then
    BUILD_TASKS+=(:trino:compileJava :presto:compileJava)
    TEST_TASKS+=(unitTest)
  fi
  if is_selected lint; then
    BUILD_TASKS+=(lint)
  fi
}

# Runs the named parts, or all of them. The Rust checks run in parallel with the Java compilation, and
# the Java tests follow: their servers need every core, and start very slowly beside a compiler.
run_tests() {
  local part
  for part in "$@"; do
    is_member "$part" "${TEST_PARTS[@]}" || fail "unknown part '$part'; the parts are: ${TEST_PARTS[*]}"
  done
  SELECTED_PARTS=("$@")
  (($# > 0)) || SELECTED_PARTS=("${TEST_PARTS[@]}")
  if is_selected lint; then
    require_cargo_command fmt rustfmt
    require_cargo_command clippy clippy
  fi
  select_gradle_tasks
  ((${#BUILD_TASKS[@]} == 0)) || prepare_servers

  # The tests use the library of the dev profile, which shares its build with the Rust tests.
  GRADLE_OPTIONS+=(-PnativeProfile=dev -x nativeLibrary)
  local rust_job status=0
  mkdir -p build
  (
    ((${#TEST_TASKS[@]} == 0)) || cargo build --workspace --lib --locked --target-dir target
    ! is_selected rust || run_rust_tests
    ! is_selected lint || run_lints
  ) &> >(tee build/rust-checks.log) &
  rust_job=$!
  ((${#BUILD_TASKS[@]} == 0)) || run_gradle "${BUILD_TASKS[@]}" || status=$?
  wait "$rust_job" || {
    status=$?
    echo "A Rust build, test or linter failed. The end of build/rust-checks.log:" >&2
    tail -n 60 build/rust-checks.log >&2
  }
  if ((${#TEST_TASKS[@]} > 0)); then
    # Without their reports the tests run again, so the counts below are of this run only.
    rm -rf {java-shim,tests}/*/build/test-results
    ((status != 0)) || run_gradle --continue "${TEST_TASKS[@]}" || status=$?
  fi
  report_test_counts
  return "$status"
}

report_test_counts() {
  local passed_count failed_count java_failed_count
  read -r passed_count failed_count < <(
    awk '/^test result:/ { passed += $4; failed += $6 } END { print passed + 0, failed + 0 }' build/rust-checks.log
  )
  if ((${#TEST_TASKS[@]} > 0)); then
    java_failed_count=$(($(count_java_tests failures) + $(count_java_tests errors)))
    passed_count=$((passed_count + $(count_java_tests tests) - $(count_java_tests skipped) - java_failed_count))
    failed_count=$((failed_count + java_failed_count))
  fi
  echo "$passed_count passed, $failed_count failed"
}

# The Rust tests as `./run dist` builds for Arm, with the largest pages that its kernels have.
run_emulated_tests() {
  local libraries=/usr/aarch64-linux-gnu
  if ! has_command qemu-aarch64 || [[ ! -d $libraries ]]; then
    fail "please install qemu-user, libc6-arm64-cross and libgcc-s1-arm64-cross"
  fi
  require_cross_tools aarch64
  # With these pages qemu crashes in a backtrace. The tests that are left out start Arm programs
  # of their own, which the kernel cannot run.
  RUST_BACKTRACE=0 CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -p 65536 -L $libraries" \
    cargo-zigbuild test --locked --no-fail-fast --target "aarch64-unknown-linux-gnu.$GLIBC_VERSION" \
    --workspace --exclude nearside-cli -- --skip killed_process
}

run_stress() {
  local seconds=300
  if (($# > 0)); then
    [[ $# == 2 && $1 == --fuzz && $2 =~ ^[1-9][0-9]*$ ]] || fail "stress takes only --fuzz SECONDS"
    seconds=$2
  fi
  export NEARSIDE_STRESS=1
  cargo test --locked -p nearside-store --test tiers -- --include-ignored --nocapture
  run_tests rust trino presto

  local host flags='--cfg fuzzing -Cpasses=sancov-module -Copt-level=3' option
  host=$(rustc --print host-tuple)
  for option in level=4 inline-8bit-counters pc-table trace-compares; do
    flags+=" -Cllvm-args=-sanitizer-coverage-$option"
  done
  mkdir -p "$CACHE/fuzz"
  # With --target, the flags do not apply to build scripts.
  RUSTFLAGS=$flags cargo run --locked -p nearside-fuzz --target "$host" -- \
    -max_total_time="$seconds" -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$CACHE/" "$CACHE/fuzz"
}
