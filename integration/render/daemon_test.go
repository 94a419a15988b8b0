package render

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
	"snail/integration/sshd"
)

// These tests are about jobs that the background process follows.

// awaitNotification waits for the laptop's next one, and takes it away.
func (s *shoot) awaitNotification() string {
	s.T.Helper()
	rig.Eventually(s.T, "the desktop is notified", func() bool { return len(s.Notifications()) > 0 })
	shown := s.Notifications()
	require.NoError(s.T, os.Remove(filepath.Join(s.Home, "notifications")))
	require.Len(s.T, shown, 1)
	return shown[0]
}

// awaitDaemon waits until the daemon is in a state about its one job, which is nil if it has none.
func (s *shoot) awaitDaemon(state any) {
	s.T.Helper()
	rig.Eventually(s.T, fmt.Sprint("the daemon's job is ", state), func() bool {
		return s.Daemon().Get("jobs.0.state") == state
	})
}

func (s *shoot) namingNoHost() *shoot {
	other := s.in(s.Project)
	other.Env = slices.DeleteFunc(slices.Clone(s.Env), func(pair string) bool {
		return strings.Contains(pair, "TUNNEL__HOST")
	})
	return other
}

func TestTheDaemonFollowsWhatNobodyElseDoes(t *testing.T) {
	s := newShoot(t)
	s.WithDaemon()
	s.run("a render that is killed, like the daemon after it", func(t *testing.T, s *shoot) {
		const name = `-$(id) "a".blend`
		s.save("red", name)
		release := s.sign("hold-3")
		p := s.Start("render", "--allow-scripts", "./"+name)
		s.awaitFilesIn("renders", 2)
		s.awaitDaemon("attended")
		rig.Kill(t, p.Cmd.Process.Pid)
		p.Wait()
		s.awaitDaemon("following")
		rig.Kill(t, s.Daemon().Int("pid"))
		assert.Contains(t, s.said("daemon", "status"), "the next command starts it again")

		// A service that has died is started again, and so is the daemon.
		rig.Kill(t, rig.ServicePID(s.Data))
		s.Run("clients", "list")
		release()
		assert.Equal(t, name+" is rendered: 3 of 3 frames are home, in the project "+s.Project, s.awaitNotification())
		s.expect("renders", three("", "red"))
		s.awaitDaemon(nil)
	})
	s.run("a command that follows has the job to itself", func(t *testing.T, s *shoot) {
		s.save("blue", "scene.blend")
		release := s.sign("hold-2")
		id := s.detach()
		s.awaitFilesIn("renders", 1)
		wait := s.Start("jobs", "wait", id, "--json")
		s.awaitDaemon("attended")
		release()
		job := wait.Expect(0).JSON()
		assert.Equal(t, true, job["verified"])
		// A file that lands just as the command takes the daemon's turn is not listed.
		assert.Subset(t, []any{"renders/0002.png", "renders/0003.png"}, job["arrived"])
		s.awaitDaemon(nil)
		assert.Empty(t, s.Notifications())
	})
	s.run("a job of an MCP client that has gone", func(_ *testing.T, s *shoot) {
		s.save("green", "scene.blend")
		client := s.MCP("test")
		client.Step("render_job", `{"file": "scene.blend"}`)
		client.Close()
		assert.Contains(t, s.awaitNotification(), "is rendered")
		s.expect("renders", three("", "green"))

		// It is listed although its host is neither named nor in reach, until it is pruned.
		s.awaitDaemon(nil)
		anywhere := s.namingNoHost()
		s.Relay.Cut()
		job := anywhere.Run("jobs", "--json").JSON().Object("jobs.0")
		s.Relay.Mend()
		assert.Equal(
			t,
			[]any{"box", "finished", 3.0, true},
			[]any{job["host"], job["state"], job["fetched"], job["verified"]},
		)
		id := job["id"].(string)
		assert.Contains(t, s.said("jobs", "cancel", id), "had already finished, so there was nothing to cancel")
		s.Run("jobs", "prune", id)
		assert.NotContains(t, anywhere.Start("jobs").Expect(0).Stdout.String(), id)
	})
	s.run("a shared movie, with a fetch beside it", func(_ *testing.T, s *shoot) {
		s.addSecond()
		s.save("red", "scene.blend")
		release := s.sign("hold-8")
		id := s.detach(append(sharing, "-o", "shot.mp4")...)
		s.Run("jobs", "fetch", id)
		release()
		s.awaitDaemon(nil)
		s.expect("shot_frames", eightRed)
		assert.Equal(s.T, true, s.status(id)["verified"])
		assert.FileExists(s.T, s.path("shot.mp4"))
		assert.Contains(s.T, s.awaitNotification(), "is rendered: 8 of 8")
	})
	s.run("a file in a frame's place", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		release := s.sign("hold-3")
		id := s.detach()
		rig.Write(t, s.path("renders/0003.png"), "mine")
		release()
		assert.Regexp(t, "(?s)is not all home: 2 of 3 .*snail jobs fetch "+id, s.awaitNotification())
		s.awaitDaemon(nil)
		assert.Equal(t, "mine", rig.Read(t, s.path("renders/0003.png")))
		assert.Contains(t, s.namingNoHost().Start("jobs", "wait").Expect(1).Stderr.String(), "renders/0003.png")
		s.Run("jobs", "prune", id, "--force")
	})
	s.run("a project that is moved away and back", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		release := s.sign("hold-3")
		id := s.detach()
		s.awaitFilesIn("renders", 2)
		require.NoError(t, os.Rename(s.Project, s.Project+"2"))
		release()
		assert.Contains(t, s.awaitNotification(), "scene.blend is waiting for you")
		require.NoDirExists(t, s.Project)
		require.NoError(t, os.Rename(s.Project+"2", s.Project))
		assert.Contains(t, s.said("jobs", "wait", id), verified)
		s.awaitDaemon(nil)
	})
	s.run("a failure is also reported by the next wait", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		s.sign("always-3")
		assert.Contains(t, s.said("render", "scene.blend", "-d", "--allow-scripts", "--retries", "0"), "by themselves")
		assert.Contains(t, s.awaitNotification(), "scene.blend failed: 2 of 3 frames are home")
		assert.Contains(t, s.Start("jobs", "wait").Expect(1).Stderr.String(), "failed with 2 of 3 frames")
		s.Run("jobs", "wait")
	})
	s.run("a login that is refused, and a host that has moved", func(t *testing.T, s *shoot) {
		s.Server.AddHost(t, s.Home, "moved", s.Server.Addr)
		s.save("blue", "scene.blend")
		release := s.sign("hold-3")
		s.detach()
		s.awaitFilesIn("renders", 2)
		key := filepath.Join(s.Home, ".ssh/id_ed25519")
		require.NoError(t, os.Rename(key, key+".away"))
		s.Relay.Reset()
		assert.Contains(t, s.awaitNotification(), "scene.blend is waiting for you")
		s.awaitDaemon("waiting")
		awaitHeard := func() {
			rig.Eventually(t, "the daemon hears the host again", func() bool {
				job := s.Daemon().Object("jobs.0")
				return job["state"] == "following" && strings.HasSuffix(fmt.Sprint(job["detail"]), "2 of 3 frames home")
			})
		}

		// A new hosts.yaml needs no command, and the next obstacle is news again.
		hosts := filepath.Join(s.Home, ".snail/hosts.yaml")
		rig.Write(t, hosts, "hosts:\n  box:\n    key: "+key+".away\n")
		awaitHeard()
		require.NoError(t, os.Remove(hosts))
		assert.Contains(t, s.awaitNotification(), "scene.blend is waiting for you")
		s.awaitDaemon("waiting")

		require.NoError(t, os.Rename(key+".away", key))
		s.Call("ping")
		awaitHeard()
		s.Relay.Cut()
		defer s.Relay.Mend()
		rig.Write(t, hosts+".new", "hosts:\n  box: moved\n")
		require.NoError(t, os.Rename(hosts+".new", hosts))
		release()
		assert.Contains(t, s.awaitNotification(), "is rendered")
		s.expect("renders", three("", "blue"))
		require.NoError(t, os.Remove(hosts))
	})
	s.run("a host that was taken down stays down", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		release := s.sign("hold-3")
		id := s.detach()
		s.Run("daemon", "stop")
		release()
		alone := s.in(s.Project)
		alone.Env = slices.Concat(s.Env, []string{rig.NoDaemon})
		alone.awaitRendered(id, 3)
		rig.Eventually(t, "it is down", func() bool { return alone.Start("down", "--force").Wait() == 0 })

		s.Run("clients", "list")
		shown := s.awaitNotification()
		assert.True(t, strings.Contains(shown, "box was taken down") && strings.Contains(shown, "jobs wait "+id), shown)
		s.awaitDaemon(nil)
		assert.Zero(t, rig.ServicePID(s.Data))
		assert.Contains(t, s.said("jobs", "wait", id), verified)
	})
}

