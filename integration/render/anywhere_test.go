package render

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"snail/integration/rig"
)

func TestJobsAreFoundWithoutNamingTheirHost(t *testing.T) {
	s := newStudio(t, "plain")
	s.Env = slices.DeleteFunc(s.Env, func(entry string) bool { return strings.HasPrefix(entry, rig.Prefix) })
	s.Env = append(s.Env, rig.NoDaemon)
	t.Cleanup(func() { rig.StopService(t, filepath.Join(s.Home, ".snail")) })
	id := s.detach("--host", "box")
	assert.Equal(t, id, s.Run("jobs", "--json").JSON().Get("jobs.0.id"))
	s.Run("jobs", "wait")
	assert.Len(t, filesIn(t, s.path("renders")), 3)
	s.Relay.Cut()
	assert.Equal(t, id, s.Run("jobs", "--json").JSON().Get("jobs.0.id"), "a host with nothing to come is left alone")
	assert.Contains(t, s.Run("jobs", "wait").Stdout.String(), "no frames left to fetch on box")
	assert.Contains(t, s.Fail("BadRequest", "jobs", "prune")["hint"], "`snail jobs prune --host box`")
	assert.Zero(t, rig.ServicePID(filepath.Join(s.Home, ".snail")), "this machine may have no Blender")
	s.Relay.Mend()
	assert.Contains(t, s.Run("hosts").Stdout.String(), "box")
}

func TestPruningOneHostOfAJobDoesNotHideTheOther(t *testing.T) {
	s := newStudio(t, "plain")
	s.addHost("second")
	id := s.detach("--host", "box,second")
	rig.Eventually(t, "the job ends", func() bool { return s.status(id)["state"] == "finished" })
	assert.Equal(t, []any{id}, s.Run("jobs", "prune", "--force", "--host", "box", "--json").JSON()["removed"])
	listed := s.Run("jobs", "--json").JSON()
	assert.Contains(t, listed.Get("jobs.0.parts.0.reason"), "box no longer has the job")
	assert.Equal(t, "second", listed.Get("jobs.0.parts.1.host"))
	assert.Positive(t, listed.Int("jobs.0.unfetched"))
}

// A laptop that is its own host keeps both sides' state in one data directory.
func TestOneJobFollowsAnotherOnThisMachine(t *testing.T) {
	t.Parallel()
	s := furnish(rig.Local(t))
	s.build("movie")
	s.render("scene.blend")
	rig.Write(t, s.path("renders/0010.png"), rig.Read(t, s.path("renders/0001.png")))

	again := s.render("scene.blend", "--frames", "2")
	assert.Equal(t, []any{1.0, true}, []any{again["total"], again["verified"]})
	retouched := s.path("renders/0010.png")
	assert.Equal(t, rig.Read(t, s.path("renders/0001.png")), rig.Read(t, retouched))
	assert.Equal(t, "10 10 True True", describeMovie(t, s.path("renders/0001-0010.mp4"), retouched))
}
