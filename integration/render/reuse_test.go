package render

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

func newKeyedStudio(t *testing.T) *studio {
	t.Parallel()
	s := furnish(rig.Remote(t))
	rig.Script(t, shotsScript, "keyed_versions", s.Project, s.outside)
	return s
}

func (s *studio) saveAs(version, name string) {
	rig.Write(s.T, s.path(name), rig.Read(s.T, s.path(version)))
}

// made says how many of a job's frames were really rendered, held and reused.
func made(job rig.Object) []int {
	held, reused := job.Int("held_frames"), job.Int("reused_frames")
	return []int{job.Int("rendered") - held - reused, held, reused}
}

func TestNoFrameIsRenderedTwice(t *testing.T) {
	s := newKeyedStudio(t)
	s.saveAs("first.blend", "scene.blend")
	first := s.render("scene.blend")
	assert.Equal(t, []int{3, 2, 0}, made(first))
	assert.Positive(t, first["saved_s"])
	assert.Equal(t, []int{0, 0, 5}, made(s.render("scene.blend")))
	assert.Equal(t, []int{5, 0, 0}, made(s.render("scene.blend", "--fresh")))

	s.saveAs("second.blend", "scene.blend")
	assert.Equal(t, []int{2, 0, 4}, made(s.render("scene.blend")))
	s.expectFrames(s.reference("scene.blend"), upTo(6)...)
	assert.Contains(t, rig.Read(t, s.path("renders/0003.png")), "Frame\x003")

	s.saveAs("green.png", "poster.png")
	assert.Equal(t, []int{4, 2, 0}, made(s.render("scene.blend")), "the texture has changed")
	assert.Equal(t, []int{4, 2, 0}, made(s.render("scene.blend", "--samples", "3")))

	require.NotEmpty(t, s.Run("jobs", "prune", "--json").JSON()["removed"])
	assert.Regexp(t, `cache +[1-9]`, s.Run("storage").Stdout.String())
	cached, err := filepath.Glob(s.Data + "/cache/*/0-*")
	require.NoError(t, err)
	for _, path := range cached {
		rig.Write(t, path, "damaged")
	}
	assert.Equal(t, []int{4, 2, 0}, made(s.render("scene.blend")), "the cache is damaged")
	s.expectFrames(s.reference("scene.blend"), upTo(6)...)
}

func TestOnlyMissingFramesAreRendered(t *testing.T) {
	s := newKeyedStudio(t)
	s.saveAs("second.blend", "scene.blend")
	reference := s.reference("scene.blend")
	s.render("scene.blend", "--frames", "1-4")
	s.render("scene.blend", "--frames", "6", "--size", "50%")
	whole := rig.Read(t, s.path("renders/0002.png"))
	rig.Write(t, s.path("renders/0002.png"), whole[:len(whole)/2])
	rig.Write(t, s.path("renders/0003.png"), "")
	s.saveAs("green.png", "renders/0004.png")

	job := s.render("scene.blend", "--missing")
	arrived := []any{"renders/0002.png", "renders/0003.png", "renders/0005.png", "renders/0006.png"}
	assert.Equal(t, arrived, job["arrived"])
	assert.Equal(t, rig.Read(t, s.path("green.png")), rig.Read(t, s.path("renders/0004.png")))

	s.saveAs("unticked.blend", "scene.blend")
	said := s.Run("render", "scene.blend").Stderr.String()
	assert.Contains(t, said, "6 frames are here already, and left alone, because the scene has Overwrite unticked")
	assert.Contains(t, said, "no job was queued")
	assert.Equal(t, 6, s.render("scene.blend", "--overwrite").Int("total"))
	s.expectFrames(reference, upTo(6)...)
}

func TestRetryRendersWhatAJobLacks(t *testing.T) {
	s := newShoot(t)
	s.save("red", "scene.blend")
	cancelAt := func(frame string, args ...string) string {
		release := s.sign("hold-" + frame)
		require.NoError(t, os.RemoveAll(filepath.Join(s.outside, "begun")))
		id := s.Run(append(args, "--detach", "--json")...).JSON()["id"].(string)
		s.awaitFrame(int(frame[0] - '0'))
		s.Fail("InUse", "jobs", "retry", id)
		cancelling := s.Start("jobs", "cancel", id)
		rig.Eventually(t, "the job is cancelled", func() bool { return s.status(id)["state"] == "cancelled" })
		release()
		cancelling.Expect(0)
		return id
	}
	first := cancelAt("2", "render", "scene.blend", "--allow-scripts", "--frames", "1-4", "--output", "out/a.mp4")
	second := cancelAt("3", "jobs", "retry", first)
	assert.Equal(t, []int{2, 3}, s.framesBegun())
	assert.Equal(t, 2, s.Run("jobs", "retry", second, "--json").JSON().Int("total"))
	s.expectMovie("out/a.mp4", "red red red red")
	assert.Contains(t, s.said("jobs", "retry", first), "no job was queued")
	// A client may not repeat the scripts that the user allowed.
	s.MCP("artist", "--skills", "farm").Fail("Forbidden", "blender_render_job_retry", `{"id": "`+first+`"}`)

	s.save("blue", "scene.blend")
	assert.Contains(t, s.said("jobs", "retry", first), "have changed since job "+first)
	s.expectMovie("out/a.mp4", "blue blue blue blue")
}
