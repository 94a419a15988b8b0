package render

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// renderUnseen renders scene.blend on a host that cannot read the laptop's files, and checks it against a local
// render. Every file outside the project must be named in the output.
func (s *studio) renderUnseen() {
	t := s.T
	reference, before := s.reference("scene.blend"), rig.Read(t, s.path("scene.blend"))

	// The laptop's files move away, and appear at their paths only for snail, in a mount namespace of its own.
	hidden := t.TempDir()
	for _, folder := range []string{s.Project, s.outside} {
		require.NoError(t, os.Rename(folder, filepath.Join(hidden, filepath.Base(folder))))
		require.NoError(t, os.Mkdir(folder, 0o755))
	}
	script := `mount --bind "$1/shot" "$HOME/shot" && mount --bind "$1/assets" "$HOME/assets" && cd "$HOME/shot" &&
		exec "$2" render scene.blend`
	cmd := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", hidden, rig.Binary)
	cmd.Env = s.Env
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Empty(t, filesIn(t, s.outside), "the host can read the laptop's files")

	s.Project = filepath.Join(hidden, "shot")
	s.expectFrames(reference, 1, 2, 3)
	assert.True(t, before == rig.Read(t, s.path("scene.blend")), "the user's file changed")
	outside := filesIn(t, filepath.Join(hidden, "assets"))
	require.NotEmpty(t, outside)
	for _, name := range outside {
		assert.Contains(t, string(output), "from outside the project: "+filepath.Join(s.outside, name)+"\n")
	}
}

func TestSceneTravelsWhole(t *testing.T) {
	onEveryBlender(t, "whole", func(t *testing.T, s *studio) {
		s.renderUnseen()
		assert.Contains(t, s.sent(), "blendcache_scene/")
		assert.NotContains(t, s.sent(), "unrelated")
	})
}

func TestRarerKindsOfFileTravel(t *testing.T) { newStudio(t, "extras").renderUnseen() }

func TestExternalBakesAndVolumesTravel(t *testing.T) {
	newStudioWith(t, rig.Executable, "smoke").renderUnseen()
}

func TestEachGPUOfTheBestBackendGetsAWorker(t *testing.T) {
	s := newStudio(t, "two_gpus")
	release := s.sign("hold-1")
	id := s.detach()
	assert.NotEqual(t, s.awaitFrame(1), s.awaitFrame(4))
	release()
	assert.Equal(t, []any{"A (CUDA)", "B (CUDA)"}, s.Run("jobs", "wait", id, "--json").JSON()["devices"])
	assert.Equal(
		t,
		[]any{"A (HIP), B (HIP)"},
		s.render("scene.blend", "--allow-scripts", "--device", "hip", "--workers", "1")["devices"],
	)
}

func TestSmallEditOfCompressedSceneSendsLittle(t *testing.T) {
	s := newStudio(t, "crowd")
	first := s.render("scene.blend").Int("sent_bytes")
	rig.Write(t, s.path("scene.blend"), rig.Read(t, filepath.Join(s.outside, "edited.blend")))
	before, _ := s.Relay.Bytes()
	s.render("scene.blend")
	after, _ := s.Relay.Bytes()
	assert.Greater(t, first, 1_000_000)
	assert.Less(t, int(after-before), first/10)
	s.expectFrames(s.reference("scene.blend"), 1)
}

