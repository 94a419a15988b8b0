package render

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
	"snail/integration/sshd"
)

// addHost gives the laptop one more machine.
func (s *studio) addHost(name string) (*sshd.Server, *sshd.Relay) {
	server := sshd.Start(s.T, sshd.Env("PATH", rig.Path(s.T)))
	relay := sshd.NewRelay(s.T, server.Addr)
	server.AddHost(s.T, s.Home, name, relay.Addr)
	s.T.Cleanup(func() { rig.StopService(s.T, filepath.Join(server.Home, ".snail")) })
	return server, relay
}

// hold keeps a machine's workers in the frame that they begin, until the test ends.
func (s *studio) hold(server *sshd.Server) {
	rig.Write(s.T, filepath.Join(server.Home, "hold"), "")
	s.T.Cleanup(func() { require.NoError(s.T, os.Remove(filepath.Join(server.Home, "hold"))) })
}

func (s *studio) framesBegunOn(server *sshd.Server) (frames []int) {
	for _, b := range s.begun() {
		if b.home == server.Home {
			frames = append(frames, b.frame)
		}
	}
	return frames
}

func TestLostHostsShareGoesToTheOthers(t *testing.T) {
	s := newStudio(t, "long")
	second, _ := s.addHost("second")
	third, relay := s.addHost("third")
	s.hold(third)
	p := s.Start("render", "scene.blend", "--host", "box,second,third", "--allow-scripts", "--json")
	rig.Eventually(t, "the third host renders", func() bool { return len(s.framesBegunOn(third)) > 0 })
	relay.Stall()

	job := p.Expect(0).JSON()
	assert.Equal(t, []any{"finished", 24.0}, []any{job["state"], job["fetched"]})
	assert.Contains(t, p.Stderr.String(), "lost third")
	assert.NotEmpty(t, s.framesBegunOn(s.Server))
	assert.NotEmpty(t, s.framesBegunOn(second))
	s.expectFrames(s.reference("scene.blend"), upTo(24)...)
}

func TestFasterHostRendersMore(t *testing.T) {
	s := newStudio(t, "long")
	slow, _ := s.addHost("slow")
	rig.Write(t, filepath.Join(slow.Home, "pause"), "6")
	s.render("scene.blend", "--host", "box,slow", "--allow-scripts")
	assert.Less(t, len(s.framesBegunOn(slow)), 8)
	s.expectFrames(s.reference("scene.blend"), upTo(24)...)

	// What was measured shapes the next job's first deal, which is all that a detached job gets.
	s.hold(slow)
	job := s.render("scene.blend", "--host", "box,slow", "--allow-scripts", "--detach")
	assert.Less(t, job.Int("parts.1.total"), 8)
	assert.Equal(t, 24, job.Int("parts.0.total")+job.Int("parts.1.total"))
	assert.Equal(t, "cancelled", s.Run("jobs", "cancel", job["id"].(string), "--json").JSON()["state"])
}

func TestDetachedMovieOfTwoHosts(t *testing.T) {
	s := newStudio(t, "movie")
	s.addHost("second")
	id := s.detach("--host", "box,second")
	job := s.Run("jobs", "wait", id, "--json").JSON()
	assert.Equal(t, []any{"finished", 0.0}, []any{job["state"], job["unfetched"]})
	assert.Positive(t, job.Int("parts.1.rendered"))
	assert.Equal(t, "10 10 True True", describeMovie(t, s.path("renders/0001-0010.mp4"), s.path("renders/0010.png")))
	assert.Equal(t, "finished", s.status(id)["state"])
	assert.Len(t, s.Run("jobs", "prune", id, "--json").JSON()["removed"], 2)
}
