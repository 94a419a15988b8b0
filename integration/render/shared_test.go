package render

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// These tests are about a job that two hosts share.

// sharing has both hosts render eight frames of scene.blend with its hooks running.
var sharing = []string{"--host", "box,second", "-f", "1-8"}

func (s *shoot) startShared(args ...string) *rig.Process {
	return s.Start(slices.Concat([]string{"render", "scene.blend", "--allow-scripts"}, sharing, args)...)
}

var eightRed = sequence("%04d.png", "red", upTo(8)...)

func (s *shoot) awaitFilesIn(folder string, count int) {
	s.T.Helper()
	rig.Eventually(s.T, "the frames are home", func() bool {
		found, err := filepath.Glob(s.path(folder) + "/[0-9]*.png")
		return err == nil && len(found) >= count
	})
}

func awaitNotice(t *testing.T, p *rig.Process, text string) {
	t.Helper()
	rig.Eventually(t, "snail says "+text, func() bool { return strings.Contains(p.Stderr.String(), text) })
}

func TestASharedJobIsFinishedByWhoeverFollowsIt(t *testing.T) {
	s := newShoot(t)
	second, relay := s.addSecond()
	s.run("a movie after a fetch", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		id := s.detach("--host", "box,second", "--video")
		s.awaitRendered(id, 3)
		assert.Equal(t, 1, s.Start("down", "second").Wait(), "it has the only copy of a frame")
		said := s.said("jobs", "fetch")
		assert.NotRegexp(t, "finished:|interrupted|verified", said)
		assert.Contains(t, said, "snail jobs wait "+id)
		assert.Contains(t, s.said("jobs", "wait"), verified)
		s.expectMovie("renders/0001-0003.mp4", "red red red")
	})
	s.run("a healthy movie", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		assert.NotContains(t, s.startShared("-o", "shot.mp4").Expect(0).Stderr.String(), "interrupted")
		s.expect("shot_frames", eightRed)
	})
	s.run("after a kill", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		release := s.sign("hold-8")
		p := s.startShared()
		s.awaitFilesIn("renders", 3) // Other frames may be queued behind the one that is held.
		require.NoError(t, p.Cmd.Process.Kill())
		p.Wait()
		id := s.Run("jobs", "fetch", "--json").JSON().Get("jobs.0.id").(string)
		home, err := filepath.Glob(s.path("renders/*.png"))
		require.NoError(t, err)
		assert.Equal(t, len(home), s.status(id).Int("fetched"))
		begun := len(s.begun())
		release()
		assert.Len(t, s.Run("jobs", "wait", id, "--json").JSON()["arrived"], 8-len(home))
		for _, frame := range s.framesBegun()[begun:] {
			assert.NotContains(t, home, s.path(fmt.Sprintf("renders/%04d.png", frame)))
		}
		s.expect("renders", eightRed)
	})
	s.run("two followers", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		release := s.sign("hold-8")
		id := s.detach(append(sharing, "-o", "shot.mp4")...)
		one, two := s.Start("jobs", "wait", id), s.Start("jobs", "wait")
		s.awaitFilesIn("shot_frames", 3)
		release()
		assert.Contains(t, one.Expect(0).Stdout.String(), verified)
		assert.Contains(t, two.Expect(0).Stdout.String(), verified)
		// The movie may wait for its turn once all eight are home.
		assert.NotRegexp(t, "interrupted|queued: [1-7]", one.Stderr.String()+two.Stderr.String())
		s.expect("shot_frames", eightRed)
		s.expectMovie("shot.mp4", strings.TrimSpace(strings.Repeat("red ", 8)))
	})
	s.run("another laptop that knows one host", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		s.signOn(second, "hold")
		id := s.detach(sharing...)
		other := s.otherLaptop()
		assert.Contains(t, other.said("jobs"), id)
		assert.Contains(t, other.said("jobs", "wait"), verified)
		other.expect("renders", eightRed)

		assert.Contains(t, s.said("jobs", "wait", id), verified)
		s.expect("renders", eightRed)
	})
	s.run("another laptop cancels", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		s.signOn(second, "hold")
		s.signOn(s.Server, "hold")
		id := s.detach(sharing...)
		follower, other := s.Start("jobs", "wait", id), s.otherLaptop()
		second.AddHost(t, other.Home, "second", relay.Addr)
		rig.Eventually(t, "both hosts render", func() bool { return len(s.begun()) >= 2 })
		assert.Equal(t, "cancelled", other.Run("jobs", "cancel", id, "--json").JSON()["state"])
		for _, b := range s.begun() {
			assert.False(t, rig.Alive(b.pid))
		}
		assert.Contains(t, follower.Expect(1).Stderr.String(), "was cancelled")
	})
}

