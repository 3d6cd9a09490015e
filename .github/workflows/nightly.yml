name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  stress:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        # Without the archive of the latest Trino release, the tests assemble the previous one from Maven Central.
        archive: [true, false]
    steps:
      - &checkout
        uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
        with:
          cache-name: stress
      - if: matrix.archive
        uses: ./.github/actions/install-trino
      # One test mounts a small volume in a user namespace, which Ubuntu restricts by default.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: ./run stress

  arm:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - *checkout
      - uses: ./.github/actions/setup
        with:
          cache-name: arm
      - run: sudo apt-get update && sudo apt-get install --yes qemu-user libc6-arm64-cross libgcc-s1-arm64-cross
      - run: ./run test --aarch64
