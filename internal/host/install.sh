# Unpacks an official Blender into the data directory and makes it the current one. install.go reads what it prints.
{{include "common.sh"}}
name={{quote .Name}}
url={{quote .URL}}
have() { command -v "$1" >/dev/null 2>&1; }
[ "$(uname -sm)" = "Linux x86_64" ] || say "unsupported $(uname -sm)"
(umask 077 && mkdir -p "$data/blender") && cd "$data/blender" || exit 1

if [ ! -d "$name" ]; then
  have sha256sum && have tar && { have xz || have python3; } || say no-tools
  scratch=$(mktemp -d .new.XXXXXX) || exit 1
  trap 'rm -rf "$scratch"' EXIT
  trap 'exit 1' HUP INT TERM PIPE
  archive=$scratch/archive
  # The laptop leaves the archive here for a machine that cannot download it.
  if [ -f "$name.tar.xz" ]; then
    mv "$name.tar.xz" "$archive"
  elif have curl; then
    curl --fail --silent --location --connect-timeout 15 --speed-limit 1000 --speed-time 60 --output "$archive" "$url" </dev/null
  else
    wget --quiet --timeout 30 --tries 2 --output-document "$archive" "$url" </dev/null
  fi || say "send $PWD/$name.tar.xz"
  [ "$(sha256sum <"$archive" | cut -c 1-64)" = {{quote .Sum}} ] || say corrupt
  if have xz; then
    tar -xJf "$archive" --no-same-owner --no-same-permissions -C "$scratch" || exit 1
  else
    python3 -m tarfile -e "$archive" "$scratch" || exit 1
  fi
  [ -d "$name" ] || mv "$scratch/$name" "$name" || exit 1
fi
if ! "$name/blender" --version </dev/null >&2; then
  lacks=$(ldd "$name/blender" 2>/dev/null | awk '/not found/ { print $1 }' | sort -u | tr '\n' ' ')
  [ -z "$lacks" ] || say "lacks ${lacks% }"
  exit 1
fi
ln -sfn "$name" current || exit 1
say "installed $PWD/$name/blender"
