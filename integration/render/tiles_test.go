package render

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"snail/integration/rig"
	"snail/integration/sshd"
)

// detachStill queues scene.blend, whose one frame must be split.
func (s *studio) detachStill(args ...string) string {
	s.T.Helper()
	p := s.Run(append([]string{"render", "scene.blend", "--detach"}, args...)...)
	assert.Regexp(s.T, "split into [0-9]+ tiles", p.Stderr.String())
	return strings.TrimSpace(p.Stdout.String())
}

func TestStillOfSeveralHostsRendersADamagedTileAgain(t *testing.T) {
	s := newStudio(t, "still")
	s.addHost("second")
	third, _ := s.addHost("third")
	id := s.detachStill("--host", "box,second,third")
	rig.Eventually(t, "the tiles wait for a follower", func() bool {
		return s.status(id)["reason"] == "its tiles are still to be merged"
	})
	job := s.status(id)
	assert.Equal(t, []any{"queued", 1.0, 0.0}, []any{job["state"], job["total"], job["rendered"]})
	products, _ := filepath.Glob(filepath.Join(third.Home, ".snail/jobs", id, "intermediates/*.zip"))
	assert.Len(t, products, 1)
	for _, product := range products {
		rig.Write(t, product, "damaged")
	}

	job = s.Run("jobs", "wait", id, "--json").JSON()
	assert.Equal(t, []any{"finished", 1.0, true}, []any{job["state"], job["fetched"], job["verified"]})
	s.expectFrames(s.reference("scene.blend"), 1)
	assert.Equal(t, []string{"renders/0001.png", "scene.blend"}, filesIn(t, s.Project))
	assert.NoDirExists(t, filepath.Join(s.Home, ".snail/state/intermediates", id))
}

func TestStillReplacesALostWorkerAndIsCancelled(t *testing.T) {
	s := newStudio(t, "still")
	id := s.detachStill("--workers", "2", "--size", "1000%", "--samples", "4096")
	awaitWorkers := func(retried int) (job rig.Object) {
		rig.Eventually(t, "two workers render tiles", func() bool {
			job = s.status(id)
			workers, _ := job["workers"].([]any)
			atWork := func(worker any) bool { return worker.(map[string]any)["frame"] == 1.0 }
			return job.Int("retried") == retried && len(workers) == 2 && atWork(workers[0]) && atWork(workers[1])
		})
		return job
	}
	rig.Kill(t, awaitWorkers(0).Int("workers.0.pid"))
	job := awaitWorkers(1)
	assert.Equal(t, []any{"running", 1.0, 0.0}, []any{job["state"], job["total"], job["rendered"]})

	assert.Equal(t, "cancelled", s.Run("jobs", "cancel", id, "--json").JSON()["state"])
	rig.Eventually(t, "the workers and their tiles are gone", func() bool {
		tiles, _ := filepath.Glob(filepath.Join(s.Data, "jobs", id, "intermediates"))
		return !rig.Alive(job.Int("workers.0.pid")) && !rig.Alive(job.Int("workers.1.pid")) && tiles == nil
	})
	assert.Equal(t, []string{"scene.blend"}, filesIn(t, s.Project))
}

func TestStillOfSlurmTasksIsMergedWithoutTheLaptop(t *testing.T) {
	t.Parallel()
	s := furnish(rig.Remote(t, sshd.Env("SLURM_CONF", startSlurm(t))))
	s.build("still")
	rig.Write(t, filepath.Join(s.Home, ".snail/hosts.yaml"), "hosts: {box: {slurm: {tasks: 2}}}")
	id := s.detachStill()
	s.awaitFile(filepath.Join(s.Data, "jobs", id, "out/renders/0001.png"))
	assert.Equal(t, "finished", s.Run("jobs", "wait", id, "--json").JSON()["state"])
	s.expectFrames(s.reference("scene.blend"), 1)
	// One of the two tasks has merged the tiles, so nothing has waited in Slurm's queue a second time.
	tasks, _ := filepath.Glob(filepath.Join(s.Data, "jobs", id, "workers/*.events"))
	assert.Len(t, tasks, 2)
}
