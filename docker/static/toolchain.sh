# shellcheck shell=bash disable=SC2034
# Finds or fetches the tools of docker/build-static. Each find_ function sets the variables it names.

cache=${XDG_CACHE_HOME:-${HOME:-/var/tmp}/.cache}/drainit-build

die() {
  printf '%s\n' "$@" >&2
  exit 1
}

# cached NAME COMMAND...: unless $cache/NAME exists, fills it by running COMMAND in an empty folder.
cached() {
  local final=$cache/$1 partial status=0
  shift
  [ ! -d "$final" ] || return 0
  mkdir -p "$cache" && partial=$(mktemp -d "$final.XXXXXX") || return
  # The rename fails when another build got there first, which is as good.
  (cd "$partial" && "$@" >&2) && { mv -T "$partial" "$final" 2>/dev/null || [ -d "$final" ]; } || status=1
  rm -rf "$partial"
  return $status
}

# Sets rust_version, sysroot and lld.
find_rust() {
  command -v cargo >/dev/null || die "cargo is missing: install Rust with rustup."
  rust_version=$(rustc --version | cut -d' ' -f2)
  # The first release with -Cpanic=immediate-abort.
  printf '%s\n' 1.92 "$rust_version" | sort -VC ||
    die "The static build needs Rust 1.92 or later, not $rust_version. Run: rustup update stable"
  sysroot=$(rustc --print sysroot)
  # Rust's own copy links for any architecture. Distributions leave it out of their toolchains.
  lld=$sysroot/lib/rustlib/$(rustc --print host-tuple)/bin/rust-lld
  [ -x "$lld" ] || lld=$(command -v ld.lld) || { .ci/apt-install lld && lld=$(command -v ld.lld); } || exit
}

fetch_rust_src_from_conda() {
  micromamba create --quiet --yes --no-deps --root-prefix "$PWD/mamba" --prefix "$PWD/env" \
    --override-channels --channel conda-forge "rust-src=$rust_version" &&
    mv env/lib/rustlib/src/rust/library . && rm -rf env mamba
}

# Sets rust_src, the source of std.
find_rust_src() {
  local name=rust-src-$rust_version
  rust_src=$sysroot/lib/rustlib/src/rust/library
  [ ! -f "$rust_src/Cargo.lock" ] || return 0
  if [ ! -d "$cache/$name" ]; then
    echo "Fetching the source of Rust's standard library" >&2
    # Where its server is filtered rustup hangs, so with another source at hand it gets less time.
    local patience=300
    ! command -v micromamba >/dev/null || patience=15
    if [ -w "$sysroot" ] && command -v rustup >/dev/null; then
      timeout --kill-after 2 $patience rustup component add rust-src </dev/null || true
      [ ! -f "$rust_src/Cargo.lock" ] || return 0
    fi
    { command -v micromamba >/dev/null && cached "$name" fetch_rust_src_from_conda; } ||
      die "The source of Rust's standard library is missing. Run: rustup component add rust-src"
  fi
  rust_src=$cache/$name/library
}

# unpack_deb PACKAGE DEBIAN-ARCH: into this folder. apt gets a private state, so this needs no root
# and adds no architecture to dpkg.
unpack_deb() {
  command -v apt-get >/dev/null || return
  mkdir -p apt/lists/partial apt/cache && touch apt/status || return
  cat >apt/conf <<CONF
#clear APT::Update;
#clear APT::Architectures;
APT::Architecture "$2";
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Dir::Cache "$PWD/apt/cache";
Dir::State::Lists "$PWD/apt/lists";
Dir::State::status "$PWD/apt/status";
CONF
  # A third-party source may lack this architecture: only the download has to succeed.
  apt-get -c apt/conf -qq update || true
  apt-get -c apt/conf -qq download "$1" && dpkg-deb --extract ./*.deb . && rm -rf apt ./*.deb
}

# find_musl ARCH: sets musl_lib and musl_include.
find_musl() {
  local root='' debian_arch=amd64
  [ "$1" = x86_64 ] || debian_arch=arm64
  if [ -n "${MUSL_PREFIX:-}" ]; then
    musl_lib=$MUSL_PREFIX/lib musl_include=$MUSL_PREFIX/include
    [ -f "$musl_lib/libc.a" ] || die "MUSL_PREFIX is $MUSL_PREFIX, which has no lib/libc.a."
    return
  fi
  if [ ! -f "/usr/lib/$1-linux-musl/libc.a" ]; then
    cached "musl-$1" unpack_deb musl-dev $debian_arch ||
      die "musl for $1 is missing. On Debian, run: sudo apt-get install musl-dev:$debian_arch" \
        "Elsewhere, set MUSL_PREFIX to the folder that holds its lib/libc.a and include/."
    root=$cache/musl-$1
  fi
  musl_lib=$root/usr/lib/$1-linux-musl musl_include=$root/usr/include/$1-linux-musl
}

# find_c_compiler ARCH: sets cc. Only ring, in the TLS build, has C code.
find_c_compiler() {
  local package=gcc
  cc=gcc
  [ "$1" = "$(uname -m)" ] || cc=$1-linux-gnu-gcc package=gcc-${1/_/-}-linux-gnu
  command -v "$cc" >/dev/null || .ci/apt-install "$package"
}
