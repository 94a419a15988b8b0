package render

import (
	"fmt"
	"image/png"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
	"snail/integration/sshd"
	"snail/transfer"
)

// shotsScript runs one function of shots.py.
const shotsScript = findScenes + `import scenes, shots; vars(shots)[scenes.name]()`

// shotsBuilt guards the folder of shots.py's scenes and pictures. It lies beside the binary, and goes with it.
var shotsBuilt sync.Once

func shotsFolder() string { return filepath.Join(filepath.Dir(rig.Binary), "shots") }

// A shoot is a studio that takes its scenes from shots.py, and knows each of their frames by its pixels.
type shoot struct{ *studio }

func newShoot(t *testing.T) *shoot { return newShootWith(t, rig.Default) }

func newShootWith(t *testing.T, blender rig.Build) *shoot {
	t.Parallel()
	shotsBuilt.Do(func() { rig.Script(t, shotsScript, "build", shotsFolder(), t.TempDir()) })
	s := &shoot{furnish(blender.Remote(t))}
	s.showSigns(s.Server)
	return s
}

func (s *shoot) showSigns(server *sshd.Server) {
	require.NoError(s.T, os.Symlink(s.outside, filepath.Join(server.Home, "signs")))
}

// addSecond gives the laptop a host called second.
func (s *shoot) addSecond() (*sshd.Server, *sshd.Relay) {
	server, relay := s.addHost("second")
	s.showSigns(server)
	return server, relay
}

// in returns the same laptop with another working directory.
func (s *shoot) in(folder string) *shoot {
	require.NoError(s.T, os.MkdirAll(folder, 0o755))
	moved := *s.Rig
	moved.Project, moved.Twin = folder, filepath.Join(s.Data, "files", filepath.Base(folder))
	return &shoot{&studio{&moved, s.outside}}
}

// run is a subtest in a new project on the same laptop, whose hooks have recorded nothing yet.
func (s *shoot) run(name string, test func(*testing.T, *shoot)) {
	s.T.(*testing.T).Run(name, func(t *testing.T) {
		own := s.in(filepath.Join(s.Home, filepath.Base(t.Name())))
		own.T = t
		require.NoError(t, os.RemoveAll(filepath.Join(s.outside, "begun")))
		test(t, own)
	})
}

// otherLaptop returns one that knows the host box, and has an empty project of the same name.
func (s *shoot) otherLaptop() *shoot {
	home := s.T.TempDir()
	s.Server.AddHost(s.T, home, "box", s.Relay.Addr)
	other := s.in(filepath.Join(home, filepath.Base(s.Project)))
	other.Home, other.Env = home, []string{"HOME=" + home, "PATH=" + s.Build.Path(s.T), rig.NoDaemon}
	other.Setenv("BRIDGE__TUNNEL__HOST", "box")
	return other
}

// save puts one of shots.py's scenes into the project. As Blender does, it replaces the file that is there.
func (s *shoot) save(scene, name string) {
	rig.Write(s.T, s.path(name)+"@", rig.Read(s.T, filepath.Join(shotsFolder(), scene+".blend")))
	require.NoError(s.T, os.Rename(s.path(name)+"@", s.path(name)))
}

// allowOutputIn lists a folder under output_folders until the test ends.
func (s *shoot) allowOutputIn(folder string) {
	hosts := filepath.Join(s.Home, ".snail/hosts.yaml")
	rig.Write(s.T, hosts, fmt.Sprintf("output_folders: [%q]\n", folder))
	s.T.Cleanup(func() { require.NoError(s.T, os.Remove(hosts)) })
}

// A listing says what each file in a folder holds: a frame such as "red 2", the size of another picture, or its text.
type listing map[string]string

// sequence lists these frames of a colour under the names that a format gives them.
func sequence(format, colour string, frames ...int) listing {
	files := listing{}
	for _, frame := range frames {
		files[fmt.Sprintf(format, frame)] = fmt.Sprint(colour, " ", frame)
	}
	return files
}

