//go:build linux

package soak

import (
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"snail/integration/rig"
)

const sceneFrames = 8

// The saboteur must not be able to use up a frame's retries.
const retries = "50"

// turningCube saves a scene whose frames all differ, and renders them with Blender alone.
const turningCube = `
import bpy, sys
scene, (file, reference, frames) = bpy.context.scene, sys.argv[-3:]
scene.render.engine, scene.frame_end = "CYCLES", int(frames)
scene.render.resolution_x, scene.render.resolution_y = 48, 32
scene.cycles.samples, scene.cycles.use_denoising = 2, False
bpy.data.objects["Cube"].driver_add("rotation_euler", 2).driver.expression = "frame / 10"
bpy.ops.wm.save_as_mainfile(filepath=file)
scene.render.filepath = reference + "/"
bpy.ops.render.render(animation=True)
`

// jobs renders one small job after another, each into a folder of its own.
type jobs struct {
	*soak
	rng       *rand.Rand
	server    *server
	reference string
	submitted int
	// open are the jobs whose frames have not been checked, by their folder in the project.
	open map[string]job
	// checked are the folders to remove once their jobs are pruned, which needs their frames to be here.
	checked []string
}

type job struct {
	first, last int
	// accepted says that snail acknowledged it. Otherwise it may have been queued or not.
	accepted bool
}

func newJobs(s *soak, m *server) *jobs {
	j := &jobs{soak: s, rng: dice("jobs"), server: m, reference: s.T.TempDir(), open: map[string]job{}}
	rig.Script(s.T, turningCube, filepath.Join(s.Project, "scene.blend"), j.reference, fmt.Sprint(sceneFrames))
	return j
}

func (j *jobs) actors() []func() {
	return []func(){func() {
		j.submit()
		j.collect()
	}}
}

func (j *jobs) settle() {
	j.await(func() string {
		if j.collect() {
			return ""
		}
		return "the jobs have not come home"
	})
	for folder, each := range j.open {
		if each.accepted || exists(filepath.Join(j.Project, folder)) {
			j.fail("the host has forgotten the job for %s", folder)
		}
	}
	clear(j.open)
}

func (j *jobs) submit() {
	j.submitted++
	first := 1 + j.rng.IntN(sceneFrames)
	last, folder := first+j.rng.IntN(sceneFrames+1-first), fmt.Sprint("renders/job-", j.submitted)
	frames, output, workers := fmt.Sprintf("%d-%d", first, last), folder+"/####", pick(j.rng, "1", "1", "2")
	args := []string{"render", "scene.blend", "--frames", frames, "--output", output}
	args = append(args, "--retries", retries, "--workers", workers)
	var o outcome
	switch j.rng.IntN(3) {
	case 0:
		o = j.server.call("blender_render_job",
			fmt.Sprintf(`{"file": "scene.blend", "frames": %q, "output": %q, "retries": %s}`, frames, output, retries))
	case 1:
		o = j.cli(append(args, "--detach")...)
	default:
		if o = j.cli(args...); o.kind == "" {
			j.inspect(folder, job{first: first, last: last})
		}
	}
	j.open[folder] = job{first, last, j.expect(o)}
}

// collect fetches every job that the host has, checks its frames, and clears it away at both ends.
func (j *jobs) collect() bool {
	if !j.expect(j.cli("jobs", "wait")) {
		return false
	}
	listed := j.cli("jobs")
	if !j.expect(listed) {
		return false
	}
	all, _ := listed.Get("jobs").([]any)
	for _, each := range all {
		status := rig.Object(each.(map[string]any))
		if status["state"] != "finished" || status.Int("unfetched") > 0 {
			// A killed snail's request can queue its job after the wait has begun.
			j.note("a job is not home after `jobs wait`: %v", status)
			return false
		}
		for folder, each := range j.open {
			if strings.Contains(fmt.Sprint(status["output"]), folder+"/") {
				j.inspect(folder, each)
				j.checked = append(j.checked, folder)
				j.count("jobs: finished and checked")
				delete(j.open, folder)
			}
		}
		if !j.expect(j.cli("jobs", "prune", fmt.Sprint(status["id"]))) {
			return false
		}
	}
	for _, folder := range j.checked {
		j.ok(os.RemoveAll(filepath.Join(j.Project, folder)))
	}
	j.checked = nil
	return true
}

func (j *jobs) inspect(folder string, each job) {
	for frame := each.first; frame <= each.last; frame++ {
		name := fmt.Sprintf("%04d.png", frame)
		got, want := j.pixels(filepath.Join(j.Project, folder, name)), j.pixels(filepath.Join(j.reference, name))
		if !reflect.DeepEqual(got, want) {
			j.fail("%s/%s differs from a local render", folder, name)
		}
	}
}

func (j *jobs) pixels(path string) image.Image {
	file, err := os.Open(path)
	if !j.ok(err) {
		return nil
	}
	defer file.Close()
	picture, err := png.Decode(file)
	j.ok(err)
	return picture
}
