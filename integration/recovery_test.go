package integration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"snail/bridge"
	"snail/integration/rig"
	"snail/internal/config"
	"snail/internal/host"
)

// openHost is the rig's host inside the test's own process.
func openHost(t *testing.T, r *rig.Rig) *host.Host {
	flags := config.Flags{Project: r.Project, SSHConfig: filepath.Join(r.Home, ".ssh/config")}
	c, err := config.Load(flags, append(r.Env, rig.Prefix+"DATA_DIRECTORY="+filepath.Join(r.Home, ".snail")))
	require.NoError(t, err)
	h, err := host.Open(c, "", host.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { h.Close() })
	return h
}

func countIn(t *testing.T, pid int, folder string) int {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/%s", pid, folder))
	require.NoError(t, err)
	return len(entries)
}

// It is not parallel, because it counts this process's goroutines and descriptors.
func TestAThousandMovesOverABrokenLink(t *testing.T) {
	const moves, movers, faults = 1000, 4, 60
	r := rig.Remote(t)
	r.Run("up")
	service := rig.ServicePID(r.Data)
	rig.Eventually(t, "the link is quiet", func() bool { return r.Relay.Open() == 0 })
	goroutines, descriptors := goleak.IgnoreCurrent(), countIn(t, os.Getpid(), "fd")
	farDescriptors, farThreads := countIn(t, service, "fd"), countIn(t, service, "task")

	h := openHost(t, r)
	require.NoError(t, h.Call(t.Context(), "ping", nil, nil))
	r.Relay.Delay(4 * time.Millisecond) // so that there is nearly always a request or a reply on the way
	allowed := make(chan struct{})
	var all sync.WaitGroup
	var done atomic.Int32
	for range movers {
		all.Go(func() {
			for range allowed {
				move := map[string]any{"name": "Cube", "location": []int{1, 0, 0}, "relative": true}
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
				assert.NoError(t, h.Call(ctx, "transform_object", move, nil))
				cancel()
				done.Add(1)
			}
		})
	}
	rng := rand.New(rand.NewPCG(3, 14))
	faultAt := map[int]bool{}
	for _, i := range rng.Perm(moves / 10)[:faults] {
		faultAt[10*i+rng.IntN(5)] = true
	}
	broken := 0
	for i := range moves {
		allowed <- struct{}{}
		if !faultAt[i] {
			continue
		}
		time.Sleep(time.Duration(rng.IntN(5000)) * time.Microsecond)
		opened, outage := h.Tunnel().Opened, time.Duration(rng.IntN(40))*time.Millisecond
		switch broken++; {
		case broken == faults/2: // Nothing is closed: snail has to notice the silence by itself.
			r.Relay.Stall()
			rig.Eventually(t, "the silence is noticed", func() bool { return h.Tunnel().State != "up" })
		case broken%3 == 0:
			r.Relay.Cut()
		case broken%3 == 1:
			r.Relay.Reset()
		default:
			r.Relay.Stall()
			time.Sleep(outage)
			r.Relay.Reset()
		}
		time.Sleep(outage)
		r.Relay.Mend()
		require.NoError(t, h.Call(t.Context(), "ping", nil, nil))
		rig.Eventually(t, "it has redialled", func() bool { return h.Tunnel().Opened > opened })
	}
	close(allowed)
	all.Wait()

	var cube struct{ Location []float64 }
	require.NoError(t, h.Call(t.Context(), "object_info", map[string]string{"name": "Cube"}, &cube))
	assert.Equal(t, []float64{moves, 0, 0}, cube.Location)
	assert.EqualValues(t, moves, done.Load())
	assert.Greater(t, h.Tunnel().Opened, faults)
	t.Logf("%d moves, %d faults, %d connections", moves, broken, h.Tunnel().Opened)

	require.NoError(t, h.Close())
	rig.Eventually(t, "every socket and thread has gone", func() bool {
		return r.Relay.Open() == 0 && countIn(t, os.Getpid(), "fd") <= descriptors &&
			countIn(t, service, "fd") <= farDescriptors && countIn(t, service, "task") <= farThreads
	})
	goleak.VerifyNone(t, goroutines)
	children, err := exec.Command("pgrep", "-P", fmt.Sprint(service)).Output()
	require.NoError(t, err)
	assert.Len(t, strings.Fields(string(children)), 1, "the service has one Blender and nothing else")
	assert.Equal(t, service, rig.ServicePID(r.Data))
}

func TestACallFromAColdProcessWaitsThroughAnOutage(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	r.Call("ping")
	r.Relay.Stall()
	before := r.Relay.Accepted()
	assert.Contains(t, r.Fail("Unavailable", "call", "ping", "--timeout", "500ms")["message"], "box did not answer")
	call := r.Start("call", "add_primitive", `{"kind": "cone"}`)
	rig.Eventually(t, "it is dialling", func() bool { return r.Relay.Accepted() > before+1 })
	r.Relay.Reset()
	assert.Equal(t, "Cone", call.Expect(0).JSON()["name"])
}

// kept waits until the recovery copy has every edit.
func kept(t *testing.T, r *rig.Rig, after time.Time) {
	rig.Eventually(t, "the recovery copy is written", func() bool {
		info, err := os.Stat(filepath.Join(r.Data, "state/recovery/scene.json"))
		return err == nil && info.ModTime().After(after) && r.Call("ping").Get("blender.state") == "idle"
	})
}

