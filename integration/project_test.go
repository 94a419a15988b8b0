package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// in returns the same laptop with another working directory.
func in(r *rig.Rig, folder string) *rig.Rig {
	require.NoError(r.T, os.MkdirAll(folder, 0o755))
	moved := *r
	moved.Project = folder
	return &moved
}

// otherLaptop returns a laptop that shares only the host, in an empty project of this name.
func otherLaptop(r *rig.Rig, project string) *rig.Rig {
	home := r.T.TempDir()
	r.Server.AddHost(r.T, home, "box", r.Relay.Addr)
	other := in(r, filepath.Join(home, project))
	other.Home, other.Env = home, []string{"HOME=" + home, "PATH=" + r.Build.Path(r.T), rig.NoDaemon}
	other.Setenv("BRIDGE__TUNNEL__HOST", "box")
	return other
}

func TestAWrongRootCanBeSetRight(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	first, second := in(r, filepath.Join(r.Project, "shots/sh010")), in(r, filepath.Join(r.Project, "shots/sh020"))
	rig.Write(t, filepath.Join(first.Project, "a"), "one")
	rig.Write(t, filepath.Join(second.Project, "b"), "two")
	wrongTwin := first.Run("transfer", "push", "--twin", "mine", "--json").JSON()["far_folder"].(string)
	second.MCP("test").Call("blender_upload", `{}`)

	said := first.Run("transfer", "push", "--project", "../..").Stderr.String()
	for _, shot := range []*rig.Rig{first, second} {
		assert.Contains(t, said, shot.Project+" is now part of the project "+r.Project)
		assert.Equal(t, r.Twin, shot.Run("transfer", "push", "--json").JSON()["far_folder"])
	}
	assert.Equal(t, r.Twin, second.MCP("test").Call("blender_upload", `{}`)["far_folder"])
	sameTree(t, r.Project, r.Twin)

	// Without its sync state, this would be a conflict.
	rig.Write(t, filepath.Join(wrongTwin, "a"), "edited on the host")
	r.Run("transfer", "pull", "--project", first.Project)
	assert.Equal(t, "edited on the host", rig.Read(t, filepath.Join(first.Project, "a")))
}

func TestBlendersMarkerIsTheRoot(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	shot := in(r, filepath.Join(r.Project, "shots/sh010"))
	rig.Write(t, filepath.Join(r.Project, "textures/wood"), "wood")
	shot.Run("transfer", "push")
	rig.Write(t, filepath.Join(r.Project, ".blender_project/project.toml"), `name = "film"`)
	shot.Run("transfer", "push")
	sameTree(t, r.Project, r.Twin)
}

func TestAClientIsToldThatTheOpenSceneIsOutdated(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	m := r.MCP("test", "--skills", "all")
	m.Call("blender_render_settings", `{"engine": "cycles", "samples": 1, "width": 16, "height": 16}`)
	m.Call("blender_save_file", `{"path": "scene.blend"}`)
	m.Call("blender_add_primitive", `{"kind": "cone"}`)
	m.Call("blender_save_file", `{"path": "v2.blend", "copy": true}`)
	m.Call("blender_open_file", `{"path": "scene.blend", "discard": true}`)
	r.Run("transfer", "pull")
	r.Run("transfer", "push")
	assert.NotContains(t, m.Call("blender_render_check", `{}`), "outdated")

	require.NoError(t, os.Rename(filepath.Join(r.Project, "v2.blend"), filepath.Join(r.Project, "scene.blend")))
	r.Run("transfer", "push")
	open := filepath.Join(r.Twin, "scene.blend")
	assert.Contains(t, m.Fail("Changed", "blender_render_job", `{"frames": "1"}`)["message"], open+" changed on disk")
	for tool, params := range map[string]string{
		"blender_scene_info":     `{}`,
		"blender_render_check":   `{}`,
		"blender_render_job":     `{"frames": "1", "accept": ["outdated"]}`,
		"blender_render_preview": `{"size": 64, "samples": 1}`,
		"blender_render_image":   `{"path": "still.png"}`,
		"blender_export_file":    `{"path": "scene.obj"}`,
	} {
		told := m.Call(tool, params).Object("outdated")
		assert.Contains(t, told["message"], open+" changed on disk", tool)
		assert.Contains(t, told["hint"], "blender_open_file", tool)
	}
	assert.Contains(t, m.Step("render_check", `{}`), "outdated")
	assert.Contains(t, r.Call("render_check").Get("outdated.hint"), "snail call open_file")

	assert.Equal(t, 4, m.Call("blender_open_file", fmt.Sprintf(`{"path": %q}`, open)).Int("object_count"))
	assert.NotContains(t, m.Call("blender_render_check", `{}`), "outdated")
	require.NoError(t, os.Remove(open))
	assert.Contains(t, m.Call("blender_render_check", `{}`).Get("outdated.message"), "moved or deleted")
}

func TestAnotherProjectCannotChangeTheOpenFile(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	r.MCP("test").Step("save_file", `{"path": "a.blend"}`)
	file, cone := filepath.Join(r.Twin, "a.blend"), `{"kind": "cone"}`
	saved := rig.Read(t, file)

	advert, namesake := otherLaptop(r, "advert"), otherLaptop(r, "shot")
	for _, other := range []*rig.Rig{advert, namesake} {
		refusal := other.Fail("InUse", "call", "add_primitive", cone)
		assert.Contains(t, refusal["message"], `of the project "shot"`)
		assert.Contains(t, refusal["hint"], "--twin shot")
		other.Fail("InUse", "call", "save_file")
	}
	advert.Fail("InUse", "call", "save_file", `{"path": "taken.blend"}`)
	advert.Fail("InUse", "call", "undo_redo")
	advert.Fail("InUse", "call", "render_job")
	step := advert.MCP("test").Fail("StepFailed", "run_tools", rig.Steps("add_primitive", cone, "save_file", `{}`))
	assert.Contains(t, step["message"], "InUse")
	assert.Equal(t, 3, advert.Call("scene_info").Int("object_count"))
	assert.Equal(t, saved, rig.Read(t, file))

	// Laptops that share the twin are one project, and a client with no project may work anywhere.
	colleague := otherLaptop(r, "shot")
	colleague.Run("transfer", "pull")
	colleague.Call("add_primitive", cone)
	advert.Run("call", "add_primitive", cone, "--twin", "shot")
	in(advert, advert.Home).Call("add_primitive", cone)
	advert.Fail("Unsaved", "call", "open_project")
	colleague.Call("save_file")

	advert.Call("open_project")
	advert.Call("add_primitive", cone)
	advert.Call("save_file")
	assert.Contains(t, r.Fail("InUse", "call", "save_file")["message"], `of the project "advert"`)

	// A workspace is nobody's, and a client that opens another project's file means to work on it.
	advert.Call("open_project", `{"name": "common"}`)
	r.Call("save_file")
	assert.Equal(t, 6, advert.Call("open_file", fmt.Sprintf(`{"path": %q}`, file)).Int("object_count"))
	advert.Call("add_primitive", cone)
	advert.Call("restart_blender")
	advert.Fail("Restarted", "call", "scene_info")
	advert.Call("save_file")
	r.Call("save_file")
}
