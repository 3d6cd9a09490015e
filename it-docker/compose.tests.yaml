# Overrides of compose.yaml for the SQL tests. ComposeCluster.java sets the variables.
#
# The tests write rules files and read cache files, so their directory is mounted at the same path,
# and Trino runs as their user. Hadoop's client needs that user to be in /etc/passwd.

x-environment: &environment
  pme.environment-key-retriever.footer-keys: ${TEST_PARQUET_KEY:?}

x-mounts:
  - &test-directory ${TEST_DIRECTORY:?}:${TEST_DIRECTORY:?}
  - &passwd ${TEST_DIRECTORY:?}/passwd:/etc/passwd:ro

services:
  coordinator:
    user: ${TEST_USER:?}
    environment:
      <<: *environment
      SERVER_DIRECTORY: ${TEST_DIRECTORY:?}/coordinator
    volumes: [*test-directory, *passwd, "${TEST_DIRECTORY:?}/coordinator:/data/trino"]

  worker1:
    user: ${TEST_USER:?}
    environment:
      <<: *environment
      SERVER_DIRECTORY: ${TEST_DIRECTORY:?}/worker1
    volumes: [*test-directory, *passwd, "${TEST_DIRECTORY:?}/worker1:/data/trino"]

  worker2:
    user: ${TEST_USER:?}
    environment:
      <<: *environment
      SERVER_DIRECTORY: ${TEST_DIRECTORY:?}/worker2
    volumes: [*test-directory, *passwd, "${TEST_DIRECTORY:?}/worker2:/data/trino"]

# Copies of the default files, with the properties that enable CREATE CATALOG.
configs:
  coordinator: {file: "${TEST_DIRECTORY:?}/coordinator.properties"}
  worker: {file: "${TEST_DIRECTORY:?}/worker.properties"}
