package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"snail/bridge"
	"snail/internal/render/job"
)

// Following says what [Farm.Follow] does.
type Following struct {
	// Wait stays until the job has ended. Otherwise one look is taken.
	Wait bool
	// Fetch brings finished frames home, also those that were home and no longer are.
	Fetch bool
	// OnlyMine leaves the frames of another project's job where they are.
	OnlyMine bool
	// Overwrite replaces files that the job may not replace by itself, and Reclaim even those of a later job.
	Overwrite, Reclaim bool
	LogLines           int
}

// An Outcome is a job's status after following it.
type Outcome struct {
	Status
	// Arrived lists the files that came home meanwhile, and Kept those that could not take their place.
	Arrived []string          `json:"arrived"`
	Kept    map[string]string `json:"kept,omitempty"`
}

// tally is what one call of Follow has brought home, over all of its passes.
type tally struct {
	arrived []string
	kept    map[string]error
	// spoiled has the tasks whose files were damaged on a host, and came from no other.
	spoiled map[int]error
}

// Follow reports on a job and, as asked, fetches its frames and waits for it, through any outage.
// The outcome is there whenever a host was heard, even with an error. A job that failed is no error: see [Status.Err].
func (f *Farm) Follow(ctx context.Context, id string, how Following) (*Outcome, error) {
	if how.Fetch {
		f.adoptOldJobs(ctx, id)
	}
	got := &tally{kept: map[string]error{}, spoiled: map[int]error{}}
	status, err := f.followToEnd(ctx, id, how, got)
	if ctx.Err() != nil {
		goesOn := "which goes on"
		if f.FollowsInBackground(id) {
			goesOn += "; its frames come home by themselves"
		}
		err = bridge.Errorf(bridge.Explain(ctx.Err()).Type, "stopped following job %s, %s", id, goesOn).
			WithHint("%s follows it again, and %s stops it", bridge.Command("jobs wait", id), bridge.Command("jobs cancel", id))
	}
	if status == nil {
		return nil, err
	}
	slices.Sort(got.arrived)
	outcome := &Outcome{Status: *status, Arrived: append([]string{}, slices.Compact(got.arrived)...)}
	if names := slices.Sorted(maps.Keys(got.kept)); len(names) > 0 {
		outcome.Kept = map[string]string{}
		for name, why := range got.kept {
			outcome.Kept[name] = why.Error()
		}
		first := got.kept[names[0]]
		kept := fmt.Errorf("%d of the files did not come home; the first is %s: %w", len(names), names[0], first)
		err = cmp.Or(err, kept)
	}
	return outcome, err
}

// FollowAll follows jobs in turn, and returns the outcomes that there are with the first error. A job that has failed
// is one if the jobs are waited for. Each status is true at the end, when a later job may have replaced some files.
func (f *Farm) FollowAll(ctx context.Context, ids []string, how Following) (outcomes []*Outcome, failure error) {
	outcomes = []*Outcome{}
	if how.Wait && how.Fetch {
		for _, id := range ids {
			defer f.attend(id)()
		}
	}
	for _, id := range ids {
		outcome, err := f.Follow(ctx, id, how)
		if outcome != nil {
			outcomes = append(outcomes, outcome)
		}
		if outcome != nil && how.Wait {
			err = cmp.Or(err, outcome.Err())
		}
		failure = cmp.Or(failure, err)
	}
	for _, earlier := range outcomes[:max(0, len(outcomes)-1)] {
		earlier.Verified = false
		if now, _ := f.Follow(ctx, earlier.ID, Following{}); now != nil { // Any error has been met above.
			earlier.Status = now.Status
		}
	}
	return outcomes, failure
}

func (f *Farm) followToEnd(ctx context.Context, id string, how Following, got *tally) (*Status, error) {
	for {
		status, err := f.followOnce(ctx, id, how, got)
		switch {
		case errors.Is(err, errMayTakeOver), errors.Is(err, errWiped):
			continue
		case err != nil || !how.Wait || !how.Fetch || status.Unfetched <= len(got.kept):
			return status, err
		}
		// A frame that came home early in a long wait has been deleted since.
		how.Wait = false
	}
}

var errMayTakeOver = errors.New("the job's other follower has gone")

