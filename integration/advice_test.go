package integration

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"snail/integration/rig"
)

func TestAnMCPClientIsMetInItsOwnTerms(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	m := r.MCP("test", "--skills", "all")

	// Both machines see this path, so the reply shows which of them it was taken to mean.
	near, far := filepath.Join(r.Project, "sub", "a.blend"), filepath.Join(r.Twin, "sub", "a.blend")
	assert.Equal(t, far, m.Call("blender_save_file", fmt.Sprintf(`{"path": %q}`, near))["file"])
	m.Step("open_file", fmt.Sprintf(`{"path": %q}`, near))
	m.Call("blender_open_file", fmt.Sprintf(`{"path": %q}`, far))

	rig.Write(t, near, "the user's own")
	assert.Contains(t, m.Fail("Conflict", "blender_download", `{"remote_path": "sub"}`)["hint"], "overwrite: true")
	assert.Contains(t, m.Fail("BadRequest", "blender_upload", `{"local_path": "~/a.png"}`)["hint"], "copied into it")
	assert.Nil(t, m.Fail("NotFound", "blender_download", `{"remote_path": "none"}`)["details"])
	cancelled := m.Fail("NotFound", "blender_wait", `{"handle": "3fa9c2d1", "cancel": true}`)
	assert.Contains(t, cancelled["hint"], "blender_render_job_cancel")

	assert.Contains(t, m.Fail("ProgramFailed", "run_program", `{"code": "await blender.ping()"}`)["hint"], "leave out")

	m.Call("blender_render_settings", `{"engine": "cycles", "denoise": false}`)
	m.Call("blender_delete_objects", `{"names": ["Camera"]}`)
	findings := fmt.Sprint(m.Call("blender_render_check", `{}`)["findings"])
	assert.Contains(t, findings, "name one with cameras")
}

func TestDataIsNeverReworded(t *testing.T) {
	t.Parallel()
	m := rig.Local(t).MCP("test")

	m.Call("blender_save_file", `{"path": "shot--layer.blend"}`)
	hint := m.Fail("NotFound", "blender_open_file", `{"path": "shot-layer.blend"}`)["hint"]
	assert.Equal(t, `did you mean "shot--layer.blend"? send it first, with blender_upload`, hint)

	const advice = "use --delete, or `snail jobs`"
	program := fmt.Sprintf(`{"code": "return {hint: input.advice}", "input": {"advice": %q}}`, advice)
	assert.Equal(t, map[string]any{"hint": advice}, m.Call("run_program", program)["value"])
}

func TestEachFrontWordsAHintAtAnyDepth(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	m := r.MCP("test")
	const step = `{"command": "open_file", "params": {"path": "none.blend"}}`
	const forTools = "send it first, with blender_upload"
	const forShell = "send it first, with `snail transfer push --host local`"
	hintIn := func(holder any) any { return holder.(map[string]any)["error"].(map[string]any)["hint"] }

	failure := m.Fail("StepFailed", "run_tools", `{"steps": [`+step+`]}`)
	assert.Equal(t, forTools, failure["hint"])
	assert.Equal(t, forTools, hintIn(failure["details"]))
	// With a tool in the list that Blender does not have, the steps are run from this side.
	for _, other := range []string{"scene_info", "hosts"} {
		steps := fmt.Sprintf(`{"steps": [%s, {"command": %q}], "continue_on_error": true}`, step, other)
		assert.Equal(t, forTools, hintIn(m.Call("run_tools", steps)["steps"].([]any)[0]), other)
	}
	caught := `{"code": "try { blender.open_file({path: 'none.blend'}) } catch (e) { return e.hint.toUpperCase() }"}`
	assert.Equal(t, strings.ToUpper(forTools), m.Call("run_program", caught)["value"])

	failure = r.Fail("StepFailed", "call", "run", `{"steps": [`+step+`]}`, "--host", "local")
	assert.Equal(t, forShell, failure["hint"])
	assert.Equal(t, forShell, hintIn(failure["details"]))

	raw := dialService(t, r).ask(`"command": "run", "params": {"steps": [` + step + `]}`)
	assert.Equal(t, "send it first, with snail's `transfer push`", raw.Get("error.hint"))
	assert.Equal(t, raw.Get("error.hint"), raw.Get("error.details.error.hint"))
}

func TestAForgottenHostIsPointedOut(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	assert.Equal(t, "there are no jobs on local; name any other machine with --host\n", r.Run("jobs").Stdout.String())
	assert.Contains(t, r.Run("jobs", "wait").Stdout.String(), "left to fetch on local; name any other")
	assert.Equal(t, "there are no jobs on local\n", r.Run("jobs", "list", "--host", "local").Stdout.String())
	assert.Contains(t, r.Run("transfer", "push").Stderr.String(), "no --host was given")
	assert.Contains(t, r.Fail("NotFound", "transfer", "push", "gpu1")["hint"], "--host")
	assert.Contains(t, r.Run("call", "object_info", `{"name": "Cube"}`).Stdout.String(), `"scale": [1.0, 1.0, 1.0]`)
	assert.Regexp(
		t,
		`kind +The shape\. \(cube, .*; required\)`,
		r.Run("call", "add_primitive", "--help").Stdout.String(),
	)
}

func TestStepsCannotNestWithoutEnd(t *testing.T) {
	t.Parallel()
	m := rig.Local(t).MCP("test")
	nested := func(depth int) string {
		return strings.Repeat(`{"steps": [{"command": "run_tools", "params": `, depth-1) +
			`{"steps": [{"command": "scene_info"}]}` + strings.Repeat(`}]}`, depth-1)
	}
	m.Call("run_tools", nested(4))
	assert.Contains(t, m.Fail("TooLarge", "run_tools", nested(100))["message"], "nested over 4 deep")
}
