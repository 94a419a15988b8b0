# Installs what the project's scripts need. Source it from the repository's root.
# shellcheck shell=bash

# Enough to render on a host that is reached over SSH.
host_packages=(blender python3-numpy openssh-server openssh-client)
# What Blender's official builds and the bpy package link.
blender_libraries=(libx11-6 libxext6 libxfixes3 libxi6 libxrender1 libxxf86vm1 libsm6 libice6 libxkbcommon0 libgl1)

say() { printf '==> %s\n' "$*" >&2; }

# fail PROBLEM [NEXT-STEP]
fail() {
  printf '%s: %s\n' "$0" "$1" >&2
  [[ -z ${2:-} ]] || printf 'hint: %s\n' "$2" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    fail "installing packages needs root, and there is no sudo" "as root, run: $*"
  fi
}

# need_packages PACKAGE... installs the Debian packages that are missing. It needs no root when none is.
# A Blender from elsewhere counts. On other systems it only names them.
need_packages() {
  local package missing=()
  if ! have apt-get || ! have dpkg-query; then
    say "Not Debian or Ubuntu, so nothing is installed for you. Have the equivalents of: $*"
    return
  fi
  for package; do
    [[ $package == blender ]] && have blender && continue
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "Installing ${missing[*]}"
  # One unreachable third-party source fails the update, though the packages come from another.
  as_root sh -c 'apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"' \
    sh "${missing[@]}" >&2
}

# need_programs NAME... stops at the first one that is not on PATH.
need_programs() {
  local name
  for name; do
    have "$name" || fail "$name is not on PATH" "install it, or add its folder to PATH"
  done
}

# conda_install /DIR SPEC... replaces the folder with these packages from conda-forge.
conda_install() {
  local prefix=$1
  shift
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
}

# sshd is in a folder that only root's PATH has.
PATH=$PATH:/usr/sbin
