package integration

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// loseATorus kills Blender after an edit that no recovery copy has, and returns the news of the next Blender.
func loseATorus(t *testing.T, r *rig.Rig, signal syscall.Signal) rig.Object {
	pid := r.Call("ping").Int("blender.pid")
	script, started, _ := hold(t)
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	l := dialService(t, r)
	l.send(`"id": "1", "command": "add_primitive", "params": {"kind": "torus"}`)
	l.send(`"id": "2", "command": "python", "params": ` + script)
	l.ask(`"id": "3", "command": "ping"`)
	require.NoError(t, syscall.Kill(pid, syscall.SIGCONT))
	require.Equal(t, "Torus", l.reply().Get("result.name"))
	rig.Eventually(t, "the script runs", started)
	require.NoError(t, syscall.Kill(pid, signal))
	news := l.reply().Object("error")
	require.Equal(t, "Restarted", news["type"])
	return news
}

func TestAClientHearsOfTheLossesOfEveryRestartThatItMissed(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	r.Setenv("PYTHON", "allow")
	m := r.MCP("away")
	m.Call("blender_save_file", `{"path": "scene.blend"}`)
	loseATorus(t, r, syscall.SIGKILL)
	unfinished := filepath.Join(r.Data, "state/recovery/.1-scene.blend@")
	rig.Write(t, unfinished, "half a copy")
	loseATorus(t, r, syscall.SIGKILL)
	assert.NoFileExists(t, unfinished)
	temporary, _ := filepath.Glob(filepath.Join(r.Data, "state/temp/headless/*"))
	assert.Len(t, temporary, 1, "only the living Blender has temporary files")
	r.Call("ping") // The service stores that the restart was reported just after it has done so.
	rig.Kill(t, rig.ServicePID(r.Data))

	assert.Contains(t, r.Fail("Restarted", "call", "scene_info")["message"], "no finished edit was lost")
	assert.Regexp(t, "; lost: add_primitive x2$", m.Fail("Restarted", "blender_scene_info", `{}`)["message"])
}

func TestAnOrderThatBlenderCannotReadHoldsUpNobody(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	r.Call("add_primitive", `{"kind": "cone"}`)
	l := dialService(t, r)
	refusal := func(value string) any {
		steps := rig.Steps("list_objects", `{"limit": `+value+`}`)
		return l.ask(`"command": "run", "params": ` + steps).Get("error.type")
	}
	assert.Equal(t, "BadRequest", refusal("1e999"))
	assert.Equal(t, "TooLarge", refusal(`"`+strings.Repeat("é", 3<<20)+`"`))
	for depth := 960; depth < 1000; depth++ {
		assert.Contains(
			t,
			[]any{"BadRequest", "StepFailed"},
			refusal(strings.Repeat("[", depth)+strings.Repeat("]", depth)),
		)
	}
	assert.Equal(t, 4, r.Call("scene_info").Int("object_count"))
}

func TestASceneIsGivenUpOnlyAfterSeveralBlendersEndedWhileLoadingIt(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	r.Call("add_primitive", `{"kind": "cone"}`)
	restartAfter := func(deaths string) any {
		rig.Write(t, filepath.Join(r.Data, "state/recovery/loading"), deaths)
		r.Call("restart_blender")
		return r.Fail("Restarted", "call", "scene_info")["message"]
	}
	assert.Contains(t, restartAfter("."), "no finished edit was lost")
	assert.Equal(t, 4, r.Call("scene_info").Int("object_count"))
	assert.Contains(t, restartAfter("..."), "it crashes Blender")
	setAside, _ := filepath.Glob(filepath.Join(r.Data, "state/recovery/unreadable-*.blend"))
	assert.Len(t, setAside, 1)
}

func TestLargeRepliesThatNobodySettlesAreLetGoButNotRunAgain(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	r.Setenv("PYTHON", "allow")
	r.Call("ping")
	l := dialService(t, r)
	const code = "cube = bpy.data.objects['Cube']; cube.location.x += 1; result = 'x' * 900_000"
	run := func(session int) rig.Object {
		return l.ask(fmt.Sprintf(`"session": "%d", "command": "python", "params": {"code": %q}`, session, code))
	}
	const sessions = 40
	for session := range sessions {
		require.Equal(t, true, run(session)["ok"])
	}
	assert.Equal(t, "Dropped", run(0).Get("error.type"))
	assert.Equal(t, true, run(sessions / 2)["ok"])
	assert.Equal(t, sessions, r.Call("object_info", `{"name": "Cube"}`).Int("location.0"))
}

func TestManyConnectionsDoNotEachKeepAHeap(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	pid := r.Call("ping").Int("service.pid")
	before, payload := peakMB(t, pid), make([]byte, 5<<20)
	for range 16 {
		l := dialService(t, r)
		l.send(fmt.Sprintf(`"command": "ping", "bytes": %d`, len(payload)))
		_, err := l.Write(payload)
		require.NoError(t, err)
		require.Equal(t, true, l.reply()["ok"])
		l.ask(`"command": "ping"`)
	}
	assert.Less(t, peakMB(t, pid), before+32)
}
