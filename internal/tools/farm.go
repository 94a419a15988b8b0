package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"regexp"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"snail/addon"
	"snail/bridge"
	"snail/internal/host"
	"snail/internal/render"
)

const (
	farmSkill     = "farm"
	statusCommand = "render_job_status"
	// An overview shows this many jobs, and a status this many of the files that came home.
	jobsShown, filesShown = 30, 20
)

// renderJobParams are those of the add-on's render_job, and the file.
type renderJobParams struct {
	File         string          `json:"file"`
	Frames       *string         `json:"frames"`
	Output       *string         `json:"output"`
	Cameras      []string        `json:"cameras"`
	Layers       []string        `json:"layers"`
	Overrides    json.RawMessage `json:"overrides"`
	Chunks       *int            `json:"chunks"`
	Priority     *int            `json:"priority"`
	Retries      *int            `json:"retries"`
	MaxParallel  *int            `json:"max_parallel"`
	AllowScripts bool            `json:"allow_scripts"`
	Accept       []string        `json:"accept"`
}

type jobStatusParams struct {
	ID       string  `json:"id,omitempty" jsonschema:"The job. Without it, an overview of all."`
	WaitS    float64 `json:"wait_s,omitempty" jsonschema:"First wait up to this long for the job to end; 30 at most."`
	LogLines int     `json:"log_lines,omitempty" jsonschema:"Also give this many of the last lines that Blender printed."`
}

var jobHandle = regexp.MustCompile(`^[0-9a-f]{8}$`)

// queueTool is the catalog's render_job with one more parameter.
func queueTool() *tool {
	queue := &tool{Command: addon.Find("render_job")}
	schema := queue.schema()
	schema.Properties["file"] = &jsonschema.Schema{
		Type:        "string",
		Description: "Instead of the open scene, a .blend in the user's project; it is sent with every file that it reads.",
	}
	queue.Params, _ = json.Marshal(schema) // It has just been read from JSON.
	queue.run = func(ctx context.Context, c *Client, raw json.RawMessage) (answer, error) {
		var p renderJobParams
		if err := decode(queue.Name, schema, raw, &p); err != nil {
			return answer{}, err
		}
		if p.File == "" {
			return forward(queue.Name)(ctx, c, raw)
		}
		return c.renderFile(ctx, p, schema.Properties["overrides"])
	}
	return queue
}

func init() {
	ownTools = append(ownTools, ownTool{"render_job", queueTool})
	own(addon.Command{
		Name: statusCommand, Skill: farmSkill, Effect: "read", Outside: true,
		Description: "Track a render job: its state, frames rendered and fetched, time left, peak memory, files and " +
			"why it failed, with a contact sheet of its frames.\n" +
			"It also brings the finished frames home into the user's project, verified.",
	}, jobStatus)
	wrap("render_job_cancel", func(ctx context.Context, c *Client, raw json.RawMessage) (answer, error) {
		var p struct{ ID string }
		command := tool{Command: addon.Find("render_job_cancel")}
		if err := decode(command.Name, command.schema(), raw, &p); err != nil {
			return answer{}, err
		}
		status, err := c.farm(ctx).Cancel(ctx, p.ID)
		return answer{value: status}, err
	})
	waiters = append(waiters, func(handle string, seconds float64) (string, any) {
		if !jobHandle.MatchString(handle) {
			return "", nil
		}
		return statusCommand, jobStatusParams{ID: handle, WaitS: seconds}
	})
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
			return c.server.open(name)
		},
		Notice:  func(notice bridge.Hint) { c.server.log.Info(c.word(notice)) },
		Sending: func(done, total int64) { report(ctx, progress{float64(done), float64(total), "bytes"}) },
		Rendering: func(s render.Status) {
			report(ctx, progress{float64(s.Rendered), float64(s.Total), "frames"})
		},
	}
}

func (c *Client) renderFile(ctx context.Context, p renderJobParams, overrides *jsonschema.Schema) (answer, error) {
	if p.AllowScripts && c.host().Settings.Python != "allow" {
		return answer{}, bridge.Errorf(bridge.Forbidden, "the scripts in a .blend run only where Python is allowed").
			WithHint("the user can set this host's `python: allow` in hosts.yaml; or accept the check \"scripts\"")
	}
	project, err := c.host().Project()
	if err != nil {
		return answer{}, err
	}
	request := render.Request{OCIO: os.Getenv("OCIO"), Options: render.Options{
		Cameras: p.Cameras, Layers: p.Layers, Output: p.Output, Scripts: p.AllowScripts, Accept: p.Accept,
		Workers: p.Chunks, Priority: p.Priority, Retries: p.Retries, Parallel: p.MaxParallel,
	}}
	request.File, err = project.Relative(p.File, project.Folder)
	if err == nil && p.Overrides != nil {
		err = decode("overrides", overrides, p.Overrides, &request.Options)
	}
	if err == nil && p.Frames != nil {
		request.Frames, err = render.ParseFrames(*p.Frames)
	}
	if err != nil {
		return answer{}, err
	}
	job, err := c.farm(ctx).Submit(ctx, request)
	return answer{value: job}, err
}

func jobStatus(ctx context.Context, c *Client, p jobStatusParams) (answer, error) {
	farm := c.farm(ctx)
	if p.ID == "" {
		jobs, err := farm.List(ctx)
		return answer{value: map[string]any{"jobs": jobs[max(0, len(jobs)-jobsShown):], "count": len(jobs)}}, err
	}
	fetch := !c.server.config.MCP.ReadOnly && !c.server.config.NoProject
	how := render.Following{Fetch: fetch, OnlyMine: true, KeepNewer: true, LogLines: p.LogLines}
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
	if result.Sheet, err = sheet.Result, cmp.Or(err, sheetErr); err != nil {
		result.Trouble = bridge.Explain(err)
	}
	return answer{result, sheet.Payload}, nil
}
