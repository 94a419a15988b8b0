//go:build linux

// Command bench times snail beside scp, rsync and rclone over an emulated link, and the scene commands of one
// Blender beside those of an older one. It prints a Markdown report.
//
// Run it with `make bench`, which installs what it needs. To add a case, start at [cases].
//
// Every figure is a whole process, on a new connection unless the case is [warm]. Before each run the source is copied afresh and synced, so
// it is in the page cache and in no tool's own cache. After each run the result is compared byte for byte.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
)

type options struct {
	seed      int
	cases     string
	sections  string
	runs      int
	onlySnail bool
	onlyPeers bool
	commands  bool
	stops     string
	binary    string
	against   string
}

func main() {
	log.SetFlags(0)
	var o options
	flag.IntVar(&o.seed, "seed", 1, "seed of the workloads")
	flag.StringVar(&o.cases, "cases", "", "run only the cases that match this `regexp`, such as 'cloud, push'")
	flag.StringVar(&o.sections, "sections", singleCalls, "a `regexp` for the sections of calls.txt to compare")
	flag.IntVar(&o.runs, "runs", 1, "runs of each tool in each case; the median is reported")
	flag.BoolVar(&o.onlySnail, "only-snail", false, "leave out the peers")
	flag.BoolVar(&o.onlyPeers, "only-peers", false, "leave out snail")
	flag.BoolVar(&o.commands, "commands", false, "time every command instead, on a small and a large project")
	flag.StringVar(&o.stops, "only-commands", "", "with -commands, run only those that match this `regexp`")
	flag.StringVar(&o.binary, "snail", "", "time this `binary` instead of building one")
	flag.StringVar(&o.against, "against", "", "also time this other `binary` of snail, in turns, and compare the two")
	flag.Parse()
	if flag.NArg() > 0 || o.runs < 1 || o.onlyPeers && (o.onlySnail || o.against != "") {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(o); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(o options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	l, err := openLab(ctx, o.seed)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close()) }()
	provide := []string{"go", "build", "-o", l.binary(), "./cmd/snail"}
	if o.binary != "" {
		provide = []string{"install", o.binary, l.binary()}
	}
	if _, err := output(ctx, provide...); err != nil {
		return err
	}
	l.noteDaemon(ctx)
	if o.against != "" {
		if _, err := output(ctx, "install", o.against, l.with(theirs).binary()); err != nil {
			return err
		}
		l.with(theirs).noteDaemon(ctx)
	}
	if o.commands {
		return timeCommands(ctx, os.Stdout, l, o)
	}
	pattern, err := regexp.Compile(o.cases)
	if err != nil {
		return fmt.Errorf("-cases: %w", err)
	}
	chosen := slices.DeleteFunc(slices.Clone(cases), func(c benchCase) bool {
		return !pattern.MatchString(c.String()) || (c.isWarm() && (o.against != "" || l.daemonless[l.name]))
	})
	if len(chosen) == 0 && !pattern.MatchString(sceneCommands) {
		return fmt.Errorf("no case matches %q; the cases are %q and %q", o.cases, cases, sceneCommands)
	}
	if len(chosen) > 0 {
		err = compareCases(ctx, l, chosen, o)
	}
	if pattern.MatchString(sceneCommands) && !o.onlyPeers {
		err = errors.Join(err, compareBlenders(ctx, l, o))
	}
	return err
}

// compareCases reports the cases that worked even when others fail.
func compareCases(ctx context.Context, l *lab, chosen []benchCase, o options) error {
	if err := generate(ctx, "integration/bench/workloads.py", l.workloads, o.seed); err != nil {
		return err
	}
	var rows []row
	var duels []duel
	var failures []error
	for _, c := range chosen {
		l := l.warmIf(c.isWarm())
		trials := slices.DeleteFunc(c.trials(l), func(t trial) bool {
			return t.isSnail() && o.onlyPeers || !t.isSnail() && o.onlySnail
		})
		if o.against != "" {
			other := c.trials(l.with(theirs))[0]
			other.tool = theirs.name
			trials = slices.Insert(trials, 1, other)
		}
		r, err := compare(ctx, l, c, trials, o.runs)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", c, err))
			if ctx.Err() != nil {
				break
			}
			log.Printf("%s: failed", c)
			continue
		}
		rows, duels = append(rows, r), append(duels, r.duel)
	}
	if len(rows) > 0 {
		printTable(os.Stdout, rows)
		if o.against != "" {
			printDuels(os.Stdout, duels)
		}
		printSetup(os.Stdout, o)
	}
	return errors.Join(failures...)
}
