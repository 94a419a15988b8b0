package web

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"snail/bridge"
	"snail/internal/keys"
	"snail/internal/render"
	"snail/internal/web/volume"
)

// Buttons are what the user can do to the job now.
func (c jobCard) Buttons() (buttons []button) {
	v, key := c.View, c.View.r.key
	if c.Project != "" && c.Unfetched > 0 && key.Has(keys.Write) {
		fetch := v.Button("/jobs/fetch", c.ID, "Fetch")
		fetch.Primary = true
		buttons = append(buttons, fetch)
	}
	if c.Retriable && permitRetry(key, &c.Detail) == nil {
		buttons = append(buttons, v.Button("/jobs/retry", c.ID, "Retry"))
	}
	if c.State.Active() && key.Has(keys.Farm) {
		cancel := v.Button("/jobs/cancel", c.ID, "Cancel job")
		cancel.Question = fmt.Sprintf("Stop rendering “%s” on %s? Finished frames are kept.", c.SceneName(), c.Hosts())
		buttons = append(buttons, cancel)
	}
	if !c.State.Active() && key.Has(keys.Delete) {
		remove := v.Button("/jobs/remove", c.ID, "Remove")
		remove.Next = "/jobs"
		remove.Question = "Remove this job from " + c.Hosts() + ", with its logs and its own copy of the frames?"
		if c.ForLaptop && c.Unfetched > 0 {
			remove.Risk = "Lose what is not home: " + c.NotHome()
		}
		buttons = append(buttons, remove)
	}
	return buttons
}

// NotHome words what only the job's hosts have.
func (c jobCard) NotHome() string {
	var things []string
	frames := c.Rendered - c.Fetched - c.Superseded
	if frames > 0 {
		things = append(things, english.Plural(frames, "frame", ""))
	}
	if c.Unfetched > frames {
		things = append(things, "the movie")
	}
	return strings.Join(things, " and ")
}

// Hosts names the job's in a sentence.
func (c jobCard) Hosts() string {
	var names []string
	for _, share := range c.Shares() {
		names = append(names, share.Host)
	}
	return english.WordSeries(names, "and")
}

// postedJob returns the job that a form names, and the farm of its hosts.
func (s *server) postedJob(r *request) (*render.Detail, *render.Farm, error) {
	farm := r.farm()
	detail, err := s.board.Job(r.Context(), farm, r.PostForm.Get("id"), 0)
	if err != nil {
		return nil, nil, err
	}
	farm.Chosen = detail.Host
	return detail, farm, nil
}

func (r *request) runOperation(id, doing string, work func(context.Context) (outcome, error)) error {
	if err := r.server.startOperation(id, doing, work); err != nil {
		return err
	}
	return r.goOn()
}

func (s *server) cancelJob(r *request) error {
	detail, farm, err := s.postedJob(r)
	if err != nil {
		return err
	}
	return r.runOperation(detail.ID, "Cancelling", func(ctx context.Context) (outcome, error) {
		_, err := farm.Cancel(ctx, detail.ID)
		return outcome{}, err
	})
}

func (s *server) fetchJob(r *request) error {
	detail, farm, err := s.postedJob(r)
	if err != nil {
		return err
	}
	if detail.Project == "" {
		return bridge.Errorf(bridge.Unsupported, "job %s is of no project on this server's machine", detail.ID).
			WithHint("download its frames from its page, or run %s in its project", bridge.Command("jobs fetch", detail.ID))
	}
	return r.runOperation(detail.ID, "Fetching", func(ctx context.Context) (outcome, error) {
		got, err := farm.Follow(ctx, detail.ID, render.Following{Fetch: true})
		if err != nil {
			return outcome{}, err
		}
		return outcome{Text: english.Plural(len(got.Arrived), "file", "") + " came home."}, nil
	})
}

// permitRetry refuses a key that could not have asked for all that the job does.
func permitRetry(key keys.Key, detail *render.Detail) error {
	needed := []keys.Scope{keys.Farm, keys.Write}
	if detail.Options.Scripts {
		needed = append(needed, keys.Python)
	}
	if detail.Options.Overwrite {
		needed = append(needed, keys.Delete)
	}
	return key.Permit("retrying this job", needed...)
}

func (s *server) retryJob(r *request) error {
	detail, farm, err := s.postedJob(r)
	if err != nil {
		return err
	}
	if err := permitRetry(r.key, detail); err != nil {
		return err
	}
	if !detail.Retriable {
		return bridge.Errorf(bridge.Conflict, "job %s cannot be retried from here", detail.ID).
			WithHint("that takes a failed or cancelled job whose scene is a file on this server's machine")
	}
	return r.runOperation(detail.ID, "Sending the scene again", func(ctx context.Context) (outcome, error) {
		submitted, err := farm.In(detail.Project).Retry(ctx, detail.ID, render.AsUser)
		switch {
		case err != nil:
			return outcome{}, err
		case submitted.ID == "":
			return outcome{Text: "All of its files are here already."}, nil
		}
		return outcome{english.Plural(submitted.Total, "frame", "") + " went to the new job", submitted.ID}, nil
	})
}

func (s *server) removeJob(r *request) error {
	detail, farm, err := s.postedJob(r)
	if bridge.Is(err, bridge.NotFound) { // The form has been sent twice.
		return r.goOn()
	} else if err != nil {
		return err
	}
	force := r.PostForm.Get("force") == "true"
	return r.runOperation(detail.ID, "Removing", func(ctx context.Context) (outcome, error) {
		if detail.ForLaptop || force {
			_, err := farm.Prune(ctx, render.Pruning{ID: detail.ID, Force: force})
			return outcome{}, err
		}
		// Nobody will fetch these frames. The host keeps the job unless they are all in the twin.
		h, err := farm.Host(detail.Host)
		if err != nil {
			return outcome{}, err
		}
		return outcome{}, volume.Volume{Host: h}.Remove(ctx, volume.Path{Area: "jobs", Name: detail.ID})
	})
}

func dismissRefusal(r *request) error {
	if err := r.farm().Dismiss(r.PostForm.Get("id")); err != nil {
		return err
	}
	return r.goOn()
}
