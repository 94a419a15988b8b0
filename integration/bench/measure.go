//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"syscall"
	"time"
)

// hung is how long any run may take.
const hung = 10 * time.Minute

// A sample is one run of a trial.
type sample struct {
	tool       string
	elapsed    time.Duration
	capped     bool  // it was stopped after elapsed, so the rest is unknown
	wire       int64 // bytes, both ways
	nearMemory int64 // snail's peak resident bytes, with its daemon's
	farMemory  int64 // and its service's
}

// A row is a case's result: each tool's median run.
type row struct {
	benchCase
	snail *sample  // nil if it was left out
	peers []sample // fastest first
	duel  duel
}

// compare runs the trials in rounds, so that a slow minute on this machine falls on every tool.
// A peer that is clearly slower than the best peer is stopped, and sits out the later rounds.
func compare(ctx context.Context, l *lab, c benchCase, trials []trial, runs int) (row, error) {
	if err := l.link(ctx, c.profile); err != nil {
		return row{}, err
	}
	samples := make([][]sample, len(trials))
	for range runs {
		peerLimit := hung
		for i, t := range trials {
			if len(samples[i]) > 0 && samples[i][0].capped {
				continue
			}
			limit := peerLimit
			if t.isSnail() || len(samples[i]) > 0 {
				limit = hung
			}
			view := l
			if t.tool == theirs.name {
				view = l.with(theirs)
			}
			s, err := measure(ctx, view, t, limit)
			if err == nil && s.capped && limit == hung {
				err = fmt.Errorf("still running after %s", hung)
			}
			if err != nil {
				return row{}, fmt.Errorf("%s: %w", t.tool, err)
			}
			log.Printf("%s: %s %s", c, t.tool, s.seconds())
			samples[i] = append(samples[i], s)
			if !t.isSnail() {
				peerLimit = min(peerLimit, s.elapsed*5/4+time.Second)
			}
		}
	}

	r := row{benchCase: c, duel: duel{name: c.String()}}
	for i, t := range trials {
		slices.SortFunc(samples[i], byTime)
		median := samples[i][len(samples[i])/2]
		var times spread
		for _, s := range samples[i] {
			times = append(times, s.elapsed)
		}
		switch t.tool {
		case ours.name:
			r.snail, r.duel.ours = &median, times
		case theirs.name:
			r.duel.theirs = times
		default:
			r.peers = append(r.peers, median)
		}
	}
	slices.SortFunc(r.peers, byTime)
	return r, nil
}

func byTime(a, b sample) int { return cmp.Compare(a.elapsed, b.elapsed) }

// measure runs a trial once, for at most limit, and verifies what it did.
func measure(ctx context.Context, l *lab, t trial, limit time.Duration) (_ sample, err error) {
	if l.warm {
		defer func() { err = errors.Join(err, l.logOut(t)) }()
	}
	if err := setUp(ctx, l, t); err != nil {
		return sample{}, err
	}
	var service, daemon []string
	if t.isSnail() && l.warm {
		if daemon, err = l.watchDaemon(ctx); err != nil {
			return sample{}, err
		}
	}
	if t.isSnail() {
		if service, err = watchService(ctx, l); err != nil {
			return sample{}, err
		}
	}
	before, err := l.wireBytes(ctx)
	if err != nil {
		return sample{}, err
	}

	timed, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	start := time.Now()
	process, err := l.run(timed, t.command...)
	s := sample{tool: t.tool, elapsed: time.Since(start)}
	if err != nil {
		if errors.Is(timed.Err(), context.DeadlineExceeded) {
			return sample{tool: t.tool, elapsed: limit, capped: true}, nil
		}
		return sample{}, err
	}

	after, err := l.wireBytes(ctx)
	if err != nil {
		return sample{}, err
	}
	s.wire = after - before
	s.nearMemory = int64(process.SysUsage().(*syscall.Rusage).Maxrss) << 10 //nolint:unconvert // 32 bits on some CPUs
	for _, proc := range daemon {
		s.nearMemory += kilobytesField(proc+"/status", "VmHWM")
	}
	for _, proc := range service {
		s.farMemory += kilobytesField(proc+"/status", "VmHWM")
	}
	return s, t.verify()
}

func setUp(ctx context.Context, l *lab, t trial) error {
	if err := l.reset(ctx); err != nil {
		return err
	}
	if t.isSnail() {
		// The peers find sshd running, so snail finds its service running.
		if _, err := l.run(ctx, l.snail("up", "--host", "box")...); err != nil {
			return err
		}
	}
	if l.warm {
		if err := l.logIn(ctx, t); err != nil {
			return err
		}
	}
	if err := t.prepare(ctx); err != nil {
		return err
	}
	syscall.Sync()
	if l.warm {
		return nil
	}
	return l.awaitLogouts(ctx)
}

// watchService restarts the count of the service's peak memory and returns its /proc folders.
func watchService(ctx context.Context, l *lab) ([]string, error) {
	pythons, err := l.boxProcesses(ctx, "python")
	if err != nil {
		return nil, err
	}
	// The stand-in for Blender is a Python too.
	service := slices.DeleteFunc(pythons, func(proc string) bool {
		commandLine, _ := os.ReadFile(proc + "/cmdline") // It may have ended since.
		return !bytes.Contains(commandLine, []byte("snail_bridge.service")) ||
			!bytes.Contains(commandLine, []byte(l.data("box", "addon")))
	})
	if len(service) == 0 {
		return nil, errors.New("`snail up` left no service on the box")
	}
	for _, proc := range service {
		if err := os.WriteFile(proc+"/clear_refs", []byte("5"), 0); err != nil {
			return nil, err
		}
	}
	return service, nil
}
