# The official Trino image with Nearside. The build context is a directory with the files of a release:
#
#   docker build --file deploy/Dockerfile --tag nearside-trino:484 build/dist
#
# Trino 483 cannot load a cache manager, so add `--build-arg TRINO_VERSION=483 --target connectors` for it.
# No stage runs a command, so building for another architecture needs no emulator.

ARG TRINO_VERSION=484

FROM scratch AS cli-amd64
COPY nearside-x86_64 /nearside

FROM scratch AS cli-arm64
COPY nearside-aarch64 /nearside

# hadolint ignore=DL3006
FROM cli-${TARGETARCH} AS cli

FROM trinodb/trino:${TRINO_VERSION} AS connectors
ARG TRINO_VERSION
COPY --from=cli --chmod=755 /nearside /usr/bin/nearside
COPY --chown=trino:trino LICENSE THIRD-PARTY-LICENSES.txt /usr/share/licenses/nearside/
COPY --chown=trino:trino nearside-trino-${TRINO_VERSION}.jar /usr/lib/trino/plugin/hive/
COPY --chown=trino:trino nearside-trino-${TRINO_VERSION}.jar /usr/lib/trino/plugin/iceberg/

FROM connectors
COPY --chown=trino:trino nearside-cache-manager.jar /usr/lib/trino/plugin/nearside/
