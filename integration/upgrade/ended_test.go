package upgrade

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// expectKept checks that fetching a job brings none of its four frames, because other files are in their place.
func (s *studio) expectKept(id string) {
	s.T.Helper()
	assert.Len(s.T, s.Start("jobs", "fetch", id, "--json").Expect(1).JSON()["kept"], 4)
}

func TestEndedJobsOpenWhole(t *testing.T) {
	s := newStudio(t)
	fetched := s.oldRender("a.blend", "--output", "fetched/")
	unfetched := s.oldUnfetched("passes.blend")
	damaged := s.oldUnfetched("a.blend", "--output", "damaged/", "--frames", "1-2")
	require.NoError(t, os.Truncate(filepath.Join(s.Data, "jobs", damaged, "out/damaged/0002.png"), 100))
	s.sign("fail-a-4")
	failed := s.oldAwait(s.oldRender("a.blend", "--output", "failed/", "--retries", "0", "--detach"), "failed")
	s.sign("hold-b-3")
	cancelled := s.oldRender("b.blend", "--output", "cancelled/", "--detach")
	worker := s.awaitWorker("begun-b-3")
	queued := s.oldRender("b.blend", "--output", "never/", "--detach")
	s.old("jobs", "cancel", queued)
	s.old("jobs", "cancel", cancelled)
	require.False(t, rig.Alive(worker))

	s.Fail("InUse", "down")
	s.expect(s.jobs("status", fetched), "finished", 4, 4, true)
	s.expect(s.jobs("status", unfetched), "finished", 4, 0, false)
	s.expect(s.jobs("status", queued), "cancelled", 0, 0, false)
	status := s.jobs("status", failed, "--log", "50")
	s.expect(status, "failed", 3, 0, false)
	assert.Contains(t, status["reason"], "frame 4 failed")
	assert.NotEmpty(t, status["log"])

	require.NoError(t, os.Remove(s.path("fetched/0002.png")))
	s.expect(s.jobs("status", fetched), "finished", 4, 3, false)
	assert.Equal(t, []any{queued}, s.jobs("prune")["removed"])
	s.expect(s.jobs("fetch", fetched), "finished", 4, 4, true)

	s.jobs("fetch")
	s.expect(s.jobs("status", unfetched), "finished", 4, 4, true)
	s.expect(s.jobs("status", failed), "failed", 3, 3, true)
	s.expect(s.jobs("status", cancelled), "cancelled", 2, 2, true)
	s.expect(s.jobs("status", damaged), "failed", 1, 1, true)
	assert.Len(t, s.home("passes"), 4)
	assert.Len(t, s.home("damaged"), 1)
	for folder, id := range map[string]string{
		"fetched": fetched, "renders": unfetched, "passes": unfetched, "failed": failed, "cancelled": cancelled,
	} {
		assert.Equal(t, s.out(id, folder), s.home(folder), folder)
	}
	assert.ElementsMatch(t, []any{fetched, unfetched, damaged, failed, cancelled}, s.jobs("prune")["removed"])
	s.Run("down")
}

func TestShotsThatCollidedAreBothKept(t *testing.T) {
	s := newStudio(t)
	a, b := s.oldRender("a.blend"), s.oldRender("b.blend")
	framesOfA, framesOfB := s.out(a, "renders"), s.out(b, "renders")
	require.Equal(t, framesOfB, s.home("renders"))
	require.NotEqual(t, framesOfA, framesOfB)

	s.expectKept(a)
	assert.Equal(t, framesOfB, s.home("renders"))
	s.expect(s.jobs("status", a), "finished", 4, 0, false)
	s.expect(s.jobs("status", b), "finished", 4, 4, true)
	s.Fail("InUse", "down")
	assert.Equal(t, []any{b}, s.jobs("prune")["removed"])

	require.NoError(t, os.Rename(s.path("renders"), s.path("b")))
	s.expect(s.jobs("fetch", a), "finished", 4, 4, true)
	assert.Equal(t, framesOfA, s.home("renders"))
	s.Run("down")
}

func TestFrameRecordSaysWhatMayBeReplaced(t *testing.T) {
	s := newStudio(t)
	older := s.oldUnfetched("a.blend", "--output", "late/")
	s.old("jobs", "prune", s.oldRender("a.blend", "--output", "late/", "--samples", "5"))
	s.old("jobs", "prune", s.oldRender("a.blend", "--output", "pruned/"))
	s.oldRender("a.blend", "--output", "kept/", "--samples", "5")
	s.oldRender("a.blend", "--output", "again/", "--frames", "1")
	// The first of these is still rendering when the second is queued, so its files are newer than that job.
	release := s.sign("hold-b-1")
	first := s.oldRender("b.blend", "--output", "twice/", "--detach")
	second := s.oldRender("b.blend", "--output", "twice/", "--samples", "5", "--detach")
	release()
	s.oldAwait(second, "finished")
	s.old("jobs", "fetch", first)
	late, pruned, kept := s.home("late"), s.home("pruned"), s.home("kept")

	s.Run("render", "a.blend", "--output", "again/", "--frames", "1")
	s.Fail("Conflict", "render", "a.blend", "--output", "pruned/", "--size", "50%")
	assert.Equal(t, pruned, s.home("pruned"))
	s.expect(s.jobs("status", second), "finished", 4, 0, false)
	s.expect(s.jobs("fetch", second), "finished", 4, 4, true)
	assert.Equal(t, s.out(second, "twice"), s.home("twice"))
	s.expectKept(older)
	assert.Equal(t, late, s.home("late"))
	s.Fail("InUse", "jobs", "prune", older)
	s.Fail("Conflict", "render", "a.blend", "--output", "kept/", "--size", "50%")
	s.Fail("Conflict", "render", "b.blend", "--output", "kept/")
	assert.Equal(t, kept, s.home("kept"))

	assert.Contains(
		t,
		s.Fail("Conflict", "render", "b.blend", "--output", "pruned/")["message"],
		"did not note its scene",
	)
	rig.Write(t, s.path("pruned/0004.png"), "retouched")
	job := s.Run("render", "a.blend", "-o", "pruned/", "--samples", "9", "--frames", "1-3", "--overwrite", "--json").
		JSON()
	s.expect(job, "finished", 3, 3, true)
	assert.NotEqual(t, pruned["0001.png"], s.home("pruned")["0001.png"])
	assert.Equal(t, "retouched", rig.Read(t, s.path("pruned/0004.png")))
}

// A folder in the place of a file stops the migration at the step that writes that file, as a full disk would.
func TestMigrationThatWasCutShortStartsAgain(t *testing.T) {
	s := newStudio(t)
	obstacles := map[string]string{}
	for folder, file := range map[string]string{"early": "source.json", "late": "home.json", "last": "sheet.json"} {
		id := s.oldUnfetched("a.blend", "--output", folder+"/", "--frames", "1-2")
		obstacles[folder] = filepath.Join(s.Data, "jobs", id, file)
		require.NoError(t, os.Mkdir(obstacles[folder], 0o755))
	}
	assert.Contains(t, s.Run("jobs").Stderr.String(), "cannot be read")
	assert.Empty(t, s.jobs("prune")["removed"])

	rig.StopService(t, s.Data)
	for _, path := range obstacles {
		require.NoError(t, os.Remove(path))
	}
	for folder, path := range obstacles {
		id := filepath.Base(filepath.Dir(path))
		s.expect(s.jobs("fetch", id), "finished", 2, 2, true)
		assert.Equal(t, s.out(id, folder), s.home(folder))
		assert.NoFileExists(t, filepath.Join(s.Data, "jobs", id, "spec.json"))
	}
}
