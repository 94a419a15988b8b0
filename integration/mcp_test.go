package integration

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image/jpeg"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/addon"
	"snail/integration/rig"
)

func TestListingNeedsNoNetwork(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	r.Relay.Stall()
	m := r.MCP("test")
	first := m.Tools()
	assert.LessOrEqual(t, len(first), 40)
	assert.Subset(
		t,
		first,
		[]string{"find_tool", "run_tools", "run_program", "blender_wait", "blender_diagnose", "blender_upload"},
	)
	assert.Contains(t, m.InitializeResult().Instructions, "blender_scene_info")
	assert.Zero(t, r.Relay.Accepted())
}

func TestEverySchemaSuitsEveryClient(t *testing.T) {
	t.Parallel()
	m := rig.Local(t).MCP("test", "--skills", "all")
	var check func(where string, schema any)
	check = func(where string, schema any) {
		s, ok := schema.(map[string]any)
		require.True(t, ok, "%s is not an object", where)
		require.IsType(t, "", s["type"], where)
		for key := range s {
			assert.NotRegexp(t, `^(x-|\$|oneOf|anyOf|allOf)`, key, where)
		}
		if s["type"] == "array" {
			check(where+"[]", s["items"])
		}
		assert.Contains(t, []any{nil, false}, s["additionalProperties"], where)
		for name, property := range rig.Object(s).Object("properties") {
			check(where+"."+name, property)
		}
	}
	listed, text := map[string]bool{}, m.InitializeResult().Instructions
	for tool, err := range m.ClientSession.Tools(t.Context(), nil) {
		require.NoError(t, err)
		listed[tool.Name], text = true, text+" "+tool.Description
		assert.Regexp(t, `^[a-z0-9_]{1,44}$`, tool.Name)
		assert.Equal(t, "object", rig.Object(tool.InputSchema.(map[string]any)).Get("type"))
		assert.Nil(t, tool.OutputSchema)
		check(tool.Name, tool.InputSchema)
		if command := addon.Find(tool.Name); command.Name != "" {
			assert.Equal(t, command.Effect == "read", tool.Annotations.ReadOnlyHint, tool.Name)
		}
	}
	for _, command := range addon.Catalog() {
		assert.True(
			t,
			command.Skill == "" || listed[command.Tool],
			"%s is not served: is its skill known?",
			command.Name,
		)
	}
	prompts := 0
	for prompt, err := range m.Prompts(t.Context(), nil) {
		require.NoError(t, err)
		got, err := m.GetPrompt(
			t.Context(),
			&mcp.GetPromptParams{Name: prompt.Name, Arguments: map[string]string{prompt.Arguments[0].Name: "{{X}}"}},
		)
		require.NoError(t, err)
		assert.Contains(t, got.Messages[0].Content.(*mcp.TextContent).Text, "{{X}}")
		prompts, text = prompts+1, text+got.Messages[0].Content.(*mcp.TextContent).Text
	}
	assert.Equal(t, 3, prompts)
	for _, name := range regexp.MustCompile(`blender_[a-z_]+`).FindAllString(text, -1) {
		assert.True(t, listed[name], "%s is mentioned but is no tool", name)
	}
}

