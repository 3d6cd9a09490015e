name: Set up
description: Installs Rust and micromamba, and restores the downloads and Rust builds of one job.
inputs:
  cache-name:
    description: Identifies the job's cache.
    required: true
runs:
  using: composite
  steps:
    # ./run installs the other tools with micromamba.
    - uses: mamba-org/setup-micromamba@v3
      with:
        init-shell: none
    - name: Install the Rust version of Cargo.toml
      shell: bash
      run: |
        version=$(sed -n 's/^rust-version *= *"\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
        rustup default "$version"
    - uses: Swatinem/rust-cache@v2
      with:
        key: ${{ inputs.cache-name }}
    - uses: actions/cache@v5
      with:
        path: |
          ~/.cache/nearside
          ~/.gradle/caches/modules-2
        key: ${{ inputs.cache-name }}-${{ runner.arch }}-${{ hashFiles('**/*.gradle', 'gradle.properties', 'scripts/*.sh') }}
        restore-keys: ${{ inputs.cache-name }}-${{ runner.arch }}-
