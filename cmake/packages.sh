# shellcheck shell=bash
# Installs what is missing. Sourced by the project's scripts; messages go to standard error, results to standard output.
set -euo pipefail
shopt -s inherit_errexit

export TAMARACK_CACHE=${TAMARACK_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tamarack}

say() { echo "$*" >&2; }

fail() {
  say "error: $*"
  exit 1
}

have() { command -v "$1" >/dev/null; }

apt_get() {
  local sudo=()
  if [ "$(id -u)" -ne 0 ]; then
    have sudo || fail "there is no sudo, so run this as root: apt-get $*"
    sudo=(sudo)
  fi
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" >&2
}

install_packages() {
  if ! have apt-get; then
    say "There is no apt here, so nothing is installed. You need the equivalents of these Debian packages: $*"
    return
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '<${db:Status-Status}>' "$package" 2>/dev/null) == *'<installed>'* ]] || missing+=("$package")
  done
  if [ ${#missing[@]} -gt 0 ]; then
    say "Installing with apt: ${missing[*]}"
    apt_get update
    apt_get install -y --no-install-recommends "${missing[@]}"
  fi
}

# Debian's Python packages serve only its own interpreter, which need not be the first on PATH.
system_python() { if have apt-get; then echo /usr/bin/python3; else command -v python3; fi; }

# python_environment NAME REQUIREMENTS...: prints the folder of a virtual environment that holds them.
python_environment() {
  local folder=$TAMARACK_CACHE/venv-$1 wanted
  shift
  install_packages python3-venv
  wanted=$("$(system_python)" --version && cat "$@")
  if [ "$wanted" != "$(cat "$folder/complete" 2>/dev/null)" ]; then
    say "Installing with pip into $folder: $(grep -hv '^#' "$@" | xargs)"
    "$(system_python)" -m venv --clear "$folder" >&2
    "$folder/bin/pip" install --quiet "${@/#/--requirement=}" >&2
    echo "$wanted" >"$folder/complete"
  fi
  echo "$folder"
}
