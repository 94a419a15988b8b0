package render

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"snail/internal/render/job"
)

// A Forecast says how a job's frames would be made, going by the hosts' caches as they are now.
type Forecast struct {
	// Unknown is why that cannot be told. The numbers are then zero.
	Unknown  string `json:"unknown,omitempty"`
	Rendered int    `json:"rendered_frames"`
	Held     int    `json:"held_frames"`
	Reused   int    `json:"reused_frames"`
	// AtBest says that the job has several hosts, each of which copies only what it has itself.
	AtBest bool `json:"at_best,omitempty"`
}

func (f Forecast) String() string {
	if f.Unknown != "" {
		return "what can be reused is not known beforehand, because " + f.Unknown
	}
	text := fmt.Sprintf("%d to render", f.Rendered)
	if f.Held > 0 {
		text += fmt.Sprintf(", %d held", f.Held)
	}
	if f.Reused > 0 {
		text += fmt.Sprintf(", %d reused from earlier jobs", f.Reused)
	}
	switch {
	case f.Held+f.Reused == 0:
		return text + "; none can be held or reused"
	case f.AtBest:
		return text + " at best, since a host copies only the frames that it has itself"
	}
	return text
}

// copies is one host's answer. Each list has an entry for each frame.
type copies struct {
	Cached []bool `json:"cached"`
	// SameAs is the place of the first frame that is the same picture.
	SameAs []int `json:"same_as"`
}

// forecast has each host work out the frames' keys, as its workers would, and look them up.
func (s *submission) forecast(ctx context.Context, j *job.Job) *Forecast {
	frames := j.Header.Frames
	if j.Setup == "" || s.drafts[0].facts.Unbaked {
		return &Forecast{Rendered: frames}
	}
	if slices.ContainsFunc(s.drafts, func(d *draft) bool { return d.host.Settings.Slurm != nil }) {
		return &Forecast{Unknown: "it depends on the device of the node that gets the frame"}
	}
	answers := make([]copies, len(s.drafts))
	var g errgroup.Group
	for i, d := range s.drafts {
		ask := call{command: "job_forecast", params: idParams{ID: s.id}, send: j, receive: &answers[i]}
		g.Go(func() error { return ask.on(ctx, d.host) })
	}
	if err := g.Wait(); err != nil {
		return &Forecast{Unknown: fmt.Sprintf("a host could not tell (%s)", err)}
	}
	if slices.ContainsFunc(answers, func(c copies) bool { return len(c.Cached) != frames || len(c.SameAs) != frames }) {
		return &Forecast{Unknown: "the job has too many frames and curves to compare"}
	}
	forecast := &Forecast{AtBest: len(answers) > 1}
	for place := range frames {
		switch {
		case slices.ContainsFunc(answers, func(c copies) bool { return c.Cached[place] }):
			forecast.Reused++
		case answers[0].SameAs[place] != place:
			forecast.Held++
		default:
			forecast.Rendered++
		}
	}
	return forecast
}
