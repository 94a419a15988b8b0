//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"regexp"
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
	{"transfer push --delete, folder renamed", "mv assets parts", "snail transfer push --delete"},
	{"transfer pull", "rm -r parts", "snail transfer pull"},
	{"transfer pull, nothing changed", "", "snail transfer pull"},
	{"call open_file", "", `snail call open_file '{"path": "scene.blend"}'`},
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
	{"jobs prune", "", "snail jobs prune --force"},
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

// timeCommands makes the tour with each project on each link that the pattern matches, and prints a table.
func timeCommands(ctx context.Context, w io.Writer, l *lab, o options) error {
	chosen, err := regexp.Compile(o.cases)
	if err != nil {
		return fmt.Errorf("-cases: %w", err)
	}
	projects := l.workloads + "-sizes"
	if err := generate(ctx, "integration/bench/sizes.py", projects, o.seed); err != nil {
		return err
	}
	head, rule, rows := "| Command |", "| --- |", make([]string, len(tour))
	for _, project := range []string{"modest", "vast"} {
		for _, profile := range []string{"lan", "cloud"} {
			column := profile + ", " + project
			if !chosen.MatchString(column) {
				continue
			}
			if err := l.startAfresh(ctx, profile, filepath.Join(projects, project)); err != nil {
				return err
			}
			head, rule = head+" "+column+" |", rule+" ---: |"
			for i, s := range tour {
				elapsed, err := l.visit(ctx, l.project(project), s)
				if err != nil {
					return fmt.Errorf("%s: %s: %w", column, s.name, err)
				}
				log.Printf("%s: %s %.2f s", column, s.name, elapsed.Seconds())
				rows[i] += fmt.Sprintf(" %.2f |", elapsed.Seconds())
			}
		}
	}
	fmt.Fprintf(w, "%s\n%s\n", head, rule)
	for i, s := range tour {
		fmt.Fprintf(w, "| %s |%s\n", s.name, rows[i])
	}
	return nil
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
	return nil
}

func (l *lab) visit(ctx context.Context, project string, s stop) (time.Duration, error) {
	shell := func(script string) error {
		limited, cancel := context.WithTimeout(ctx, hung)
		defer cancel()
		_, err := l.run(limited, "env", "-C", project, "SNAIL_MCP_BLENDER_BRIDGE__TUNNEL__HOST=box",
			"sh", "-c", strings.Replace(script, "snail", `"$0"`, 1), l.snail())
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