func TestThreeShotsComeHomeOvernightWithNoFurtherCommand(t *testing.T) {
	s, in := newShoot(t), newInbox(t)
	s.WithDaemon()
	second, secondRelay := s.addSecond()
	servers, colours := []*sshd.Server{s.Server, second}, []string{"red", "green", "blue"}
	// The stand-in notes how many frames the laptop has as the host goes.
	powerOff := fmt.Sprintf(`ls '%s'/out/*/*.png | wc -l >> events; %s`, s.Project, logOff)
	s.setHooks(map[string]string{"notify": in.url, "on_finish": logFinish, "power_off": powerOff}, "box", "second")
	args := []string{
		"render",
		"--detach",
		"--power-off",
		"--allow-scripts",
		"--host",
		"box,second",
		"-o",
		"out/{file}/",
	}
	for _, colour := range colours {
		s.save(colour, colour+".blend")
		args = append(args, colour+".blend")
	}
	release := s.sign("hold-2")
	ids := strings.Fields(s.Run(args...).Stdout.String())
	require.Len(t, ids, 3)
	s.awaitFilesIn("out/red", 1)

	// Another laptop's daemon loses its only login in the same outage, and so has nothing to stay for.
	idle := s.otherLaptop()
	idle.WithDaemon()
	idle.Call("ping")
	idlePID := idle.Daemon().Int("pid")

	// One link is refused, and the other loses every packet.
	s.Relay.Cut()
	secondRelay.Stall()
	release()
	time.Sleep(time.Minute)
	assert.Empty(t, s.Notifications())
	for _, server := range servers {
		assert.NotContains(t, events(server), "off")
	}
	s.Relay.Mend()
	secondRelay.Reset()

	var posted, shown, finished []string
	for i, colour := range colours {
		posted = append(
			posted,
			fmt.Sprintf("Job %s finished: 3 of 3 frames of %s.blend rendered on box, second.", ids[i], colour),
		)
		shown = append(shown, colour+".blend is rendered: 3 of 3 frames are home, in the project "+s.Project)
		finished = append(finished, "job|finished|3|"+colour+".blend")
	}
	for _, server := range servers {
		awaitOff(t, server)
		lines := strings.Split(strings.TrimSpace(events(server)), "\n")
		require.Len(t, lines, 5)
		assert.ElementsMatch(t, finished, lines[:3])
		assert.Equal(t, []string{"9", "off"}, lines[3:])
		assert.FileExists(t, filepath.Join(server.Home, ".snail/state/taken-down"))
	}
	for _, colour := range colours {
		s.expect("out/"+colour, three("", colour))
	}
	assert.ElementsMatch(t, posted, in.messages())
	assert.ElementsMatch(t, shown, s.Notifications())
	s.awaitDaemon(nil)
	rig.Eventually(t, "the idle daemon has gone", func() bool { return !rig.Alive(idlePID) })
}