func TestSkillsAreLoadedPerClientAndFoundWithout(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	m, other := r.MCP("a"), r.MCP("b")
	assert.NotContains(t, m.Tools(), "blender_journal")
	_, err := m.CallTool(t.Context(), &mcp.CallToolParams{Name: "blender_journal"})
	assert.ErrorContains(t, err, `add the skill "team"`)
	assert.Contains(t, m.Fail("BadRequest", "blender_add_light", `{"kind": "POINT"}`)["hint"], "type")
	assert.Contains(t, m.Fail("BadRequest", "run_tools", `{"steps": [{"tool": "ping"}]}`)["message"], "step 0")
	m.Call("blender_enable_skill", `{"name": "Team"}`)
	rig.Eventually(t, "the list is announced", func() bool { return m.ListChanges.Load() > 0 })
	assert.Contains(t, m.Tools(), "blender_journal")
	assert.Contains(t, m.Tools(), "blender_disable_skill")
	assert.NotContains(t, other.Tools(), "blender_journal")
	other.Call("blender_disable_skill", `{"name": "team"}`)
	assert.Contains(t, m.Fail("NotFound", "blender_enable_skill", `{"name": "modelling"}`)["hint"], `"modeling"`)
	assert.Contains(t, m.Fail("BadRequest", "blender_enable_skill", `{"nam": "team"}`)["hint"], `"name"`)
	m.Fail("BadRequest", "blender_enable_skill", `{"name": 3}`)
	m.Call("blender_disable_skill", `{"name": "team"}`)
	rig.Eventually(t, "the tools have gone", func() bool { return len(m.Tools()) == len(other.Tools()) })

	found := other.Call("find_tool", `{"intent": "who changed what"}`)
	assert.Equal(t, "journal", found.Get("tools.0.command"))
	assert.NotContains(t, other.Tools(), "blender_journal")
	m.Call("find_tool", `{"intent": "blender_journal", "enable": true}`)
	assert.Contains(t, m.Tools(), "blender_journal")
	// A client that never refreshes its list reaches the service's tools and the laptop's alike.
	ran := other.Call("run_tools", rig.Steps(
		"add_primitive",
		`{"kind": "cone"}`,
		"blender_add_primitive",
		`{"kind": "torus"}`,
		"save_file",
		`{"path": "a.blend"}`,
		"blender_download",
		`{}`,
		"storage",
		`{"action": "list", "path": "files/shot"}`,
		"install_addon",
		`{"zip": true}`,
	))
	assert.Equal(t, "files/shot/a.blend", ran.Get("steps.4.result.entries.0.path"))
	assert.FileExists(t, filepath.Join(r.Project, "a.blend"))
	assert.FileExists(t, filepath.Join(r.Project, "snail_bridge.zip"))
}

func TestIdleSkillsExpireUnlessPinned(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	r.Setenv("SKILL_IDLE_MINUTES", "0.005")
	m := r.MCP("test", "--skills", "io")
	m.Call("blender_enable_skill", `{"name": "video", "pin": true}`)
	assert.Contains(t, m.Call("blender_enable_skill", `{"name": "scripting"}`)["tools"], "blender_python")
	rig.Eventually(
		t,
		"scripting expires",
		func() bool { return !strings.Contains(fmt.Sprint(m.Tools()), "blender_python") },
	)
	assert.Subset(t, m.Tools(), []string{"blender_import_file", "blender_sequencer_info"})
}

func TestReadOnlyAndTheAllowListReachEveryStep(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	m := r.MCP("test", "--read-only", "--skills", "team")
	assert.NotContains(t, m.Tools(), "blender_add_primitive")
	m.Call("blender_snapshot", `{"action": "list"}`)
	m.Fail("Forbidden", "blender_snapshot", `{"action": "save"}`)
	m.Fail("Forbidden", "blender_snapshot", `{"Action": "list"}`)
	m.Fail("Forbidden", "run_tools", rig.Steps("scene_info", `{}`, "add_primitive", `{"kind": "cube"}`))
	m.Fail("BadRequest", "run_tools", `{"steps": [{"command": "add_primitive", "Command": "scene_info"}]}`)
	m.Fail("Forbidden", "run_program", `{"code": "blender.delete_objects({names: ['Cube']})"}`)

	m = r.MCP("test", "--tools", "scene_info,blender_batch,run_tools")
	assert.ElementsMatch(
		t,
		[]string{"blender_scene_info", "blender_batch", "run_tools", "blender_diagnose", "blender_wait"},
		m.Tools(),
	)
	m.Fail("Forbidden", "blender_batch", rig.Steps("add_primitive", `{"kind": "cube"}`))
	assert.Equal(t, 3, m.Call("blender_scene_info", `{}`).Int("object_count"))
	assert.Contains(t, r.Start("mcp", "--tools", "scene_inf").Expect(1).Stderr.String(), `did you mean "scene_info"`)
}