// three lists the scene's own three frames, as in prefix0001.png.
func three(prefix, colour string) listing { return sequence(prefix+"%04d.png", colour, 1, 2, 3) }

func (s *shoot) contentOf(path string) string {
	text := rig.Read(s.T, path)
	picture, err := png.Decode(strings.NewReader(text))
	if err != nil {
		return text[:min(len(text), 20)]
	}
	references, err := fs.Glob(os.DirFS(shotsFolder()), "*.png")
	require.NoError(s.T, err)
	for _, name := range references {
		if assert.ObjectsAreEqual(pixels(s.T, filepath.Join(shotsFolder(), name)), picture) {
			return strings.TrimSuffix(name, ".png")
		}
	}
	return picture.Bounds().Size().String()
}

// expect checks that a folder holds just these files. A relative one is in the project, and a later listing wins.
func (s *shoot) expect(folder string, listings ...listing) {
	s.T.Helper()
	if !filepath.IsAbs(folder) {
		folder = s.path(folder)
	}
	want, got := listing{}, listing{}
	for _, files := range listings {
		maps.Copy(want, files)
	}
	// A snail that is killed as it writes leaves a partial file, which a transfer clears after a week.
	for _, name := range slices.DeleteFunc(filesIn(s.T, folder), transfer.IsPartial) {
		got[name] = s.contentOf(filepath.Join(folder, name))
	}
	assert.Equal(s.T, want, got, folder)
}

// expectMovie checks the colour of each of a movie's frames.
func (s *shoot) expectMovie(name, colours string) {
	s.T.Helper()
	printed := rig.Build("5.2").Script(s.T, shotsScript, "movie_colours", s.path(name), s.T.TempDir())
	assert.Contains(s.T, printed, "COLOURS "+colours+" END")
}

// traces lists what jobs have left on the laptop and on box, apart from the store of inputs.
func (s *shoot) traces() (names []string) {
	state := filepath.Join(s.Home, ".snail/state")
	for _, pattern := range []string{state + "/jobs/*.json", state + "/plans/*", s.Data + "/jobs/[^.]*"} {
		found, err := filepath.Glob(pattern)
		require.NoError(s.T, err)
		names = append(names, found...)
	}
	return append(names, filesIn(s.T, s.Project)...)
}

// refused runs `snail render`, which must fail before its first frame and leave nothing. It returns what was printed.
func (s *shoot) refused(kind string, args ...string) string {
	s.T.Helper()
	traces, begun := s.traces(), s.begun()
	failure := s.Fail(kind, slices.Concat([]string{"render", "--allow-scripts"}, args)...)
	assert.Equal(s.T, traces, s.traces(), "something was left behind")
	assert.Equal(s.T, begun, s.begun(), "a frame was begun")
	return fmt.Sprint(failure["message"], "\n", failure["hint"])
}

// obey runs the first command that a text tells the user to run.
func (s *shoot) obey(text any) *rig.Process {
	s.T.Helper()
	command := regexp.MustCompile("`snail ([^`]+)`").FindStringSubmatch(fmt.Sprint(text))
	require.NotNil(s.T, command, "there is no command in: %s", text)
	return s.Run(strings.Fields(command[1])...)
}

// said is what a command that must succeed prints.
func (s *shoot) said(args ...string) string {
	s.T.Helper()
	p := s.Run(args...)
	return p.Stdout.String() + p.Stderr.String()
}

// awaitRendered waits until the hosts have so many of a job's frames, and fetches none.
func (s *shoot) awaitRendered(id string, frames int) {
	s.T.Helper()
	rig.Eventually(s.T, "the hosts have rendered", func() bool { return s.status(id).Int("rendered") == frames })
}

// awaitEnd waits until a job has ended on its host, and fetches nothing.
func (s *shoot) awaitEnd(id string) {
	s.T.Helper()
	rig.Eventually(s.T, "the job ends", func() bool { return s.status(id)["state"] == "finished" })
}

// signOn is [studio.sign] for one host's workers.
func (s *shoot) signOn(server *sshd.Server, name string) (remove func()) {
	return (&studio{s.Rig, server.Home}).sign(name)
}
