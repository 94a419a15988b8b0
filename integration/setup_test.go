package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"snail/integration/rig"
	"snail/integration/sshd"
)

func hostsFile(r *rig.Rig, format string, args ...any) {
	rig.Write(r.T, filepath.Join(r.Home, ".snail/hosts.yaml"), fmt.Sprintf(format, args...))
}

// buildWith builds a snail in which one source file has other content, and returns its path.
func buildWith(t *testing.T, source, content string) string {
	source, err := filepath.Abs(source)
	require.NoError(t, err)
	folder := t.TempDir()
	replacement, overlay := filepath.Join(folder, "replacement"), filepath.Join(folder, "overlay.json")
	rig.Write(t, replacement, content)
	rig.Write(t, overlay, fmt.Sprintf(`{"Replace": {%q: %q}}`, source, replacement))
	binary := filepath.Join(folder, "snail")
	output, err := exec.Command("go", "build", "-overlay", overlay, "-o", binary, "snail/cmd/snail").CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

func TestAHostIsSetUpOnceAndThenCostsNoProbing(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	assert.Contains(t, r.Run("down").Stdout.String(), "was not running")
	assert.NoDirExists(t, r.Data)
	assert.Contains(t, r.Run("hosts").Stdout.String(), "stopped")

	up := r.Run("up", "--json").JSON()
	assert.Equal(t, []any{"up", "idle"}, []any{up.Get("tunnel.state"), up.Get("blender.state")})
	assert.Contains(t, r.Server.Log(), "subsystem 'sftp'")
	pid := rig.ServicePID(r.Data)

	// Without the add-on's archive any probing would install it again.
	archives, _ := filepath.Glob(filepath.Join(r.Data, "addon/*.zip"))
	require.NoError(t, os.Remove(archives[0]))
	assert.Equal(t, "Cone", r.Call("add_primitive", `{"kind": "cone"}`)["name"])
	assert.NoFileExists(t, archives[0])
	assert.Regexp(t, `box \* +box +running`, r.Run("hosts").Stdout.String())

	// A second laptop finds the running service.
	require.NoError(t, os.RemoveAll(filepath.Join(r.Home, ".snail")))
	assert.Equal(t, 4, r.Call("scene_info").Int("object_count"))
	assert.Equal(t, pid, rig.ServicePID(r.Data))

	r.Fail("Unsaved", "down")
	r.Call("save_file", `{"path": "a.blend"}`)
	r.Run("down")
	rig.Eventually(t, "both processes end", func() bool { return !rig.Alive(pid) && !rig.Alive(up.Int("blender.pid")) })
	assert.Equal(t, 3, r.Call("scene_info").Int("object_count"))
}

func TestAChangedAddOnUpdatesItselfAndKeepsTheScene(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	const source = "../addon/snail_bridge/commands/scene.py"
	newer := buildWith(t, source, strings.Replace(rig.Read(t, source), `"scene": scene.name`, `"scene": "updated"`, 1))

	older := r.MCP("older")
	older.Call("blender_add_primitive", `{"kind": "cone"}`)
	call := func() string {
		cmd := r.Command("call", "scene_info")
		cmd.Path = newer
		output, _ := cmd.CombinedOutput()
		return string(output)
	}
	assert.Contains(t, call(), "no finished edit was lost")
	assert.Regexp(t, `(?s)"scene": "updated".*"object_count": 4`, call())
	// The client that was already connected does not put its own build back.
	older.Fail("Restarted", "blender_scene_info", `{}`)
	assert.Equal(t, "updated", older.Call("blender_scene_info", `{}`)["scene"])
	assert.Equal(t, "warning", older.Call("blender_diagnose", `{}`).Get("checks.4.state"))
}

// sshd runs a command as `shell -c command`, which ForceCommand imitates for any shell.
func TestAnyLoginShellAndAnyFolderName(t *testing.T) {
	t.Parallel()
	for shell, forwarding := range map[string]string{"tcsh": "no", "fish": "no", "zsh": "yes", "dash": "yes"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			login := filepath.Join(t.TempDir(), "login")
			rig.Write(
				t,
				login,
				fmt.Sprintf("case $SSH_ORIGINAL_COMMAND in *sftp*) exec /usr/lib/openssh/sftp-server;; esac\n"+
					"printf 'Welcome, and no newline'\nexec %s -c \"$SSH_ORIGINAL_COMMAND\"\n", shell),
			)
			r := rig.Remote(
				t,
				sshd.Config(
					"ForceCommand sh "+login,
					"DisableForwarding "+map[string]string{"yes": "no", "no": "yes"}[forwarding],
				),
			)
			const odd = `it's a "$(touch x)" & ` + "`b` é!\\"
			data, blender := filepath.Join(r.Server.Home, odd), filepath.Join(r.Server.Home, odd+" bin", "blender")
			t.Cleanup(func() { rig.StopService(t, data) })
			require.NoError(t, os.Mkdir(filepath.Dir(blender), 0o755))
			require.NoError(t, os.Symlink(rig.Blender(t), blender))
			hostsFile(r, "hosts:\n  box:\n    data_directory: %q\n    blender: %q\n", "~/"+odd, filepath.Dir(blender))
			content := strings.Repeat("\r\n\x00\xff", 1<<20)
			rig.Write(t, filepath.Join(r.Project, "a.bin"), content)
			r.Run("transfer", "push")
			assert.True(t, content == rig.Read(t, filepath.Join(data, "files/shot/a.bin")))
			assert.Equal(t, 3, r.Call("scene_info").Int("object_count"))
			assert.NoFileExists(t, filepath.Join(r.Server.Home, "x"))
			r.Run("down")
			assert.Equal(t, 3, r.Call("scene_info").Int("object_count"))
		})
	}
}