func TestASharedJobOutlastsOneOfItsHosts(t *testing.T) {
	s := newShoot(t)
	second, _ := s.addSecond()
	data := filepath.Join(second.Home, ".snail")
	s.run("its disk fills", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		s.signOn(second, "full")
		release := s.signOn(s.Server, "hold")
		p := s.startShared()
		awaitNotice(t, p, "second has stopped")
		release()
		assert.Regexp(t, "second has stopped: the disk .* is full", p.Expect(0).Stderr.String())
		s.expect("renders", eightRed)
	})
	s.run("its worker is stopped", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		release := s.signOn(s.Server, "hold")
		s.signOn(second, "hold")
		p := s.startShared()
		rig.Eventually(t, "both hosts render", func() bool { return len(s.begun()) >= 2 })
		var slow beginning
		for _, b := range s.begun() {
			if b.home == second.Home {
				require.NoError(t, syscall.Kill(b.pid, syscall.SIGSTOP))
			} else {
				slow = b
			}
		}
		awaitNotice(t, p, "stood stopped")
		assert.True(t, rig.Alive(slow.pid), "a frame that is only slow was killed")
		release()
		assert.Regexp(t, "on second, frame . failed: the worker stood stopped", p.Expect(0).Stderr.String())
		s.expect("renders", eightRed)
	})
	s.run("its result is damaged", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		id := s.detach(sharing...)
		s.awaitRendered(id, 8)
		out := filepath.Join(data, "jobs", id, "out")
		flipByte(t, filepath.Join(out, filesIn(t, out)[0]))
		assert.Contains(t, s.said("jobs", "wait"), "damaged or gone on second")
		s.expect("renders", eightRed)
	})
	s.run("it is replaced", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		id := s.detach(sharing...)
		s.awaitRendered(id, 8)
		rig.StopService(t, data)
		require.NoError(t, os.RemoveAll(data))
		assert.NotRegexp(t, "finished:|verified", s.said("jobs", "fetch"))
		assert.Contains(t, s.said("jobs", "wait"), verified)
		s.expect("renders", eightRed)
	})
}

func TestASlowLinkNeitherMixesVersionsNorHoldsUpAnotherHost(t *testing.T) {
	s := newShoot(t)
	_, relay := s.addSecond()
	s.save("red", "scene.blend")
	s.Run("call", "ping", "--host", "second")

	relay.Stall()
	p := s.startShared()
	rig.Eventually(t, "box has the scene", func() bool { return strings.Contains(s.sent(), "scene.blend") })
	s.save("blue", "scene.blend")
	relay.Mend()
	p.Expect(0)
	s.expect("renders", eightRed)

	// A texture is not set aside as a scene is, so the job starts again with the new one.
	s.save("poster", "scene.blend")
	rig.Write(t, s.path("poster.png"), rig.Read(t, shotsFolder()+"/green 1.png"))
	relay.Stall()
	p = s.startShared()
	rig.Eventually(t, "box has the texture", func() bool { return strings.Contains(s.sent(), "poster.png") })
	rig.Write(t, s.path("poster.png"), rig.Read(t, shotsFolder()+"/blue 1.png"))
	relay.Mend()
	p.Expect(0)
	s.expectFrames(s.referenceAfter("import bpy; bpy.context.scene.frame_end = 8", "scene.blend"), upTo(8)...)

	s.save("green", "scene.blend")
	up, _ := relay.Bytes()
	relay.Limit(10_000, 0)
	p = s.Start("render", "scene.blend", "--host", "second", "-o", "far/")
	rig.Eventually(t, "the scene is on its way", func() bool {
		now, _ := relay.Bytes()
		return now > up+8_000
	})
	relay.Cut()
	s.render("scene.blend", "-o", "near/")
	s.expect("near", three("", "green"))
	relay.Limit(0, 0)
	relay.Mend()
	p.Expect(0)
	s.expect("far", three("", "green"))
}
