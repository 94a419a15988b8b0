package render

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
	"snail/integration/sshd"
)

// namingAddon is an add-on that puts a word at the end of the output's path, so a frame's name shows that it ran.
func namingAddon(word string) string {
	return `import bpy
bl_info = {"name": "Naming", "blender": (3, 0, 0)}
@bpy.app.handlers.persistent
def rename(*_):
    assert bpy.context.preferences.addons[__name__]
    bpy.context.scene.render.filepath += "` + word + `_"
def register():
    bpy.app.handlers.load_post.append(rename)
`
}

func namingScript(word string) string {
	return `import bpy; bpy.context.scene.render.filepath += "` + word + `_"`
}

func manifest(id, oldest string) string {
	return fmt.Sprintf(`schema_version = "1.0.0"
id = %q
version = "1.0.0"
name = "Naming"
tagline = "Names frames"
maintainer = "snail"
type = "add-on"
blender_version_min = %q
license = ["SPDX:MIT"]`, id, oldest)
}

// zipOf takes each file's name and then its content.
func zipOf(t *testing.T, files ...string) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for pair := range slices.Chunk(files, 2) {
		file, err := archive.Create(pair[0])
		require.NoError(t, err)
		_, err = file.Write([]byte(pair[1]))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return packed.Bytes()
}

func (s *studio) renderTrusted(args ...string) rig.Object {
	s.T.Helper()
	return s.render(append([]string{"scene.blend", "--frames", "1", "--allow-scripts"}, args...)...)
}

func TestAddonsOfTheHostAndSentOnesLeaveNothingBehind(t *testing.T) {
	resources := t.TempDir()
	s := newStudioWith(t, rig.Default, "plain", sshd.Env("BLENDER_USER_RESOURCES", resources))
	rig.Write(t, resources+"/scripts/addons/old.py", namingAddon("old"))
	const wheel = "paint-1-py3-none-any.whl"
	extension := resources + "/extensions/blender_org/new/"
	rig.Write(t, extension+"__init__.py", "import paint\n"+namingAddon("new"))
	rig.Write(t, extension+"blender_manifest.toml", manifest("new", "4.2.0")+"\nwheels = ['./"+wheel+"']")
	rig.Write(t, extension+wheel, zipOf(t, "paint.py", "", "paint-1.dist-info/RECORD", ""))
	rig.Write(t, s.outside+"/tools-1.2/__init__.py", "from .parts import part\n"+namingAddon("folder"))
	rig.Write(t, s.outside+"/tools-1.2/parts/part.py", "")
	rig.Write(t, s.outside+"/tools-1.2/.git/config", "")
	rig.Write(t, s.path("packed.zip"), zipOf(t, "packed/__init__.py", namingAddon("zip")))

	job := s.renderTrusted("--addon", "old", "--addon", "new", "--addon", "node_wrangler",
		"--addon", s.outside+"/tools-1.2", "--addon", "packed.zip")
	assert.Equal(t, []any{"renders/old_new_folder_zip_0001.png"}, job["arrived"])
	assert.NotContains(t, s.sent(), ".git")
	assert.NoDirExists(t, resources+"/extensions/.local")
	assert.NoDirExists(t, resources+"/config")

	assert.Equal(t, []any{"renders/0001.png"}, s.renderTrusted()["arrived"])
	s.Fail("NotFound", "render", "scene.blend", "--allow-scripts", "--addon", "packed")
}

