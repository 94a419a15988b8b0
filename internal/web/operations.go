package web

import (
	"context"
	"slices"
	"sync"
	"time"

	"snail/bridge"
)

// An operation's outcome is shown for this long, and so many operations run at once.
const (
	outcomeLife   = 10 * time.Minute
	maxOperations = 64
)

// An operation is something that a page has asked to be done to a job. It may take far longer than a request.
type operation struct {
	job string
	// Doing says what it is, until it has ended with an Outcome or with Err.
	Doing   string
	Outcome outcome
	Err     error
	ended   time.Time
}

// An outcome is a sentence, and the job that an operation has made, if any.
type outcome struct{ Text, NewJob string }

// Busy reports whether the operation still runs.
func (o operation) Busy() bool { return o.ended.IsZero() }

type operations struct {
	mu  sync.Mutex
	all []*operation
}

// of returns a job's operations that run, and its latest outcomes.
func (o *operations) of(job string) (found []operation) {
	o.mu.Lock()
	defer o.mu.Unlock()
	expired := func(old *operation) bool { return !old.Busy() && time.Since(old.ended) > outcomeLife }
	o.all = slices.DeleteFunc(o.all, expired)
	for _, one := range o.all {
		if one.job == job {
			found = append(found, *one)
		}
	}
	return found
}

// startOperation runs work until it ends or the server stops. Asking again meanwhile, as a double click does, adds nothing.
func (s *server) startOperation(job, doing string, work func(context.Context) (outcome, error)) error {
	o := &s.operations
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all = slices.DeleteFunc(o.all, func(old *operation) bool { return !old.Busy() && old.job == job })
	busy := slices.DeleteFunc(slices.Clone(o.all), func(other *operation) bool { return !other.Busy() })
	if slices.ContainsFunc(busy, func(other *operation) bool { return other.job == job && other.Doing == doing }) {
		return nil
	}
	if len(busy) >= maxOperations {
		return bridge.Errorf(bridge.Busy, "the server is working on %d jobs already", maxOperations)
	}
	started := &operation{job: job, Doing: doing}
	o.all = append(o.all, started)
	s.inBackground(func() {
		result, err := work(s.life)
		o.mu.Lock()
		defer o.mu.Unlock()
		started.Outcome, started.Err, started.ended = result, err, time.Now()
	})
	return nil
}
