name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check-tag:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - &checkout
        uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Check the tag against Cargo.toml and CHANGELOG.md
        run: scripts/release.sh notes "$GITHUB_REF_NAME"

  test:
    needs: check-tag
    uses: ./.github/workflows/test.yml

  helm:
    needs: check-tag
    uses: ./.github/workflows/helm.yml

  # The build runs third-party code, so it is separate from the job that has write permissions.
  build:
    needs: check-tag
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - *checkout
      - uses: ./.github/actions/setup
        with:
          cache-name: release
      - run: ./run dist
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: build/dist
          if-no-files-found: error

  publish:
    needs: [test, helm, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      actions: read
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - *checkout
      - run: gh run download "$GITHUB_RUN_ID" --name dist --dir build/dist
      # An image name must be in lower case.
      - run: echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
      - uses: docker/setup-buildx-action@v4
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Publish the images
        run: |
          scripts/release.sh images "$IMAGE" --push \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Publish the files
        run: |
          scripts/release.sh assets "$IMAGE"
          scripts/release.sh notes "$GITHUB_REF_NAME" >build/notes.md
          gh release create "$GITHUB_REF_NAME" build/release/* \
            --verify-tag --title "Nearside ${GITHUB_REF_NAME#v}" --notes-file build/notes.md
