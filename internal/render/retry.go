package render

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/render/job"
)

// An Asker is who wants a job retried.
type Asker bool

// AsUser may repeat whatever the job did. AsClient is held to the rules for a new job of an MCP client's.
const AsUser, AsClient Asker = true, false

// Retry queues a new job for what a failed or cancelled one lacks, once the frames that it has are home. If its scene
// or one of its files has changed since, the new job has all of its frames, so that no two versions are mixed.
// Unless hosts were named, the earlier job's become the chosen ones.
func (f *Farm) Retry(ctx context.Context, id string, asker Asker) (*Submitted, error) {
	outcome, err := f.Follow(ctx, id, Following{Fetch: true, OnlyMine: asker == AsClient})
	if outcome == nil && !bridge.Is(err, bridge.NotFound) {
		return nil, err
	}
	if outcome != nil && outcome.State.Active() {
		return nil, bridge.Errorf(bridge.InUse, "job %s is %s", id, outcome.State).
			WithHint("%s follows it, and %s stops it", bridge.Command("jobs wait", id), bridge.Command("jobs cancel", id))
	}
	// A job that its hosts have lost, or whose frames could not all be fetched, has all the more to do.
	t, earlier, unread := f.ticketAndPlan(id)
	if t == nil || earlier == nil {
		return nil, cmp.Or(unread, err)
	}
	if err := f.checkRetry(t, earlier); err != nil {
		return nil, err
	}
	if f.Anywhere {
		f.Chosen = strings.Join(t.Hosts, ",")
	}
	request := Request{File: earlier.Header.File, Options: asGiven(earlier.Options), Base: t.Base, resumes: earlier}
	request.Copy = t.Copy
	// The options of an adopted job are a host's word.
	request.Trusted = asker == AsUser && !t.Adopted
	submitted, err := f.Submit(ctx, request)
	if err == nil && submitted.ID != "" {
		if retried, _ := f.plan(submitted.ID); retried != nil && retried.Resumes == 0 { // It has just been stored.
			f.notice("the scene or its files have changed since job %s, so all of its frames are made anew", id)
		}
	}
	return submitted, err
}

// asGiven turns the mirror names in a job's options back into paths.
func asGiven(options job.Options) job.Options {
	options.PowerOff = "" // That was asked for one night, and the machine may be in other use by now.
	if options.Script != "" {
		options.Script = job.OriginalPath(options.Script)
	}
	options.Addons = slices.Clone(options.Addons)
	for i, addon := range options.Addons {
		if strings.Contains(addon, "/") {
			options.Addons[i] = job.OriginalPath(addon)
		}
	}
	return options
}

// isRepeatable reports whether a job's scene is a file on this machine, or a copy that it still has.
func isRepeatable(t *ticket, j *job.Job) bool {
	return j.Snapshot != "" && (!t.OpenScene || isFile(t.Copy))
}

func (f *Farm) checkRetry(t *ticket, earlier *job.Job) error {
	if !isRepeatable(t, earlier) {
		return bridge.Errorf(bridge.Unsupported, "job %s was of a scene that is not kept here", t.ID).
			WithHint("render the scene again with %s", bridge.Option("missing"))
	}
	project, err := f.Config.Project()
	if err == nil && project.Folder != t.Project {
		return bridge.Errorf(bridge.BadRequest, "job %s is of the project in %s", t.ID, t.Project).
			WithHint("run this there, or with %s", bridge.Option("project", t.Project))
	}
	return err
}

// resumed returns the place in the order from which this job takes frames as its own, or 0.
func (s *submission) resumed() int64 {
	if s.resumes == nil || s.resumes.Snapshot != s.drafts[0].snapshotID {
		return 0
	}
	return cmp.Or(s.resumes.Resumes, s.resumes.Header.Order)
}
