// Package transfer copies files between a project and its twin on a render host.
//
// Start with [Push] and [Pull], which differ only in which store is the source.
// A file takes its final name after every block's SHA-256 has matched and it is on
// disk, and it replaces only the copy that was last synced. Each round scans both
// sides, plans (plan.go) and copies (copy.go); after a cut link or a file that
// changed, the next round picks up from the blocks that were verified.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"snail/bridge"
)

// Spec says what to copy.
type Spec struct {
	// Folder is the project on this machine.
	Folder string
	// Far is its counterpart on the host.
	Far Place
	// Paths narrows the transfer. None means all of Folder.
	Paths []Path
	// Record is the file that remembers what was last synced between the two. Transfers that share one take turns.
	Record string
	// Unrecorded keeps no such file. Record then only tells the transfer's partial files from those of others.
	Unrecorded bool
	// Bases, if set, is a folder for copies of sent .blend files, from which later deltas are made.
	Bases string
	// Private lists folders on this machine that are never read or written, even inside Folder.
	Private []string
	// Expect pins files down by content, under their names on the host. The summary says what each of them holds.
	Expect map[string]Expectation

	// DryRun only reports what would happen.
	DryRun bool
	// Overwrite also replaces, or with Delete removes, files that are not as last synced.
	Overwrite bool
	// Delete removes from the destination what the source lacks. It is refused if the source holds no files at all.
	Delete bool
	// DeleteMost lets Delete remove more than half of the project's synced files.
	DeleteMost bool
	// Confirm, if set, is asked about such a deletion. Without it or DeleteMost, the transfer is refused.
	Confirm func(Deletion) bool
	// DefaultRules leaves .snailignore out of account. What stays home by default still does.
	DefaultRules bool
	// MissingOK passes over a path that the source lacks.
	MissingOK bool

	// Arbitrate, if set, gives a ruling on each of the files that differ between the project and its twin.
	Arbitrate func(ctx context.Context, push bool, files []Difference) ([]Ruling, error)

	// Progress, if set, is told how many bytes have landed, from any goroutine. It must not block.
	Progress func(done, total int64)
	// WatchFar, if set, runs beside a [Watch] that pushes until ctx ends, and calls wiped when the host has lost its files.
	WatchFar func(ctx context.Context, wiped func())
	// Notice, if set, is told why the transfer is waiting.
	Notice func(string)

	// mostSynced is the highest count of synced files that a deletion has found. The transfers of a watch share it.
	mostSynced *int
}

// Place is a folder on the host: the twin of Project, or else Folder in an Area of the data directory.
type Place struct {
	Host         string // for messages
	Agent        string
	Project      *bridge.Project
	Area, Folder string
}

// Path is a file or folder, with slashes, relative to each side's folder.
type Path struct {
	Near, Far string
}

// Summary says what a transfer did, or would do.
type Summary struct {
	// FarFolder is where the files are on the host.
	FarFolder string   `json:"far_folder"`
	DryRun    bool     `json:"dry_run,omitempty"`
	Copied    []string `json:"copied"`
	Deleted   []string `json:"deleted"`
	Unchanged int      `json:"unchanged"`
	// Bytes is the size of the copied files, and WireBytes what crossed the link for it.
	Bytes     int64     `json:"bytes"`
	WireBytes int64     `json:"wire_bytes"`
	Seconds   float64   `json:"seconds"`
	Skipped   []Remark  `json:"skipped"`
	Notes     []Remark  `json:"notes,omitempty"`
	Failed    []Failure `json:"failed"`
	// ChangedAtDestination are left as they are, which is no failure.
	ChangedAtDestination []DestinationChange `json:"changed_at_destination,omitempty"`
	// Contents has those of the files in [Spec.Expect] that are now the same on both sides.
	Contents map[string]Content `json:"-"`

	// passedOver are those of Skipped that a ruling kept.
	passedOver []Remark
	// twinIsNew says that the twin is not the one that was last synced.
	twinIsNew bool
}

// A Remark gives the reason for something about one path.
type Remark struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// A DestinationChange is a file that has changed only at the destination since the last sync.
type DestinationChange struct {
	Path string `json:"path"`
	// Machine is the destination.
	Machine             string    `json:"changed_on"`
	SourceModified      time.Time `json:"source_modified"`
	DestinationModified time.Time `json:"destination_modified"`
	// Hint has the command that brings the change to the source.
	Hint bridge.Hint `json:"hint"`
}

// A Failure is one path that was not transferred.
type Failure struct {
	Path string `json:"path"`
	*bridge.Error
}

// Push copies from the project to the host. If only some files fail, it
// finishes the others, and the error is that of the first in the summary.
func Push(ctx context.Context, streams *Streams, spec Spec) (*Summary, error) {
	return transfer(ctx, streams, spec, true)
}

// Pull copies from the host to the project, and fails like [Push].
// Nothing the host says makes it write outside the project.
func Pull(ctx context.Context, streams *Streams, spec Spec) (*Summary, error) {
	return transfer(ctx, streams, spec, false)
}

const (
	// A file that keeps changing, or arriving damaged, is reported after this many rounds.
	maxTries = 3
	// So is a link that drops this often with nothing landing in between.
	maxFruitlessDrops = 10
)

// A run is one call of Push or Pull.
type run struct {
	Spec
	push    bool
	streams *Streams
	near    *local
	far     *remote
	record  *record
	bases   bases
	landed  atomic.Int64 // blocks, to tell a flaky link from a hopeless one
	// moveFailed has later rounds copy and delete instead, as a move to another file system must.
	moveFailed bool
	// listed says that [run.expectedListing] has had its turn.
	listed bool
	// accepted has the names whose removal has passed [run.checkDeletion].
	accepted map[string]bool

	mu        sync.Mutex
	summary   Summary
	copied    map[string]bool
	failed    map[string]*bridge.Error
	sendWhole map[string]bool // files whose delta did not work out
}

