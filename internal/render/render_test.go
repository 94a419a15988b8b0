package render

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/bridge"
	"snail/internal/render/job"
)

func write(t *testing.T, path string, content []byte) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, content, 0o644))
	return path
}

func TestProjectColours(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	scene := filepath.Join(root, "shots", "a.blend")
	config := write(t, filepath.Join(root, "house.ocio"), []byte("ocio_profile_version: 2"))
	write(t, filepath.Join(root, "notes.txt"), []byte("private"))
	read := func(settings string) (string, error) {
		write(t, filepath.Join(root, ".blender_project", "project.toml"), []byte(settings))
		return projectColours(scene)
	}
	for settings, want := range map[string]string{
		`name = "film"`:                             "",
		`ocio_config = "ocio://default"`:            "ocio://default",
		`ocio_config = "{project_root}/house.ocio"`: config,
	} {
		got, err := read("schema_version = 1\n" + settings)
		require.NoError(t, err, settings)
		assert.Equal(t, want, got)
	}
	for _, settings := range []string{
		`ocio_config = `, `ocio_config = "{project_root}/notes.txt"`, `ocio_config = "{project_root}/gone.ocio"`,
	} {
		_, err := read("schema_version = 1\n" + settings)
		assert.True(t, bridge.Is(err, bridge.BadConfig), "%s: %v", settings, err)
	}
	_, err = read(`ocio_config = "ocio://default"`)
	assert.ErrorContains(t, err, "no schema_version")
}

func TestOnlyMediaAndCachesAreOfferedFromOutside(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, name := range []string{
		"shot/notes.txt", "wood.PNG", "key.json", "id_rsa", "plate_01.png", "plate_02.png", "plate_02.txt", "other_01.png",
		"bake/a_000001_00.bphys", "bake/data/fluid_0001.uni.gz", "bake/7/meta/00001_00000.json", "bake/7/meta/key.json", "bake/photo.jpg",
	} {
		write(t, filepath.Join(home, name), nil)
	}
	require.NoError(t, os.Symlink(filepath.Join(home, "id_rsa"), filepath.Join(home, "shot/wood.png")))
	root := job.MirrorName(home) + "/"
	for n, want := range map[[2]string][]string{
		{root + "shot/notes.txt", "file"}:    {"shot/notes.txt"},
		{root + "wood.PNG", "file"}:          {"wood.PNG"},
		{root + "plate_07.png", "sequence"}:  {"plate_01.png", "plate_02.png"},
		{root + "bake", "cache"}:             {"bake/7/meta/00001_00000.json", "bake/a_000001_00.bphys", "bake/data/fluid_0001.uni.gz"},
		{root + "key.json", "file"}:          nil,
		{root + "id_rsa", "sequence"}:        nil,
		{root + "shot/wood.png", "file"}:     nil,
		{root + "shot/../wood.PNG", "file"}:  nil,
		{root + "bake", "file"}:              nil,
		{"C/Users/a/wood.png", "file"}:       nil,
		{"../" + root + "wood.PNG", "cache"}: nil,
	} {
		inputs, _, err := offer(filepath.Join(home, "shot"), job.Need{Name: n[0], Kind: n[1]})
		require.NoError(t, err)
		var names []string
		for _, in := range inputs {
			names = append(names, in.name[len(root):])
		}
		assert.Equal(t, want, names, n)
	}
}

func TestHostMayOfferOnlyPicturesInTheProject(t *testing.T) {
	for name, allowed := range map[string]bool{
		"renders/0001.png": true, "cut.MP4": true, "Makefile": false, "scene.blend": false, "../a.png": false, "/tmp/a.png": false,
	} {
		assert.Equal(t, allowed, job.IsOutputName(name), name)
	}
}
