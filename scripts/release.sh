#!/usr/bin/env bash
# The steps of .github/workflows/release.yml.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

source scripts/tools.sh
source scripts/dist.sh

VERSION=$(sed -n 's/^version *= *"\(.*\)"/\1/p' Cargo.toml)
read -ra TRINO_VERSIONS < <(sed -n 's/^trinoVersions=//p' gradle.properties | tr , ' ')
readonly VERSION TRINO_VERSIONS
readonly FIRST_CACHE_MANAGER_VERSION=484

# Prints the section of CHANGELOG.md for tag, which must match the version in Cargo.toml.
print_notes() {
  local tag=$1 notes
  [[ $tag == "v$VERSION" ]] || fail "the tag is $tag, but the version in Cargo.toml requires v$VERSION"
  notes=$(awk -v heading="## $VERSION" '/^## / { is_selected = $0 == heading; next } is_selected' CHANGELOG.md)
  [[ $notes == *[^[:space:]]* ]] || fail "CHANGELOG.md has no text under the heading '## $VERSION'"
  echo "$notes"
}

# Builds an image for each Trino version from build/dist. The other arguments go to `docker buildx build`.
build_images() {
  local image=$1 trino_version
  shift
  for trino_version in "${TRINO_VERSIONS[@]}"; do
    local options=(--build-arg "TRINO_VERSION=$trino_version" --tag "$image:$VERSION-trino-$trino_version")
    ((trino_version >= FIRST_CACHE_MANAGER_VERSION)) || options+=(--target connectors)
    docker buildx build --file deploy/Dockerfile --platform linux/amd64,linux/arm64 "${options[@]}" "$@" build/dist
  done
}

# Collects the files to publish in build/release. Its Helm values name the published image.
write_assets() {
  local image=$1
  rm -rf build/release
  cp -r build/dist build/release
  rm build/release/nearside
  sed -e "/^image:/,/^$/ s|repository: .*|repository: $image|" \
    -e "/^image:/,/^$/ s|tag: \"\(.*\)\"|tag: \"$VERSION-trino-\1\"|" deploy/values.yaml >build/release/values.yaml
  write_checksums build/release
}

case ${1:-}:$# in
  notes:2) print_notes "$2" ;;
  assets:2) write_assets "$2" ;;
  images:[2-9]) build_images "${@:2}" ;;
  *) fail "usage: scripts/release.sh notes TAG | assets IMAGE | images IMAGE [DOCKER_OPTION...]" ;;
esac
