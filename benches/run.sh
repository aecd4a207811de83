#!/usr/bin/env bash
# Builds unbson, installs the peers, generates the workloads and runs a suite. Arguments go to suites.py.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=${BENCH_VENV:-target/bench-venv}
[ -d "$venv" ] || python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --requirement benches/requirements.txt
cargo build --quiet --release --bins --examples
[ "${1-}" != python ] || "$venv/bin/pip" install --quiet ./python
exec "$venv/bin/python" benches/suites.py "$@"
