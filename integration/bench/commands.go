//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A stop is one command of the tour. Each finds the project as those before it left it.
type stop struct {
	name string
	// before is not timed, and command is. Both are shell, run in the project.
	before, command string
}

// tour has every command that ends by itself. The servers (mcp, ui, tunnel) are timed by their calls.
var tour = []stop{
	{"up, on a new host", "", "snail up"},
	{"up", "", "snail up"},
	{"hosts", "", "snail hosts"},
	{"call ping", "", "snail call ping"},
	{"transfer push --dry-run", "", "snail transfer push --dry-run"},
	{"transfer push", "", "snail transfer push"},
	{"transfer push, nothing changed", "", "snail transfer push"},
	{"transfer push, one file changed", "echo more >>assets/set1/lot1/item1.dat", "snail transfer push"},
	{"transfer pull, one file changed here", "echo own >>assets/set1/lot1/item1.dat", "snail transfer pull"},
	{"transfer push --delete, folder renamed", "mv assets parts", "snail transfer push --delete"},
	{"transfer pull", "rm -r parts", "snail transfer pull"},
	{"transfer pull, nothing changed", "", "snail transfer pull"},
	{"call open_file", "snail transfer push scene.blend", `snail call open_file '{"path": "scene.blend"}'`},
	{"call scene_info", "", "snail call scene_info"},
	{"diagnose", "", "snail diagnose"},
	{"render, one frame", "", "snail render scene.blend --frames 1"},
	{"render, the same frame again", "", "snail render scene.blend --frames 1"},
	{"render, every frame", "", "snail render long.blend --json >../job"},
	{"jobs", "", "snail jobs"},
	{"jobs status", "", "snail jobs status " + lastJob},
	{"jobs wait, all home", "", "snail jobs wait " + lastJob},
	{"jobs fetch, every frame", "rm -r frames", "snail jobs fetch " + lastJob},
	{"render --detach", "", "snail render long.blend --detach --json >../job"},
	{"jobs cancel", "", "snail jobs cancel " + lastJob},
	{"jobs retry --detach", "", "snail jobs retry --detach --json " + lastJob + " >../retried"},
	// A short job has finished before it is cancelled, and leaves nothing to retry.
	{"jobs cancel, retried", `grep -q '"id": *""' ../retried || mv ../retried ../job`, "snail jobs cancel " + lastJob},
	{"jobs prune", "", "snail jobs prune --force"},
	{"call render_check", "", `snail call render_check '{"frames": "1", "output": "job/"}'`},
	{"call render_job", "", `snail call render_job '{"frames": "1", "output": "job/"}' >../job`},
	{"jobs wait, the open scene's frame", "", "snail jobs wait " + lastJob},
	{"call render_job_cancel, ended", "", `snail call render_job_cancel '{"id": "'` + lastJob + `'"}'`},
	{"storage", "", "snail storage"},
	{"storage list", "", "snail storage list files"},
	{"storage clean", "", `snail storage clean "files/${PWD##*/}/parts"`},
	{"addon install", "", "snail addon install"},
	{"down", "", "snail down"},
	{"addon zip", "", "snail addon zip"},
	{"mcp install", "", "snail mcp install cursor"},
	{"clients add", "", "snail clients add guest"},
	{"clients list", "", "snail clients list"},
	{"clients revoke", "", "snail clients revoke guest"},
}

const lastJob = `"$(grep -om1 '"[0-9a-f]\{8\}"' ../job | tr -d \")"`

