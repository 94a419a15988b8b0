package web

import (
	"context"
	"slices"
	"sync"
	"time"

	"snail/bridge"
)

// An errand's outcome is shown for this long, and so many errands run at once.
const (
	outcomeLife = 10 * time.Minute
	maxErrands  = 64
)

// An errand is something that a page has asked to be done to a job. It may take far longer than a request.
type errand struct {
	job string
	// Doing says what it is, until it has ended with an Outcome or with Err.
	Doing   string
	Outcome outcome
	Err     error
	ended   time.Time
}

// An outcome is a sentence, and the job that an errand has made, if any.
type outcome struct{ Text, NewJob string }

// Busy reports whether the errand still runs.
func (e errand) Busy() bool { return e.ended.IsZero() }

type errands struct {
	mu  sync.Mutex
	all []*errand
}

// of returns a job's errands that run, and its latest outcomes.
func (e *errands) of(job string) (found []errand) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.all = slices.DeleteFunc(
		e.all,
		func(old *errand) bool { return !old.Busy() && time.Since(old.ended) > outcomeLife },
	)
	for _, one := range e.all {
		if one.job == job {
			found = append(found, *one)
		}
	}
	return found
}

// startErrand runs work until it ends or the server stops. Asking again meanwhile, as a double click does, adds nothing.
func (s *server) startErrand(job, doing string, work func(context.Context) (outcome, error)) error {
	e := &s.errands
	e.mu.Lock()
	defer e.mu.Unlock()
	e.all = slices.DeleteFunc(e.all, func(old *errand) bool { return !old.Busy() && old.job == job })
	busy := slices.DeleteFunc(slices.Clone(e.all), func(other *errand) bool { return !other.Busy() })
	if slices.ContainsFunc(busy, func(other *errand) bool { return other.job == job && other.Doing == doing }) {
		return nil
	}
	if len(busy) >= maxErrands {
		return bridge.Errorf(bridge.Busy, "the server is working on %d jobs already", maxErrands)
	}
	started := &errand{job: job, Doing: doing}
	e.all = append(e.all, started)
	s.inBackground(func() {
		result, err := work(s.life)
		e.mu.Lock()
		defer e.mu.Unlock()
		started.Outcome, started.Err, started.ended = result, err, time.Now()
	})
	return nil
}
