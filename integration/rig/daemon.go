package rig

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// notifier stands in for the desktop's. It writes down its last two arguments, the title and the body.
const notifier = `#!/bin/sh
shift $(($# - 2))
printf '%s\0' "$1: $2" >>"$HOME/notifications"
`

// WithDaemon gives the laptop snail's background process, as users have it, until the test ends.
func (r *Rig) WithDaemon() {
	programs := filepath.Join(r.Home, "desktop")
	Write(r.T, filepath.Join(programs, "notify-send"), notifier)
	require.NoError(r.T, os.Chmod(filepath.Join(programs, "notify-send"), 0o755))
	r.Env = slices.DeleteFunc(slices.Clone(r.Env), func(pair string) bool { return pair == NoDaemon })
	r.Env = append(r.Env, "PATH="+programs+":"+r.Build.Path(r.T))
	r.T.Cleanup(func() { r.Run("daemon", "stop") })
}

// Daemon is the status of the laptop's background process, or nil if there is none.
func (r *Rig) Daemon() Object {
	r.T.Helper()
	return r.Run("daemon", "status", "--json").JSON().Object("daemons.0")
}

// Notifications returns what the desktop has been asked to show, each as "title: body".
func (r *Rig) Notifications() []string {
	text, _ := os.ReadFile(filepath.Join(r.Home, "notifications")) // There is none before the first.
	return strings.FieldsFunc(string(text), func(c rune) bool { return c == 0 })
}
