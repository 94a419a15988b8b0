package render

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"snail/addon"
	"snail/bridge"
	"snail/internal/host"
	"snail/internal/render/job"
)

// This is the laptop's half of the add-on's commands that make or touch jobs. MCP and `snail call` both come this way.

const (
	renderCommand = "render_job"
	checkCommand  = "render_check"
	cancelCommand = "render_job_cancel"
)

// Describe returns a command with the parameters that are declared here. withFile says that the caller has a project.
func Describe(command addon.Command, withFile bool) addon.Command {
	var schema *jsonschema.Schema
	switch command.Name {
	case renderCommand:
		schema = job.Schema(func(field job.Field) bool { return field.Path != "power_off" })
		if withFile {
			schema.Properties["file"] = &jsonschema.Schema{
				Type:        "string",
				Description: "Instead of the open scene, a .blend in the user's project; it is sent with every file that it reads.",
			}
		}
	case checkCommand:
		schema = job.Schema(func(field job.Field) bool { return !field.Queue })
	default:
		return command
	}
	command.Params, _ = json.Marshal(schema) // A schema always encodes.
	return command
}

// Call sends one of the add-on's commands to the farm's host, and does this machine's part of it. Above all, it queues
// the draft that a command has saved of the open scene, and puts the job's status in the draft's place in the result.
func (f *Farm) Call(ctx context.Context, request bridge.Request) (bridge.Reply, error) {
	hosts, err := f.hosts(nil)
	if err != nil {
		return bridge.Reply{}, err
	}
	h := hosts[0]
	if done, err := f.callHere(ctx, h, request); err != nil {
		return bridge.Reply{}, err
	} else if done != nil {
		result, err := json.Marshal(done)
		return bridge.Reply{Result: result}, err
	}
	reply, err := h.Send(ctx, request)
	if failure, ok := errors.AsType[*bridge.Error](err); ok && failure.Details["steps"] != nil {
		// The steps before the one that failed stay.
		details, _ := json.Marshal(failure.Details) // It came as JSON.
		if completed, err := f.completeDrafts(ctx, details); err == nil {
			_ = json.Unmarshal(completed, &failure.Details)
		}
	}
	if err == nil {
		reply.Result, err = f.completeDrafts(ctx, reply.Result)
	}
	return reply, err
}

// callHere does what comes before a command is sent. It returns the result if there is then nothing left to send.
func (f *Farm) callHere(ctx context.Context, h *host.Host, request bridge.Request) (any, error) {
	if !slices.Contains([]string{renderCommand, checkCommand, cancelCommand, "storage"}, request.Command) {
		return nil, nil
	}
	raw, err := json.Marshal(request.Params)
	if err != nil {
		return nil, err
	}
	var params map[string]json.RawMessage
	text := func(name string) (value string) {
		_ = json.Unmarshal(params[name], &value) // Whoever takes the parameter says what is wrong with it.
		return value
	}
	if json.Unmarshal(raw, &params) != nil {
		return nil, nil
	}
	switch {
	case request.Command == cancelCommand && len(params) == 1 && text("id") != "":
		return f.Cancel(ctx, text("id"))
	case request.Command == "storage" && strings.EqualFold(text("action"), "clean") && mayHoldJobs(text("path")):
		// The host keeps the frames that are not home, so it must know which those are now.
		_, err := f.listOn(ctx, []*host.Host{h})
		return nil, err
	case request.Command == renderCommand && text("file") != "":
		return f.submitFile(ctx, h, text("file"), params)
	case request.Command == renderCommand || request.Command == checkCommand:
		// A mistake should not have to wait for the scene to be saved.
		options, err := job.DecodeOptions(request.Command, raw)
		if err == nil {
			err = options.Complete()
		}
		return nil, err
	}
	return nil, nil
}

