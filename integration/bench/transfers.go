//go:build linux

package main

import (
	"context"
	"os"
	"path/filepath"
	"time"
)

// push sends a workload to a box that has none of it.
func push(workload string, peers ...copier) func(*lab) []trial {
	return transfer(up, workload, peers, func(ctx context.Context, l *lab, _ []string) error {
		return l.placeOnLaptop(ctx, workload)
	})
}

// pull fetches a workload into an empty project.
func pull(workload string, peers ...copier) func(*lab) []trial {
	return transfer(down, workload, peers, func(ctx context.Context, l *lab, _ []string) error {
		if err := os.Mkdir(l.project(workload), 0o755); err != nil {
			return err
		}
		return l.placeOnBox(ctx, workload)
	})
}

// pushAgain sends a workload that the same tool has sent before, after replacing the edited files.
func pushAgain(workload string, edited []string, peers ...copier) func(*lab) []trial {
	return transfer(up, workload, peers, func(ctx context.Context, l *lab, command []string) error {
		if err := l.placeOnLaptop(ctx, workload); err != nil {
			return err
		}
		// A tool may rightly distrust the times of files that were written a moment ago, as a real project's were not.
		time.Sleep(3 * time.Second)
		if _, err := l.run(ctx, command...); err != nil {
			return err
		}
		for _, name := range edited {
			edit := filepath.Join(l.workloads, "edits", name)
			if _, err := output(ctx, "cp", edit, l.project(workload)); err != nil {
				return err
			}
		}
		return nil
	}, edited...)
}

// transfer makes a trial for snail and one for each peer. Each must leave the workload, with its edits, at both ends.
func transfer(
	d direction, workload string, peers []copier, prepare func(context.Context, *lab, []string) error, edited ...string,
) func(*lab) []trial {
	return func(l *lab) []trial {
		verify := func() error {
			want, err := hashTree(filepath.Join(l.workloads, workload))
			if err != nil {
				return err
			}
			for _, name := range edited {
				if want[name], err = hashFile(filepath.Join(l.workloads, "edits", name)); err != nil {
					return err
				}
			}
			if err := want.check(l.project(workload)); err != nil {
				return err
			}
			return want.check(l.twin(workload))
		}
		var trials []trial
		for _, c := range append([]copier{snail}, peers...) {
			command := c.command(l, d, workload)
			trials = append(trials, trial{
				tool:    c.name,
				prepare: func(ctx context.Context) error { return prepare(ctx, l, command) },
				warmUp:  func(ctx context.Context) error { return l.copyOnce(ctx, c, d) },
				command: command,
				verify:  verify,
			})
		}
		return trials
	}
}
