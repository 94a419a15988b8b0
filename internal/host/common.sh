# The start of boot.sh and install.sh: how they report, and where the data directory is.
tell() { printf '\nSNAIL %s\n' "$1"; }
say() { tell "$1"; exit 0; }

# A container's variables do not reach an SSH session, but its first process has them.
of_container() { { tr '\0' '\n' </proc/1/environ | sed -n "s/^$1=//p"; } 2>/dev/null; }
pod=${RUNPOD_POD_ID:-$(of_container RUNPOD_POD_ID)}

data={{quote .Data}}
# RunPod clears the home folder whenever a pod stops, and keeps /workspace.
if [ -z "$data" ] && [ -n "$pod" ] && [ -w /workspace/ ]; then
  data=/workspace/.snail
  # Several pods may have one network volume at the same time.
  [ -z "${RUNPOD_VOLUME_ID:-$(of_container RUNPOD_VOLUME_ID)}" ] || data=$data-$pod
  # What an earlier release left in the home folder is used for as long as it lasts.
  if [ ! -d "$data" ] && [ -d "$HOME/.snail" ]; then data=; fi
fi
case $data in "") data=$HOME/.snail ;; "~" | "~/"*) data=$HOME${data#"~"} ;; /*) ;; *) data=$HOME/$data ;; esac
