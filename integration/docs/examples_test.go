package docs

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"snail/integration/rig"
	"snail/integration/sshd"
)

// onlyParsed has the examples that cannot run here, and why.
var onlyParsed = map[string]string{
	`^up .*--blender `: "it downloads Blender from blender.org",
}

// servers has the examples that run until they are stopped, and what they print once they serve.
var servers = map[string]string{
	`--watch`:  "watching for changes",
	`^tunnel `: "leads to",
	`^ui\b`:    "Open http",
	`--http `:  "http://",
}

// These take away what others need, so they run last.
var removing = regexp.MustCompile(`^(down|jobs prune|storage clean|clients revoke)\b`)

// An example is one use of snail, without the redirection, pipe or comment that follows it.
type example struct{ variables, arguments string }

var use = regexp.MustCompile(`(?m)(?:^ *|<\(|\$\()((?:[A-Z_]+=\S+ )*)snail ((?:'[^']*'|[^'#|>)&\n])+)`)

func examplesIn(text string) (found []example) {
	for _, match := range use.FindAllStringSubmatch(text, -1) {
		found = append(found, example{match[1], strings.TrimSpace(match[2])})
	}
	return found
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for command, help := range helps() {
		// The command-line library writes the help of these two.
		if command == "snail help" || strings.HasPrefix(command, "snail completion") {
			continue
		}
		shown := examplesIn(section(help, "Examples"))
		assert.NotEmpty(t, shown, "%s has no example", command)
		for _, e := range shown {
			assert.Contains(t, "snail "+e.arguments, command, "an example of %s shows another command", command)
		}
	}
}

func TestExamplesRun(t *testing.T) {
	t.Parallel()
	var all []example
	for _, p := range pages(t) {
		all = append(all, examplesIn(strings.Join(p.blocksIn("sh"), ""))...)
	}
	for _, command := range slices.Sorted(maps.Keys(helps())) {
		all = append(all, examplesIn(section(helps()[command], "Examples"))...)
	}
	require.Greater(t, len(all), 60, "the examples are no longer found")

	w, done := newWorld(t), map[example]bool{}
	w.replay(readPage(t, "README.md").blocksIn("console")[0])
	for _, last := range []bool{false, true} {
		for _, e := range all {
			if removing.MatchString(e.arguments) == last && !done[e] {
				done[e] = true
				w.run(e)
			}
		}
	}
}

// A world has the hosts, files and jobs that the examples speak of. Every host is the test's own sshd.
type world struct {
	*rig.Rig
	job string
}

const tinyScene = `
import bpy, sys
scene = bpy.context.scene
scene.render.engine, scene.render.filepath, scene.frame_end = "CYCLES", "//renders/", 2
scene.render.resolution_x = scene.render.resolution_y = 16
scene.cycles.samples, scene.cycles.use_denoising = 1, False
for frame in (1, 3):
    scene.camera.location.z += 1
    scene.camera.keyframe_insert("location", frame=frame)
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[-1])`

func newWorld(t *testing.T) *world {
	w := &world{Rig: rig.Remote(t)}
	// Any name but these two meets a proxy that fails, so no example can reach another machine.
	for _, alias := range []string{"gpu1", "studio"} {
		w.Server.AddHost(t, w.Home, alias, w.Server.Addr, "ProxyCommand none")
	}
	sshConfig := filepath.Join(w.Home, ".ssh", "config")
	rig.Write(t, sshConfig, rig.Read(t, sshConfig)+"Host *\n  ProxyCommand false\n")
	second := filepath.Join(w.Server.Home, "studio")
	rig.Write(t, filepath.Join(w.Home, ".snail", "hosts.yaml"),
		fmt.Sprintf("default: gpu1\nhosts:\n  gpu1: gpu1\n  studio: {data_directory: %q}\n", second))
	t.Cleanup(func() {
		rig.StopService(t, second)
		rig.StopService(t, filepath.Join(w.Home, ".snail"))
	})

	programs := filepath.Join(w.Home, "bin")
	for _, folder := range []string{"bin", "Downloads", "shots/intro"} {
		require.NoError(t, os.MkdirAll(filepath.Join(w.Home, folder), 0o755))
	}
	require.NoError(t, os.Symlink("/bin/true", filepath.Join(programs, "xdg-open")))
	w.Env = []string{"HOME=" + w.Home, "PATH=" + programs + ":" + rig.Path(t), rig.NoDaemon}

	rig.Script(t, tinyScene, filepath.Join(w.Project, "scene.blend"))
	rig.Script(t, strings.ReplaceAll(tinyScene, "//renders/", "//{file}/"), filepath.Join(w.Project, "titles.blend"))
	rig.Write(t, filepath.Join(w.Project, "poster.blend"), rig.Read(t, filepath.Join(w.Project, "titles.blend")))
	rig.Write(t, filepath.Join(w.Project, "set_up.py"), "")
	rig.Write(t, filepath.Join(w.Home, "addons", "lifter", "__init__.py"),
		"bl_info = {'name': 'Lifter', 'blender': (3, 0, 0)}\ndef register(): pass\ndef unregister(): pass\n")
	rig.Write(t, filepath.Join(w.Project, "textures", "wood.png"), "wood")
	rig.Write(t, filepath.Join(w.Project, ".snailignore"), readPage(t, "docs/transfer.md").blocksIn("gitignore")[0])
	w.Run("clients", "add", "first")
	return w
}

