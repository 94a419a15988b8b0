# The part of boot.sh that has the service outlive the login on a machine with systemd. See logout.go for its report.
#
# With KillUserProcesses, logind ends a session's processes as it closes. Those of the account's own service manager
# last until the account's last session closes, or for good if the account lingers. Snap and Flatpak start a program
# there by themselves.
logind() { loginctl --no-ask-password "$@" </dev/null 2>/dev/null; }
logind_setting() { logind show-session --property "$1" | sed 's/^[^=]*=//'; }
lingers() { [ "$(logind show-user "$me" --property Linger)" = Linger=yes ]; }
kills_sessions() {
  spared=$(logind_setting KillExcludeUsers) only=$(logind_setting KillOnlyUsers)
  case " ${spared:-root} " in *" $me "*) return 1 ;; esac
  case " $only " in *" $me "*) return 0 ;; "  ") ;; *) return 1 ;; esac
  [ "$(logind_setting KillUserProcesses)" = yes ]
}

# Somebody who sits at this machine stays logged in, and their account is left as it is.
if [ -n "$SSH_CONNECTION" ] && [ -n "$XDG_SESSION_ID" ]; then
  me=$(id -un) risk=
  case $(readlink -f "$found") in */snap | */snap/bin/*) risk=snap ;; esac
  if head -c 4096 "$found" | grep -q 'flatpak run'; then risk=flatpak; fi
  if [ -z "$risk" ] && kills_sessions; then
    risk=session
    in_scope="systemd-run --user --scope --quiet"
    if $in_scope true </dev/null >/dev/null 2>&1; then risk=logind launcher=$in_scope; fi
  fi
  if [ "$risk" = session ]; then
    tell "logout-risk $risk"
  elif [ -n "$risk" ] && ! lingers; then
    if logind enable-linger "$me"; then tell lingering; else tell "logout-risk $risk"; fi
  fi
fi
