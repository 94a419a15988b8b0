// Package rig runs the real snail binary in tests, against OpenSSH's sshd on loopback and real Blender.
//
// Call [Main] from TestMain, then [Remote] or [Local] in each test. Both machines get throwaway
// home folders. A test that needs a given Blender asks its [Build], as in rig.Executable.Remote(t).
package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"snail/integration/sshd"
)

// Prefix starts the names of snail's environment variables.
const Prefix = "SNAIL_MCP_BLENDER_"

// NoDaemon is in each laptop's environment until [Rig.WithDaemon], so that a test's logins and followers are its own.
const NoDaemon = Prefix + "DAEMON=off"

// Binary is the snail under test.
var Binary string

// Main builds snail and runs the tests.
func Main(m *testing.M) int {
	folder, err := os.MkdirTemp("", "snail test ")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(folder) //nolint:errcheck // It is only a temporary folder.
	Binary = filepath.Join(folder, "snail")
	if output, err := exec.Command("go", "build", "-o", Binary, "snail/cmd/snail").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "building snail: %v\n%s", err, output)
		return 1
	}
	return m.Run()
}

// A Rig is a laptop with a project, and the host that its commands go to.
type Rig struct {
	T testing.TB
	// Build is the Blender on both machines' PATH.
	Build Build
	// Home is the laptop's home folder, and Project the folder that snail starts in.
	Home, Project string
	// Data is the host's data directory, and Twin the project's folder in it.
	Data, Twin string
	// Server and Relay are nil without SSH. The laptop knows the server as "box", through the relay.
	Server *sshd.Server
	Relay  *sshd.Relay
	// Env is snail's whole environment.
	Env []string
}

// Local is [Build.Local] with the default Blender.
func Local(t testing.TB) *Rig { return Default.Local(t) }

// Remote is [Build.Remote] with the default Blender.
func Remote(t testing.TB, options ...sshd.Option) *Rig { return Default.Remote(t, options...) }

// Local returns a laptop that uses its own Blender.
func (b Build) Local(t testing.TB) *Rig {
	home := t.TempDir()
	return b.newRig(t, home, home)
}

// Remote returns a laptop and a host that has never seen snail.
func (b Build) Remote(t testing.TB, options ...sshd.Option) *Rig {
	usual := []sshd.Option{sshd.Env("PATH", b.Path(t)), sshd.Env(shaderVariable, shaderCache())}
	server := sshd.Start(t, append(usual, options...)...)
	relay, home := sshd.NewRelay(t, server.Addr), t.TempDir()
	server.AddHost(t, home, "box", relay.Addr)
	r := b.newRig(t, home, server.Home)
	r.Server, r.Relay = server, relay
	r.Setenv("BRIDGE__TUNNEL__HOST", "box")
	return r
}

const shaderVariable = "MESA_SHADER_CACHE_DIR"

// shaderCache is shared by all tests. In each new home folder, Mesa would compile Blender's shaders again.
func shaderCache() string {
	return filepath.Join(os.TempDir(), fmt.Sprint("snail-test-shaders-", os.Getuid()))
}

func (b Build) newRig(t testing.TB, home, farHome string) *Rig {
	r := &Rig{T: t, Build: b, Home: home, Project: filepath.Join(home, "shot"), Data: filepath.Join(farHome, ".snail")}
	r.Twin, r.Env = filepath.Join(r.Data, "files", "shot"), []string{"HOME=" + home, "PATH=" + b.Path(t)}
	r.Env = append(r.Env, shaderVariable+"="+shaderCache(), NoDaemon)
	require.NoError(t, os.Mkdir(r.Project, 0o755))
	t.Cleanup(func() { StopService(t, r.Data) })
	return r
}

// Setenv sets one of snail's variables, named without the prefix.
func (r *Rig) Setenv(name, value string) { r.Env = append(r.Env, Prefix+name+"="+value) }

// ServicePID is the process of the service that owns a data directory, or 0.
func ServicePID(data string) int {
	var endpoint struct{ PID int }
	content, _ := os.ReadFile(filepath.Join(data, "state", "service.json"))
	if json.Unmarshal(content, &endpoint) != nil || !Alive(endpoint.PID) {
		return 0
	}
	return endpoint.PID
}

// StopService ends the service of a data directory, the processes in its group, and the workers that it started.
func StopService(t testing.TB, data string) {
	pid := ServicePID(data)
	if pid == 0 {
		return
	}
	_ = syscall.Kill(pid, syscall.SIGSTOP) // So that it starts no more. It may have just left.
	children, _ := exec.Command("pgrep", "-P", strconv.Itoa(pid)).Output()
	for _, word := range append(strings.Fields(string(children)), strconv.Itoa(pid)) {
		each, _ := strconv.Atoi(word)
		_, _ = syscall.Kill(-each, syscall.SIGKILL), syscall.Kill(each, syscall.SIGKILL) // Not all lead a group.
		Eventually(t, "the service ends", func() bool { return !Alive(each) })
	}
}

