package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"snail/integration/rig"
	"snail/integration/sshd"
)

// startAgent runs OpenSSH's agent with one key, and returns its socket. Stopping it leaves the socket, as a crash does.
func startAgent(t *testing.T, key string) (socket string, stop func()) {
	folder, err := os.MkdirTemp("", "agent") //nolint:usetesting // A test's own folder is too long for a socket.
	require.NoError(t, err)
	socket = filepath.Join(folder, "socket")
	agent := exec.CommandContext(t.Context(), "ssh-agent", "-D", "-a", socket)
	require.NoError(t, agent.Start())
	stop = func() { _, _ = agent.Process.Kill(), agent.Wait() } // It may have been stopped already.
	t.Cleanup(func() {
		stop()
		require.NoError(t, os.RemoveAll(folder))
	})
	rig.Eventually(t, "the agent takes the key", func() bool {
		add := exec.Command("ssh-add", key)
		add.Env = []string{"SSH_AUTH_SOCK=" + socket}
		return add.Run() == nil
	})
	return socket, stop
}

func TestAnMCPServerFindsTheAgentThatItsClientDropped(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	sshConfig, key := filepath.Join(r.Home, ".ssh/config"), filepath.Join(r.Home, ".ssh/id_ed25519")
	rig.Write(t, sshConfig, strings.Replace(rig.Read(t, sshConfig), "IdentityAgent none", "", 1))
	require.NoError(t, exec.Command("ssh-keygen", "-p", "-a", "1", "-P", "", "-N", "sesame", "-f", key).Run())

	// This systemctl stands in for a desktop session, and keeps the test away from the real one.
	programs, session := t.TempDir(), filepath.Join(r.Home, "session")
	rig.Write(t, session, "")
	script := fmt.Sprintf(`#!/bin/sh
[ "$*" = "--user show-environment" ] && [ -n "$XDG_RUNTIME_DIR" ] && cat %q`, session)
	require.NoError(t, os.WriteFile(filepath.Join(programs, "systemctl"), []byte(script), 0o755))
	r.Env = append(r.Env, "PATH="+programs+":"+r.Build.Path(t))
	atTerminal := func(socket string, args ...string) {
		terminal := *r
		terminal.Env = append(slices.Clone(r.Env), "SSH_AUTH_SOCK="+socket)
		terminal.Run(args...)
	}

	socket, stop := startAgent(t, r.Server.KeyFile)
	atTerminal(socket, "mcp", "install", "cursor")
	r.MCP("test").Call("blender_upload", `{}`)

	// After a reboot, the session knows the socket's new path.
	stop()
	socket, stop = startAgent(t, r.Server.KeyFile)
	rig.Write(t, session, "LANG=C\nSSH_AUTH_SOCK="+socket+"\n")
	r.MCP("test").Call("blender_upload", `{}`)

	// An agent that only a terminal has is found by following the hint, while the server keeps running.
	stop()
	m := r.MCP("test")
	hint := m.Fail("Unauthorized", "blender_upload", `{}`)["hint"]
	assert.Regexp(t, "`ssh-add "+key+"`.*`snail up box`", hint)
	socket, _ = startAgent(t, r.Server.KeyFile)
	atTerminal(socket, "up", "box")
	m.Call("blender_upload", `{}`)
}

func TestAChangedHostKeyIsReplacedOnlyAtATerminal(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	r.WithDaemon()
	known, old := filepath.Join(r.Home, ".ssh/known_hosts"), sshd.NewKey(t, filepath.Join(t.TempDir(), "old"))
	current, other := rig.Read(t, known), knownhosts.Line([]string{"other"}, old)+"\n"
	before := other + knownhosts.Line([]string{r.Relay.Addr}, old) + "\n"
	rig.Write(t, known, before)

	m := r.MCP("test")
	assert.Contains(t, m.Fail("ChangedHostKey", "blender_upload", `{}`)["hint"], "`snail up box --new-host-key`")
	r.Start("mcp", "--new-host-key").Expect(2)
	r.Fail("ChangedHostKey", "up", "box", "--new-host-key")
	assert.Equal(t, before, rig.Read(t, known))

	cmd := r.Command("up", "box", "--new-host-key")
	terminal, err := pty.Start(cmd)
	require.NoError(t, err)
	defer terminal.Close()
	var screen rig.Buffer
	go func() { _, _ = terminal.WriteTo(&screen) }()
	rig.Eventually(t, "it asks", func() bool { return strings.Contains(screen.String(), "Trust it") })
	assert.Contains(t, screen.String(), ssh.FingerprintSHA256(r.Server.HostKey))
	fmt.Fprintln(terminal, "yes")
	require.NoError(t, cmd.Wait(), "%s", &screen)
	assert.Equal(t, other+current, rig.Read(t, known))
	m.Call("blender_upload", `{}`)
}
