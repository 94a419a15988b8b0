package integration

import (
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"snail/integration/rig"
)

// lockKey gives the laptop's key a passphrase, so that only a person at a terminal can log in.
func lockKey(r *rig.Rig, passphrase string) {
	file := filepath.Join(r.Home, ".ssh/id_ed25519")
	private, err := ssh.ParseRawPrivateKey([]byte(rig.Read(r.T, file)))
	require.NoError(r.T, err)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte(passphrase))
	require.NoError(r.T, err)
	rig.Write(r.T, file, pem.EncodeToMemory(block))
}

// The name is short because the host's socket has it in its path.
func TestKept(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	r.WithDaemon()
	r.Setenv("DATA_DIRECTORY", filepath.Join(r.Home, strings.Repeat("long ", 30)+"path"))
	unlocked := rig.Read(t, filepath.Join(r.Home, ".ssh/id_ed25519"))
	lockKey(r, "sesame")
	assert.Contains(t, r.Run("daemon", "status").Stdout.String(), "not running")

	client := r.MCP("test")
	client.Fail("Unauthorized", "blender_scene_info", `{}`)
	up := r.Command("up")
	terminal, err := pty.Start(up)
	require.NoError(t, err)
	var screen rig.Buffer
	go func() { _, _ = terminal.WriteTo(&screen) }()
	rig.Eventually(t, "it asks", func() bool { return strings.Contains(screen.String(), "Passphrase for") })
	fmt.Fprintln(terminal, "sesame")
	require.NoError(t, up.Wait(), "%s", &screen)
	terminal.Close()

	connections := r.Relay.Accepted()
	client.Step("add_primitive", `{"kind": "cube", "name": "FromMCP"}`)
	r.Call("object_info", `{"name": "FromMCP"}`)
	assert.Equal(t, connections, r.Relay.Accepted())
	status := r.Daemon()
	assert.Equal(t, "box", status.Get("logins.0.target"))
	folder, err := os.Stat(filepath.Dir(status["log"].(string)))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), folder.Mode().Perm())

	t.Log("a call is one round trip")
	r.Call("ping")
	r.Relay.Mute()
	edit := r.Start("call", "add_primitive", `{"kind": "cube", "name": "Unanswered"}`)
	rig.Eventually(t, "the edit is made", func() bool {
		return strings.Contains(rig.Read(t, filepath.Join(r.Data, "state/journal.jsonl")), "Unanswered")
	})
	r.Relay.Mend()
	edit.Expect(0)
	assert.Equal(t, connections, r.Relay.Accepted())

	t.Log("the unlocked key outlasts the link, and the login outlasts the service")
	r.Relay.Reset()
	client.Step("object_info", `{"name": "Unanswered"}`)
	r.Run("down", "--discard")
	r.Call("ping")
	rig.StopService(t, r.Data)
	r.Call("ping")
	assert.Equal(t, connections+1, r.Relay.Accepted())

	t.Log("a transfer survives the daemon")
	rig.Write(t, filepath.Join(r.Home, ".ssh/id_ed25519"), unlocked)
	random(t, filepath.Join(r.Project, "big.bin"), 12<<20, 1)
	sent, _ := r.Relay.Bytes()
	r.Relay.Limit(2<<20, 0)
	push := r.Start("transfer", "push")
	rig.Eventually(t, "the file is on its way", func() bool {
		now, _ := r.Relay.Bytes()
		return now > sent+2<<20
	})
	rig.Kill(t, status.Int("pid"))
	r.Relay.Limit(0, 0)
	push.Expect(0)
	want := rig.Read(t, filepath.Join(r.Project, "big.bin"))
	require.NoError(t, os.Remove(filepath.Join(r.Project, "big.bin")))
	r.Run("transfer", "pull")
	assert.True(t, want == rig.Read(t, filepath.Join(r.Project, "big.bin")))
	assert.NotEqual(t, status.Int("pid"), r.Daemon().Int("pid"))

	t.Log("another build has a daemon of its own, and one command stops both")
	other := *r
	program := filepath.Join(t.TempDir(), "snail")
	require.NoError(t, os.WriteFile(program, []byte(rig.Read(t, rig.Binary)+"longer"), 0o755))
	ping := other.Command("call", "ping")
	ping.Path = program
	require.NoError(t, ping.Run())
	running := r.Run("daemon", "status", "--json").JSON()
	require.Len(t, running["daemons"], 2)
	assert.Contains(t, r.Run("daemon", "stop").Stdout.String(), "has stopped")
	for _, pid := range []int{running.Int("daemons.0.pid"), running.Int("daemons.1.pid")} {
		rig.Eventually(t, "it has exited", func() bool { return !rig.Alive(pid) })
	}
	rig.Eventually(t, "the logins are closed", func() bool { return r.Relay.Open() == 0 })

	t.Log("it is not used when it is off, or cannot be had")
	other.Env = append([]string{rig.NoDaemon}, r.Env...)
	other.Call("ping")
	assert.Nil(t, r.Daemon())
	blocked := filepath.Dir(status["log"].(string))
	require.NoError(t, os.RemoveAll(blocked))
	require.NoError(t, syscall.Mkfifo(blocked, 0o600))
	assert.Contains(t, r.Run("call", "ping").Stderr.String(), "going on without snail's background process")
	require.NoError(t, os.Remove(blocked))
}