// replay runs a transcript's command, which must print each of its lines. Only ids and figures may differ.
func (w *world) replay(transcript string) {
	command, shown, _ := strings.Cut(strings.TrimPrefix(transcript, "$ "), "\n")
	p := w.run(examplesIn(command)[0])
	varying := regexp.MustCompile(`\b[0-9a-f]{8}\b|[0-9.]+ (s|MB)\b`)
	printed := varying.ReplaceAllString(p.Stderr.String()+p.Stdout.String(), "N")
	for line := range strings.Lines(varying.ReplaceAllString(shown, "N")) {
		assert.Contains(w.T, printed, line)
	}
}

func lookUp(table map[string]string, arguments string) string {
	for pattern, value := range table {
		if regexp.MustCompile(pattern).MatchString(arguments) {
			return value
		}
	}
	return ""
}

func (w *world) run(e example) *rig.Process {
	w.T.Logf("%ssnail %s", e.variables, e.arguments)
	args := w.split(w.fillIn(e.arguments))
	if lookUp(onlyParsed, e.arguments) != "" {
		return w.Run(append(args, "--help")...)
	}
	w.prepareFor(e.arguments)
	shell := *w.Rig
	shell.Env = append(strings.Fields(e.variables), w.Env...)
	p := shell.Start(args...)
	if ready := lookUp(servers, e.arguments); ready != "" {
		rig.Eventually(w.T, "it serves", func() bool {
			return strings.Contains(p.Stdout.String()+p.Stderr.String(), ready) || !rig.Alive(p.Cmd.Process.Pid)
		})
		require.NoError(w.T, p.Cmd.Process.Signal(os.Interrupt))
	}
	return p.Expect(0)
}

// fillIn replaces what an example makes up. The cluster is a plain host here; integration/render runs Slurm itself.
func (w *world) fillIn(arguments string) string {
	const someJob = "3fa9c2d1"
	if w.job == "" && strings.Contains(arguments, someJob) {
		w.job = w.Run("render", "scene.blend", "--json").JSON()["id"].(string)
	}
	_, port, _ := strings.Cut(sshd.FreeAddr(w.T), ":")
	return strings.NewReplacer(
		"artist@203.0.113.7:2222", "gpu1", "artist@203.0.113.7", "gpu1", "gpu2", "studio", "cluster", "studio",
		"SHA256:...", ssh.FingerprintSHA256(w.Server.HostKey), someJob, w.job, "8765", port, "9877", port,
	).Replace(arguments)
}

// split has a shell remove quotes and expand ~.
func (w *world) split(arguments string) []string {
	require.NotRegexp(w.T, "[;`$]", arguments)
	cmd := exec.Command("sh", "-c", `printf '%s\n' `+arguments)
	cmd.Dir, cmd.Env = w.Project, w.Env
	printed, err := cmd.Output()
	require.NoError(w.T, err)
	return strings.Split(strings.TrimSuffix(string(printed), "\n"), "\n")
}

// prepareFor does what the reader of an example would have done before it.
func (w *world) prepareFor(arguments string) {
	switch {
	case strings.HasPrefix(arguments, "transfer pull"), strings.HasPrefix(arguments, "storage list files/"):
		w.Run("transfer", "push")
	case strings.HasPrefix(arguments, "storage clean files/"):
		rig.Write(w.T, filepath.Join(w.Data, "files", "old-shot", "old.blend"), "old")
	case strings.HasPrefix(arguments, "down"):
		w.Run("jobs", "wait")
		w.Call("new_file", `{"discard": true}`)
	}
}
