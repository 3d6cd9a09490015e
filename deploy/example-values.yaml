# An example of the second values file, with one catalog of each kind. Replace the metastore and storage settings.
server:
  workers: 3

catalogs:
  hive: |
    connector.name=nearside_hive
    hive.metastore.uri=thrift://metastore:9083
    fs.hadoop.enabled=true
    {{ .Values.nearside.cacheProperties }}
  iceberg: |
    connector.name=nearside_iceberg
    hive.metastore.uri=thrift://metastore:9083
    fs.hadoop.enabled=true
    {{ .Values.nearside.cacheProperties }}
  # A standard connector reads through the cache manager.
  delta: |
    connector.name=delta_lake
    hive.metastore.uri=thrift://metastore:9083
    fs.hadoop.enabled=true
    fs.cache.enabled=true
