# shellcheck shell=bash disable=SC2034,SC2154
# Finds the tools of docker/build-static, or fetches them into a cache. It installs no system package.
# Each find_ function sets the variables that it names, and needs those of describe_architecture.

# shellcheck source=docker/static/common.sh
. docker/static/common.sh

# The toolchain of a release. The workflow's container has the same Rust.
pinned_rust=1.95.0

# is_rust VERSION [SYSROOT]: whether that toolchain, or else the one on PATH, is VERSION and has the
# source of std. If so, it sets sysroot.
is_rust() {
  local rustc=${2:+$2/bin/}rustc
  [[ $("$rustc" --version 2>/dev/null) = "rustc $1"[\ -]* ]] && sysroot=$("$rustc" --print sysroot) &&
    [ -f "$sysroot/lib/rustlib/src/rust/library/Cargo.lock" ]
}

rustup_has() {
  local rustc
  rustc=$(RUSTUP_AUTO_INSTALL=0 rustup which --toolchain "$1" rustc 2>/dev/null) && is_rust "$1" "${rustc%/bin/rustc}"
}

# rustup gets a home of its own. In the user's, it would reinstall a toolchain of that name in place, which
# may be the default one, and an interruption would leave it without its compiler.
fetch_rust_with_rustup() {
  command -v rustup >/dev/null || return
  echo "Fetching Rust $1 with rustup into $cache" >&2
  # Where its server is filtered, rustup hangs.
  RUSTUP_HOME=$PWD/rustup timeout --foreground --kill-after 2 600 \
    rustup toolchain install "$1" --no-self-update --profile minimal --component rust-src </dev/null &&
    mv rustup/toolchains/* env && rm -rf rustup
}

fetch_rust_from_conda() {
  command -v micromamba >/dev/null || return
  echo "Fetching Rust $1 from conda-forge into $cache" >&2
  # Its programs find their libraries by relative paths, so the folder may be renamed.
  micromamba create --quiet --yes --root-prefix "$PWD/mamba" --prefix "$PWD/env" \
    --override-channels --channel conda-forge "rust=$1" "rust-src=$1" && rm -rf mamba
}

# fetch_rust VERSION: into the cache, unless it is there. Sets sysroot.
fetch_rust() {
  cached "rust-$1" fetch_rust_from_conda "$1" || cached "rust-$1" fetch_rust_with_rustup "$1" || return
  is_rust "$1" "$cache/rust-$1/env"
}

# Sets sysroot and lld, and makes cargo use that toolchain. BUILD_RUST names another version than the pinned one.
find_rust() {
  local version=${BUILD_RUST:-$pinned_rust}
  # The first release with -Cpanic=immediate-abort.
  printf '%s\n' 1.92 "$version" | sort -VC || die "The static build needs Rust 1.92 or later, not $version."
  is_rust "$version" || rustup_has "$version" || fetch_rust "$version" ||
    die "Rust $version with the source of its standard library is missing." \
      "Run: rustup toolchain install $version --component rust-src" \
      "To build with another version that you have, set BUILD_RUST to it. Or use --plain."
  cargo=$sysroot/bin/cargo
  export RUSTC=$sysroot/bin/rustc
  # Rust's own copy links for any architecture. Distributions leave it out of their toolchains.
  lld=$sysroot/lib/rustlib/$("$RUSTC" --print host-tuple)/bin/rust-lld
  [ -x "$lld" ] || lld=$(command -v ld.lld) || die "The linker ld.lld is missing. On Debian, run: sudo apt-get install lld"
}

# Sets musl_lib and musl_include.
find_musl() {
  local root name=musl-$pinned_debian-$debian_arch
  if [ -n "${MUSL_PREFIX:-}" ]; then
    musl_lib=$MUSL_PREFIX/lib musl_include=$MUSL_PREFIX/include
    [ -f "$musl_lib/libc.a" ] || die "MUSL_PREFIX is $MUSL_PREFIX, which has no lib/libc.a."
    return
  fi
  if cached "$name" unpack_deb musl-dev "$debian_arch" "$pinned_debian"; then
    root=$cache/$name
  else
    local problem="musl of a release, Debian's from $pinned_debian, cannot be fetched."
    # Nobody reads a warning there, and the result may be published.
    [ -z "${CI:-}" ] || die "The $problem" "To build with another, set MUSL_PREFIX."
    echo "Warning: the $problem Trying this system's." >&2
    root=''
    if [ ! -f "/usr/lib/$musl_triple/libc.a" ]; then
      root=$cache/musl-$debian_arch
      cached "musl-$debian_arch" unpack_deb musl-dev "$debian_arch" ||
        die "musl for $debian_arch is missing. Set MUSL_PREFIX to the folder that holds its lib/libc.a and include/."
    fi
  fi
  musl_lib=$root/usr/lib/$musl_triple musl_include=$root/usr/include/$musl_triple
}

# Whether musl's start-up code can apply packed relocations. It learnt that in 1.2.4, which added this name.
musl_unpacks_relocations() {
  grep -qw DT_RELR "$musl_include/elf.h" 2>/dev/null
}

# find_c_compiler ARCH: sets cc.
find_c_compiler() {
  local package=gcc
  cc=gcc
  [ "$1" = "$(own_architecture)" ] || cc=$gnu_triple-gcc package=gcc-${gnu_triple/_/-}
  command -v "$cc" >/dev/null || die "The C compiler $cc is missing. On Debian, run: sudo apt-get install $package"
}
