package render

import (
	"encoding/json"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
	"snail/internal/render/job"
	"snail/internal/render/plan"
)

// A naming is a scene's output, and the file that Blender makes of it, or nothing if Blender refuses the path.
type naming struct {
	Path, Extension string
	Frame           int
	FPS             float64
	Movie           bool
	File            string
}

func TestThePlannerNamesFilesAsBlenderDoes(t *testing.T) {
	t.Parallel()
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	rig.Build("5.3").Script(t, rig.Read(t, "naming.py"), root)
	var namings []naming
	require.NoError(t, json.Unmarshal([]byte(rig.Read(t, filepath.Join(root, "namings.json"))), &namings))
	require.Greater(t, len(namings), 500)

	project, quality := job.MirrorName(root), job.Quality{Width: 960, Height: 540}
	settings := rig.Read(t, filepath.Join(root, ".blender_project", "project.toml"))
	for _, want := range namings {
		in := plan.Input{Project: project, Scene: project + "/shots/sh#1 {fps}.v2.blend"}
		in.Options.Frames = new(strconv.Itoa(want.Frame))
		in.Facts = job.Facts{
			Scene: "Take 1/2: é?", Saved: quality, Used: quality, FPS: want.FPS, Templates: true,
			Cameras: []job.CameraCut{{Name: "Cam.001 <wide>"}},
			Picture: job.Writer{Path: want.Path, Extension: want.Extension},
			Project: &job.BlenderProject{Root: project, Settings: settings},
		}
		if want.Movie {
			in.Facts.Picture.Extension, in.Facts.Movie = ".png", want.Extension
		}
		got := ""
		if planned, err := plan.Make(in); err == nil {
			// With nothing known of any destination, the planner asks first about the movie or the one frame.
			got = filepath.Join(root, planned.Look[0])
		}
		assert.Equal(t, want.File, got, "%+v", want)
	}
}
