package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/bridge"
	"snail/internal/render/job"
)

// Blender's own templates are held against Blender in integration/render.

func TestTemplatesWorkInTheOutputOptionOnEveryBlender(t *testing.T) {
	for output, want := range map[string]string{
		"{file}/{scene}_{camera}_{layer}_": "a/Take_1_Cam_001_ViewLayer_0001.png",
		"{blend_name}/{scene_name}":        "a/Take_10001.png",
		"{camera_name}_":                   "Cam.001_0001.png",
		"{fps:###}_{fps}_{fps:.##}_":       "024_24.0_24.00_0001.png",
		"{resolution_x}x{resolution_y}/":   "1920x1080/0001.png",
		"{{file}}/{{{file}}}":              "{file}/{a}0001.png",
	} {
		for _, templates := range []bool{true, false} {
			in := shot("//out/").to(output)
			in.Facts.Scene, in.Facts.Cameras[0].Name, in.Facts.Templates = "Take/1", "Cam.001", templates
			assert.Equal(t, []string{want}, firstFrame(t, in), output)
		}
	}
}

func TestAMistakeInATemplateIsNamed(t *testing.T) {
	for output, want := range map[string]string{
		"//{shot}/":        "has {shot}, which stands for nothing here",
		"//{node_name}":    "has {node_name}",
		"//{}":             "has {}",
		"//{file":          "has a lone {",
		"//a}":             "has a lone }",
		"//{file:###}":     "only a number takes a format",
		"//{fps:03d}":      "whose format is not like",
		"//{fps:}":         "whose format is not like",
		"//{project_name}": "stands for nothing",
	} {
		for _, in := range []Input{shot(output), shot("//").to(output)} {
			_, err := newStudio().plan(in)
			require.ErrorContains(t, err, want)
			assert.True(t, bridge.Is(err, bridge.BadRequest), err)
		}
	}
}

func TestAnOlderBlendersBracesStayAsTheyAre(t *testing.T) {
	in := shot("//{v2}/{{/{blend_name}/{file}_")
	in.Facts.Templates = false
	assert.Equal(t, []string{"shots/{v2}/{{/{blend_name}/a_0001.png"}, firstFrame(t, in))
}

func TestEachPathIsExpandedOnce(t *testing.T) {
	in := shot("//{file}/", "/x/{node_name}_").of("{fps}/{scene}.blend")
	in.Facts.Nodes[0].Name = "{file}"
	assert.Equal(t, []string{"{fps}/{scene}/0001.png", "renders/{scene}/{file}_0001.png"}, firstFrame(t, in))
	assert.Equal(t, []string{"{x}/0001.png", "{x}/{file}_0001.png"}, firstFrame(t, in.to("{{x}}/")))
}

func TestANameCannotLeadToAnotherFolder(t *testing.T) {
	for _, name := range []string{"..", "../..", `..\x`, "/"} {
		in := shot("//out/{scene_name}/{scene}/{camera_name}/{camera}/")
		in.Facts.Scene, in.Facts.Cameras[0].Name = name, name
		assert.Regexp(t, `^shots/out(/[^/]+){4}/0001.png$`, firstFrame(t, in)[0])
	}
}

func TestALinkedNodeKnowsItsLibrary(t *testing.T) {
	in := shot("//", "{blend_dir_lib}/{blend_name_lib}_{blend_name}_")
	in.Facts.Nodes[0].Library = project + "/lib/grade.blend"
	assert.Equal(t, "lib/grade_a_0001.png", firstFrame(t, in)[1])
}

func TestProjectVariables(t *testing.T) {
	in := shot("{project_root}/{out}/{project_name}_{episode}_{take:###}_{scale}_")
	in.Facts.Project = &job.BlenderProject{Root: project, Settings: `
name = "My film"
variables = [
  {name = "out", type = "STRING", subtype = "FILEPATH", value = "frames/final"},
  {name = "episode", type = "STRING", value = "1/2"},
  {name = "take", type = "INTEGER", value = 7},
  {name = "scale", type = "FLOAT", value = 2},
]`}
	assert.Equal(t, []string{"frames/final/My film_1_2_007_2.0_0001.png"}, firstFrame(t, in))

	in.Facts.Project.Settings = "name = "
	_, err := newStudio().plan(in)
	assert.ErrorContains(t, err, "the settings of the Blender project /home/ann/film cannot be read")
}

func TestTheCameraIsThatOfEachFramesMarker(t *testing.T) {
	in := shot("/tmp/").to("{camera}_#").only("1-5")
	in.Facts.Cameras = []job.CameraCut{{Frame: 2, Name: "A"}, {Frame: 3, Name: "B"}, {Frame: 5, Name: "A"}}
	assert.Equal(t, []string{"A_1.png", "A_2.png", "B_3.png", "B_4.png", "A_5.png"}, names(planned(t, in).Job.Tasks...))

	in.Options.Cameras = []string{"C"}
	assert.Equal(t, []string{"C_3.png"}, firstFrame(t, in.only("3")))
}

func TestTakesThatThePathDoesNotTellApartGetAFolderEach(t *testing.T) {
	in := shot("//out/")
	in.Options.Cameras, in.Options.Layers = []string{"A", "B"}, []string{"x", "y"}
	assert.Equal(t, []string{"A/x/1.png", "A/y/1.png", "B/x/1.png", "B/y/1.png"}, firstFrame(t, in.to("#")))
	assert.Equal(t, []string{"x/A1.png", "y/A1.png", "x/B1.png", "y/B1.png"}, firstFrame(t, in.to("{camera}#")))
}