func transfer(ctx context.Context, streams *Streams, spec Spec, push bool) (*Summary, error) {
	start := time.Now()
	r := &run{
		Spec:      spec,
		push:      push,
		streams:   streams,
		bases:     bases(spec.Bases),
		copied:    map[string]bool{},
		sendWhole: map[string]bool{},
		accepted:  map[string]bool{},
	}
	r.mostSynced = cmp.Or(spec.mostSynced, new(int))
	r.summary = Summary{DryRun: spec.DryRun, Deleted: []string{}, Skipped: []Remark{}, Failed: []Failure{}}
	r.far = &remote{streams: streams, place: spec.Far}
	var err error
	if r.near, err = openLocal(spec); err != nil {
		return nil, err
	}
	defer r.near.close()
	defer streams.use()()
	if spec.Unrecorded {
		r.record = unstoredRecord()
	} else if r.record, err = openRecord(ctx, spec.Record, r.notice); err != nil {
		return nil, err
	}
	err = errors.Join(r.rounds(ctx), r.record.close())
	r.bases.prune()

	s := &r.summary
	if err == nil {
		s.Contents = r.contents()
	}
	s.Copied = append([]string{}, slices.Sorted(maps.Keys(r.copied))...)
	for _, name := range slices.Sorted(maps.Keys(r.failed)) {
		s.Failed = append(s.Failed, Failure{name, r.failed[name]})
	}
	slices.Sort(s.Deleted)
	slices.SortFunc(s.Skipped, func(a, b Remark) int { return cmp.Compare(a.Path, b.Path) })
	s.WireBytes, s.Seconds = r.far.wire.Load(), float64(time.Since(start).Milliseconds())/1000
	if err == nil && len(s.Failed) > 0 {
		err = fmt.Errorf("%s: %w", s.Failed[0].Path, s.Failed[0].Error)
		if len(s.Failed) > 1 {
			err = fmt.Errorf("%d files failed; the first is %w", len(s.Failed), err)
		}
	}
	if err != nil && s.FarFolder == "" {
		return nil, err
	}
	return s, err
}

func (r *run) rounds(ctx context.Context) error {
	for range maxTries {
		again, err := r.roundThroughOutages(ctx)
		if ctx.Err() != nil {
			return bridge.Errorf(bridge.Explain(ctx.Err()).Type, "the transfer was stopped: %w", context.Cause(ctx)).
				WithHint("run it again to resume")
		}
		if err != nil || (!again && !r.hasRetryableFailure()) {
			return err
		}
		for name, failure := range r.failed {
			r.sendWhole[name] = r.sendWhole[name] || failure.Type == bridge.Corrupt
		}
	}
	return nil
}

// roundThroughOutages starts a round afresh each time the link is lost.
func (r *run) roundThroughOutages(ctx context.Context) (again bool, err error) {
	linkLost := func(err error) bool { return bridge.Is(err, bridge.Dropped) || bridge.Is(err, bridge.Corrupt) }
	pauses := backoff.WithMaxRetries(bridge.Doubling(10*time.Millisecond, 500*time.Millisecond), maxFruitlessDrops)
	err = bridge.Retry(ctx, pauses, linkLost, func() (err error) {
		landed := r.landed.Load()
		r.failed = map[string]*bridge.Error{}
		again, err = r.round(ctx)
		if r.landed.Load() > landed {
			pauses.Reset()
		}
		if linkLost(err) && ctx.Err() == nil {
			r.notice(fmt.Sprintf("lost the link to %s; resuming as soon as it is back", r.Far.Host))
		}
		return err
	})
	return again, err
}

func (r *run) hasRetryableFailure() bool {
	for _, err := range r.failed {
		if err.Type == bridge.Corrupt || err.Type == bridge.Changed || err.Type == bridge.NotFound {
			return true
		}
	}
	return false
}

func (s *Spec) notice(text string) {
	if s.Notice != nil {
		s.Notice(text)
	}
}

func (r *run) fail(name string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failed[name] == nil {
		r.failed[name] = bridge.Explain(err)
	}
}

// oriented turns a near and a far thing into the source's and the destination's, or back.
func oriented[T any](r *run, near, far T) (T, T) {
	if r.push {
		return near, far
	}
	return far, near
}

func (r *run) stores() (src, dst store) { return oriented[store](r, r.near, r.far) }

// machines names the source and the destination for messages.
func (r *run) machines() (src, dst string) { return oriented(r, "this machine", r.Far.Host) }

// A store is one side of a transfer. An error is the whole store's; that of one file is in its outcome.
type store interface {
	// sums returns the SHA-256 of each block of some files, or of their partial files, as each outcome's data.
	sums(ctx context.Context, files []*piece, partial bool) ([]outcome, error)
	// read returns each piece's sum, and its bytes less those that its ops copy from a base.
	read(ctx context.Context, pieces []*piece) ([]outcome, error)
	// prepare gets pieces ready to be written, and changes nothing yet.
	prepare(ctx context.Context, pieces []*piece) (preparedChunk, error)
	// apply makes changes in order.
	apply(ctx context.Context, changes []change) ([]outcome, error)
}

// A preparedChunk is ready for its destination.
type preparedChunk struct {
	// bytes is how much memory it holds.
	bytes int
	// write verifies and stores its pieces. An outcome has a stamp if its file now has its name.
	write func(context.Context) ([]outcome, error)
}