// followOnce follows a job once, and ends by checking its files against the disk.
func (f *Farm) followOnce(ctx context.Context, id string, how Following, got *tally) (*Status, error) {
	j, err := f.track(ctx, id, how.Fetch && !how.OnlyMine)
	if err != nil {
		return nil, f.closeIfGone(id, err)
	}
	how.Fetch = how.Fetch && j.ticket != nil && (j.mine || !how.OnlyMine)
	how.Wait = how.Wait && j.ending == nil
	if how.Fetch && how.Overwrite {
		j.delivery.overwrite, j.delivery.reclaim = true, how.Reclaim
	}
	// A mere look needs the disk only at its end.
	if j.delivery != nil && (how.Fetch || how.Wait || j.adoptedNow) {
		if j.places, err = j.delivery.locate(); err != nil {
			return nil, err
		}
	}
	j.findOff(ctx, how.Wait)
	following, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if how.Wait && how.Fetch {
		defer f.attend(id)()
		var release func()
		j.scheduled, release = f.lockScheduling(following, id, func() { stop(errMayTakeOver) })
		defer release()
		j.followed = true
	}
	err = newFollower(j, how, got).run(following)
	if ctx.Err() == nil && errors.Is(context.Cause(following), errMayTakeOver) {
		return nil, errMayTakeOver
	}
	if errors.Is(err, errWiped) {
		return nil, cmp.Or(f.closeIfGone(id, j.restore(ctx)), errWiped)
	}
	if !slices.ContainsFunc(j.parts, func(p *part) bool { return p.report != nil }) {
		if slices.ContainsFunc(j.parts, func(p *part) bool { return !p.gone }) {
			return nil, cmp.Or(err, j.parts[0].trouble)
		}
		return nil, f.closeIfGone(id, j.parts[0].trouble)
	}
	paces := map[string]float64{}
	for _, p := range j.parts {
		if p.report != nil && p.report.Pace > 0 && j.scheduled {
			paces[p.host.Key()] = p.report.Pace
		}
	}
	if j.delivery != nil {
		j.delivery.overwrite, j.delivery.reclaim = false, false
	}
	status, concluded := j.conclude(ctx, how.Fetch && err == nil && ctx.Err() == nil)
	if onOffHost := j.errStillOnOffHost(status); onOffHost != nil && how.Fetch && err == nil {
		err = onOffHost
	}
	if how.Fetch && status.Settled() {
		f.dismissDaemon(id)
	}
	return &status, cmp.Or(err, concluded, j.errSpoiled(got.spoiled), f.learnPaces(paces))
}

// errSpoiled says which frames have to be rendered again, or is nil if there are none.
func (j *tracked) errSpoiled(spoiled map[int]error) error {
	tasks := slices.Sorted(maps.Keys(spoiled))
	if len(tasks) == 0 {
		return nil
	}
	var frames []int
	for _, t := range tasks {
		// Rendering any frame of a movie encodes it again.
		frames = append(frames, j.delivery.job.Tasks[min(t, j.header.Frames-1)].Frame)
	}
	return bridge.Explain(spoiled[tasks[0]]).
		WithHint("render the scene again with %s", bridge.Option("frames", job.FormatFrames(slices.Compact(frames))))
}

// closeIfGone closes the ticket of a job that its hosts do not have, so that it claims no destination any more.
func (f *Farm) closeIfGone(id string, cause error) error {
	t, _ := f.ticket(id) // If it cannot be read, that is the cause.
	if t == nil || !bridge.Is(cause, bridge.NotFound) {
		return cause
	}
	return errors.Join(cause, f.noteRemoved(t))
}

// lockScheduling reports whether this call is the one on this machine that moves a job's tasks. Two would undo each other's
// orders. If it is not, free is called once the other has gone.
func (f *Farm) lockScheduling(ctx context.Context, id string, free func()) (ours bool, release func()) {
	lock := flock.New(f.Config.State("jobs", id+".lock"))
	if ours, err := lock.TryLock(); ours || err != nil {
		return true, func() { lock.Close() }
	}
	return false, bridge.Alongside(ctx, func(waiting context.Context) {
		if taken, _ := lock.TryLockContext(waiting, 250*time.Millisecond); taken {
			lock.Close()
			free()
		}
	})
}