func TestANarrowServerIsEnough(t *testing.T) {
	t.Parallel()
	for name, lines := range map[string][]string{
		"few sessions":   {"MaxSessions 2", "MaxStartups 2", "AllowTcpForwarding no", "AllowStreamLocalForwarding no"},
		"no Unix socket": {"MaxSessions 1", "MaxStartups 1", "AllowStreamLocalForwarding no"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.Remote(t, sshd.Config(lines...))
			r.Relay.Delay(60e6)
			r.Relay.Limit(8<<20, 0)
			random(t, filepath.Join(r.Project, "a.bin"), 12<<20, 1)
			random(t, filepath.Join(r.Project, "b.bin"), 12<<20, 2)
			m := r.MCP("test")
			m.Call("blender_scene_info", `{}`)
			done := make(chan struct{})
			for _, file := range []string{"a.bin", "b.bin"} {
				go func() {
					defer func() { done <- struct{}{} }()
					m.Call("blender_upload", fmt.Sprintf(`{"local_path": %q}`, file))
				}()
			}
			assert.Equal(t, true, m.Call("blender_diagnose", `{}`)["ok"])
			<-done
			<-done
			sameTree(t, r.Project, r.Twin)
		})
	}
}

func TestBadHostsGetOneClearError(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	hostsFile(
		r,
		"hosts:\n  box:\n    blender: /nowhere/blender\n  broken:\n    ssh: box\n    blender: /bin/false\n  gpu1.invalid:\n",
	)
	assert.Contains(t, r.Fail("NotFound", "call", "ping")["message"], "no Blender at /nowhere/blender on box")
	assert.NoDirExists(t, r.Data)
	assert.Equal(t, "blender", r.Start("diagnose", "--json").Expect(1).JSON().Get("problem.name"))
	assert.Contains(t, r.Fail("Unavailable", "up", "broken")["message"], "Blender did not start on broken")
	r.Fail("Unavailable", "up", "me@"+sshd.FreeAddr(t))
	// No resolver takes a name with an empty label, so this asks nobody.
	assert.Equal(t, `did you mean "gpu1.invalid"?`, r.Fail("NotFound", "up", "gpu1..invalid")["hint"])

	sshd.NewKey(t, filepath.Join(r.Home, ".ssh/id_ed25519"))
	before := r.Relay.Accepted()
	r.Fail("Unauthorized", "transfer", "push")
	assert.Equal(t, 1, r.Relay.Accepted()-before)
	report := r.Start("diagnose").Expect(1).Stdout.String()
	assert.Regexp(t, `\Assh is broken: .*\nfix: `, report)

	hostsFile(r, "hosts:\n  box:\n    blendr: x\n")
	assert.Contains(
		t,
		r.Fail("BadConfig", "hosts")["message"],
		`line 3: there is no setting "blendr" here; did you mean "blender"?`,
	)
	assert.Equal(t, "config", r.Start("diagnose", "--json").Expect(1).JSON().Get("problem.name"))
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	for _, args := range [][]string{
		{"nope"}, {"up", "a", "b"}, {"up", "a", "--host", "b"}, {"transfer"}, {"transfer", "shove"}, {"call"}, {"call", "ping", "{"},
		{"call", "ping", "[]"}, {"transfer", "push", "--bwlimit", "fast"}, {"transfer", "push", "--watch", "-n"}, {"hosts", "--nope"},
	} {
		p := r.Start(args...).Expect(2)
		assert.Empty(t, p.Stdout.String(), args)
		assert.Regexp(t, "(?s)^snail: .*\nhint: see `snail.* --help`\n$", p.Stderr.String())
	}
	assert.Zero(t, rig.ServicePID(r.Data))
}

func TestAnUnknownHostKeyIsConfirmedAtATerminal(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	known, fingerprint := filepath.Join(r.Home, ".ssh/known_hosts"), ssh.FingerprintSHA256(r.Server.HostKey)
	rig.Write(t, known, "")
	assert.Contains(t, fmt.Sprint(r.Fail("UnknownHostKey", "up")), fingerprint)
	r.MCP("test").Fail("UnknownHostKey", "blender_scene_info", `{}`)
	assert.Empty(t, rig.Read(t, known))

	random(t, filepath.Join(r.Project, "a.bin"), 3<<20, 1)
	cmd := r.Command("transfer", "push", "--bwlimit", "3MB")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 120})
	require.NoError(t, err)
	defer terminal.Close()
	var screen rig.Buffer
	go func() { _, _ = terminal.WriteTo(&screen) }()
	rig.Eventually(t, "it asks", func() bool { return strings.Contains(screen.String(), fingerprint) })
	fmt.Fprintln(terminal, "yes")
	require.NoError(t, cmd.Wait(), "%s", &screen)
	rig.Eventually(t, "the summary shows", func() bool { return strings.Contains(screen.String(), "pushed 1 file") })
	assert.Regexp(t, `push +\[=*>?-*\] .* / 3.1 MB`, screen.String())

	rig.Write(t, known, "")
	r.Run("call", "ping", "--accept-host-key", fingerprint)
	r.Call("ping")
}
