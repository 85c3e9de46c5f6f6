# shellcheck shell=bash
# The tools of the checks live in /var/tmp, where anybody may have made their folder first.

# lock_own_folder FOLDER: waits until no other run works on it, and fails if a stranger owns it.
lock_own_folder() {
  local path
  mkdir -p "$1"
  for path in "$1" "$1.lock"; do
    if [ -n "$(find "$path" -maxdepth 0 ! -uid 0 ! -uid "$(id -u)" 2>/dev/null)" ]; then
      echo "$path belongs to another user, so it cannot be trusted. Remove it." >&2
      exit 1
    fi
  done
  exec 9>"$1.lock"
  flock 9
}