func TestChecksStopAJobBeforeItRenders(t *testing.T) {
	s := newStudio(t, "faulty")
	const secret = "the secret of this laptop"
	rig.Write(t, filepath.Join(s.outside, "key"), secret)
	rig.Write(t, s.path(".env"), secret)
	require.NoError(t, os.Symlink(filepath.Join(s.outside, "key"), s.path("innocent.png")))
	empty := strings.Repeat("\x00", 28)
	rig.Write(t, s.path("future.blend"), "BLENDER17-01v0902REND"+empty+"ENDB"+empty)
	rig.Write(t, s.path("notes.blend"), "version https://git-lfs")
	rig.Write(t, s.path("cut.blend"), rig.Read(t, s.path("gpu.blend"))[:30_000])

	for _, c := range []struct{ kind, says, args string }{
		{"NotFound", `shot/textures/lost\.png is missing \(image Lost\)`, "missing.blend"},
		{"NotFound", `plates/002\.png is missing`, "gap.blend"},
		{"NotFound", `002\.png is missing \([^)]*\), like 6 more of its files$`, "gaps.blend --frames 1-9"},
		{"NotFound", `key stays home: it is outside the project.*innocent\.png stays home|innocent\.png stays home.*key stays`, "greedy.blend"},
		{"BadRequest", "has no camera", "blind.blend"},
		{"Unavailable", "to use a GPU", "gpu.blend"},
		{"Forbidden", "the driver of location on Cube", "driver.blend"},
		{"Unsupported", "renders with LUXCORE", "addon.blend"},
		{"Unsupported", `saved by Blender 9\.2, and box has Blender \d\.\d`, "future.blend"},
		{"BadRequest", "is not a .blend file", "notes.blend"},
		{"Corrupt", "damaged or cut short", "cut.blend"},
		{"NotFound", "there is no nothing.blend", "nothing.blend"},
		{"NotFound", `no camera "Camra"`, "workbench.blend --camera Camra"},
		{"BadRequest", "samples must be at least 1", "gpu.blend --samples 0"},
		{"BadRequest", "even size", "gpu.blend --device cpu --video --size 33x33"},
		{"DiskFull", "[TP]B before compression, and the disk of box", "gpu.blend --device cpu --size 60000x60000 --frames 1-100000"},
	} {
		failure := s.Fail(c.kind, append([]string{"render"}, strings.Fields(c.args)...)...)
		assert.Regexp(t, c.says, failure["message"], c.args)
	}
	s.Start("render", "gpu.blend", "--frames", "9-1").Expect(2)
	s.Start("render", "gpu.blend", "--size", "big").Expect(2)

	assert.NoDirExists(t, s.path("renders"))
	for _, name := range filesIn(t, filepath.Join(s.Data, "jobs")) {
		assert.True(t, strings.HasPrefix(name, ".inputs/"), "%s was left behind", name)
		assert.NotContains(t, rig.Read(t, filepath.Join(s.Data, "jobs", name)), secret, name)
	}
}

func TestEachCheckHasAWayOut(t *testing.T) {
	s := newStudio(t, "faulty")
	for _, args := range []string{
		"missing.blend --accept missing", "gpu.blend --device cpu", "gpu.blend --accept gpu",
		"addon.blend --engine cycles",
	} {
		job := s.render(append(strings.Fields(args), "--frames", "1", "--overwrite")...)
		assert.Equal(t, []any{"CPU"}, job["devices"], args)
	}
	require.NoError(t, os.RemoveAll(s.path("renders")))
	s.render("driver.blend", "--allow-scripts")
	s.expectFrames(s.reference("driver.blend", "--enable-autoexec"), 1, 2, 3)
	job := s.render("workbench.blend", "--overwrite", "--device", "gpu", "--accept", "gpu")
	assert.Contains(t, job.Get("devices.0"), "BLENDER_WORKBENCH on software OpenGL")
}

func TestBlenderWithoutADenoiserSaysSo(t *testing.T) {
	s := newStudioWith(t, rig.Executable, "denoised")
	assert.Contains(t, s.Fail("Unsupported", "render", "scene.blend")["message"], "no OpenImageDenoise")
	assert.Equal(t, []any{"CPU"}, s.render("scene.blend", "--denoise=false")["devices"])
}

func TestEngineThatCannotStartIsNamed(t *testing.T) {
	t.Parallel()
	s := furnish(rig.Local(t))
	s.build("faulty")
	s.Env = append(s.Env, eglDrivers+"=/nonexistent")
	failure := s.Fail("Unsupported", "render", "workbench.blend")
	assert.Contains(t, failure["message"], "BLENDER_WORKBENCH needs")
	assert.Contains(t, failure["hint"], "EGL")
}

const colourConfig = `ocio_profile_version: 1
search_path: luts
roles: {scene_linear: Linear, reference: Linear, default: Linear, data: Linear, color_picking: Linear,
  texture_paint: Linear, default_byte: Linear, default_float: Linear, default_sequencer: Linear}
displays:
  sRGB:
    - !<View> {name: Standard, colorspace: Linear}
    - !<View> {name: House, colorspace: Inverted}
colorspaces:
  - !<ColorSpace> {name: Linear}
  - !<ColorSpace>
    name: Inverted
    from_reference: !<FileTransform> {src: invert.cube, interpolation: linear}
`