// timeCommands makes the tour with each project on each link that -cases matches, and prints the medians.
func timeCommands(ctx context.Context, w io.Writer, l *lab, o options) error {
	chosen, casesErr := regexp.Compile(o.cases)
	wanted, stopsErr := regexp.Compile(o.stops)
	if err := errors.Join(casesErr, stopsErr); err != nil {
		return err
	}
	// The first stop sets the host up.
	stops := slices.DeleteFunc(
		slices.Clone(tour),
		func(s stop) bool { return s != tour[0] && !wanted.MatchString(s.name) },
	)
	projects := l.workloads + "-sizes"
	if err := generate(ctx, "integration/bench/sizes.py", projects, o.seed); err != nil {
		return err
	}
	head, rule, rows := "| Command |", "| --- |", make([]string, len(stops))
	var duels []duel
	for _, project := range []string{"modest", "vast"} {
		for _, profile := range []string{"lan", "cloud"} {
			t := trip{profile: profile, project: filepath.Join(projects, project), stops: stops}
			if !chosen.MatchString(t.String()) {
				continue
			}
			column, err := t.repeat(ctx, l, o)
			if err != nil {
				return err
			}
			head, rule, duels = head+" "+t.String()+" |", rule+" ---: |", append(duels, column...)
			for i, d := range column {
				rows[i] += fmt.Sprintf(" %.2f |", d.ours.median().Seconds())
			}
		}
	}
	fmt.Fprintf(w, "%s\n%s\n", head, rule)
	for i, s := range stops {
		fmt.Fprintf(w, "| %s |%s\n", s.name, rows[i])
	}
	if o.against != "" {
		printDuels(w, duels)
	}
	return nil
}

// A trip is the tour with one project on one link.
type trip struct {
	profile, project string
	stops            []stop
}

func (t trip) String() string { return t.profile + ", " + filepath.Base(t.project) }

// repeat returns the times of each stop. With -against, the two snails take turns.
func (t trip) repeat(ctx context.Context, l *lab, o options) ([]duel, error) {
	duels := make([]duel, len(t.stops))
	for range o.runs {
		times, err := t.run(ctx, l)
		if err != nil {
			return nil, err
		}
		for i, elapsed := range times {
			duels[i].name, duels[i].ours = t.String()+", "+t.stops[i].name, append(duels[i].ours, elapsed)
		}
		if o.against == "" {
			continue
		}
		if times, err = t.run(ctx, l.with(theirs)); err != nil {
			return nil, err
		}
		for i, elapsed := range times {
			duels[i].theirs = append(duels[i].theirs, elapsed)
		}
	}
	return duels, nil
}

func (t trip) run(ctx context.Context, l *lab) (times []time.Duration, err error) {
	if err := l.startAfresh(ctx, t.profile, t.project); err != nil {
		return nil, err
	}
	for _, s := range t.stops {
		elapsed, err := l.visit(ctx, l.project(filepath.Base(t.project)), s)
		if err != nil {
			return nil, fmt.Errorf("%s: %s %s: %w", t, l.name, s.name, err)
		}
		log.Printf("%s: %s %s %.2f s", t, l.name, s.name, elapsed.Seconds())
		times = append(times, elapsed)
	}
	return times, nil
}

// startAfresh makes a laptop with the project, and a box that has never seen snail.
func (l *lab) startAfresh(ctx context.Context, profile, project string) error {
	for _, argv := range [][]string{
		{labScript, "down"}, {labScript, "up", profile},
		{"mkdir", l.project("")}, {"cp", "-a", project, l.project("")},
	} {
		if _, err := output(ctx, argv...); err != nil {
			return err
		}
	}
	return l.writeHosts()
}

func (l *lab) visit(ctx context.Context, project string, s stop) (time.Duration, error) {
	shell := func(script string) error {
		limited, cancel := context.WithTimeout(ctx, hung)
		defer cancel()
		argv := append(l.env(), "env", "-C", project, "SNAIL_MCP_BLENDER_BRIDGE__TUNNEL__HOST=box",
			"sh", "-c", strings.Replace(script, "snail", `"$0"`, 1), l.binary())
		_, err := l.run(limited, argv...)
		return err
	}
	if err := shell(s.before); err != nil {
		return 0, err
	}
	syscall.Sync()
	start := time.Now()
	err := shell(s.command)
	return time.Since(start), err
}
