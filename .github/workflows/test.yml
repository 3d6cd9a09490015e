name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        part: [lint, rust, java, trino, presto, hadoop]
        # Without the archive of the latest Trino release, the tests assemble the previous one from Maven Central.
        archive: [false]
        include:
          - {part: trino, archive: true}
    steps:
      - &checkout
        uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          cache-name: ${{ matrix.part }}
      - if: matrix.archive
        uses: ./.github/actions/install-trino
      - run: ./run test ${{ matrix.part }}
      - &logs
        name: Upload the reports and the servers' logs
        if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: logs-${{ github.job }}-${{ strategy.job-index }}
          retention-days: 7
          path: |
            java-shim/*/build/test-results
            tests/*/build/test-results
            tests/*/build/servers/**/*.log

  containers:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - *checkout
      - uses: ./.github/actions/setup
        with:
          cache-name: containers
      - run: ./run test --docker
      - run: ./run dist
      - name: Start the cluster as a user does, and query it
        working-directory: it-docker
        run: |
          docker compose up --wait
          docker compose exec -T coordinator trino --execute "
            CREATE SCHEMA nearside.demo;
            CREATE TABLE nearside.demo.orders AS SELECT * FROM tpch.tiny.orders;
            SELECT max(o_comment) FROM nearside.demo.orders;
            SELECT node_id, hits, misses FROM nearside.system.cache_nodes"
      - name: Show its logs
        if: failure()
        working-directory: it-docker
        run: docker compose logs --no-color
      - *logs
