# shellcheck shell=bash
# apt with a state of its own. It believes that nothing is installed, and needs neither root nor a lock.

# private_apt DEBIAN-ARCH: sets apt, the command, and apt_state, a folder that is removed at exit.
private_apt() {
  apt_state=$(mktemp -d)
  trap 'rm -rf "$apt_state"' EXIT
  mkdir -p "$apt_state/lists/partial" "$apt_state/cache/archives/partial"
  touch "$apt_state/status"
  cat >"$apt_state/conf" <<CONF
#clear APT::Update;
#clear APT::Architectures;
APT::Architecture "$1";
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Dir::Cache "$apt_state/cache";
Dir::State "$apt_state";
Dir::State::status "$apt_state/status";
CONF
  # shellcheck disable=SC2034 # The caller uses it.
  apt=(apt-get -c "$apt_state/conf" -qq)
}