func TestColourConfigurationTravels(t *testing.T) {
	t.Parallel()
	s := furnish(rig.Remote(t))
	config := filepath.Join(s.outside, "house.ocio")
	rig.Write(t, config, colourConfig)
	rig.Write(t, filepath.Join(s.outside, "luts/invert.cube"), "LUT_1D_SIZE 2\n1 1 1\n0 0 0\n")
	without := s.Env
	s.Env = append(s.Env[:len(s.Env):len(s.Env)], "OCIO="+config)
	build := exec.Command(rig.Blender(t), "-b", "--factory-startup", "--python-exit-code", "1", "--python-expr", scenes,
		"--", "coloured", s.Project, s.outside)
	build.Env = s.Env
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	reference := s.reference("scene.blend")

	id := s.detach()
	require.NoError(t, os.RemoveAll(s.outside))
	s.Run("jobs", "wait", id)
	s.expectFrames(reference, 1)

	s.Env = without
	assert.Contains(t, s.Fail("Unsupported", "render", "scene.blend")["message"], `the view "House" is not in`)
}

func TestPassesAndOverrides(t *testing.T) { onEveryBlender(t, "passes", passesAndOverrides) }

func passesAndOverrides(t *testing.T, s *studio) {
	job := s.render("scene.blend")
	assert.Equal(t, []any{
		"passes/Image0001.exr", "passes/Image0002.exr",
		"renders/scene/layers_0001.exr", "renders/scene/layers_0002.exr",
		"renders/scene/shot_0001.png", "renders/scene/shot_0002.png",
	}, job["arrived"])
	assert.Empty(t, filesIn(t, s.outside), "the worker wrote outside its job")

	job = s.render("scene.blend", "--frames", "2", "--camera", "Camera", "--camera", "Side", "--layer", "ViewLayer",
		"--size", "20x10", "--samples", "1", "--output", "out/{scene}_{layer}_{camera}_##")
	front := pixels(t, s.path("out/Scene_ViewLayer_Camera_02.png"))
	side := pixels(t, s.path("out/Scene_ViewLayer_Side_02.png"))
	assert.Equal(t, "(20,10)", side.Bounds().Size().String())
	assert.NotEqual(t, front, side)
	assert.Contains(t, job["arrived"], "out/Side/Image0002.exr")

	s.render("scene.blend", "--frames", "1", "--size", "50%", "--output", "still.jpg")
	assert.True(t, strings.HasPrefix(rig.Read(t, s.path("still.jpg")), "\xff\xd8"))
	s.render("scene.blend", "--frames", "1", "--format", "tiff", "--depth", "16", "--output", "deep/")
	assert.FileExists(t, s.path("deep/0001.tif"))
	assert.Contains(
		t,
		s.Fail("BadRequest", "render", "scene.blend", "--scene", "Other", "--denoise=false")["message"],
		"Other has no camera",
	)
}

// describeMovie returns a movie's frames, rate, and whether it is loud, and checks its last picture against a frame.
func describeMovie(t *testing.T, movie, lastFrame string) string {
	_, line, _ := strings.Cut(rig.Build("5.2").Script(t, `
import bpy, sys, numpy
movie, frame, scratch = sys.argv[-3:]
scene = bpy.context.scene
strips = scene.sequence_editor_create().strips
video, _ = strips.new_movie("v", movie, 1, 1), strips.new_sound("a", movie, 2, 1)
bpy.ops.sound.mixdown(filepath=scratch + "/a.wav", container="WAV", codec="PCM", format="S16")
loud = numpy.fromfile(scratch + "/a.wav", numpy.int16)[100:].max() > 8000
scene.render.resolution_x, scene.render.resolution_y, scene.view_settings.view_transform = 48, 32, "Standard"
scene.frame_current, scene.render.filepath = video.content_duration, scratch + "/last.png"
bpy.ops.render.render(write_still=True)
a, b = (numpy.array(bpy.data.images.load(path).pixels) for path in (scene.render.filepath, frame))
print("MOVIE", video.content_duration, round(video.fps), loud, abs(a - b).mean() < 0.02, "END")
`, movie, lastFrame, t.TempDir()), "MOVIE ")
	line, _, _ = strings.Cut(line, " END")
	return line
}

func TestMovieIsEncodedOnceFromAllWorkersFrames(t *testing.T) {
	onEveryBlender(t, "movie", encodeMovies)
}

func encodeMovies(t *testing.T, s *studio) {
	job := s.render("scene.blend", "--workers", "2")
	require.Len(t, job["arrived"], 11, fmt.Sprint(job))
	assert.Equal(t, "10 10 True True", describeMovie(t, s.path("renders/0001-0010.mp4"), s.path("renders/0010.png")))

	s.render("scene.blend", "--frames", "1-4", "--output", "cut.webm")
	assert.Equal(t, "4 10 True True", describeMovie(t, s.path("cut.webm"), s.path("cut_frames/0004.png")))
}
