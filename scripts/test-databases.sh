#!/usr/bin/env bash
# Loads the release build's output, or that of $UNBSON, into real databases. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/tools

[[ -n ${UNBSON-} ]] || cargo build --release
exec pytest --quiet tests/databases "$@"
