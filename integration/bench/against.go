//go:build linux

package main

import (
	"fmt"
	"io"
	"slices"
	"time"
)

// A spread is the times of one snail's runs of one thing.
type spread []time.Duration

func (s spread) median() time.Duration { return slices.Sorted(slices.Values(s))[len(s)/2] }

func (s spread) String() string {
	return fmt.Sprintf("%.2f (%.2f to %.2f)", s.median().Seconds(), slices.Min(s).Seconds(), slices.Max(s).Seconds())
}

// A duel is one thing, timed with this snail and with the one that -against names.
type duel struct {
	name         string
	ours, theirs spread
}

// verdict calls a difference real only if the two spreads do not overlap.
func (d duel) verdict() string {
	switch {
	case len(d.ours) == 1:
		return "one run"
	case slices.Min(d.ours) > slices.Max(d.theirs):
		return "**slower**"
	case slices.Max(d.ours) < slices.Min(d.theirs):
		return "faster"
	}
	return "within the spread"
}

func printDuels(w io.Writer, duels []duel) {
	fmt.Fprintln(w, "\n| Seconds: median (least to most) | This snail | The other | This / other | This is |")
	fmt.Fprintln(w, "| --- | ---: | ---: | ---: | --- |")
	for _, d := range duels {
		ratio := d.ours.median().Seconds() / d.theirs.median().Seconds()
		fmt.Fprintf(w, "| %s | %s | %s | %.2f | %s |\n", d.name, d.ours, d.theirs, ratio, d.verdict())
	}
}
