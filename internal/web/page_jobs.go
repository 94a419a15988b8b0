package web

import (
	"cmp"
	"net/http"
	"path"
	"slices"

	"snail/bridge"
	"snail/internal/render"
)

// Every active job is shown, and so many ended ones, each with so many of its latest files.
const endedJobsShown, framesShown = 20, 6

func (r *request) farm() *render.Farm { return render.On(r.server.config, r.host) }

type jobCard struct {
	render.Status
	// Folder has the job's frames, and Latest the paths of the last few.
	Folder string
	Latest []string
}

func jobsPage(r *request) error {
	jobs, err := r.farm().List(r.Context())
	if err != nil {
		return err
	}
	var active, ended []jobCard
	for _, job := range slices.Backward(jobs) {
		card, out := jobCard{Status: job}, path.Join("jobs", job.ID, "out")
		for _, name := range job.Files[max(0, len(job.Files)-framesShown):] {
			card.Latest = append(card.Latest, path.Join(out, name))
			card.Folder = cmp.Or(card.Folder, path.Join(out, path.Dir(name)))
		}
		if job.State.Active() {
			active = append(active, card)
		} else {
			ended = append(ended, card)
		}
	}
	return r.render(http.StatusOK, "jobs", "Jobs", map[string]any{
		"Jobs": append(active, ended[:min(len(ended), endedJobsShown)]...), "Older": max(0, len(ended)-endedJobsShown),
	})
}

func cancelJob(r *request) error {
	if _, err := r.farm().Cancel(r.Context(), r.PostForm.Get("id")); err != nil {
		return err
	}
	return r.redirect("/jobs")
}

// removeJob leaves an active job as it is.
func removeJob(r *request) error {
	// Without an id the command would remove every ended job.
	which := render.Pruning{ID: cmp.Or(r.PostForm.Get("id"), "none"), Force: true}
	if _, err := r.farm().Prune(r.Context(), which); err != nil && !bridge.Is(err, bridge.InUse) {
		return err
	}
	return r.redirect("/jobs")
}
