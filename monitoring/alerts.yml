# docs/troubleshooting.md describes how to respond to each alert.
groups:
  - name: nearside
    rules:
      - alert: NearsideRulesRejected
        expr: nearside_rules_rejected > 0
        for: 2m
        annotations:
          summary: "{{ $labels.catalog }} on {{ $labels.instance }}"
          description: The rules file is invalid, so the node uses the last valid rules. See rules_error in system.cache_nodes.
      - alert: NearsideDiskFaults
        expr: increase(nearside_disk_errors[15m]) + increase(nearside_corrupt_reads[15m]) > 0
        annotations:
          summary: "{{ $labels.catalog }} on {{ $labels.instance }}"
          description: A cache disk has I/O errors or checksum failures, or a cache or state directory is unusable. See system.cache_disks and the server log.
      - alert: NearsideInternalErrors
        expr: increase(nearside_internal_errors[15m]) > 0
        annotations:
          summary: "{{ $labels.catalog }} on {{ $labels.instance }}"
          description: Nearside caught an internal error and read from storage instead. See the server log for the cause.
      - alert: NearsideDecodedLayersSuspended
        expr: nearside_decoded_layers_suspended > 0
        for: 5m
        annotations:
          summary: "{{ $labels.catalog }} on {{ $labels.instance }}"
          description: Repeated internal errors have disabled cached columns and fragments, so queries use only cached file bytes. See the server log for the cause.
      - alert: NearsideDroppingFills
        expr: rate(nearside_dropped_fills[5m]) > 1
        for: 30m
        annotations:
          summary: "{{ $labels.catalog }} on {{ $labels.instance }}"
          description: Fetched data is not being cached, because the cache disks are too slow or nearside.memory-size is too small.
      - alert: NearsideLosingMetastoreLog
        expr: increase(nearside_metastore_resets[1h]) > 3
        annotations:
          summary: "{{ $labels.catalog }} on {{ $labels.instance }}"
          description: The metastore's notification log repeatedly became unreadable or had gaps. Each time, the coordinator discards all cached listings and metastore objects.
