package tools

import (
	"context"
	"encoding/json"
	"slices"

	"snail/addon"
	"snail/bridge"
	"snail/internal/config"
)

const maxSteps = 500

// A step is one entry of a run_tools or blender_batch call.
type step struct {
	Command string          `json:"command"`
	Params  json.RawMessage `json:"params"`
	tool    *tool           // nil if there is none of that name
}

type outcome struct {
	Command string        `json:"command"`
	OK      bool          `json:"ok"`
	Result  any           `json:"result,omitempty"`
	Error   *bridge.Error `json:"error,omitempty"`
}

type stepsResult struct {
	Ran    int       `json:"ran"`
	Failed int       `json:"failed"`
	Steps  []outcome `json:"steps"`
}

func (t *tool) hasSteps() bool { return t.Name == "run" || t.Name == "batch_job" }

// readSteps reads keys exactly as Blender will, so that what was permitted is what runs.
func (c *Client) readSteps(params json.RawMessage) ([]step, error) {
	var call map[string]json.RawMessage
	var entries []map[string]json.RawMessage
	malformed := bridge.Errorf(bridge.BadRequest, "steps must be a list of 1 to %d objects", maxSteps).
		WithHint(`each is {"command": "add_primitive", "params": {...}}`)
	if json.Unmarshal(params, &call) != nil || json.Unmarshal(call["steps"], &entries) != nil ||
		len(entries) == 0 || len(entries) > maxSteps {
		return nil, malformed
	}
	steps := make([]step, len(entries))
	for i, entry := range entries {
		s := &steps[i]
		known := 1
		s.Params = entry["params"]
		if s.Params != nil {
			known++
		}
		if json.Unmarshal(entry["command"], &s.Command) != nil || len(entry) != known {
			return nil, bridge.Errorf(bridge.BadRequest, `step %d needs a name in "command", and takes only "params" beside it`, i).
				WithHint("%s", malformed.Hint)
		}
		if s.Params == nil || string(s.Params) == "null" {
			s.Params = json.RawMessage("{}")
		}
		var unknown error
		s.tool, unknown = c.server.find(s.Command)
		if unknown != nil {
			return nil, stepFailed(i, s.Command, bridge.Explain(unknown), "no step ran", nil)
		}
		if slices.Contains(carriers, s.tool.Name) && len(entries) > 1 {
			return nil, bridge.Errorf(bridge.BadRequest, "step %d: %s cannot be a step", i, s.tool.Tool).
				WithHint("call it directly")
		}
	}
	return steps, nil
}

// inBlender reports whether Blender can run the step as part of a sequence, with no help from the laptop.
func (s step) inBlender() bool {
	return !s.tool.onLaptop && s.tool.Runs == "blender" && s.tool.Name != "batch_job"
}

func stepFailed(index int, command string, cause *bridge.Error, consequence string, ran []outcome) error {
	err := bridge.Errorf(
		bridge.StepFailed,
		"step %d (%s) failed with %s: %s; %s",
		index,
		command,
		cause.Type,
		cause.Message,
		consequence,
	)
	err.Hint, err.Details = cause.Hint, map[string]any{"step": index, "error": cause, "steps": ran}
	return err
}

func stepsTool() *tool { return laptopTool(addon.Find("run"), runTools) }

// runTools sends a list of scene commands whole. One with other tools in it goes in as few round trips as it can.
func runTools(ctx context.Context, c *Client, params json.RawMessage) (answer, error) {
	steps, err := c.readSteps(params)
	if err != nil {
		return answer{}, err
	}
	apart := slices.IndexFunc(steps, func(s step) bool { return !s.inBlender() })
	if apart < 0 {
		return forward("run")(ctx, c, params)
	}
	var options struct {
		ContinueOnError bool `json:"continue_on_error"`
		Atomic          bool `json:"atomic"`
	}
	whole, _ := c.server.find("run")
	if err := config.DecodeParams("run", whole.declared(), params, &options); err != nil {
		return answer{}, err
	}
	if options.Atomic {
		return answer{}, bridge.Errorf(bridge.BadRequest, "step %d (%s) is no scene edit, so it could not be undone", apart, steps[apart].Command).
			WithHint("send it in a call of its own, or leave atomic out")
	}
	var outcomes []outcome
	var pictures [][]byte
	for len(outcomes) < len(steps) {
		next, shown := c.runSome(ctx, steps[len(outcomes):], options.ContinueOnError)
		outcomes = append(outcomes, next...)
		pictures = append(pictures, shown...)
		last := len(outcomes) - 1
		report(ctx, progress{float64(len(outcomes)), float64(len(steps)), outcomes[last].Command})
		// After a restart or a lost reply the scene is not what the remaining steps were written for.
		if cause := outcomes[last].Error; cause != nil &&
			(!options.ContinueOnError || ctx.Err() != nil || cause.Type == bridge.Restarted || cause.Type == bridge.Dropped) {
			return answer{}, stepFailed(last, outcomes[last].Command, cause, "those before it stay", outcomes)
		}
	}
	failed := len(slices.DeleteFunc(slices.Clone(outcomes), func(o outcome) bool { return o.OK }))
	return answer{stepsResult{len(outcomes), failed, outcomes}, pictures}, nil
}

// runSome runs the first step, with those after it that can share its round trip. It returns at least one outcome.
func (c *Client) runSome(ctx context.Context, steps []step, continueOnError bool) ([]outcome, [][]byte) {
	count := slices.IndexFunc(steps, func(s step) bool { return !s.inBlender() })
	if count < 0 {
		count = len(steps)
	}
	first := outcome{Command: steps[0].Command}
	if count <= 1 {
		got, err := c.invoke(ctx, steps[0].tool, steps[0].Params)
		if err != nil {
			first.Error = bridge.Explain(err)
		} else {
			first.OK, first.Result = true, got.value
		}
		return []outcome{first}, got.pictures
	}
	reply, err := c.farm(ctx).Call(ctx, bridge.Request{
		Command: "run", Params: map[string]any{"steps": steps[:count], "continue_on_error": continueOnError},
	})
	var ran stepsResult
	if err != nil {
		first.Error = bridge.Explain(err)
		reply.Result, _ = json.Marshal(first.Error.Details) // It came as JSON.
	}
	if err := reply.Decode(&ran); err != nil || len(ran.Steps) == 0 || len(ran.Steps) > count {
		if first.Error == nil {
			first.Error = bridge.Errorf(bridge.Corrupt, "Blender's answer does not fit the steps")
		}
		return []outcome{first}, nil
	}
	return ran.Steps, reply.Pictures()
}
