package render

import (
	"cmp"
	"errors"
	"strings"

	"snail/addon"
	"snail/bridge"
	"snail/internal/render/job"
)

// A job's hints name the options of render_job. Other commands queue jobs too, and have few of those.

// otherNames are the parameters that stand for an option in those commands and in render_settings.
var otherNames = map[string]string{"output": "path", "cameras": "camera", "layers": "view_layer"}

// adaptHints rewrites the hints of a job's submission for the command that asked for the job.
func adaptHints(command string, value any, err error) {
	if command == renderCommand || command == checkCommand {
		return
	}
	adapt := func(action bridge.Action) bridge.Action { return actionFor(command, action) }
	var findings []job.Finding
	if failure, ok := errors.AsType[*bridge.Error](err); ok {
		failure.Hint = failure.Hint.Map(adapt)
		findings, _ = failure.Details["findings"].([]job.Finding)
	}
	if queued, ok := value.(queuedDraft); ok {
		findings = queued.Findings
	}
	for i := range findings {
		findings[i].Hint = findings[i].Hint.Map(adapt)
	}
}

// actionFor has a job's option set by the command itself, or else in the open scene, or else by render_job.
func actionFor(command string, action bridge.Action) bridge.Action {
	if job.FlagFor(action.Option) == "" {
		return action
	}
	parameter := action
	parameter.Option = cmp.Or(otherNames[action.Option], strings.TrimPrefix(action.Option, "overrides."))
	for _, able := range []string{command, "render_settings"} {
		if _, takes := addon.Find(able).TypeOf(parameter.Option); takes {
			return bridge.Command("call", able).With(parameter)
		}
	}
	return bridge.Command("render").With(action)
}
