// Package oracle has snail and plain Blender render the same scenes, and compares the files that they write.
//
// The scenes are in scenes/, a file for each kind, and kit.py says how to write one. The host cannot see the
// laptop's files.
package oracle

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/addon"
	"snail/integration/rig"
)

var (
	chosen = flag.String("scenes", "", "a pattern for the names of the scenes to run")
	keep   = flag.String("keep", "", "a folder in which to leave the scenes and their pictures")
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// A scene is one of kit.py's cases, as plain.py describes it.
type scene struct {
	Name               string
	Flags, Environment []string
	Refused, Says      string
	// Broken is why plain Blender could not build or render it.
	Broken string

	printed string
	failure error
}

func TestOracle(t *testing.T) {
	files, err := filepath.Glob("scenes/[a-z]*.py")
	require.NoError(t, err)
	run := func(blender, kind string) {
		t.Run(blender+"/"+kind, func(t *testing.T) {
			t.Parallel()
			checkKind(t, rig.Build(blender), kind)
		})
	}
	for _, file := range files {
		run("5.2", strings.TrimSuffix(filepath.Base(file), ".py"))
	}
	for _, blender := range append(addon.TestedBlenders(), string(rig.Executable)) {
		if blender != "5.2" {
			run(blender, "sample")
		}
	}
}

func checkKind(t *testing.T, blender rig.Build, kind string) {
	// The scenes are built at seen, and then lie at hidden. Only snail on the laptop finds them at seen again.
	folder := t.TempDir()
	if *keep != "" {
		folder = filepath.Join(*keep, string(blender), kind)
		require.NoError(t, os.RemoveAll(folder))
	}
	seen, hidden := filepath.Join(folder, "seen"), filepath.Join(folder, "hidden")
	require.NoError(t, os.MkdirAll(seen, 0o755))
	blender.RunFile(t, "plain.py", kind, string(blender), *chosen, seen)
	require.NoError(t, os.Rename(seen, hidden))
	require.NoError(t, os.Mkdir(seen, 0o755))
	var scenes []*scene
	readJSON(t, filepath.Join(hidden, "cases.json"), &scenes)
	if len(scenes) == 0 {
		return
	}

	laptop := blender.Remote(t)
	for _, s := range scenes {
		if s.Broken == "" {
			s.render(laptop, seen, hidden)
		}
	}
	rig.Build("5.2").RunFile(t, "compare.py", hidden)
	var differences map[string][]string
	readJSON(t, filepath.Join(hidden, "differences.json"), &differences)
	for _, s := range scenes {
		t.Run(s.Name, func(t *testing.T) { s.check(t, hidden, differences[s.Name]) })
	}
}

func (s *scene) render(laptop *rig.Rig, seen, hidden string) {
	const script = `mount --bind "$1" "$2" && cd "$2/$3/$3" && shift 3 && exec timeout 300 "$@"`
	args := []string{"--map-root-user", "--mount", "sh", "-c", script, "sh", hidden, seen, s.Name}
	args = append(args, rig.Binary, "render", "scene.blend", "--project", ".")
	cmd := exec.Command("unshare", append(args, s.Flags...)...)
	cmd.Env = append(laptop.Env, s.Environment...) //nolint:gocritic // Each scene has its own.
	printed, err := cmd.CombinedOutput()
	s.printed, s.failure = string(printed), err
}

func (s *scene) check(t *testing.T, hidden string, differences []string) {
	require.Empty(t, s.Broken)
	if s.Refused != "" {
		require.Error(t, s.failure, "it was not refused:\n%s", s.printed)
		assert.Regexp(t, "(?ms)^snail: .*(?:"+s.Refused+")", s.printed)
		assert.Regexp(t, `(?m)^hint: \S`, s.printed)
		assert.NoDirExists(t, filepath.Join(hidden, s.Name, s.Name, "out"))
		return
	}
	require.NoError(t, s.failure, s.printed)
	assert.Regexp(t, s.Says, s.printed)
	assert.Empty(t, differences, s.printed)
}

func readJSON(t *testing.T, path string, into any) {
	require.NoError(t, json.Unmarshal([]byte(rig.Read(t, path)), into))
}
