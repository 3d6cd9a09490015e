# shellcheck shell=bash
# Implements `./run demo` and `./run bench`.

# The benchmarks whose results are published, in the order of docs/benchmarks/results.md.
readonly PUBLISHED_BENCHMARKS=(dashboard logs memory tpch tpcds planning cold holdout iceberg s3 presto reads files presto_reads hadoop admin)
# Benchmarks of single components, long runs and faults. They run only when they are named.
readonly OPTIONAL_BENCHMARKS=(shapes footers policy listings rules recording placement advisor sizing stall straggler soak affinity)
readonly REPORTS_DIRECTORY=build/bench
readonly CLASS_PATH_DIRECTORY=tests/benchmarks/build

# Builds the main source set, runs any further Gradle tasks in "$@", and creates $WORK_DIRECTORY.
build_launchers() {
  echo "Building Nearside. The first build also downloads Trino and HDFS, and takes a few minutes." >&2
  run_gradle --quiet :benchmarks:mainLauncher "$@"
  mkdir -p "$CACHE"
  # The caches need a real disk, and /tmp is often a tmpfs.
  WORK_DIRECTORY=$(mktemp -d "$CACHE/work.XXXXXX")
  trap clean_up_benchmark EXIT
}

clean_up_benchmark() {
  if [[ -n ${JAVA_PID:-} ]] && kill "$JAVA_PID" 2>/dev/null; then
    wait "$JAVA_PID" || true
  fi
  rm -rf "$WORK_DIRECTORY"
}

# Usage: run_java SOURCE_SET MAIN_CLASS ARGUMENT...
# The class runs outside Gradle, so no build JVM competes with it. It runs in the background, so a
# signal interrupts `wait` and clean_up_benchmark stops the JVM.
run_java() {
  local source_set=$1 status=0
  shift
  # An argument file avoids the kernel's limit on the length of one argument.
  printf -- '-cp "%s"\n' "$(<"$CLASS_PATH_DIRECTORY/$source_set.classpath")" >"$WORK_DIRECTORY/java.args"
  "$JAVA_HOME/bin/java" -Xmx4g --enable-native-access=ALL-UNNAMED --sun-misc-unsafe-memory-access=allow \
    "@$WORK_DIRECTORY/java.args" "$@" &
  JAVA_PID=$!
  wait "$JAVA_PID" || status=$?
  JAVA_PID=
  return "$status"
}

run_demo() {
  build_launchers
  run_java main io.nearside.tests.demo.Demo "$WORK_DIRECTORY" "$CACHE/tables" "$@"
}

# Usage: run_benchmark NAME OPTION...
run_benchmark() {
  local name=$1 directory=$WORK_DIRECTORY/$1 package=io.nearside.tests.bench
  shift
  mkdir "$directory"
  case $name in
    reads | files) run_java main $package.reads.ReadBenchmarks "$name" "$directory" ;;
    listings | rules | recording | placement) run_java jmh $package.coordinator.CoordinatorBenchmarks "$name" "$directory" ;;
    advisor) tests/benchmarks/advisor.sh "$NEARSIDE_CLI" "$directory" ;;
    presto_reads) run_java main $package.reads.PrestoReadsLauncher "$directory" $CLASS_PATH_DIRECTORY/presto.classpath ;;
    hadoop) run_java hadoop $package.hadoop.HadoopClientBenchmark "$directory" ;;
    *) run_java main "$package.sql.${name^}Benchmark" "$directory" "$CACHE/tables" "$@" ;;
  esac
  rm -rf "$directory"
}

publish_results() {
  local name
  for name in "${PUBLISHED_BENCHMARKS[@]}"; do
    [[ -f $REPORTS_DIRECTORY/$name.tsv ]] || fail "$REPORTS_DIRECTORY/$name.tsv is missing: run \`./run bench $name\`"
  done
  run_java main io.nearside.tests.bench.results.Publisher "$REPORTS_DIRECTORY" docs/benchmarks "${PUBLISHED_BENCHMARKS[@]}"
}

# Usage: run_benchmarks [NAME... [OPTION...] | --publish]
run_benchmarks() {
  local all_names=("${PUBLISHED_BENCHMARKS[@]}" "${OPTIONAL_BENCHMARKS[@]}")
  local names=() name tasks=() should_publish=false
  while (($# > 0)) && is_member "$1" "${all_names[@]}"; do
    names+=("$1")
    shift
  done
  if ((${#names[@]} == 0)); then
    case $* in
      '') names=("${PUBLISHED_BENCHMARKS[@]}") ;;
      --publish) ;;
      *) fail "expected a benchmark name before '$1': ${all_names[*]}" ;;
    esac
    should_publish=true
  fi
  [[ ${names[*]} != *presto* ]] || tasks+=(:benchmarks:prestoLauncher)
  [[ ${names[*]} != *hadoop* ]] || tasks+=(:benchmarks:hadoopLauncher)
  [[ ! ${names[*]} =~ listings|rules|recording|placement ]] || tasks+=(:benchmarks:jmhLauncher)
  build_launchers "${tasks[@]}"
  if [[ ${names[*]} =~ advisor|admin|hadoop ]]; then
    cargo build --quiet --release --locked -p nearside-cli --target-dir target
  fi

  mkdir -p "$REPORTS_DIRECTORY"
  export NEARSIDE_CLI=$PWD/target/release/nearside NEARSIDE_BENCHMARK_RESULTS=$WORK_DIRECTORY/results.tsv
  for name in "${names[@]}"; do
    echo "$(date +%T) Running $name" >&2
    rm -f "$REPORTS_DIRECTORY/$name.tsv"
    : >"$NEARSIDE_BENCHMARK_RESULTS"
    run_benchmark "$name" "$@" > >(tee "$REPORTS_DIRECTORY/$name.md")
    # The documentation describes the default options, so a run with other options is not published.
    (($# > 0)) || mv "$NEARSIDE_BENCHMARK_RESULTS" "$REPORTS_DIRECTORY/$name.tsv"
  done
  if $should_publish; then
    publish_results
  fi
}
