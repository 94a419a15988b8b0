package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"snail/bridge"
)

// State is one of a job's six states.
type State string

// The first three are active and the others have ended.
const (
	Queued      State = "queued"
	Running     State = "running"
	Interrupted State = "interrupted"
	Finished    State = "finished"
	Failed      State = "failed"
	Cancelled   State = "cancelled"
)

// Active reports whether the job is still going.
func (s State) Active() bool { return s == Queued || s == Running || s == Interrupted }

// Status is how far a job has come.
type Status struct {
	ID       string  `json:"id"`
	Host     string  `json:"host"`
	File     string  `json:"file"`
	State    State   `json:"state"`
	Reason   string  `json:"reason,omitempty"`
	Agent    string  `json:"agent,omitempty"`
	Priority int     `json:"priority"`
	Created  float64 `json:"created"`
	Ended    float64 `json:"ended,omitempty"`
	// Mine says that the job is of this project.
	Mine bool `json:"mine"`

	// Frames: in all, complete on a host, and verified here.
	Total    int `json:"total"`
	Rendered int `json:"rendered"`
	Fetched  int `json:"fetched"`
	// Unfetched counts the frames, and the movie, that exist only on a host.
	Unfetched int `json:"unfetched"`

	SecondsPerFrame float64  `json:"seconds_per_frame,omitempty"`
	ETA             float64  `json:"eta_s,omitempty"`
	PeakMemoryMB    int      `json:"peak_memory_mb,omitempty"`
	Devices         []string `json:"devices"`
	Workers         []Worker `json:"workers,omitempty"`
	// Retried counts the workers that were lost or failed.
	Retried int `json:"retried"`

	// Output is the first frame's path in the project, and Files the latest paths.
	Output string   `json:"output"`
	Files  []string `json:"files,omitempty"`
	Log    string   `json:"log,omitempty"`
	// Parts has each host's own status, if there are several.
	Parts []Status `json:"parts,omitempty"`
	// Lost says that the host does not answer.
	Lost bool `json:"lost,omitempty"`
}

// A Worker is one Blender that is rendering.
type Worker struct {
	Name  string `json:"name"`
	PID   int    `json:"pid"`
	Frame *int   `json:"frame"`
}

// over reports whether nothing more is to come of the job.
func (s Status) over() bool { return !s.State.Active() && s.Unfetched == 0 }

// Err says why an ended job did not finish, or is nil.
func (s Status) Err() error {
	switch s.State {
	case Failed:
		return bridge.Errorf(bridge.Failed, "job %s failed with %d of %d frames rendered: %s", s.ID, s.Rendered, s.Total, s.Reason).
			WithHint("`snail jobs status %s --log 50` shows what Blender printed", s.ID)
	case Cancelled:
		return bridge.Errorf(
			bridge.Cancelled,
			"job %s was cancelled with %d of %d frames rendered",
			s.ID,
			s.Rendered,
			s.Total,
		)
	}
	return nil
}

// merge makes one status of those of a job's hosts. total is its number of frames, if that is known.
func merge(parts []Status, total int) Status {
	if len(parts) == 1 {
		return parts[0]
	}
	urgency := []State{Cancelled, Running, Interrupted, Queued, Failed, Finished}
	all := Status{State: Finished, Parts: slices.Clone(parts), Devices: []string{}}
	var names, reasons []string
	rate := 0.0
	for i, part := range parts {
		all.Parts[i].Files = nil
		names = append(names, part.Host)
		all.ID, all.File = cmp.Or(all.ID, part.ID), cmp.Or(all.File, part.File)
		all.Output, all.Mine = cmp.Or(all.Output, part.Output), all.Mine || part.Mine
		all.Created, all.Ended = cmp.Or(all.Created, part.Created), max(all.Ended, part.Ended)
		all.Priority, all.Log = cmp.Or(all.Priority, part.Priority), cmp.Or(all.Log, part.Log)
		all.Total, all.Rendered, all.Fetched = all.Total+part.Total, all.Rendered+part.Rendered, all.Fetched+part.Fetched
		all.Unfetched, all.Retried = all.Unfetched+part.Unfetched, all.Retried+part.Retried
		all.PeakMemoryMB = max(all.PeakMemoryMB, part.PeakMemoryMB)
		all.Files = append(all.Files, part.Files...)
		for _, device := range part.Devices {
			all.Devices = append(all.Devices, part.Host+": "+device)
		}
		if part.Reason != "" {
			reasons = append(reasons, part.Host+": "+part.Reason)
		}
		if slices.Index(urgency, cmp.Or(part.State, Interrupted)) < slices.Index(urgency, all.State) {
			all.State = cmp.Or(part.State, Interrupted)
		}
		if part.SecondsPerFrame > 0 && !part.Lost {
			rate += 1 / part.SecondsPerFrame
		}
	}
	all.Host, all.Reason, all.Total = strings.Join(names, ","), strings.Join(reasons, "; "), cmp.Or(total, all.Total)
	all.Rendered, all.Fetched = min(all.Rendered, all.Total), min(all.Fetched, all.Total)
	if rate > 0 {
		all.SecondsPerFrame, all.ETA = 1/rate, float64(all.Total-all.Rendered)/rate
	}
	return all
}

func (w *follower) status() Status {
	parts := make([]Status, len(w.parts))
	for i, p := range w.parts {
		parts[i] = p.status
		if parts[i].Lost = p.trouble != nil; parts[i].Lost && len(w.parts) > 1 {
			parts[i].State, parts[i].Reason = Interrupted, p.trouble.Error()
			if p.gone {
				parts[i].State = Failed
			}
		}
	}
	all := merge(parts, len(w.frames))
	if len(parts) == 1 {
		return all
	}
	rendered := map[int]bool{}
	for _, p := range w.parts {
		maps.Copy(rendered, p.rendered)
	}
	all.ID, all.Rendered, all.Fetched, all.Unfetched = w.ticket.ID, 0, 0, 0
	for _, number := range w.tasks() {
		_, home := w.ticket.Home[number]
		if number != movieTask {
			all.Rendered, all.Fetched = all.Rendered+btoi(home || rendered[number]), all.Fetched+btoi(home)
		}
		all.Unfetched += btoi(rendered[number] && !home)
	}
	_, encoded := w.ticket.Home[movieTask]
	switch complete := all.Rendered == all.Total && (!w.ticket.Movie || encoded || rendered[movieTask]); {
	case complete:
		all.State, all.Reason, all.ETA = Finished, "", 0
	case all.State == Finished:
		all.State, all.Reason = Interrupted, fmt.Sprintf("`snail jobs wait %s` hands out what is left to do", all.ID)
	}
	return all
}
