package render

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
	"snail/integration/sshd"
)

// A bake is one start of one, as the hooks of the scene "unbaked" recorded it.
type bake struct {
	pid     int
	gravity float64
}

func (s *studio) bakes() (all []bake) {
	text, _ := os.ReadFile(filepath.Join(s.outside, "bakes")) // There is none before the first bake.
	for line := range strings.Lines(string(text)) {
		var b bake
		if _, err := fmt.Sscanln(line, &b.pid, &b.gravity); err == nil && (all == nil || b != all[len(all)-1]) {
			all = append(all, b)
		}
	}
	return all
}

// awaitBake returns the bake with this number, counted from 1, once it has begun.
func (s *studio) awaitBake(number int) bake {
	s.T.Helper()
	rig.Eventually(s.T, fmt.Sprintf("bake %d is begun", number), func() bool { return len(s.bakes()) >= number })
	return s.bakes()[number-1]
}

func (s *studio) holdBake(server *sshd.Server) (release func()) {
	path := filepath.Join(server.Home, "hold-bake")
	rig.Write(s.T, path, "")
	release = func() { _ = os.Remove(path) } // It may be called twice.
	s.T.Cleanup(release)
	return release
}

// expectBake checks that the project has all frames as plain Blender renders them from this bake, and no other file.
func (s *studio) expectBake(b bake) {
	s.T.Helper()
	const python = "import bpy; bpy.context.scene.gravity.z = %v; bpy.ops.ptcache.bake_all()"
	s.expectFrames(s.referenceAfter(fmt.Sprintf(python, b.gravity), "scene.blend"), upTo(8)...)
	assert.Len(s.T, filesIn(s.T, s.Project), 9)
}

func TestALostBakeIsTriedAgainAndItsFramesNeedNoLaptop(t *testing.T) {
	s := newStudio(t, "unbaked")
	release := s.holdBake(s.Server)
	id := s.detach("--workers", "2")
	first := s.awaitBake(1)
	status := s.status(id)
	assert.Equal(t, []any{"running", "its simulations are being baked"}, []any{status["state"], status["reason"]})
	rig.Kill(t, first.pid)
	second := s.awaitBake(2)
	held := s.sign("hold-1")
	release()
	assert.NotEqual(t, s.awaitFrame(1), s.awaitFrame(8), "one worker has all frames")
	held()

	status = s.Run("jobs", "wait", id, "--json").JSON()
	assert.Equal(t, []any{8.0, 8.0, 0.0, 1.0, true},
		[]any{status["total"], status["fetched"], status["unfetched"], status["retried"], status["verified"]})
	s.expectBake(second)
	assert.NoDirExists(t, filepath.Join(s.Home, ".snail/state/intermediates"))
	assert.Len(t, s.Run("jobs", "prune", "--json").JSON()["removed"], 1)
}

func TestABakeEndsWithACancelOrAFullDisk(t *testing.T) {
	s := newStudio(t, "unbaked")
	release := s.holdBake(s.Server)
	id := s.detach()
	worker := s.awaitBake(1).pid
	status := s.Run("jobs", "cancel", id, "--json").JSON()
	assert.Equal(t, []any{"cancelled", 0.0, false}, []any{status["state"], status["unfetched"], status["verified"]})
	assert.False(t, rig.Alive(worker))
	assert.NoDirExists(t, filepath.Join(s.Data, "jobs", id, "intermediates"))

	release()
	rig.Write(t, filepath.Join(s.Server.Home, "full"), "")
	failed := s.Start("render", "scene.blend", "--allow-scripts", "--json").Expect(1).JSON()
	assert.Regexp(t, "the disk of box, .* is full", failed["reason"])
	assert.Len(t, s.bakes(), 2)
	assert.Empty(t, s.begun())
}

func TestHostsShareOneBakeWhenItsFirstHostAndItsFollowerAreLost(t *testing.T) {
	s := newStudio(t, "unbaked")
	first, relay := s.addHost("first")
	second, _ := s.addHost("second")
	releaseFirst, release := s.holdBake(first), s.holdBake(s.Server)
	id := s.detach("--host", "first,box,second")
	p := s.Start("jobs", "wait", id)
	s.awaitBake(1)
	relay.Cut()
	shared := s.awaitBake(2)
	rig.Kill(t, p.Cmd.Process.Pid)

	// The lost host goes on, and renders every frame from a bake of its own.
	releaseFirst()
	rig.Eventually(t, "the lost host has all frames", func() bool { return len(s.framesBegunOn(first)) == 8 })
	held := s.sign("hold-1")
	p = s.Start("jobs", "wait", id, "--json")
	release()
	rig.Eventually(t, "a host that did not bake renders", func() bool { return len(s.framesBegunOn(second)) > 0 })
	relay.Mend()
	awaitNotice(t, p, "first rendered renders/0001.png from another bake")
	held()

	assert.Equal(t, true, p.Expect(0).JSON()["verified"])
	require.Len(t, s.bakes(), 2)
	s.expectBake(shared)
	assert.Empty(t, filesIn(t, filepath.Join(s.Home, ".snail/state/intermediates")))
}

func TestSlurmTasksShareOneBake(t *testing.T) {
	t.Parallel()
	s := furnish(rig.Remote(t, sshd.Env("SLURM_CONF", startSlurm(t))))
	s.build("unbaked")
	rig.Write(t, filepath.Join(s.Home, ".snail/hosts.yaml"), "hosts: {box: {slurm: {tasks: 2}}}")
	held := s.sign("hold-1")
	id := s.detach()
	assert.NotEqual(t, s.awaitFrame(1), s.awaitFrame(8), "one task has all frames")
	held()
	s.Run("jobs", "wait", id)
	require.Len(t, s.bakes(), 1)
	s.expectBake(s.bakes()[0])
}