func TestACrashedBlenderComesBackFromItsRecoveryCopy(t *testing.T) {
	t.Parallel()
	r := rig.Executable.Remote(t)
	r.Setenv("PYTHON", "allow")
	m, bystander := r.MCP("a"), r.MCP("b")
	file := m.Call("blender_save_file", `{"path": "scene.blend"}`)["file"].(string)
	bystander.Call("blender_scene_info", `{}`)
	saved := rig.Read(t, file)
	m.Call(
		"run_tools",
		rig.Steps("add_primitive", `{"kind": "cone"}`, "python", `{"code": "bpy.data.materials.new('Unassigned')"}`),
	)
	kept(t, r, time.Now())

	news := loseATorus(t, r, syscall.SIGSEGV)
	assert.Regexp(
		t,
		`during python and was restarted with the recovery copy of .*scene.blend .*; lost: add_primitive x1`,
		news["message"],
	)
	assert.NotZero(t, news.Int("details.exit_status"))
	assert.Contains(t, news.Get("details.crash_report"), "backtrace")

	for _, client := range []*rig.MCP{m, bystander} {
		client.Fail("Restarted", "blender_delete_objects", `{"names": ["Cone"]}`)
		info := client.Call("blender_scene_info", `{}`)
		assert.Equal(t, []any{4., file, true}, []any{info["object_count"], info["file"], info["unsaved"]})
	}
	assert.True(t, saved == rig.Read(t, file), "the user's file is untouched")
	assert.Equal(
		t,
		false,
		m.Step("python", `{"code": "result = bpy.data.materials['Unassigned'].use_fake_user"}`)["result"],
	)
	assert.Equal(t, file, m.Call("blender_save_file", `{}`)["saved"])
	assert.Equal(t, 1, m.Call("blender_diagnose", `{}`).Int("blender.restarts"))
}

func TestAKilledBlenderTakesEditsAgainAndUndoesThem(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	r.Call("add_primitive", `{"kind": "cone"}`)
	kept(t, r, time.Time{})
	rig.Kill(t, r.Call("ping").Int("blender.pid"))
	assert.Contains(t, r.Fail("Restarted", "call", "scene_info")["message"], "recovery copy")

	r.Call("add_primitive", `{"kind": "torus"}`)
	assert.Equal(t, 5, r.Call("scene_info").Int("object_count"))
	r.Call("undo_redo", `{"action": "undo"}`)
	assert.Equal(t, 4, r.Call("scene_info").Int("object_count"))
}

func TestDiagnoseTellsBusyFromStalledFromDead(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	r.Setenv("PYTHON", "allow")
	r.Setenv("AGENT", "tester")
	r.Call("add_primitive", `{"kind": "cone"}`)
	kept(t, r, time.Time{})
	script, started, _ := hold(t)
	late := r.Fail("Timeout", "call", "python", script, "--timeout", "2s")
	assert.Contains(t, late["message"], "outcome of python is unknown")
	rig.Eventually(t, "the script runs", started)
	assert.Regexp(
		t,
		"did not run|unknown",
		r.Fail("Timeout", "call", "add_primitive", `{"kind": "torus"}`, "--timeout", "500ms")["message"],
	)
	busy := r.Run("diagnose", "--json").JSON()
	assert.Equal(t, []any{"busy", "python"}, []any{busy.Get("blender.state"), busy.Get("blender.activity")})
	assert.Equal(t, 1, busy.Int("traffic.commands.add_primitive.failures"))
	assert.Positive(t, busy.Int("traffic.clients.tester"))
	r.Run("transfer", "push")

	r.Call("restart_blender")
	assert.Contains(t, r.Fail("Restarted", "call", "scene_info")["message"], "was stopped on request during python")
	info := r.Call("scene_info")
	assert.Equal(t, []any{4., ""}, []any{info["object_count"], info["file"]})

	pid := r.Call("ping").Int("blender.pid")
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	stalled := r.Start("diagnose", "--json").Expect(1).JSON()
	assert.Equal(t, []any{"main thread", "stalled"}, []any{stalled.Get("problem.name"), stalled.Get("blender.state")})
	assert.Contains(t, stalled.Get("problem.fix"), "restart_blender")

	// One that dies before it has served anybody is not started again until it is needed.
	rig.Kill(t, pid)
	rig.Eventually(t, "it is back", func() bool { return r.Call("ping").Get("blender.state") == "idle" })
	rig.Kill(t, r.Call("ping").Int("blender.pid"))
	rig.Eventually(t, "it is dead", func() bool { return r.Call("ping").Get("blender.state") == "dead" })
	r.Run("diagnose")
	assert.Contains(t, r.Fail("Restarted", "call", "scene_info")["message"], "SIGKILL")
	assert.Equal(t, 4, r.Call("scene_info").Int("object_count"))
}

func TestAKilledServiceLosesNoEditAndRepeatsNone(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	r.Setenv("PYTHON", "allow")
	h := openHost(t, r)
	require.NoError(t, h.Call(t.Context(), "add_primitive", map[string]string{"kind": "cone"}, nil))
	script, started, release := hold(t)
	failed := make(chan error)
	go func() {
		failed <- h.Call(t.Context(), "run", jsonText(rig.Steps("add_primitive", `{"kind": "torus"}`, "python", script)), nil)
	}()
	rig.Eventually(t, "the script runs", started)
	rig.Kill(t, rig.ServicePID(r.Data))
	err := <-failed
	assert.True(t, bridge.Is(err, bridge.Dropped), err)
	assert.ErrorContains(t, err, "outcome of run is unknown")
	release()
	assert.ErrorContains(t, h.Call(t.Context(), "scene_info", nil, nil), "no finished edit was lost")
	assert.Equal(t, 5, r.Call("scene_info").Int("object_count"))
}

type jsonText string

func (j jsonText) MarshalJSON() ([]byte, error) { return []byte(j), nil }
