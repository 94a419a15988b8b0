// Package upgrade tests that what the first release stored opens in this one.
//
// It builds that release from the repository's history, has it render, and then goes on with today's binary.
package upgrade

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
	"snail/integration/sshd"
)

const (
	firstRelease = "68f70aa885df04ee1fc09fc5fd403500a44548e5"
	// blender is the latest that the first release renders with.
	blender rig.Build = "4.5"
)

//go:embed scenes.py
var scenes string

var oldBinary string

func TestMain(m *testing.M) { os.Exit(run(m)) }

func run(m *testing.M) int {
	folder, err := os.MkdirTemp("", "snail first release ")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder) //nolint:errcheck // It is only a temporary folder.
	oldBinary = filepath.Join(folder, "snail")
	if err := buildFirstRelease(folder); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return rig.Main(m)
}

func buildFirstRelease(folder string) error {
	archive := filepath.Join(folder, "source.tar")
	if output, err := exec.Command("git", "-C", "../..", "archive", "-o", archive, firstRelease).
		CombinedOutput(); err != nil {
		return fmt.Errorf("these tests build commit %.7s, which this checkout lacks: %w\n%s"+
			"use a clone with its history, or run `git fetch --unshallow`", firstRelease, err, output)
	}
	for _, argv := range [][]string{{"tar", "-xf", archive}, {"go", "build", "-o", oldBinary, "./cmd/snail"}} {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir = folder
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("building commit %.7s: %w\n%s", firstRelease, err, output)
		}
	}
	return nil
}

// A studio has both releases. The rig's methods run today's, whose first command upgrades the host.
type studio struct {
	*rig.Rig
	signs string
}

func newStudio(t *testing.T) *studio {
	t.Parallel()
	s := &studio{Rig: blender.Remote(t), signs: t.TempDir()}
	blender.Script(t, scenes, s.Project, s.signs)
	return s
}

// addHost gives the laptop one more machine, and returns its data directory.
func (s *studio) addHost(name string) string {
	server := sshd.Start(s.T, sshd.Env("PATH", blender.Path(s.T)))
	server.AddHost(s.T, s.Home, name, server.Addr)
	data := filepath.Join(server.Home, ".snail")
	s.T.Cleanup(func() { rig.StopService(s.T, data) })
	return data
}

// old runs the first release, which must succeed.
func (s *studio) old(args ...string) rig.Object {
	s.T.Helper()
	var result rig.Object
	var stdout, stderr bytes.Buffer
	cmd := s.Command(append(args, "--json")...)
	cmd.Env = slices.DeleteFunc(slices.Clone(cmd.Env), func(pair string) bool { return pair == rig.NoDaemon })
	cmd.Path, cmd.Stdout, cmd.Stderr = oldBinary, &stdout, &stderr
	require.NoError(s.T, cmd.Run(), "%q\n%s%s", args, &stdout, &stderr)
	require.NoError(s.T, json.Unmarshal(stdout.Bytes(), &result), "%s", &stdout)
	return result
}

// oldRender renders with the first release, and returns the job's id.
func (s *studio) oldRender(args ...string) string {
	s.T.Helper()
	return s.old(append([]string{"render", "--allow-scripts"}, args...)...)["id"].(string)
}

// oldAwait waits until the first release has a job in a state, and fetches nothing.
func (s *studio) oldAwait(id, state string) string {
	s.T.Helper()
	rig.Eventually(s.T, "the job is "+state, func() bool { return s.old("jobs", "status", id)["state"] == state })
	return id
}

func (s *studio) oldUnfetched(args ...string) string {
	s.T.Helper()
	return s.oldAwait(s.oldRender(append(args, "--detach")...), "finished")
}

func (s *studio) jobs(args ...string) rig.Object {
	s.T.Helper()
	return s.Run(append([]string{"jobs", "--json"}, args...)...).JSON()
}

// expect checks a job's state and counts, and whether it is said to be verified.
func (s *studio) expect(job rig.Object, state string, rendered, fetched int, verified bool) {
	s.T.Helper()
	got := []any{job["state"], job.Int("rendered"), job.Int("fetched"), job["verified"]}
	assert.Equal(s.T, []any{state, rendered, fetched, verified}, got, "%v", job)
}

// sign leaves a file for the scenes' hooks, and returns what takes it away. That also happens when the test ends.
func (s *studio) sign(name string) (remove func()) {
	path := filepath.Join(s.signs, name)
	rig.Write(s.T, path, "")
	remove = func() { require.NoError(s.T, os.RemoveAll(path)) }
	s.T.Cleanup(remove)
	return remove
}

// awaitWorker waits until a process has left its id in a sign.
func (s *studio) awaitWorker(sign string) (pid int) {
	s.T.Helper()
	rig.Eventually(s.T, sign, func() bool {
		text, _ := os.ReadFile(filepath.Join(s.signs, sign))
		pid, _ = strconv.Atoi(string(text))
		return pid != 0
	})
	return pid
}

func (s *studio) path(name string) string { return filepath.Join(s.Project, name) }

// home returns the files in a folder of the project, and out those that the host has of a job.
func (s *studio) home(folder string) map[string]string { return contents(s.T, s.path(folder)) }

func (s *studio) out(id, folder string) map[string]string {
	files := contents(s.T, filepath.Join(s.Data, "jobs", id, "out", folder))
	require.NotEmpty(s.T, files)
	return files
}

// contents returns a hash of each file below a folder, by its name.
func contents(t testing.TB, folder string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = fmt.Sprintf("%.8x", sha256.Sum256([]byte(rig.Read(t, filepath.Join(folder, name)))))
		}
		return nil
	}))
	return files
}

func (s *studio) pixels(name string) image.Image {
	s.T.Helper()
	picture, err := png.Decode(strings.NewReader(rig.Read(s.T, s.path(name))))
	require.NoError(s.T, err, name)
	return picture
}

// expectSamePictures checks that two folders of the project have the same names with the same pixels.
func (s *studio) expectSamePictures(want, got string) {
	s.T.Helper()
	names := slices.Sorted(maps.Keys(s.home(want)))
	require.NotEmpty(s.T, names)
	require.Equal(s.T, names, slices.Sorted(maps.Keys(s.home(got))))
	for _, name := range names {
		assert.True(
			s.T,
			assert.ObjectsAreEqual(s.pixels(want+"/"+name), s.pixels(got+"/"+name)),
			"%s/%s differs",
			got,
			name,
		)
	}
}

// movieLength is the number of frames that Blender finds in a movie.
func (s *studio) movieLength(name string) string {
	const script = "import bpy, sys; print('LENGTH', bpy.data.movieclips.load(sys.argv[-1]).frame_duration, 'END')"
	_, rest, _ := strings.Cut(blender.Script(s.T, script, s.path(name)), "LENGTH ")
	length, _, _ := strings.Cut(rest, " END")
	return length
}