func TestSequences(t *testing.T) {
	t.Parallel()
	m := rig.Local(t).MCP("test")
	count := func() int { return m.Call("blender_scene_info", `{}`).Int("object_count") }
	var pairs []string
	for i := range 500 {
		pairs = append(pairs, "add_primitive", fmt.Sprintf(`{"kind": "cube", "name": "Box%d"}`, i))
	}
	ran := m.Call("run_tools", rig.Steps(pairs...))
	assert.Equal(t, 500, ran.Int("ran"))
	assert.Equal(
		t,
		500,
		len(ran["steps"].([]any))+ran.Int("left_out.steps"),
		"a long reply says what it left out",
	)
	assert.Equal(t, 503, count())
	m.Call("blender_undo_redo", `{}`)
	assert.Equal(t, 3, count(), "a sequence is one undo step")

	failing := rig.Steps(
		"add_primitive",
		`{"kind": "cone"}`,
		"transform_object",
		`{"name": "Nope", "scale": [1,1,1]}`,
		"add_primitive",
		`{"kind": "torus"}`,
	)
	m.Fail("StepFailed", "run_tools", rig.With(failing, `"atomic": true`))
	assert.Equal(t, 3, count())
	assert.Equal(t, 1, m.Fail("StepFailed", "run_tools", failing).Int("details.step"))
	assert.Equal(t, 4, count())
	assert.Equal(t, 1, m.Call("run_tools", rig.With(failing, `"continue_on_error": true`)).Int("failed"))
	assert.Equal(t, 6, count())
	m.Fail(
		"StepFailed",
		"run_tools",
		rig.Steps("add_primitive", `{"kind": "cone"}`, "add_primitive", `{"knid": "cone"}`),
	)
	m.Fail("StepFailed", "run_tools", rig.Steps("add_primitive", `{"kind": "cone"}`, "shutdown", `{}`))
	m.Fail("BadRequest", "run_tools", rig.Steps(append(pairs, "scene_info", `{}`)...))
	assert.Equal(t, 6, count(), "a typo stops a sequence before its first step")
	assert.Equal(t, 1, strings.Count(m.Log.String(), "tool=blender_undo_redo"))
}

func TestPrograms(t *testing.T) {
	t.Parallel()
	m := rig.Local(t).MCP("test")
	program := func(code string) string {
		text, err := json.Marshal(map[string]any{"code": code, "input": map[string]int{"n": 3}})
		require.NoError(t, err)
		return string(text)
	}
	done := m.Call("run_program", program(`
		for (let i = 0; i < input.n; i++) blender.add_primitive({kind: "plane", location: [i, 0, 0]});
		try { blender.object_info({name: "Nope"}) } catch (e) { log(e.type, {caught: true}) }
		return [blender.list_objects({name_contains: "plane"}).objects.map(o => o.location[0]),
			typeof require, typeof std, typeof os, typeof fetch, typeof process];`))
	assert.Equal(
		t,
		[]any{[]any{0., 1., 2.}, "undefined", "undefined", "undefined", "undefined", "undefined"},
		done["value"],
	)
	assert.Equal(t, "NotFound {\"caught\":true}\n", done["log"])
	assert.Equal(t, 5, done.Int("commands"))

	assert.Contains(t, m.Fail("ProgramFailed", "run_program", program("let a = 1;\nnope()"))["message"], "(line 2)")
	m.Fail("ProgramFailed", "run_program", program("return ("))
	m.Fail("ProgramFailed", "run_program", program("const f = () => f() + 1; f()"))
	m.Fail("ProgramFailed", "run_program", program("return import('fs')"))
	m.Fail("UnknownCommand", "run_program", program("blender.shutdown()"))
	m.Fail("TooLarge", "run_program", program("const a = []; for (;;) a.push(new Array(1e5).fill(1))"))
	m.Fail("Timeout", "run_program", rig.With(program("for (;;) try { for (;;); } catch {}"), `"timeout_s": 0.2`))
	m.Fail("Timeout", "run_program", rig.With(program("/(a+)+$/.test('a'.repeat(60) + 'b')"), `"timeout_s": 0.2`))
	stopped := m.Fail(
		"TooLarge",
		"run_program",
		program(
			`for (;;) try { blender.transform_object({name: "Cube", location: [1,0,0], relative: true}) } catch {}`,
		),
	)
	assert.Equal(t, 200, stopped.Int("details.commands"))
	assert.Equal(t, 200, m.Call("blender_object_info", `{"name": "Cube"}`).Int("location.0"))
}

