// Package render tests render jobs with the real binary, sshd, Blender and Slurm. The Python files build the scenes.
package render

import (
	"fmt"
	"image"
	"image/png"
	"io/fs"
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

// findScenes lets Python import this package's files and the oracle's kit.py. A test starts in its package's folder.
const findScenes = `import sys; sys.dont_write_bytecode = True; sys.path[:0] = [".", "../oracle"]; `

// scenes runs one function of scenes.py, recent.py or core.py.
const scenes = findScenes + `import core, recent, scenes; (vars(scenes) | vars(recent) | vars(core))[scenes.name]()`

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// A studio is a rig whose project holds one of the scenes.
type studio struct {
	*rig.Rig
	// outside is a folder of the laptop that is not in the project.
	outside string
}

func newStudio(t *testing.T, scene string) *studio { return newStudioWith(t, rig.Default, scene) }

func newStudioWith(t *testing.T, blender rig.Build, scene string, options ...sshd.Option) *studio {
	t.Parallel()
	s := furnish(blender.Remote(t, options...))
	s.build(scene)
	return s
}

// onEveryBlender runs a test on each tested version, and on the executable, which is the oldest.
func onEveryBlender(t *testing.T, scene string, test func(*testing.T, *studio)) {
	t.Parallel()
	for _, name := range append(addon.TestedBlenders(), string(rig.Executable)) {
		t.Run(name, func(t *testing.T) { test(t, newStudioWith(t, rig.Build(name), scene)) })
	}
}

func furnish(r *rig.Rig) *studio {
	s := &studio{r, filepath.Join(r.Home, "assets")}
	require.NoError(r.T, os.Mkdir(s.outside, 0o755))
	return s
}

func (s *studio) build(scene string) { s.Build.Script(s.T, scenes, scene, s.Project, s.outside) }

func (s *studio) path(name string) string { return filepath.Join(s.Project, name) }

// reference renders with Blender alone, and returns the folder of the frames.
func (s *studio) reference(file string, options ...string) string {
	return s.referenceAfter("", file, options...)
}

// referenceAfter is [studio.reference] with some Python run on the scene first.
func (s *studio) referenceAfter(python, file string, options ...string) string {
	folder := s.T.TempDir()
	args := append([]string{"-b", "--factory-startup"}, options...)
	args = append(args, s.path(file), "--python-expr", python+"\n", "-o", folder+"/", "-F", "PNG", "-a")
	cmd := exec.Command(s.Build.Program(s.T), args...)
	cmd.Env = s.Env
	output, err := cmd.CombinedOutput()
	require.NoError(s.T, err, "%s", output)
	return folder
}

func pixels(t testing.TB, path string) image.Image {
	t.Helper()
	picture, err := png.Decode(strings.NewReader(rig.Read(t, path)))
	require.NoError(t, err, path)
	return picture
}

// expectFrames checks that renders/ holds exactly these frames, each with the pixels of the reference's.
func (s *studio) expectFrames(reference string, frames ...int) {
	s.T.Helper()
	var names []string
	for _, frame := range frames {
		name := fmt.Sprintf("%04d.png", frame)
		names = append(names, name)
		same := assert.ObjectsAreEqual(
			pixels(s.T, filepath.Join(reference, name)),
			pixels(s.T, s.path("renders/"+name)),
		)
		assert.True(s.T, same, "%s differs from a local render", name)
	}
	assert.Equal(s.T, names, filesIn(s.T, s.path("renders")))
}

// sent lists the files that the host was sent for its jobs.
func (s *studio) sent() string {
	return strings.Join(filesIn(s.T, filepath.Join(s.Data, "jobs/.inputs")), "\n")
}

func upTo(last int) (frames []int) {
	for frame := 1; frame <= last; frame++ {
		frames = append(frames, frame)
	}
	return frames
}

func filesIn(t testing.TB, folder string) (names []string) {
	require.NoError(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return nil
	}))
	return names
}

func (s *studio) render(args ...string) rig.Object {
	s.T.Helper()
	return s.Run(append([]string{"render", "--json"}, args...)...).JSON()
}

// detach queues scene.blend with its hooks running, and returns the job's id.
func (s *studio) detach(args ...string) string {
	s.T.Helper()
	p := s.Run(append([]string{"render", "scene.blend", "--detach", "--allow-scripts"}, args...)...)
	return strings.TrimSpace(p.Stdout.String())
}

func (s *studio) status(id string) rig.Object {
	s.T.Helper()
	return s.Run("jobs", "status", id, "--json").JSON()
}

// sign leaves a file for the scene's hooks, and returns what takes it away. That also happens when the test ends.
func (s *studio) sign(name string) (remove func()) {
	path := filepath.Join(s.outside, name)
	rig.Write(s.T, path, "")
	remove = func() { _ = os.Remove(path) } // The hooks take some signs away themselves.
	s.T.Cleanup(remove)
	return remove
}

// A beginning is one start of one frame, as the hooks recorded it.
type beginning struct {
	frame, pid     int
	slurmJob, home string
}

func (s *studio) begun() (all []beginning) {
	text, _ := os.ReadFile(filepath.Join(s.outside, "begun")) // There is none before the first frame.
	for line := range strings.Lines(string(text)) {
		if fields := strings.SplitN(strings.TrimSpace(line), " ", 4); len(fields) == 4 {
			frame, _ := strconv.Atoi(fields[0])
			pid, _ := strconv.Atoi(fields[1])
			all = append(all, beginning{frame, pid, fields[2], fields[3]})
		}
	}
	return all
}

// awaitFrame waits until a worker has begun a frame, and returns that worker's process.
func (s *studio) awaitFrame(frame int) (pid int) {
	s.T.Helper()
	rig.Eventually(s.T, fmt.Sprintf("frame %d is begun", frame), func() bool {
		for _, b := range s.begun() {
			if b.frame == frame {
				pid = b.pid
			}
		}
		return pid != 0
	})
	return pid
}

func (s *studio) framesBegun() (frames []int) {
	for _, b := range s.begun() {
		frames = append(frames, b.frame)
	}
	return frames
}

func (s *studio) awaitFile(path string) {
	s.T.Helper()
	rig.Eventually(s.T, path+" exists", func() bool {
		_, err := os.Stat(path)
		return err == nil
	})
}
