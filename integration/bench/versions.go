//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// sceneCommands is the name by which -cases picks the comparison of two Blenders.
const sceneCommands = "lan, scene commands"

// singleCalls matches the sections of calls.txt other than the two slow ones, "many names" and "many steps".
const singleCalls = `^\w+$`

// The box serves as two hosts, each with a service of its own. The scenes are built by a script.
const twoHosts = `version: 1
hosts:
  box: {python: allow}
  baseline: {ssh: box, python: allow, blender: %q, data_directory: ~/.snail-baseline, port: 9877}
`

// compareBlenders times each scene command among 10,000 objects, beside the same in an older Blender.
func compareBlenders(ctx context.Context, l *lab, o options) error {
	baseline := os.Getenv("SNAIL_BENCH_BASELINE")
	if baseline == "" {
		return errors.New("SNAIL_BENCH_BASELINE is not set; start the benchmark with `make bench`")
	}
	calls, hosts := filepath.Join(l.dir, "calls"), filepath.Join(l.dir, "hosts.yaml")
	if err := os.WriteFile(hosts, fmt.Appendf(nil, twoHosts, baseline), 0o600); err != nil {
		return err
	}
	for _, argv := range [][]string{
		{"go", "build", "-o", calls, "./integration/bench/calls"}, {labScript, "down"}, {labScript, "up", "lan"},
	} {
		if _, err := output(ctx, argv...); err != nil {
			return err
		}
	}
	argv := append([]string{labScript, "run"}, l.coldEnv()...)
	cmd := command(ctx, append(argv, calls, "-against", "baseline", "-runs", strconv.Itoa(o.runs),
		"-sections", o.sections, l.binary(), "mcp", "--hosts", hosts, "--host", "box")...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", sceneCommands, err)
	}
	return nil
}
