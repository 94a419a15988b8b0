package render

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

func TestRenderingAgainReplacesOnlySnailsOwnFrames(t *testing.T) {
	s := newStudio(t, "plain")
	rig.Write(t, s.path(".snailignore"), "renders/\n")
	s.render("scene.blend", "--size", "8x8")
	rig.Write(t, s.path("renders/0002.png"), "retouched")

	assert.Contains(t, s.Fail("Conflict", "render", "scene.blend")["message"], "0002.png on this machine was changed")
	require.NoError(t, os.Remove(s.path("renders/0002.png")))
	id := s.detach()
	rig.Write(t, s.path("renders/0002.png"), "retouched")

	p := s.Start("jobs", "wait", id, "--json").Expect(1)
	assert.Equal(t, []any{"renders/0001.png", "renders/0003.png"}, p.JSON()["arrived"])
	assert.Contains(t, p.Stderr.String(), "renders/0002.png: the file here was changed")
	assert.Equal(t, "retouched", rig.Read(t, s.path("renders/0002.png")))
	status := s.status(id)
	assert.Equal(t, []int{3, 2, 1}, []int{status.Int("rendered"), status.Int("fetched"), status.Int("unfetched")})

	pruned := s.Run("jobs", "prune", "--json").JSON()
	assert.Empty(t, pruned["removed"], "each job has the only copy of its frame 2")
	assert.Equal(t, id, pruned.Get("kept.1.id"))
	s.Fail("InUse", "jobs", "prune", id)
	s.Fail("InUse", "storage", "clean", "jobs/"+id)

	require.NoError(t, os.Remove(s.path("renders/0003.png")))
	s.Run("jobs", "fetch", id, "--overwrite")
	s.expectFrames(s.reference("scene.blend"), 1, 2, 3)
	assert.Len(t, s.Run("jobs", "prune", "--json").JSON()["removed"], 2)
	s.Fail("NotFound", "jobs", "status", id)
	s.Fail("BadRequest", "jobs", "status", "../files")
}

func TestDetachedJobIsFrozenAndFetchCatchesUp(t *testing.T) {
	s := newStudio(t, "hooked")
	reference, release := s.reference("scene.blend"), s.sign("hold-3")
	id := s.detach()
	pid := s.awaitFrame(3)

	status := s.status(id)
	assert.Equal(t, "running", status["state"])
	assert.Equal(t, []int{6, 2, 0}, []int{status.Int("total"), status.Int("rendered"), status.Int("fetched")})
	assert.Positive(t, status["eta_s"])
	assert.Greater(t, status.Int("peak_memory_mb"), 50)
	assert.Contains(t, s.Run("jobs").Stdout.String(), "2/6")
	s.Fail("InUse", "down")
	s.Run("jobs", "fetch")
	s.expectFrames(reference, 1, 2)

	// Another scene of the same name arrives, and then the first job needs a new worker.
	s.build("unbaked")
	s.render("scene.blend", "--frames", "1", "--output", "other/", "--parallel", "2")
	rig.Kill(t, pid)
	release()
	job := s.Run("jobs", "wait", id, "--json").JSON()
	assert.Equal(t, 1, job.Int("retried"))
	s.expectFrames(reference, upTo(6)...)
	assert.Equal(t, []int{1, 2, 3, 3, 4, 5, 6}, s.framesBegun())
	rig.Eventually(t, "the job's copy of the scene is deleted", func() bool {
		return len(filesIn(t, filepath.Join(s.Data, "jobs", id, "in"))) == 0
	})
}

func TestFetchLeavesALaterJobsFrames(t *testing.T) {
	s := newStudio(t, "plain")
	old := s.detach("--size", "8x8")
	s.render("scene.blend")
	s.Run("jobs", "fetch")
	status := s.Run("jobs", "fetch", old, "--json").JSON()
	assert.Equal(t, []any{3.0, 0.0, false}, []any{status["superseded"], status["unfetched"], status["verified"]})
	s.expectFrames(s.reference("scene.blend"), 1, 2, 3)
}

func TestJobSurvivesASixtySecondCut(t *testing.T) {
	s := newStudio(t, "hooked")
	reference, release := s.reference("scene.blend"), s.sign("hold-3")
	p := s.Start("render", "scene.blend", "--allow-scripts")
	s.awaitFile(s.path("renders/0002.png"))
	s.Relay.Cut()
	outage := time.After(time.Minute)
	release()
	s.awaitFrame(6)
	<-outage
	s.Relay.Mend()
	p.Expect(0)
	s.expectFrames(reference, upTo(6)...)
	assert.Equal(t, upTo(6), s.framesBegun())
}

