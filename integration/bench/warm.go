//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// warm starts the name of a case in which every tool is logged in already: snail through its daemon, and the peers
// through a ControlMaster connection. Each run has a new login, which has only carried the warm-up.
const warm = "warm "

// A copier's warm-up is a file of this size, in the case's direction.
const warmUpBytes = 32 << 20

func (c benchCase) isWarm() bool { return strings.HasPrefix(c.name, warm) }

func (l *lab) warmIf(warm bool) *lab {
	view := *l
	view.warm = warm
	return &view
}

// logIn leaves a trial's tool with an open connection that has been used.
func (l *lab) logIn(ctx context.Context, t trial) error {
	// The master would hold on to the pipe that the command's output is read from.
	argv := []string{"sh", "-c", "ssh -MNf box >/dev/null 2>&1 && ssh -O check box && ssh box true"}
	if t.isSnail() {
		argv = l.snail("call", "ping", "--host", "box")
	}
	if _, err := l.run(ctx, argv...); err != nil || t.warmUp == nil {
		return err
	}
	return t.warmUp(ctx)
}

func (l *lab) logOut(t trial) error {
	argv := []string{"ssh", "-O", "exit", "box"}
	if t.isSnail() {
		argv = l.snail("daemon", "stop")
	}
	_, err := l.run(context.Background(), argv...)
	return err
}

// copyOnce has a copier move one file of a project of its own.
func (l *lab) copyOnce(ctx context.Context, c copier, d direction) error {
	const project = "warm-up"
	source := l.project(project)
	if d == down {
		source = l.twin(project)
	}
	content := make([]byte, warmUpBytes)
	rand.Read(content) //nolint:errcheck // It never fails.
	err := errors.Join(os.MkdirAll(l.project(project), 0o755), os.MkdirAll(source, 0o755),
		os.WriteFile(filepath.Join(source, "file"), content, 0o644))
	if err == nil {
		_, err = output(ctx, "chown", "-R", boxUser+":", l.twin(""))
	}
	if err == nil {
		_, err = l.run(ctx, c.command(l, d, project)...)
	}
	return err
}

// watchDaemon restarts the count of the daemon's peak memory and returns its /proc folder.
func (l *lab) watchDaemon(ctx context.Context) ([]string, error) {
	text, err := output(ctx, l.snail("daemon", "status", "--json")...)
	if err != nil {
		return nil, err
	}
	var status struct {
		Daemons []struct {
			PID    int
			Logins []json.RawMessage
		}
	}
	if json.Unmarshal([]byte(text), &status) != nil || len(status.Daemons) != 1 || len(status.Daemons[0].Logins) == 0 {
		return nil, fmt.Errorf("snail's daemon has no login: %s", text)
	}
	proc := fmt.Sprint("/proc/", status.Daemons[0].PID)
	return []string{proc}, os.WriteFile(proc+"/clear_refs", []byte("5"), 0)
}
