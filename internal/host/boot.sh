# Finds Blender on Linux or macOS and has it run the add-on's boot module. See setup.go for what it prints.
{{include "common.sh"}}
blender={{quote .Blender}}
case $blender in "~/"*) blender=$HOME${blender#"~"} ;; esac
{{if not .Start}}[ -e "$data/state/service.json" ] || say stopped{{end}}
{{if .UnlessDown}}[ ! -e "$data/state/taken-down" ] || say stopped{{end}}
{{if .HadBlender}}
# A data directory that has its id was not wiped, so somebody removed that Blender on purpose.
[ -e "$data/blender/current/blender" ] || ls "$data"/state/id-* >/dev/null 2>&1 || say lost-blender
{{end}}

# Of several matches the last wins, which for versioned folders is the newest.
found=
pick() {
  [ -z "$found" ] || return 0
  for candidate; do
    if [ -f "$candidate" ] && [ -x "$candidate" ]; then found=$candidate; fi
  done
}
app=Contents/MacOS/Blender
if [ -n "$blender" ]; then
  pick "$blender" "$blender/blender" "$blender/$app"
  pick "$(command -v -- "$blender")"
else
  pick "$data/blender/current/blender"
  pick "$(command -v blender)"
  pick /usr/bin/blender /usr/local/bin/blender /snap/bin/blender "$HOME/bin/blender" "$HOME/.local/bin/blender"
  pick /usr/local/[Bb]lender*/blender /opt/[Bb]lender*/blender /workspace/[Bb]lender*/blender "$HOME"/[Bb]lender*/blender
  pick /workspace/.snail*/blender/current/blender
  pick /Applications/Blender*.app/$app "$HOME"/Applications/Blender*.app/$app
  pick /var/lib/flatpak/exports/bin/org.blender.Blender "$HOME/.local/share/flatpak/exports/bin/org.blender.Blender"
  pick "$HOME/.local/share/Steam/steamapps/common/Blender/blender"
  # A PATH that only a login sets, as environment modules do.
  [ -n "$found" ] || pick "$(sh -lc 'command -v blender' </dev/null 2>/dev/null | tail -n 1)"
fi
[ -n "$found" ] || say no-blender

SNAIL_ZIP=$data/addon/{{.Archive}}
if [ ! -f "$SNAIL_ZIP" ]; then
  (umask 077 && mkdir -p "$data/addon") || exit 1
  say "missing $SNAIL_ZIP"
fi
# A distribution's Blender takes its Python from PATH, where another one may come first.
[ "${found%/*}" != /usr/bin ] || PATH=/usr/bin:$PATH
case $data in "$HOME"/*) [ -z "$pod" ] || tell temporary ;; esac
launcher=
{{if .Start}}{{include "logout.sh"}}{{end}}
SNAIL_BOOT={{.Request}}
export SNAIL_ZIP SNAIL_BOOT PATH
# Flatpak's sandbox holds Blender's output open for as long as the service runs, so its end is not waited for.
{
  $launcher "$found" --background --factory-startup --python-exit-code 1 --python-expr \
    "import os, sys; sys.path.insert(0, os.environ['SNAIL_ZIP']); from snail_bridge import boot; boot.main()" </dev/null
  tell "exit $?"
} 2>&1 | while IFS= read -r line; do
  case $line in "SNAIL exit "*) exit "${line##* }" ;; esac
  printf '%s\n' "$line"
done
