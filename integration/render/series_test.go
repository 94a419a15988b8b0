package render

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// failedChecks names those of a dry run.
func failedChecks(run rig.Object) (checks []any) {
	for _, finding := range run["findings"].([]any) {
		if finding := finding.(map[string]any); finding["level"] == "error" && finding["hint"] != "" {
			checks = append(checks, finding["check"])
		}
	}
	return checks
}

func forecast(run rig.Object) []int {
	return []int{run.Int("reuse.rendered_frames"), run.Int("reuse.held_frames"), run.Int("reuse.reused_frames")}
}

func TestAnEpisodeIsPlannedQueuedAndPreviewed(t *testing.T) {
	s := newStudio(t, "episode")
	before := filesIn(t, s.Project)
	assert.Contains(t, s.Fail("NotFound", "render", "a.blend", "d.blend")["message"], "there is no d.blend")
	rig.Write(t, filepath.Join(s.outside, "far.blend"), "")
	assert.Contains(t, s.Fail("BadRequest", "render", "a.blend", "../assets/far.blend")["hint"], "--project")

	plans := s.Start("render", "a.blend", "b.blend", "a.blend", "--dry-run", "--overwrite", "--json").Expect(1).JSON()
	require.Len(t, plans["jobs"], 2)
	a, b := plans.Object("jobs.0"), plans.Object("jobs.1")
	assert.Equal(t, []any{true, false}, []any{a["go"], b["go"]})
	assert.Equal(t, []any{"wall.png", true}, []any{a.Get("inputs.0.path"), a.Get("inputs.0.sent")})
	assert.Equal(t, []any{"wall.png", false}, []any{b.Get("inputs.1.path"), b.Get("inputs.1.sent")})
	assert.Equal(t, []int{2, 1, 0}, forecast(a))
	assert.Equal(t, []int{3, 3}, []int{a.Int("outputs.0.new"), b.Int("outputs.0.blocked")})
	assert.Less(t, b.Int("sent_bytes"), 1<<20)
	assert.Equal(t, before, filesIn(t, s.Project))
	assert.Empty(t, s.Run("jobs", "--json").JSON()["jobs"])

	p := s.Start("render", "a.blend", "b.blend", "c.blend", "--overwrite", "--json").Expect(1)
	assert.Contains(t, p.Stderr.String(), "leaving out b.blend")
	result := p.JSON()
	assert.Contains(t, result.Get("refused.0.error.message"), "renders/0001.png is an output of a.blend too")
	assert.Equal(t, []int{2, 1, 0}, made(result.Object("jobs.0")))
	assert.Equal(t, true, result.Get("jobs.1.verified"))
	assert.Less(t, result.Int("jobs.0.sent_bytes")+result.Int("jobs.1.sent_bytes"), 1<<20)
	assert.Regexp(t, `finished +3/3 +3 +- +c.blend +\w+ \d+ \d\d:\d\d +48x32 +[1-9][\d.]* kB +other/0001.png`,
		s.Run("jobs").Stdout.String())

	require.NoError(t, os.Remove(s.path("renders/0002.png")))
	again := s.Run("render", "a.blend", "--dry-run").Stdout.String()
	assert.Contains(t, again, "renders/0001.png to 0003.png: 1 new, 2 replaced (frames 1,3)")
	assert.Contains(t, again, "0 to render, 3 reused")
	assert.Contains(t, again, "all were on box already")
	broken := s.Start("render", "broken.blend", "--dry-run", "--json").Expect(1).JSON()
	assert.ElementsMatch(t, []any{"missing", "camera", "destination"}, failedChecks(broken))

	// c has Overwrite unticked.
	final, m := rig.Read(t, s.path("other/0001.png")), s.MCP("artist", "--skills", "farm")
	s.Run("render", "c.blend", "--preview", "--frames", "1")
	assert.Equal(t, "(24,16)", pixels(t, s.path("previews/c/0001.png")).Bounds().Size().String())
	assert.Equal(t, final, rig.Read(t, s.path("other/0001.png")))
	preview := m.Call("blender_render_job", `{"file": "c.blend", "preview": true, "dry_run": true}`)
	assert.Equal(t, []int{16, 2, 1},
		[]int{preview.Int("quality.samples"), preview.Int("outputs.0.new"), preview.Int("outputs.0.replaced")})
	open := m.Call("blender_render_job",
		`{"frames": "1", "preview": true, "dry_run": true, "overrides": {"engine": "cycles", "device": "cpu"}}`)
	assert.Equal(t, []any{true, "previews/untitled/0001.png", 960.0},
		[]any{open["go"], open.Get("outputs.0.first"), open.Get("quality.width")}, open)
	assert.Len(t, s.Run("jobs", "--json").JSON()["jobs"], 3)
}