func mayHoldJobs(path string) bool { return strings.HasPrefix(strings.TrimLeft(path, `./\`), "jobs") }

func (f *Farm) submitFile(
	ctx context.Context,
	h *host.Host,
	file string,
	params map[string]json.RawMessage,
) (any, error) {
	project, err := h.Project()
	if err != nil {
		return nil, err
	}
	delete(params, "file")
	raw, _ := json.Marshal(params) // It came as JSON.
	var request Request
	if request.Options, err = job.DecodeOptions(renderCommand, raw); err != nil {
		return nil, err
	}
	if request.File, err = project.Relative(file, project.Folder); err != nil {
		return nil, err
	}
	if request.Options.DryRun {
		return f.DryRun(ctx, request)
	}
	return f.Submit(ctx, request)
}

type object = map[string]json.RawMessage

// completeDrafts queues the draft in a result, or those in the results of its steps.
func (f *Farm) completeDrafts(ctx context.Context, result json.RawMessage) (json.RawMessage, error) {
	var fields object
	if !bytes.Contains(result, []byte(`"draft"`)) || json.Unmarshal(result, &fields) != nil {
		return result, nil
	}
	if fields["draft"] != nil {
		return f.completeDraft(ctx, fields)
	}
	var steps []object
	if json.Unmarshal(fields["steps"], &steps) != nil {
		return result, nil
	}
	failed := 0
	for _, step := range steps {
		completed, err := f.completeDrafts(ctx, step["result"])
		if err != nil {
			delete(step, "result")
			step["ok"] = json.RawMessage("false")
			step["error"], _ = json.Marshal(bridge.Explain(err)) // An error always encodes.
		} else if completed != nil {
			step["result"] = completed
		}
		if string(step["ok"]) == "false" {
			failed++
		}
	}
	fields["steps"], _ = json.Marshal(steps) // It came as JSON.
	if fields["ran"] != nil {
		fields["failed"], _ = json.Marshal(failed)
	}
	return json.Marshal(fields)
}

func (f *Farm) completeDraft(ctx context.Context, fields object) (json.RawMessage, error) {
	var saved struct {
		Draft
		Options   json.RawMessage `json:"options"`
		CheckOnly bool            `json:"check_only"`
		// Command is the one that saved it.
		Command string `json:"command"`
	}
	if err := (bridge.Reply{Result: fields["draft"]}).Decode(&saved); err != nil {
		return nil, err
	}
	request := Request{Draft: &saved.Draft}
	if saved.Options != nil {
		var err error
		if request.Options, err = job.DecodeOptions(renderCommand, saved.Options); err != nil {
			f.discard(ctx, request)
			return nil, err
		}
	}
	value, err := f.queueDraft(ctx, request, saved.CheckOnly)
	adaptHints(saved.Command, value, err)
	if err != nil {
		return nil, err
	}
	var own object
	encoded, err := json.Marshal(value)
	if err := errors.Join(err, json.Unmarshal(encoded, &own)); err != nil {
		return nil, err
	}
	delete(fields, "draft")
	maps.Copy(fields, own)
	return json.Marshal(fields)
}

func (f *Farm) discard(ctx context.Context, request Request) {
	s := f.newSubmission(request)
	s.touched, _ = f.hosts(nil) // The draft has just come from it.
	s.cleanUp(ctx)
}

func (f *Farm) queueDraft(ctx context.Context, request Request, checkOnly bool) (any, error) {
	if checkOnly {
		return f.Check(ctx, request)
	}
	if request.Options.DryRun {
		return f.DryRun(ctx, request)
	}
	submitted, err := f.Submit(ctx, request)
	switch {
	case bridge.Is(err, bridge.Exists): // A batch's result has been read before.
		return idParams{ID: request.Draft.ID}, nil
	case err != nil:
		return nil, err
	case submitted.ID == "":
		return submitted, nil
	case request.Draft.Batch:
		return struct {
			ID    string `json:"id"`
			State State  `json:"state"`
		}{submitted.ID, submitted.State}, nil
	}
	next := bridge.Hintf("%s follows it and brings the frames home", bridge.Command("jobs wait", submitted.ID))
	return queuedDraft{submitted, next}, nil
}

type queuedDraft struct {
	*Submitted
	Next bridge.Hint `json:"next"`
}