// Alive reports whether a process runs. One that has ended and waits to be reaped does not.
func Alive(pid int) bool {
	state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
	return pid > 0 && len(state) > 0 && state[0] != 'Z'
}

// Kill ends a process at once, and waits until it has gone.
func Kill(t testing.TB, pid int) {
	t.Helper()
	require.Positive(t, pid)
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	Eventually(t, "the process ends", func() bool { return !Alive(pid) })
}

// Eventually waits until a condition holds, and fails the test if it never does. A condition that costs much, such as
// one that runs snail, is asked less often, which leaves the processors to what it waits for.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	const shortestPause, longestPause = 10 * time.Millisecond, 200 * time.Millisecond
	deadline := time.Now().Add(2 * time.Minute)
	for asked := time.Now(); !condition(); asked = time.Now() {
		require.True(t, time.Now().Before(deadline), "still waiting until %s", what)
		time.Sleep(min(max(3*time.Since(asked), shortestPause), longestPause))
	}
}

// Command returns snail, ready to start in the project. It is killed when the test ends.
func (r *Rig) Command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	r.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, Binary, args...)
	cmd.Dir, cmd.Env = r.Project, r.Env
	return cmd
}

// A Process is a snail that is running or has run.
type Process struct {
	Cmd            *exec.Cmd
	Stdout, Stderr Buffer
	t              testing.TB
}

// Start starts snail.
func (r *Rig) Start(args ...string) *Process {
	p := &Process{Cmd: r.Command(args...), t: r.T}
	p.Cmd.Stdout, p.Cmd.Stderr = &p.Stdout, &p.Stderr
	require.NoError(r.T, p.Cmd.Start())
	return p
}

// Wait returns the exit status.
func (p *Process) Wait() int {
	_ = p.Cmd.Wait() // The status tells.
	return p.Cmd.ProcessState.ExitCode()
}

// Expect waits for an exit status.
func (p *Process) Expect(status int) *Process {
	p.t.Helper()
	require.Equal(p.t, status, p.Wait(), "%q\nstdout: %s\nstderr: %s", p.Cmd.Args[1:], &p.Stdout, &p.Stderr)
	return p
}

// JSON decodes stdout.
func (p *Process) JSON() Object {
	p.t.Helper()
	var object Object
	require.NoError(p.t, json.Unmarshal([]byte(p.Stdout.String()), &object), "%s", &p.Stdout)
	return object
}

// Run runs snail, which must succeed.
func (r *Rig) Run(args ...string) *Process {
	r.T.Helper()
	return r.Start(args...).Expect(0)
}

// Fail runs snail with --json. It must fail with one error of this type and a next step; the error is returned.
func (r *Rig) Fail(kind string, args ...string) Object {
	r.T.Helper()
	p := r.Start(append(args, "--json")...).Expect(1)
	failure := p.JSON().Object("error")
	require.Equal(r.T, kind, failure["type"], "%s", &p.Stdout)
	require.NotEmpty(r.T, failure["hint"])
	require.Regexp(r.T, `(?ms)^snail: .+\nhint: [^\n]+\n\z`, p.Stderr.String())
	return failure
}

// Call sends a bridge command, which must succeed.
func (r *Rig) Call(command string, params ...string) Object {
	r.T.Helper()
	return r.Run(append([]string{"call", command}, params...)...).JSON()
}

// Write creates a file and its folders.
func Write[T string | []byte](t testing.TB, path string, content T) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
}

// Read returns a file's content.
func Read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// Object is decoded JSON.
type Object map[string]any

// Get follows a dotted path of keys and indices, and returns nil if it leads nowhere.
func (o Object) Get(path string) any {
	var value any = map[string]any(o)
	for key := range strings.SplitSeq(path, ".") {
		list, isList := value.([]any)
		if i, err := strconv.Atoi(key); isList && err == nil && i < len(list) {
			value = list[i]
		} else {
			fields, _ := value.(map[string]any)
			value = fields[key]
		}
	}
	return value
}

// Object is [Object.Get] for an object.
func (o Object) Object(path string) Object {
	fields, _ := o.Get(path).(map[string]any)
	return fields
}

// Int is [Object.Get] for a whole number.
func (o Object) Int(path string) int {
	number, _ := o.Get(path).(float64)
	return int(number)
}

// Buffer collects output, and may be read while it is written.
type Buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
