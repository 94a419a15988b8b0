package render

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/render/job"
)

func TestIncludeFindsFilesAndKeepsClientsInTheProject(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	project := filepath.Join(home, "film")
	for _, name := range []string{
		"film/shots/cues.txt", "film/takes/1/a.obj", "film/takes/2/a.obj", "film/plates [v2]/a.png", "notes/a.txt",
	} {
		write(t, filepath.Join(home, name), nil)
	}
	require.NoError(t, os.Symlink(filepath.Join(home, "notes"), filepath.Join(project, "linked")))
	require.NoError(t, os.Symlink(filepath.Join(home, "notes/a.txt"), filepath.Join(project, "takes/1/b.obj")))
	find := func(pattern string, trusted bool) (names []string, err error) {
		request := Request{File: "shots/a.blend", Trusted: trusted, Options: job.Options{Include: []string{pattern}}}
		s := &submission{Request: request, project: &config.Project{Folder: project}}
		err = s.findIncluded()
		for _, in := range s.includedInputs() {
			name, _ := within(home, in.path)
			names = append(names, name)
		}
		slices.Sort(names)
		return slices.Compact(names), err
	}

	takes := []string{"film/takes/1/a.obj", "film/takes/2/a.obj"}
	for pattern, want := range map[string][]string{
		"takes/*/*.obj": takes, "takes": takes, "takes/*": takes, "**/*.obj": takes, project + "/takes/**": takes,
		"//*.txt": {"film/shots/cues.txt"}, "plates [v2]": {"film/plates [v2]/a.png"}, "*/a.txt": nil,
	} {
		for _, trusted := range []bool{true, false} {
			got, err := find(pattern, trusted)
			require.NoError(t, err, pattern)
			assert.Equal(t, want, got, pattern)
		}
	}
	outside := []string{"../notes/*.txt", "//../../notes", "takes/*/../../../notes/a.txt", home + "/notes/a.txt"}
	for _, pattern := range outside {
		got, err := find(pattern, true)
		require.NoError(t, err, pattern)
		assert.Equal(t, []string{"notes/a.txt"}, got, pattern)
	}
	for _, pattern := range append(outside, "linked/*", "~/*", "..") {
		_, err := find(pattern, false)
		assert.True(t, bridge.Is(err, bridge.Forbidden), "%s: %v", pattern, err)
	}
	for _, pattern := range []string{"{..,takes}/notes/*", "{takes,../notes}/*.txt"} {
		got, _ := find(pattern, false)
		assert.Empty(t, got, pattern)
	}
	_, err = find("takes/[", true)
	assert.True(t, bridge.Is(err, bridge.BadRequest), err)
}

func TestOnlyVariablesThatChooseSomethingTravelInAConfiguration(t *testing.T) {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	table := write(t, filepath.Join(folder, "luts/night.cube"), nil)
	write(t, filepath.Join(folder, "luts/notes.txt"), nil)
	t.Setenv("SHOT", "night")
	t.Setenv("SPACE", "Graded")
	t.Setenv("TOKEN", "private")
	config := filepath.Join(folder, "config.ocio")
	const start = "search_path: luts\ncolorspaces:\n  - !<ColorSpace> {name: Graded}\n"

	tables, portable, err := readOCIO(config, []byte(start+"  - !<FileTransform> {src: night.cube}\n"))
	require.NoError(t, err)
	assert.Equal(t, []input{{job.MirrorName(table), table}}, tables)
	assert.Nil(t, portable, "one with relative paths goes as it is")

	tables, portable, err = readOCIO(config, []byte(start+strings.Join([]string{
		"  - !<FileTransform> {src: $SHOT.cube}",
		"  - !<FileTransform> {src: $TOKEN.cube}",
		"  - !<FileTransform> {src: notes.txt}",
		"  - !<ColorSpaceTransform> {src: $TOKEN, dst: $SPACE}",
	}, "\n")))
	require.NoError(t, err)
	assert.Equal(t, []input{{job.MirrorName(table), table}}, tables)
	assert.Contains(t, string(portable), "../"+job.MirrorName(table))
	assert.Contains(t, string(portable), "dst: Graded")
	assert.NotContains(t, string(portable), "private")
}
