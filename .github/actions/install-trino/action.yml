name: Install Trino
description: >-
  Extracts the official server archive of the latest supported Trino release, and sets NEARSIDE_TRINO_HOME for the
  following steps.
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        release=$(sed -n 's/^trinoVersions=.*,//p' gradle.properties)
        archive=$RUNNER_TEMP/trino-server.tar.gz
        curl --fail --silent --show-error --location --retry 5 --output "$archive" \
          "https://github.com/trinodb/trino/releases/download/$release/trino-server-$release.tar.gz"
        tar --extract --gzip --file "$archive" --directory "$RUNNER_TEMP"
        rm "$archive"
        echo "NEARSIDE_TRINO_HOME=$RUNNER_TEMP/trino-server-$release" >>"$GITHUB_ENV"
