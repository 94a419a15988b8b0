package render

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/addon"
	"snail/integration/rig"
	"snail/integration/sshd"
)

// eglDrivers is the variable that lists the EGL drivers of a machine.
const eglDrivers = "__EGL_VENDOR_LIBRARY_FILENAMES"

// withoutEGL makes the host a bare server. The laptop, where references are rendered, keeps Mesa.
var withoutEGL = sshd.Env(eglDrivers, "/nonexistent")

const compositeOnCPU = "import bpy\nfor scene in bpy.data.scenes: scene.render.compositor_device = 'CPU'"

// finding returns the one of this check in a job or a report, or nil.
func finding(job rig.Object, check string) rig.Object {
	for _, each := range job["findings"].([]any) {
		if found := rig.Object(each.(map[string]any)); found["check"] == check {
			return found
		}
	}
	return nil
}

func TestOrdinarySceneRendersOnABareServerAndAnEditSendsLittle(t *testing.T) {
	s := newStudioWith(t, "5.2", "ordinary", withoutEGL)
	require.True(t, strings.HasPrefix(rig.Read(t, s.path("scene.blend")), "\x28\xb5\x2f\xfd"), "it is not compressed")
	render := func() (job rig.Object, crossed int) {
		reference, passes := s.reference("scene.blend"), filepath.Join(t.TempDir(), "passes")
		require.NoError(t, os.Rename(s.path("passes"), passes))
		up, down := s.Relay.Bytes()
		job = s.render("scene.blend")
		upAfter, downAfter := s.Relay.Bytes()
		s.expectFrames(reference, 1, 2)
		require.Len(t, filesIn(t, passes), 2)
		require.Equal(t, filesIn(t, passes), filesIn(t, s.path("passes")))
		for _, name := range filesIn(t, passes) {
			assert.Equal(t, pixels(t, filepath.Join(passes, name)), pixels(t, s.path("passes/"+name)), name)
		}
		return job, int(upAfter - up + downAfter - down)
	}

	job, _ := render()
	assert.Equal(t, []any{"CPU + CPU compositor"}, job["devices"])
	assert.Contains(t, finding(job, "compositor")["message"], "no working EGL")
	assert.Zero(t, job.Int("retried"))
	assert.Empty(t, job["outside"])

	edited := rig.Read(t, filepath.Join(s.outside, "edited.blend"))
	rig.Write(t, s.path("scene.blend"), edited)
	job, crossed := render()
	t.Logf("%d bytes crossed, %d for the inputs, for a file of %d", crossed, job.Int("sent_bytes"), len(edited))
	assert.Less(t, crossed, len(edited)/10)
}

func TestLibraryThatIsPackedOnlyInPartTravels(t *testing.T) {
	newStudio(t, "half_packed").renderUnseen()
}

func TestEssentialsComeFromTheHostsBlender(t *testing.T) {
	t.Parallel()
	for _, version := range addon.TestedBlenders() {
		t.Run(version, func(t *testing.T) {
			s := newStudioWith(t, rig.Build(version), "essentials")
			reference := s.reference("scene.blend")
			for _, file := range []string{"scene.blend", "windows.blend"} {
				s.render(file, "--overwrite")
				s.expectFrames(reference, 1)
			}
			assert.NotContains(t, s.sent(), "datafiles")

			failure := s.Fail("NotFound", "render", "other.blend", "--output", "round/")
			assert.Contains(t, failure["message"], "Smooth by Angle is linked from Blender's Essentials")
			s.render("other.blend", "--accept", "missing", "--output", "round/")
			assert.NotEqual(t, pixels(t, s.path("renders/0001.png")), pixels(t, s.path("round/0001.png")))
		})
	}
}

func TestEveryCompositorMovesToTheCPUWithoutEGL(t *testing.T) {
	s := newStudioWith(t, rig.Default, "compositors", withoutEGL)
	for _, file := range []string{"scene.blend", "edit.blend", "modifier.blend"} {
		job := s.render(file, "--overwrite")
		assert.Contains(t, job.Get("devices.0"), "CPU compositor", file)
		s.expectFrames(s.referenceAfter(compositeOnCPU, file), 1, 2)
	}
	assert.Zero(t, s.render("scene.blend", "--workers", "2", "--overwrite").Int("retried"))
}

func TestCompositorStaysOnTheGPUUnlessTheDeviceIsTheCPU(t *testing.T) {
	s := newStudio(t, "compositors")
	job := s.render("scene.blend")
	assert.Regexp(t, `^CPU \+ GPU compositor on software OpenGL, llvmpipe`, job.Get("devices.0"))
	assert.Empty(t, job["findings"])
	s.expectFrames(s.reference("scene.blend"), 1, 2)

	job = s.render("scene.blend", "--device", "cpu")
	assert.Equal(t, []any{"CPU + CPU compositor"}, job["devices"])
	assert.Contains(t, finding(job, "compositor")["message"], "the job's device is the CPU")
}

