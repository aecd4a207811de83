#!/usr/bin/env bash
# Installs the last commit from its packaged crate and from a git URL, and converts the sample outside the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."

checkout=$PWD
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

git clone --quiet . "$scratch/clone"
cd "$scratch/clone"
cargo package --locked --no-verify --target-dir "$scratch"
cd "$scratch"
tar -xzf package/unbson-*.crate
mv unbson-* crate

# Unoptimised and in the checkout's target folder, which keeps the dependencies for the next run.
cargo install --locked --debug --target-dir "$target" --root from-crate --path crate
cargo install --locked --debug --target-dir "$target" --root from-git --git "file://$checkout" unbson
for root in from-crate from-git; do
  "$root/bin/unbson" convert crate/testdata/sample -o "$root/out"
  "$root/bin/unbson" verify "$root/out" crate/testdata/sample
done
