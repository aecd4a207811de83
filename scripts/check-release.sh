#!/usr/bin/env bash
# Unpacks a binary archive into an empty folder, makes that the root, and converts the sample there with no network.
#
#   scripts/check-release.sh target/dist/unbson-VERSION-PLATFORM.tar.gz
set -euo pipefail

archive=${1:?usage: scripts/check-release.sh ARCHIVE}
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT

(cd "$(dirname "$archive")" && sha256sum --check --quiet "$(basename "$archive").sha256")
tar -xzf "$archive" -C "$root" --strip-components=1
(cd "$root" && sha256sum --check --quiet SHA256SUMS)

# There is no library, /proc, /dev, /tmp or environment in there.
isolated() {
  env -i "$(command -v unshare)" --map-root-user --net --root="$root" /bin/unbson "$@"
}
isolated convert /share/unbson/sample -o /out --target all
isolated verify /out /share/unbson/sample
