#!/usr/bin/env bash
# Renders values.yaml against the official Trino chart, and checks the result.
# Usage: deploy/check-values.sh CHART [HELM_OPTION...]
set -euo pipefail

DEPLOY_DIRECTORY=$(dirname "${BASH_SOURCE[0]}")
readonly DEPLOY_DIRECTORY CHART_ARGUMENTS=("$@")

fail() {
  echo "check-values: $*" >&2
  exit 1
}

render_chart() {
  helm template test --skip-tests "${CHART_ARGUMENTS[@]}" \
    --values "$DEPLOY_DIRECTORY/values.yaml" --values "$DEPLOY_DIRECTORY/example-values.yaml" "$@"
}

# Fails unless exactly expected_count lines of manifests contain text.
assert_line_count() {
  local manifests=$1 expected_count=$2 text=$3 actual_count
  actual_count=$(grep --count --fixed-strings -- "$text" <<<"$manifests" || true)
  ((actual_count == expected_count)) || fail "expected $expected_count lines with '$text', but found $actual_count"
}

(($# > 0)) || fail "the first argument must be the directory or the name of the chart"
manifests=$(render_chart)

# Helm ignores a value that the chart does not have, so check that each one has an effect.
assert_line_count "$manifests" 3 'nearside-trino:484'
assert_line_count "$manifests" 2 'cache-manager.config-files='
assert_line_count "$manifests" 2 'cache-manager.name=nearside'
assert_line_count "$manifests" 4 'nearside.rules-file=/etc/nearside/rules.json'
assert_line_count "$manifests" 2 'mountPath: /etc/nearside'
assert_line_count "$manifests" 3 'mountPath: /var/cache/nearside'
assert_line_count "$manifests" 2 'nearside-disk-size: '
assert_line_count "$manifests" 2 'name: NEARSIDE_DISK_SIZE'
assert_line_count "$manifests" 2 'test-trino-nearside-state'
assert_line_count "$manifests" 2 '/run/nearside/jvm.options'
assert_line_count "$manifests" 1 'podAntiAffinity:'
assert_line_count "$manifests" 1 'maxSurge: 0'
assert_line_count "$manifests" 1 'type: Recreate'
assert_line_count "$manifests" 0 'subPath:'

# The dashboard and the alerts need the names that monitoring/prometheus.yml produces.
metric_pattern=$(grep --only-matching 'JMX_nearside_NAME_(.*' "$DEPLOY_DIRECTORY/../monitoring/prometheus.yml")
assert_line_count "$manifests" 6 "$metric_pattern"
unmonitored_manifests=$(render_chart --set serviceMonitor.enabled=false)
assert_line_count "$unmonitored_manifests" 0 'kind: ServiceMonitor'

# New rules must change only their ConfigMap, because a change to a pod template restarts the pods.
changed_manifests=$(render_chart --set-literal 'nearside.rules={"default": "bypass"}')
assert_line_count "$changed_manifests" 1 'bypass'
diff <(grep --invert-match 'rules.json: ' <<<"$manifests") <(grep --invert-match 'rules.json: ' <<<"$changed_manifests") ||
  fail "changing nearside.rules changes the lines above"

echo "The values render as expected."