func TestPythonThatCannotRunRefusesTheJob(t *testing.T) {
	s := newStudio(t, "plain")
	for name, content := range map[string]string{
		"needy.py":                     "import absent_module",
		"wrong.py":                     "\n1 / 0",
		"quits.py":                     "raise SystemExit(3)",
		"half.zip":                     "PK",
		"notes.zip":                    string(zipOf(t, "notes.txt", "")),
		"future/__init__.py":           namingAddon("future"),
		"future/blender_manifest.toml": manifest("future", "99.0.0"),
		"private.py":                   "",
		".snailignore":                 "private.py",
		"late.py":                      "import bpy\nbpy.app.handlers.render_pre.append(lambda *_: open('absent.csv'))",
	} {
		rig.Write(t, s.path(name), content)
	}
	s.Fail("Forbidden", "render", "scene.blend", "--addon", "node_wrangler")
	s.Fail("Forbidden", "render", "scene.blend", "--script", "wrong.py")
	for args, says := range map[string]string{
		"--addon node_wranglr": `has no add-on "node_wranglr"\nhint: did you mean "node_wrangler"`,
		"--addon needy.py":     `add-on needy could not be enabled: .*'absent_module' \(needy.py, line 1\)`,
		"--addon future":       `add-on future could not be enabled: .*99\.0`,
		"--addon half.zip":     "half.zip cannot be unpacked",
		"--addon notes.zip":    "notes.zip is no add-on",
		"--addon ./":           "is no add-on",
		"--script absent.py":   "there is no .*absent.py",
		"--script private.py":  "private.py stays home",
		"--script wrong.py":    `script failed: ZeroDivisionError.* \(wrong.py, line 2\)`,
		"--script quits.py":    "it exits with 3",

		"--script late.py --retries 0 --frames 1": `Python failed: FileNotFoundError.*absent.csv`,
	} {
		p := s.Start(append([]string{"render", "scene.blend", "--allow-scripts"}, strings.Fields(args)...)...)
		assert.Regexp(t, says, p.Expect(1).Stderr.String())
	}
	assert.NoDirExists(t, s.path("renders"))
	s.renderTrusted("--script", "late.py", "--accept", "scripts")
}

func TestClientSendsPythonFromTheProjectOnly(t *testing.T) {
	s := newStudio(t, "plain")
	s.Setenv("PYTHON", "allow")
	rig.Write(t, s.path("tools/__init__.py"), namingAddon("addon"))
	rig.Write(t, s.path("set_up.py"), namingScript("script"))
	rig.Write(t, s.outside+"/secret.py", "")
	m := s.MCP("artist", "--skills", "farm")
	const both = `{"frames": "1", "allow_scripts": true, "addons": ["tools"], "script": "set_up.py"}`
	keyOf := func(params string) any {
		status, _ := await(t, m, m.Call("blender_render_job", params))
		require.Equal(t, "finished", status["state"], status)
		planned := rig.Read(t, filepath.Join(s.Data, "jobs", status["id"].(string), "job.json"))
		_, key, found := strings.Cut(planned, `"key"`)
		require.True(t, found)
		return key[:20]
	}

	sent := rig.With(both, `"file": "scene.blend"`)
	first := keyOf(sent)
	assert.Equal(t, first, keyOf(sent))
	rig.Write(t, s.path("tools/__init__.py"), namingAddon("addon")+"# Changed.")
	assert.NotEqual(t, first, keyOf(sent))

	s.open("scene.blend")
	rig.Write(t, s.path("set_up.py"), namingScript("open"))
	keyOf(both)
	assert.Equal(t, []string{"addon_open_0001.png", "addon_script_0001.png"}, filesIn(t, s.path("renders")))

	m.Fail("BadRequest", "blender_render_job", `{"allow_scripts": true, "script": "../assets/secret.py"}`)
	require.NoError(t, os.Symlink(s.outside+"/secret.py", s.path("tools/link.py")))
	m.Fail("Forbidden", "blender_render_job", sent)
	assert.NotContains(t, s.sent(), "secret")
}

func TestSlurmTaskRunsAddonsAndChecksItsOwnOpenGL(t *testing.T) {
	t.Parallel()
	s := furnish(rig.Remote(t, sshd.Env("SLURM_CONF", startSlurm(t))))
	s.build("plain")
	rig.Write(t, filepath.Join(s.Home, ".snail/hosts.yaml"),
		"hosts: {box: {slurm: {tasks: 1, setup: export "+eglDrivers+"=/nonexistent}}}")
	rig.Write(t, s.path("naming.py"), namingAddon("addon"))
	rig.Write(t, s.path("set_up.py"), namingScript("script"))
	job := s.renderTrusted("--addon", "naming.py", "--script", "set_up.py")
	assert.Equal(t, []any{"renders/addon_script_0001.png"}, job["arrived"])

	p := s.Start("render", "scene.blend", "--engine", "workbench", "--retries", "0").Expect(1)
	assert.Contains(t, p.Stderr.String(), "BLENDER_WORKBENCH needs a display or a working EGL driver")
}
