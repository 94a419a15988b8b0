package render

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"snail/bridge"
	"snail/internal/host"
)

// This puts a job back on its one host after that was wiped or replaced. It stays the same job, with the same plan.
// A job of several hosts needs none of this, since the others take over.

// queuedOn is what it takes to queue a job once more as it was.
type queuedOn struct {
	// DataID is that of the data directory that has the job.
	DataID  string  `json:"data_id"`
	Blender version `json:"blender"`
	// Trusted is as in its [Request].
	Trusted bool `json:"trusted"`
}

func (s *submission) queuedOn() *queuedOn {
	if len(s.drafts) > 1 {
		return nil
	}
	return &queuedOn{DataID: s.drafts[0].host.DataID(), Blender: s.drafts[0].blender, Trusted: s.Trusted}
}

// errWiped ends one following of a job, and has it followed again.
var errWiped = errors.New("the job's host was wiped or replaced")

// wasWiped tells a job that went with its host's data directory from one that somebody has removed.
func (t *ticket) wasWiped(h *host.Host) bool {
	return t != nil && t.Queued != nil && t.Queued.DataID != "" && t.Queued.DataID != h.DataID()
}

func errAwaitsRestore(h *host.Host, id string) error {
	return bridge.Errorf(bridge.NotFound, "%s was wiped or replaced, and no longer has the job", h.Settings.Name).
		WithHint("%s has it render the frames that are not home", bridge.Command("jobs wait", id))
}

// wipedJobs names this project's open jobs that the searched hosts have lost, and so do not list.
// Call it after [Farm.List], which reaches those hosts and reports any trouble.
func (f *Farm) wipedJobs() (ids []string) {
	for _, t := range f.searchedTickets() {
		if h, err := f.Host(t.Hosts[0]); err == nil && len(t.Hosts) == 1 && t.wasWiped(h) {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// restore queues the tasks whose files are not home. It fails with NotFound if the job is lost for good.
func (j *tracked) restore(ctx context.Context) error {
	if !j.scheduled {
		return bridge.Pause(ctx, time.Second) // The job's other follower does it.
	}
	h := j.parts[0].host
	err := j.queueAgain(ctx, h)
	if err == nil || bridge.Passing(err) || ctx.Err() != nil {
		return err
	}
	lost := bridge.Errorf(bridge.NotFound, "%s was wiped or replaced, and job %s cannot go on: %s",
		h.Settings.Name, j.ticket.ID, err.Error())
	if !isRepeatable(j.ticket, j.delivery.job) {
		return lost.WithHint("render the scene again; %s keeps the frames that are home", bridge.Option("missing"))
	}
	return lost.WithHint("%s renders it as a new job", bridge.Command("jobs retry", j.ticket.ID))
}

func (j *tracked) queueAgain(ctx context.Context, h *host.Host) error {
	t, stored := j.ticket, j.delivery.job
	if err := j.farm.checkRetry(t, stored); err != nil {
		return err
	}
	places, err := j.delivery.locate()
	if err != nil {
		return err
	}
	if j.header.Intermediates > 0 && slices.Contains(places, home) {
		return errors.New("its bake has gone, and a new one might not fit the frames that are home")
	}
	farm := On(j.farm.Config, h)
	farm.Notice = j.farm.Notice
	s := farm.newSubmission(Request{
		File: stored.Header.File, Copy: t.Copy, Base: t.Base,
		Options: asGiven(stored.Options), Trusted: t.Queued.Trusted,
	})
	s.id = t.ID
	defer s.cleanUp(ctx)
	if err := s.inspect(ctx); err != nil {
		return err
	}
	if err := s.refusal(s.hostFindings()); err != nil {
		return err
	}
	switch d := s.drafts[0]; {
	case d.snapshotID != stored.Snapshot:
		return errors.New("the scene or its files have changed since")
	case d.blender != t.Queued.Blender:
		return fmt.Errorf("it was begun with Blender %s, and the host now has %s", t.Queued.Blender, d.blender)
	}
	share, err := j.tasksToRedo(ctx, h, places)
	if err != nil {
		return err
	}
	planned := &plannedJob{knownRenders: []knownRender{}, delivery: j.delivery}
	planned.Job = *stored
	if err := s.startPart(ctx, planned, 0, share, &part{host: h}); err != nil {
		return err
	}
	j.farm.notice("job %s is queued on %s again, without the frames that are home", t.ID, h.Settings.Name)
	t.Queued, t.Closed, t.Unreported, t.Waiting = s.queuedOn(), false, false, nil
	return j.farm.saveTicket(t)
}

// tasksToRedo returns the tasks that are not home. It sends the host the other frames if a movie needs them.
func (j *tracked) tasksToRedo(ctx context.Context, h *host.Host, places []place) ([]int, error) {
	var redo, framesHome []int
	for task := range j.header.TaskCount() {
		if task >= len(places) || places[task] != home {
			redo = append(redo, task)
		} else if task < j.header.Frames {
			framesHome = append(framesHome, task)
		}
	}
	if !j.header.Movie {
		return redo, nil
	}
	lacking, err := j.delivery.supplyTasks(ctx, h, framesHome)
	return append(redo, lacking...), err
}
