#!/usr/bin/env bash
# Benchmarks the advisor on generated workloads. Usage: advisor.sh NEARSIDE_CLI WORK_DIRECTORY
set -euo pipefail
readonly nearside=$1 work_directory=$2

# These seeds are a holdout set: the planner's constants were tuned on seeds 1 to 4.
readonly SEEDS=(101 102 103 104 105)

# Runs `simulate workload` with the given options, and prints the mean of each column over all seeds.
report_replay() {
  printf '\n### simulate workload %s\n\n' "$*"
  echo '| Cache | Policy | Hits | Predicted | Gap closed | In windows | Their columns | Preloaded | Written | Minimum gap closed | Worst prediction |'
  echo '|---|---|---:|---:|---:|---:|---:|---:|---:|---:|---:|'
  # shellcheck disable=SC2016 # The inner shell expands the variables.
  printf '%s\n' "${SEEDS[@]}" |
    xargs -P 2 -I SEED sh -c '"$@" --seed SEED --sample 1500000 >"$0/SEED"' "$work_directory" "$nearside" simulate workload "$@"
  (cd "$work_directory" && cat "${SEEDS[@]}") | awk -F '  +' '
    /^A cache/ { cache = $0; sub(/.*, /, "", cache); sub(/ .*/, "", cache) }
    NF == 8 && $2 != "Hits" {
      row = cache " |" $1
      if (!run_count[row]++) { rows[++row_count] = row; min_gap[row] = $4 + 0 }
      for (column = 2; column <= 8; column++) if ($column != "-") sum[row, column] += $column
      if ($4 + 0 < min_gap[row]) min_gap[row] = $4 + 0
      if ($3 != "-" && ($3 - $2) ^ 2 > max_error[row] ^ 2) max_error[row] = $3 - $2
    }
    END {
      for (row_index = 1; row_index <= row_count; row_index++) {
        printf "| %s |", row = rows[row_index]
        for (column = 2; column <= 8; column++) printf((row, column) in sum ? " %.1f%% |" : " |", sum[row, column] / run_count[row])
        printf " %.1f%% | %+.1f |\n", min_gap[row], max_error[row]
      }
    }'
}

# Prints the time to load a generated history and compute a plan.
report_planning_time() {
  local table_count=$1 queries_per_day=$2 history=$work_directory/history
  "$nearside" simulate workload --save "$history" --tables "$table_count" --partitions 20 --queries "$queries_per_day" --days 15 --seed "${SEEDS[0]}"
  printf '\n### %s tables and %s queries a day\n\nThe history occupies %s.\n' "$table_count" "$queries_per_day" "$(du -sh "$history" | cut -f1)"
  for capacity in 10TB 200TB; do
    TIMEFORMAT="A plan for $capacity, with loading: %R s"
    time "$nearside" advise "$history" --capacity "$capacity" --output "$work_directory/rules.json"
  done 2>&1
  rm -r "$history"
}

echo '## Advisor'
report_replay --all-scorers --follow-ups 0
report_replay --all-scorers
report_replay --ttl 7d
report_planning_time 10000 160000
report_planning_time 100000 1600000
