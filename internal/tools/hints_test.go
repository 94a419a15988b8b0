package tools

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHintsSpeakOfTools(t *testing.T) {
	for hint, want := range map[string]string{
		"render with --denoise=false, or use `snail up --blender VERSION`": "render with overrides.denoise: false, " +
			"or use `snail up --blender VERSION` (see blender_render_job's parameters)",
		"--accept missing renders without it": `accept: ["missing"] renders without it` +
			" (see blender_render_job's parameters)",
		"use --overwrite to undo it":                           "use overwrite: true to undo it",
		"`snail jobs status 3fa9c2d1 --log 50` shows it":       "blender_render_job_status with log_lines: 50 shows it",
		"`snail transfer pull a.blend` fetches it":             "blender_download fetches it",
		"run `snail jobs fetch 1`, or add --overwrite to that": "run `snail jobs fetch 1`, or add --overwrite to that",
		"name that with --project":                             "name that with --project",
	} {
		assert.Equal(t, want, toolHint(hint))
	}
}

func TestOnlyHintsAreRewritten(t *testing.T) {
	assert.JSONEq(t,
		`{"name": "--delete", "text": "\"hint\":\"--delete\"", "steps": [{"hint": "say \"delete: true\""}]}`,
		string(inToolWords([]byte(
			`{"name":"--delete","text":"\"hint\":\"--delete\"","steps":[{"hint":"say \"--delete\""}]}`))))
}

// A flag that is added to a hint about renders or transfers needs its words in hints.go.
func TestEveryFlagInAHintHasToolWords(t *testing.T) {
	// These choose the project or the hosts, or belong to commands that have no tool.
	usersOwn := regexp.MustCompile("`[^`]*`|--(project|twin|host|force|overwrite to that)\\b")
	literal, seen := regexp.MustCompile(`"(?:[^"\\\n]|\\.)* (?:[^"\\\n]|\\.)*"`), 0
	for _, pattern := range []string{"../render/*.go", "../../transfer/*.go", "../../addon/snail_bridge/worker/*.py"} {
		files, err := filepath.Glob(pattern)
		require.NoError(t, err)
		for _, file := range files {
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			for _, text := range literal.FindAllString(string(source), -1) {
				if strings.Contains(text, " --") && !strings.HasSuffix(file, "_test.go") {
					seen++
					assert.NotRegexp(t, ` --[a-z]`, usersOwn.ReplaceAllString(toolHint(text), ""), file)
				}
			}
		}
	}
	assert.Greater(t, seen, 10, "the hints have moved")
}