// hold is a script that keeps Blender busy until the test calls release. It runs only with Python allowed.
func hold(t *testing.T) (params string, started func() bool, release func()) {
	flag := filepath.Join(t.TempDir(), "flag")
	code := fmt.Sprintf(
		"import pathlib, time\np = pathlib.Path(%q)\np.touch()\nwhile p.exists(): time.sleep(0.01)\nresult = 7",
		flag,
	)
	text, err := json.Marshal(map[string]string{"code": code})
	require.NoError(t, err)
	return string(text), func() bool { return exists(flag) }, func() { require.NoError(t, os.Remove(flag)) }
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestLongWorkGetsAHandle(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	r.Setenv("PYTHON", "allow")
	r.Run("up")
	r.Setenv("HANDLE_AFTER_SECONDS", "2.5")
	m := r.MCP("test", "--skills", "scripting")
	script, started, release := hold(t)
	running := m.Call("blender_python", script)
	require.Equal(t, "running", running["state"])
	assert.Positive(t, m.Progress.Load())
	rig.Eventually(t, "the script runs", started)
	handle := fmt.Sprintf(`{"handle": %q}`, running["handle"])

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := m.CallTool(ctx, &mcp.CallToolParams{Name: "blender_wait", Arguments: json.RawMessage(handle)})
	require.Error(t, err)
	assert.Equal(
		t,
		"running",
		m.Call("blender_wait", rig.With(handle, `"timeout_s": 0`))["state"],
		"ending a wait leaves the work",
	)

	queued := m.Call("blender_add_primitive", `{"kind": "cone"}`)
	withdrawn := m.Fail("Cancelled", "blender_wait", fmt.Sprintf(`{"handle": %q, "cancel": true}`, queued["handle"]))
	assert.Regexp(t, "did not run|outcome .* unknown", withdrawn["message"])
	release()
	rig.Eventually(t, "the result is there", func() bool { return m.Call("blender_wait", handle).Int("result") == 7 })
	assert.Equal(t, 3, r.Call("scene_info").Int("object_count"))
	m.Fail("NotFound", "blender_wait", `{"handle": "nope"}`)
}

func TestPicturesAndResources(t *testing.T) {
	t.Parallel()
	m := rig.Local(t).MCP("test")
	read := func(uri string) (*mcp.ReadResourceResult, error) {
		return m.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
	}
	_, err := read("snail://renders/last")
	require.ErrorContains(t, err, "blender_render_preview")

	_, result := m.Try("blender_render_preview", `{"size": 64}`)
	require.Len(t, result.Content, 2, "%v", result.Content[0])
	picture := result.Content[1].(*mcp.ImageContent)
	assert.Nil(t, result.StructuredContent)
	assert.Equal(t, "image/jpeg", picture.MIMEType)
	assert.Less(t, base64.StdEncoding.EncodedLen(len(picture.Data)), 1_000_000)
	last, err := read("snail://renders/last")
	require.NoError(t, err)
	assert.Equal(t, picture.Data, last.Contents[0].Blob)

	// Each picture comes back, whether Blender or the laptop runs its step. Some clients send JSON as strings.
	small, large := `{"size": "24", "samples": 1}`, `{"size": 32, "samples": 1}`
	steps := rig.Steps("render_preview", small, "render_preview", large, "skills", `{}`, "render_preview", small)
	list := strings.TrimSuffix(strings.TrimPrefix(steps, `{"steps": `), "}")
	code := fmt.Sprintf("for (const step of %s) blender[step.command](step.params)", list)
	for tool, params := range map[string]string{
		"run_tools":   fmt.Sprintf(`{"steps": %q}`, list),
		"run_program": fmt.Sprintf(`{"code": %q}`, code),
	} {
		value, result := m.Try(tool, params)
		var widths []int
		for _, content := range result.Content[1:] {
			shown, err := jpeg.DecodeConfig(bytes.NewReader(content.(*mcp.ImageContent).Data))
			require.NoError(t, err)
			widths = append(widths, shown.Width)
		}
		assert.Equal(t, []int{24, 32, 24}, widths, "%s: %v", tool, value)
	}

	m.Call("blender_add_primitive", `{"kind": "monkey"}`)
	for uri, want := range map[string]string{"blender://scene": `"object_count":4`, "blender://objects": `"Monkey"`, "snail://journal": `"add_primitive"`} {
		got, err := read(uri)
		require.NoError(t, err)
		assert.Contains(t, got.Contents[0].Text, want)
	}
}

func TestUploadAndDownload(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	m := r.MCP("test")
	rig.Write(t, filepath.Join(r.Project, "tex/a.png"), "a")
	rig.Write(t, filepath.Join(r.Home, "secret"), "s")
	assert.Equal(t, []any{"tex/a.png"}, m.Call("blender_upload", `{"local_path": "tex"}`)["copied"])
	m.Call("blender_upload", `{"local_path": "tex/a.png", "remote_path": "other/b.png"}`)
	m.Call(
		"blender_upload",
		fmt.Sprintf(`{"local_path": %q, "remote_path": "third/"}`, filepath.Join(r.Project, "tex/a.png")),
	)
	assert.Equal(
		t,
		"aa",
		rig.Read(t, filepath.Join(r.Twin, "other/b.png"))+rig.Read(t, filepath.Join(r.Twin, "third/a.png")),
	)

	saved := m.Call("blender_save_file", `{"path": "scenes/s.blend"}`)["saved"].(string)
	m.Call("blender_download", fmt.Sprintf(`{"remote_path": %q}`, saved))
	m.Call("blender_download", `{"remote_path": "//s.blend", "local_path": "copy.blend"}`)
	assert.Equal(t, rig.Read(t, saved), rig.Read(t, filepath.Join(r.Project, "scenes/s.blend")))
	assert.Equal(t, rig.Read(t, saved), rig.Read(t, filepath.Join(r.Project, "copy.blend")))
	m.Call(
		"blender_download",
		fmt.Sprintf(`{"remote_path": %q}`, m.Call("blender_open_project", `{"name": "ad"}`)["folder"]),
	)
	assert.FileExists(t, filepath.Join(r.Project, "ad/ad.blend"))

	rig.Write(t, filepath.Join(r.Twin, "tex/a.png"), "theirs")
	rig.Write(t, filepath.Join(r.Project, "tex/a.png"), "ours")
	conflict := m.Fail("Conflict", "blender_upload", `{"local_path": "tex"}`)
	assert.Equal(t, "tex/a.png", conflict.Get("details.summary.failed.0.path"))
	m.Call("blender_upload", `{"local_path": "tex", "overwrite": true}`)
	m.Fail("NotFound", "blender_upload", `{"local_path": "nope"}`)
	for _, params := range []string{`{"local_path": "../secret"}`, `{"local_path": "~/secret"}`, `{"remote_path": "../x"}`, `{"remote_path": "/etc/passwd"}`,
		fmt.Sprintf(`{"remote_path": %q}`, filepath.Join(r.Data, "state/token"))} {
		m.Fail("BadRequest", "blender_upload", params)
		m.Fail("BadRequest", "blender_download", params)
	}

	r.Project = "/"
	m = r.MCP("test")
	assert.Contains(t, m.Fail("BadRequest", "blender_upload", `{"local_path": "."}`)["hint"], "PROJECT_DIRECTORY")
	m.Call("blender_scene_info", `{}`)
}

func TestChoosingAHost(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	closed, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	closed.Close()
	laptop := filepath.Join(r.Home, ".snail")
	t.Cleanup(func() { rig.StopService(t, laptop) })
	rig.Write(
		t,
		filepath.Join(laptop, "hosts.yaml"),
		fmt.Sprintf("hosts:\n  box:\n  local:\n  gone: me@%s\n", closed.Addr()),
	)
	m := r.MCP("test")
	m.Call("blender_add_primitive", `{"kind": "cone"}`)
	listed := m.Call("blender_hosts", `{"host": "local"}`)
	assert.Equal(
		t,
		[]any{"running", "stopped", "unreachable"},
		[]any{listed.Get("hosts.0.state"), listed.Get("hosts.1.state"), listed.Get("hosts.2.state")},
	)
	assert.Equal(t, 3, m.Call("blender_scene_info", `{}`).Int("object_count"))
	m.Fail("NotFound", "blender_hosts", `{"host": "me@127.0.0.1"}`)
	m.Fail("NotFound", "blender_hosts", `{"blender": "window"}`)
	m.Call("blender_hosts", `{"host": "box"}`)
	assert.Equal(t, 4, m.Call("blender_scene_info", `{}`).Int("object_count"))
}
