package integration

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// loseATorus kills Blender after an edit that no recovery copy has, and waits for the next Blender.
func loseATorus(t *testing.T, r *rig.Rig) {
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
	rig.Kill(t, pid)
	require.Equal(t, "Restarted", l.reply().Get("error.type"))
}

func TestAClientHearsOfTheLossesOfEveryRestartThatItMissed(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	r.Setenv("PYTHON", "allow")
	m := r.MCP("away")
	m.Call("blender_save_file", `{"path": "scene.blend"}`)
	loseATorus(t, r)
	unfinished := filepath.Join(r.Data, "state/recovery/.1-scene.blend@")
	rig.Write(t, unfinished, "half a copy")
	loseATorus(t, r)
	assert.NoFileExists(t, unfinished)
	temporary, _ := filepath.Glob(filepath.Join(r.Data, "state/temp/headless/*"))
	assert.Len(t, temporary, 1, "only the living Blender has temporary files")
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
