#!/usr/bin/env bash
# Installs a wheel, and then the last commit from a git URL, each in a fresh environment, and tests the Python package
# there. The libraries that the tests read with come from the tools of .ci/install.
#
#   scripts/check-wheel.sh target/dist/unbson-VERSION-PLATFORM.whl
set -euo pipefail

wheel=$(realpath "${1:?usage: scripts/check-wheel.sh WHEEL}")
cd "$(dirname "$0")/.."
source .ci/tools
checkout=$PWD
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

site_packages() {
  "$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
}

# check NAME PIP_ARGUMENT...
check() {
  python -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
  # The package must work before any other is there.
  "$1/bin/python" -c 'import sys, unbson; unbson.open(sys.argv[1]).read("orders")' "$checkout/testdata/sample"
  site_packages python >"$(site_packages "$1/bin/python")/tools.pth"
  timeout 600 "$1/bin/python" -m pytest --quiet -p no:cacheprovider "$checkout/python/tests"
}

check from-wheel --no-index "$wheel"
from-wheel/bin/python -m mypy.stubtest unbson._native
# Unoptimised and in the checkout's target folder, which has the dependencies already.
CARGO_TARGET_DIR=$target MATURIN_PEP517_ARGS=--profile=dev check from-git "git+file://$checkout#subdirectory=python"
