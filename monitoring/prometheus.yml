# Trino embeds the catalog name in each metric name. This job moves it to a label:
# JMX_nearside_NAME_hive_TYPE_Cache_ATTRIBUTE_hits becomes nearside_hits{catalog="hive"}.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: trino
    basic_auth:
      username: prometheus
    static_configs:
      - targets: ["coordinator:8080", "worker-1:8080"]
    metric_relabel_configs:
      - source_labels: [__name__]
        regex: &name JMX_nearside_NAME_(.+)_TYPE_Cache_ATTRIBUTE_(.+)
        target_label: catalog
        replacement: $1
      - source_labels: [__name__]
        regex: *name
        target_label: __name__
        replacement: nearside_$2
