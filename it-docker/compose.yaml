# Trino with Nearside, on HDFS and a Hive Metastore. See docs/guides/docker.md.
# No service requires authentication, so every port is published on loopback only.
name: nearside

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 12
  start_period: 5m

# The NameNode's user is the HDFS superuser, and every client uses the same user name.
x-account: &account
  HADOOP_USER_NAME: hadoop

x-hadoop-environment: &hadoop-environment
  <<: *account
  HADOOP_CONF_DIR: /opt/hadoop/etc/hadoop
  HADOOP_HEAPSIZE_MAX: 1g

x-hadoop: &hadoop
  image: apache/hadoop:3.5.0
  environment: *hadoop-environment
  configs:
    - {source: core-site, target: /opt/hadoop/etc/hadoop/core-site.xml}
    - {source: hdfs-site, target: /opt/hadoop/etc/hadoop/hdfs-site.xml}
    - {source: hadoop-metrics, target: /opt/hadoop/etc/hadoop/hadoop-metrics2.properties}

x-trino: &trino
  image: trinodb/trino:484
  environment:
    <<: *account
    SERVER_DIRECTORY: /data/trino
  healthcheck:
    <<: *health
    test: [CMD, /usr/lib/trino/bin/health-check]

x-trino-mounts:
  - &jvm {source: jvm, target: /etc/trino/jvm.config}
  - &node {source: node, target: /etc/trino/node.properties}
  - &catalogs ./trino/catalog:/etc/trino/catalog:ro
  - &hive-jar
    type: bind
    source: ${NEARSIDE_JAR:-../build/dist/nearside-trino-484.jar}
    target: /usr/lib/trino/plugin/hive/nearside.jar
    read_only: true
    # Otherwise Docker would mount an empty directory if the jar has not been built.
    bind: {create_host_path: false}
  - &iceberg-jar
    <<: *hive-jar
    target: /usr/lib/trino/plugin/iceberg/nearside.jar

x-worker: &worker
  <<: *trino
  configs: [*jvm, *node, {source: worker, target: /etc/trino/config.properties}]
  depends_on:
    coordinator: {condition: service_started}

services:
  namenode:
    <<: *hadoop
    hostname: namenode
    command: [hdfs, namenode]
    environment:
      <<: *hadoop-environment
      # The image formats HDFS if this directory is missing.
      ENSURE_NAMENODE_DIR: /data/dfs/name
    volumes: ["namenode:/data"]
    ports: ["127.0.0.1:${NAMENODE_PORT:-9870}:9870"]
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, ": </dev/tcp/namenode/8020"]

  datanode:
    <<: *hadoop
    hostname: datanode
    command: [hdfs, datanode]
    volumes: ["datanode:/data"]
    ports: ["127.0.0.1:${DATANODE_PORT:-9864}:9864"]
    depends_on:
      namenode: {condition: service_healthy}
    healthcheck:
      <<: *health
      # The DataNode is ready when the NameNode reports it as live.
      test:
        - CMD-SHELL
        - >-
          curl --silent 'http://namenode:9870/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState'
          | grep --quiet '"NumLiveDataNodes" *: *1'

  metastore:
    image: apache/hive:3.1.3
    hostname: metastore
    # Without IS_RESUME, the image creates the schema, and fails if it already exists.
    entrypoint:
      - bash
      - -c
      - if [ -d /opt/hive/data/warehouse/derby ]; then export IS_RESUME=true; fi; exec /entrypoint.sh
    environment:
      <<: *account
      SERVICE_NAME: metastore
    configs:
      - {source: hive-site, target: /opt/hive/conf/hive-site.xml}
    # Stores the database. A new volume at this path is owned by the image's user.
    volumes: ["metastore:/opt/hive/data/warehouse"]
    ports: ["127.0.0.1:${METASTORE_PORT:-9083}:9083"]
    depends_on:
      datanode: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, ": </dev/tcp/metastore/9083"]

  coordinator:
    <<: *trino
    hostname: coordinator
    configs: [*jvm, *node, {source: coordinator, target: /etc/trino/config.properties}]
    volumes: [*catalogs, *hive-jar, *iceberg-jar, "coordinator:/data/trino"]
    ports: ["127.0.0.1:${TRINO_PORT:-8080}:8080"]
    depends_on:
      metastore: {condition: service_healthy}

  worker1:
    <<: *worker
    hostname: worker1
    volumes: [*catalogs, *hive-jar, *iceberg-jar, "worker1:/data/trino"]

  worker2:
    <<: *worker
    hostname: worker2
    volumes: [*catalogs, *hive-jar, *iceberg-jar, "worker2:/data/trino"]

configs:
  core-site: {file: hadoop/core-site.xml}
  hdfs-site: {file: hadoop/hdfs-site.xml}
  hadoop-metrics: {file: hadoop/hadoop-metrics2.properties}
  hive-site: {file: hive/hive-site.xml}
  jvm: {file: trino/jvm.config}
  node: {file: trino/node.properties}
  coordinator: {file: trino/coordinator.properties}
  worker: {file: trino/worker.properties}

volumes:
  namenode:
  datanode:
  metastore:
  # The caches, and the coordinator's state directory.
  coordinator:
  worker1:
  worker2:
