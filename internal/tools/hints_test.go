package tools

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"snail/bridge"
)

func TestHintsSpeakOfTools(t *testing.T) {
	const ofAJob = " (see blender_render_job's parameters)"
	s := &Server{tools: allTools()}
	for want, action := range map[string]bridge.Action{
		`accept: ["missing"]` + ofAJob:      bridge.Option("accept", "missing"),
		"allow_scripts: true" + ofAJob:      bridge.Option("allow_scripts"),
		"cameras" + ofAJob:                  bridge.Option("cameras"),
		"overrides.denoise: false" + ofAJob: bridge.Option("overrides.denoise", false),
		`overrides.device: "CPU"` + ofAJob:  bridge.Option("overrides.device", "cpu"),
		"overwrite: true":                   bridge.Option("overwrite"),
		"--project":                         bridge.Option("project"),

		`blender_download with remote_path: "a--layer.blend"`:       bridge.Command("transfer pull", "a--layer.blend"),
		`blender_render_job_status with id: "3f" and log_lines: 50`: bridge.Command("jobs log", "3f"),
		"blender_restart_blender":                                   bridge.Command("call", "restart_blender"),

		"`snail diagnose other`":                       bridge.Command("diagnose", "other"),
		"`snail jobs fetch 3f --overwrite --host box`": bridge.Command("jobs fetch", "3f").With(bridge.Option("overwrite")),
	} {
		assert.Equal(t, want, s.Word(bridge.Hintf("%s", action), "box"))
	}
}

func TestEveryStandInForACommandIsATool(t *testing.T) {
	s := &Server{tools: allTools()}
	for name, call := range toolCalls {
		command := bridge.Command(name)
		if call.argument != "" {
			command.Args = []string{"x"}
		}
		_, ok := s.wordCall(command)
		assert.True(t, ok, name)
	}
}
