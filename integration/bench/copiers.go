//go:build linux

package main

import (
	"os/exec"
	"path/filepath"
	"slices"
)

type direction string

const (
	up   direction = "push"
	down direction = "pull"
)

// A copier is a program that copies a project to or from its twin.
type copier struct {
	name    string
	command func(l *lab, d direction, project string) []string
}

var (
	snail = copier{snailName, func(l *lab, d direction, project string) []string {
		return l.snail("transfer", string(d), "--host", "box", "--project", l.project(project))
	}}
	scp = copier{"scp", func(l *lab, d direction, project string) []string {
		from, to := ends(l, d, project)
		return []string{"scp", "-q", "-r", from, filepath.Dir(to)}
	}}
	rsync       = peer("rsync -a", "rsync", "-a", sameRsync())
	rsyncZ      = peer("rsync -az", "rsync", "-az", sameRsync())
	rclone      = peer("rclone", "rclone", "copy")
	rcloneTuned = peer("rclone tuned", "rclone", "copy",
		"--sftp-chunk-size=255k", "--transfers=8", "--multi-thread-streams=8")
	// rclone's own client cannot share a ControlMaster connection, so a warm case also has it run ssh.
	rcloneOverSSH = peer("rclone tuned, over ssh", "rclone", "copy",
		"--sftp-chunk-size=255k", "--transfers=8", "--multi-thread-streams=8", "--sftp-ssh=ssh box")
)

// peer describes a program whose last arguments are the two folders.
func peer(name string, argv ...string) copier {
	return copier{name, func(l *lab, d direction, project string) []string {
		from, to := ends(l, d, project)
		return slices.Concat(argv, []string{from + "/", to + "/"})
	}}
}

func ends(l *lab, d direction, project string) (from, to string) {
	near, far := l.project(project), "box:"+l.twin(project)
	if d == up {
		return near, far
	}
	return far, near
}

// sameRsync makes the box run the laptop's rsync, which may be newer than the one on its own PATH.
func sameRsync() string {
	path, _ := exec.LookPath("rsync") // If there is none, running it says so.
	return "--rsync-path=" + path
}
