package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"time"

	"snail/addon"
	"snail/bridge"
	"snail/internal/host"
	"snail/internal/render"
)

const (
	farmSkill     = "farm"
	statusCommand = "render_job_status"
	retryCommand  = "render_job_retry"
	// An overview shows this many jobs, and a status this many of the files that came home.
	jobsShown, filesShown = 30, 20
)

type jobStatusParams struct {
	ID       string  `json:"id,omitempty" jsonschema:"The job. Without it, an overview of all."`
	WaitS    float64 `json:"wait_s,omitempty" jsonschema:"First wait up to this long for the job to end; 30 at most."`
	LogLines int     `json:"log_lines,omitempty" jsonschema:"Also give this many of the last lines that Blender printed."`
}

type jobRetryParams struct {
	ID string `json:"id" jsonschema:"A failed or cancelled job of a file in the user's project."`
}

var jobHandle = regexp.MustCompile(`^[0-9a-f]{8}$`)

func farmTools() []*tool {
	return []*tool{
		// As a step it is sent by itself, so that a job that is refused stops the steps after it.
		laptopTool(render.Describe(addon.Find("render_job"), true), forward("render_job")),
		declare(addon.Command{
			Name:    statusCommand,
			Skill:   farmSkill,
			Effect:  "read",
			Outside: true,
			Description: "Track a render job: its state, frames rendered and fetched, time left, peak memory, files and " +
				"why it failed, with a contact sheet of its frames.\n" +
				"It also brings the finished frames home into the user's project, verified.",
		}, jobStatus),
		declare(addon.Command{
			Name:    retryCommand,
			Skill:   farmSkill,
			Effect:  addon.Find("render_job").Effect,
			Outside: true,
			Description: "Render the frames that a failed or cancelled job lacks, as a new job with the same options.\n" +
				"If the scene or one of its files has changed since, the new job has all of the frames.",
		}, func(ctx context.Context, c *Client, p jobRetryParams) (answer, error) {
			submitted, err := c.farm(ctx).Retry(ctx, p.ID, render.AsClient)
			return answer{value: submitted}, err
		}),
	}
}

// farm starts at the client's host. Other hosts are only ever named by the user, in a job that the CLI queued.
func (c *Client) farm(ctx context.Context) *render.Farm {
	current := c.host()
	return &render.Farm{
		Config: c.server.config,
		Chosen: current.Settings.Name,
		Host: func(name string) (*host.Host, error) {
			if name == current.Settings.Name {
				return current, nil
			}
			return c.server.Hosts.Open(name)
		},
		Notice:  func(notice bridge.Hint) { c.server.log.Info(c.word(notice)) },
		Sending: func(done, total int64) { report(ctx, progress{float64(done), float64(total), "bytes"}) },
		Rendering: func(s render.Status) {
			report(ctx, progress{float64(s.Rendered), float64(s.Total), "frames"})
		},
	}
}

func jobStatus(ctx context.Context, c *Client, p jobStatusParams) (answer, error) {
	farm := c.farm(ctx)
	if p.ID == "" {
		jobs, err := farm.List(ctx)
		return answer{value: map[string]any{"jobs": jobs[max(0, len(jobs)-jobsShown):], "count": len(jobs)}}, err
	}
	fetch := !c.server.config.MCP.ReadOnly && !c.server.config.NoProject
	how := render.Following{Fetch: fetch, OnlyMine: true, LogLines: p.LogLines}
	var arrived []string
	if p.WaitS > 0 {
		waiting, cancel := context.WithTimeout(ctx, time.Duration(min(p.WaitS, 30)*float64(time.Second)))
		defer cancel()
		patient := how
		patient.Wait = true
		// Whatever went wrong, other than the time running out, shows again below.
		if outcome, _ := farm.Follow(waiting, p.ID, patient); outcome != nil {
			arrived = outcome.Arrived
		}
	}
	outcome, err := farm.Follow(ctx, p.ID, how)
	if outcome == nil {
		return answer{}, err
	}
	arrived = append(arrived, outcome.Arrived...)
	outcome.Arrived = append([]string{}, arrived[max(0, len(arrived)-filesShown):]...)
	result := struct {
		*render.Outcome
		Sheet json.RawMessage `json:"contact_sheet,omitempty"`
		// Trouble is what kept frames from coming home, or the sheet from being made.
		Trouble *bridge.Error `json:"trouble,omitempty"`
	}{Outcome: outcome}
	sheet, sheetErr := farm.ContactSheet(ctx, outcome.Status)
	result.Sheet = sheet.Result
	if trouble := cmp.Or(err, sheetErr); trouble != nil {
		result.Trouble = bridge.Explain(trouble)
	}
	return answer{result, sheet.Pictures()}, nil
}
