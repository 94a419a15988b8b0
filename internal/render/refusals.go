package render

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/render/job"
)

const (
	refusalVersion = 1
	refusalLife    = 7 * 24 * time.Hour
)

// A Refusal is a scene's latest submission from this machine, if that did not become a job.
type Refusal struct {
	ID    string    `json:"-"`
	File  string    `json:"file"`
	Hosts []string  `json:"hosts"`
	Agent string    `json:"agent"`
	At    time.Time `json:"at"`
	// Findings are the checks that failed. An error that is no check's is given as one.
	Findings []job.Finding `json:"findings"`
	// Trusted is as in its [Request]. Such a refusal may name this machine's files outside the project.
	Trusted bool `json:"trusted,omitempty"`
}

func (f *Farm) refusalPath(id string) string { return f.Config.State("refused", id+".json") }

// noteOutcome keeps why a scene was refused, for whoever looks at the farm, until that scene is queued.
// The submitter has the error itself, so a note that cannot be stored is no reason for another.
func (s *submission) noteOutcome(ctx context.Context, failure error) {
	if len(s.drafts) == 0 || s.isBatch() || s.Options.DryRun || ctx.Err() != nil {
		return
	}
	header := s.header()
	path := s.farm.refusalPath(fmt.Sprintf("%.8x", sha256.Sum256([]byte(header.Path))))
	if failure == nil {
		_ = os.Remove(path)
		return
	}
	cause := bridge.Explain(failure)
	found, _ := cause.Details["findings"].([]job.Finding)
	failed := slices.DeleteFunc(slices.Clone(found), func(finding job.Finding) bool { return !isError(finding) })
	if len(failed) < 2 {
		// The error's own words have the most advice.
		failed = []job.Finding{{Level: job.Error, Message: cause.Message, Hint: cause.Hint}}
	}
	refusal := Refusal{File: header.Path, Hosts: header.Hosts, Agent: header.Agent, At: time.Now()}
	refusal.Findings, refusal.Trusted = failed, s.Trusted
	_ = config.WriteState(path, refusalVersion, refusal)
}

// Refusals returns those of the last week, the latest first.
func (f *Farm) Refusals() (refusals []Refusal, err error) {
	config.RemoveOlder(f.Config.State("refused"), refusalLife)
	for _, id := range f.storedIDs("refused") {
		refusal := Refusal{ID: id}
		if unread := config.ReadState(f.refusalPath(id), refusalVersion, &refusal); unread != nil {
			err = onThisMachine(unread)
		} else if refusal.Findings != nil {
			refusals = append(refusals, refusal)
		}
	}
	slices.SortFunc(refusals, func(a, b Refusal) int { return b.At.Compare(a.At) })
	return refusals, err
}

// Dismiss forgets a refusal. One that is not there is no error.
func (f *Farm) Dismiss(id string) error {
	if !jobID.MatchString(id) {
		return bridge.Errorf(bridge.BadRequest, "%q is not the id of a refusal", id)
	}
	if err := os.Remove(f.refusalPath(id)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
