package integration

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/addon"
	"snail/integration/rig"
)

func TestDiagnoseNamesABlenderThatIsNewerThanTheLastOneTested(t *testing.T) {
	t.Parallel()
	tested := addon.TestedBlenders()
	previous, newest := tested[len(tested)-2], tested[len(tested)-1]
	r := rig.Build(newest).Local(t)
	check := r.Run("diagnose", "--json").JSON().Object("checks.5")
	assert.Equal(t, []any{"blender", "ok"}, []any{check["name"], check["state"]})
	assert.Regexp(t, `^\Q`+newest+`.\E`, check["detail"])

	list, _, _ := strings.Cut(rig.Read(t, "../addon/blenders.txt"), "\n"+newest)
	cmd := r.Command("diagnose")
	cmd.Path = buildWith(t, "../addon/blenders.txt", list)
	report, err := cmd.Output()
	require.NoError(t, err, "it is a warning, and no fault")
	assert.Regexp(t, `blender +warning +\Q`+newest+`.\E.*; it is newer than \Q`+previous+`\E, the last`, string(report))
	assert.Contains(t, string(report), "snail up --blender "+previous)
}

const bakeAndRenderSmoke = `
import bpy, sys
scene = bpy.context.scene
scene.render.engine, scene.render.film_transparent = "CYCLES", True
scene.render.resolution_percentage, scene.cycles.samples, scene.cycles.use_denoising = 2, 4, False
bpy.ops.object.quick_smoke()
bpy.data.objects["Cube"].hide_render = True
domain = bpy.context.object.modifiers[0].domain_settings
domain.cache_type, domain.cache_directory = "ALL", sys.argv[-1]
domain.resolution_max, domain.cache_frame_end = 12, 3
bpy.ops.fluid.bake_all()
scene.frame_set(3)
scene.render.filepath = sys.argv[-1] + "/smoke.png"
bpy.ops.render.render(write_still=True)
assert max(bpy.data.images.load(scene.render.filepath).pixels[:][3::4]) > 0.5, "the smoke is not in the picture"
`

const describeStartUp = `
import bpy, os, sys
print(f"version {bpy.app.version_string}, UTF-8 {sys.flags.utf8_mode}, OCIO {os.environ.get('OCIO')}")
print("sets OCIO", bpy.app.version >= (5, 1))
`

// The package bpy does none of these by itself, and a test that relies on one would pass for the wrong reason.
func TestTheStandInBehavesAsTheExecutableDoes(t *testing.T) {
	t.Parallel()
	for _, version := range addon.TestedBlenders() {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			folder := t.TempDir()
			output := rig.Build(version).Script(t, describeStartUp+bakeAndRenderSmoke, folder)
			ocio := "None"
			if strings.Contains(output, "sets OCIO True") {
				ocio = ".*/colormanagement/config.ocio"
			}
			assert.Regexp(t, `version \Q`+version+`.\E.*, UTF-8 1, OCIO `+ocio+"\n", output)
			assert.FileExists(t, filepath.Join(folder, "smoke.png"))
		})
	}
}