func TestJobSurvivesAKilledServiceAndAnUpdate(t *testing.T) {
	s := newStudio(t, "hooked")
	reference, releaseThird, releaseFifth := s.reference("scene.blend"), s.sign("hold-3"), s.sign("hold-5")
	p := s.Start("render", "scene.blend", "--allow-scripts")
	worker, first := s.awaitFrame(3), rig.ServicePID(s.Data)
	rig.Kill(t, first)
	releaseThird()
	s.awaitFile(s.path("renders/0004.png"))

	// Other settings make another build, which replaces the service just as a new add-on does.
	second := rig.ServicePID(s.Data)
	s.Setenv("BLENDER", rig.Blender(t))
	s.Run("call", "ping")
	require.NotContains(t, []int{0, first, second}, rig.ServicePID(s.Data))
	releaseFifth()
	p.Expect(0)
	s.expectFrames(reference, upTo(6)...)
	assert.Equal(t, upTo(6), s.framesBegun())
	assert.Equal(t, worker, s.awaitFrame(6), "one worker keeps the scene loaded throughout")
}

func TestJobResumesAfterTheWholeHostWentDown(t *testing.T) {
	s := newStudio(t, "hooked")
	release := s.sign("hold-4")
	id := s.detach()
	worker := s.awaitFrame(4)
	rig.StopService(t, s.Data)
	require.False(t, rig.Alive(worker))
	release()
	s.Run("jobs", "wait", id)
	s.expectFrames(s.reference("scene.blend"), upTo(6)...)
	assert.Equal(t, []int{1, 2, 3, 4, 4, 5, 6}, s.framesBegun())
}

func TestBadFramesDoNotCount(t *testing.T) {
	s := newStudio(t, "hooked")
	for _, sign := range []string{"gpu-1", "truncate-2", "empty-3", "always-5"} {
		s.sign(sign)
	}
	p := s.Start("render", "scene.blend", "--allow-scripts", "--retries", "1", "--json").Expect(1)
	assert.Equal(t, "failed", p.JSON()["state"])
	assert.Contains(t, p.Stderr.String(), "frame 5 failed: Blender reported: CUDA error")
	assert.Equal(t, []int{1, 1, 2, 2, 3, 3, 4, 5, 5, 6}, s.framesBegun())
	s.expectFrames(s.reference("scene.blend"), 1, 2, 3, 4, 6)
	assert.Contains(t, s.Run("jobs", "status", p.JSON()["id"].(string), "--log", "500").Stdout.String(), "Saved:")
}

func TestPriorityAndCancel(t *testing.T) {
	s := newStudio(t, "hooked")
	s.sign("hold-2")
	running := s.detach("--frames", "1-2")
	worker := s.awaitFrame(2)
	low, dropped, high := s.detach(
		"--frames",
		"4",
	), s.detach(
		"--frames",
		"5",
	), s.detach(
		"--frames",
		"6",
		"--priority",
		"5",
	)
	assert.Equal(t, "queued", s.status(high)["state"])
	assert.Equal(t, "cancelled", s.Run("jobs", "cancel", dropped, "--json").JSON()["state"])

	// This worker ignores the interrupt.
	cancelled := s.Run("jobs", "cancel", running, "--json").JSON()
	assert.Equal(t, []any{"cancelled", 1.0}, []any{cancelled["state"], cancelled["rendered"]})
	assert.False(t, rig.Alive(worker))
	s.Run("jobs", "wait", low)
	s.Run("jobs", "fetch")
	assert.Equal(t, []int{1, 2, 6, 4}, s.framesBegun())
	assert.Equal(t, []string{"0001.png", "0004.png", "0006.png"}, filesIn(t, s.path("renders")))
	assert.Contains(t, s.Start("jobs", "wait", running).Expect(1).Stderr.String(), "was cancelled")
}

func TestCancelInterruptsAFrameAndKeepsNoPartOfIt(t *testing.T) {
	s := newStudioWith(t, rig.Executable, "hooked")
	id := s.detach("--samples", "1000000", "--size", "200x200")
	s.awaitFrame(1)
	s.Run("jobs", "cancel", id)
	folder := filepath.Join(s.Data, "jobs", id)
	assert.Empty(t, filesIn(t, filepath.Join(folder, "out")))
	journals, err := filepath.Glob(filepath.Join(folder, "workers/*.events"))
	require.NoError(t, err)
	assert.True(
		t,
		strings.HasSuffix(rig.Read(t, journals[0]), `{"left": true}`+"\n"),
		"the worker did not leave by itself",
	)
}
