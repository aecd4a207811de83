#!/usr/bin/env bash
# Builds an archive for machines with no network, in target/dist. It runs on Linux, with GNU tar.
#
#   scripts/release.sh            a static binary, completions, man pages, licences and a sample
#   scripts/release.sh --vendor   the sources with those of all dependencies, for `cargo build --offline`
#   scripts/release.sh --wheel    the Python package, for `pip install --no-index`; this needs maturin
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
# The system's PCRE2 would be linked in if it were there.
export PCRE2_SYS_STATIC=1

target=${CARGO_TARGET_DIR:-target}
version=$(cargo pkgid | sed 's/.*[#@]//')
scratch=$(mktemp -d)
trap 'rm -rf "$scratch" python/THIRD-PARTY-LICENSES' EXIT

fail() {
  echo "release.sh: $1" >&2
  exit "${2:-1}"
}

# Prints a heading, and then each file that follows it.
licence() {
  printf '\n================================================================================\n%s\n' "$1"
  for file in "${@:2}"; do
    printf '\n---- %s\n\n' "${file##*/}"
    cat "$file"
  done
}

# The licences of all that is linked into a package or embedded in it. Crates' folders hold those of their C code too.
third_party_licences() {
  local crate release terms files
  cargo vendor --locked --quiet --versioned-dirs "$scratch/crates" >/dev/null
  cargo tree --locked --package "$1" --edges normal,no-proc-macro --prefix none --format '{p} {l}' | grep -v '^unbson' |
    sed 's/ (\*)$//' | LC_ALL=C sort -u >"$scratch/linked"
  echo "unbson $version contains the following works of others."
  while read -r crate release terms; do
    mapfile -t files < <(find "$scratch/crates/$crate-${release#v}" -type f -not -name '*.rs' \
      \( -iname 'licen[cs]e*' -o -iname 'unlicense*' -o -iname 'copying*' -o -iname 'notice*' \) | LC_ALL=C sort)
    licence "$crate ${release#v}: $terms" "${files[@]}"
  done <"$scratch/linked"
  # PCRE2 has its licence only at the head of its sources.
  sed '/^\*\//q' "$scratch"/crates/pcre2-sys-*/upstream/include/pcre2.h >"$scratch/pcre2.h"
  licence "PCRE2, within pcre2-sys: BSD-3-Clause" "$scratch/pcre2.h"
  mapfile -t files < <(find src -path '*/vendor/*' -type f -not -name '*.js' | LC_ALL=C sort)
  licence "JavaScript in the report and the Schema Mapper" "${files[@]}"
  licence "The Rust standard library: MIT OR Apache-2.0, as in LICENSE-MIT and LICENSE-APACHE"
  # Only the binary has the C library within it.
  if [[ $1 == unbson && $(rustc --print host-tuple) == *-gnu* ]]; then
    mapfile -t files < <(find /usr/share/common-licenses /usr/share/licenses/glibc \
      -name LGPL-2.1 -o -name COPYING.LIB 2>/dev/null)
    licence "$(getconf GNU_LIBC_VERSION): LGPL-2.1-or-later. Its source is at https://sourceware.org/glibc/.
To link unbson with another version of it, build the vendored source archive." "${files[@]}"
  fi
}

stage_binary() {
  # Only the final link needs the flag, so the dependencies of an ordinary release build serve.
  cargo rustc --locked --release --bin unbson -- -C target-feature=+crt-static -C strip=symbols
  install -D -m 755 "$target/release/unbson" "$1/bin/unbson"
  readelf --program-headers "$1/bin/unbson" >"$scratch/headers"
  if grep -q INTERP "$scratch/headers"; then fail "the binary is not static; install the C library's static form"; fi

  local share=$1/share
  mkdir -p "$share"/{man/man1,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d,doc/unbson}
  "$1/bin/unbson" man-pages "$share/man/man1"
  "$1/bin/unbson" completions bash >"$share/bash-completion/completions/unbson"
  "$1/bin/unbson" completions zsh >"$share/zsh/site-functions/_unbson"
  "$1/bin/unbson" completions fish >"$share/fish/vendor_completions.d/unbson.fish"
  cp -R README.md LICENSE-* docs "$share/doc/unbson"
  third_party_licences unbson >"$share/doc/unbson/THIRD-PARTY-LICENSES"
  mkdir "$share/unbson"
  cp -R testdata/sample scripts/spark_convert.py "$share/unbson"
}

stage_sources() {
  mkdir -p "$1/.cargo"
  git archive HEAD | tar -x -C "$1"
  (cd "$1" && cargo vendor --locked >"$scratch/sources.toml" 2>"$scratch/log") || fail "$(cat "$scratch/log")"
  cat "$scratch/sources.toml" >>"$1/.cargo/config.toml"
}

build_wheel() {
  third_party_licences unbson-python >python/THIRD-PARTY-LICENSES
  maturin build --quiet --release --manifest-path python/Cargo.toml --out "$scratch/wheel" >&2
  name=$(ls "$scratch/wheel")
  install -D -m 644 "$scratch/wheel/$name" "$target/dist/$name"
}

# Writes the digest of a file in dist beside it, and prints its path.
finish() {
  (cd "$target/dist" && sha256sum "$1" >"$1.sha256")
  echo "$target/dist/$1"
}

case "$*" in
  --wheel) build_wheel; finish "$name"; exit ;;
  '') name=unbson-$version-$(rustc --print host-tuple) && stage=stage_binary ;;
  --vendor) name=unbson-$version-vendored && stage=stage_sources ;;
  *) fail "usage: scripts/release.sh [--vendor | --wheel]" 2 ;;
esac
"$stage" "$scratch/$name"

(cd "$scratch/$name" && find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum >"$scratch/SHA256SUMS")
mv "$scratch/SHA256SUMS" "$scratch/$name"
mkdir -p "$target/dist"
# The archive says nothing of who packed it, or when.
tar -c -C "$scratch" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$(git log -1 --format=%ct)" "$name" |
  gzip -n >"$target/dist/$name.tar.gz"
finish "$name.tar.gz"