func TestEditIsCheckedByTheEnginesOfItsStrips(t *testing.T) {
	s := newStudioWith(t, rig.Default, "edits", withoutEGL)
	reference := s.reference("scene.blend")
	assert.Equal(t, []any{"CPU"}, s.render("scene.blend")["devices"])
	s.expectFrames(reference, 1, 2)

	assert.Contains(t, s.Fail("Unsupported", "render", "workbench.blend")["message"], "BLENDER_WORKBENCH needs")
	assert.Contains(t, s.Fail("Unavailable", "render", "gpu.blend")["message"], "to use a GPU")
	for _, args := range []string{"workbench.blend --engine cycles", "gpu.blend --device cpu"} {
		require.NoError(t, os.RemoveAll(s.path("renders")))
		s.render(strings.Fields(args)...)
		s.expectFrames(reference, 1, 2)
	}
}

func TestColourCardFillsAFrameOfAnotherSize(t *testing.T) {
	s := newStudio(t, "card")
	want := pixels(t, filepath.Join(s.reference("scene.blend"), "0001.png")).At(0, 0)
	assert.Equal(t, []any{"sequencer"}, s.render("scene.blend", "--size", "200x100")["devices"])
	got := pixels(t, s.path("renders/0001.png"))
	assert.Equal(t, []any{want, want}, []any{got.At(0, 0), got.At(199, 99)})
}

func TestBlenderProjectKeepsItsColours(t *testing.T) {
	s := newStudioWith(t, "5.3", "aces_project")
	reference := s.reference("scene.blend")
	s.render("scene.blend")
	s.expectFrames(reference, 1)

	require.NoError(t, os.RemoveAll(s.path("renders")))
	s.open("scene.blend")
	s.Run("jobs", "wait", s.Call("render_job")["id"].(string))
	s.expectFrames(reference, 1)
}

// environmentOf returns the variables that a process was started with.
func environmentOf(t *testing.T, pid int) []string {
	return strings.Split(rig.Read(t, fmt.Sprintf("/proc/%d/environ", pid)), "\x00")
}

func TestOpenScenesJobGetsTheSpareBlender(t *testing.T) {
	s := newStudio(t, "hooked")
	s.Setenv("PYTHON", "allow")
	s.open("scene.blend")
	s.Call("job_warm")
	service := rig.ServicePID(s.Data)
	assert.NotContains(t, "\n"+strings.Join(environmentOf(t, service), "\n"), "\nOCIO=")
	spare, err := exec.Command("pgrep", "-P", strconv.Itoa(service), "-f", "worker.main").Output()
	require.NoError(t, err)

	s.Call("render_job", `{"frames": "1", "allow_scripts": true}`)
	assert.Equal(t, strings.TrimSpace(string(spare)), strconv.Itoa(s.awaitFrame(1)))
}

func TestHostsOwnColourConfigurationIsForItsOpenSceneAlone(t *testing.T) {
	t.Parallel()
	for _, variable := range []string{"OCIO", "BLENDER_OCIO"} {
		t.Run(variable, func(t *testing.T) {
			const config = "ocio://cg-config-v2.2.0_aces-v1.3_ocio-v2.4"
			s := newStudioWith(t, rig.Default, "plain", sshd.Env(variable, config))
			s.render("scene.blend")
			s.expectFrames(s.reference("scene.blend"), 1, 2, 3)

			require.NoError(t, os.RemoveAll(s.path("renders")))
			s.open("scene.blend")
			s.Run("jobs", "wait", s.Call("render_job")["id"].(string))
			s.Env = append(s.Env, "OCIO="+config)
			s.expectFrames(s.reference("scene.blend"), 1, 2, 3)
		})
	}
}

func TestNewerFileGetsAdviceThatWorksAndAWarning(t *testing.T) {
	s := newStudioWith(t, "5.2", "passes")
	use := func(blender rig.Build) {
		rig.Write(
			t,
			filepath.Join(s.Home, ".snail/hosts.yaml"),
			fmt.Sprintf("hosts: {box: {blender: %q}}", blender.Program(t)),
		)
	}
	use(rig.Executable)
	hint := s.Fail("Unsupported", "render", "scene.blend", "--accept", "version")["hint"]
	assert.Contains(t, hint, "cannot open the file at all")

	use("4.5")
	assert.Contains(
		t,
		s.Fail("Unsupported", "render", "scene.blend")["hint"],
		"point the `blender` setting of box at a Blender 5.2",
	)
	job := s.render("scene.blend", "--accept", "version")
	assert.Equal(t, "warning", finding(job, "version")["level"])
	assert.Contains(t, finding(job, "version")["message"], "File Output nodes write no passes")
	assert.Equal(t, []any{"renders/scene/shot_0001.png", "renders/scene/shot_0002.png"}, job["arrived"])

	use("5.2")
	job = s.render("scene.blend")
	assert.Nil(t, finding(job, "version"))
	assert.Contains(t, job["arrived"], "passes/Image0001.exr")
}
