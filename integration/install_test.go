package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
	"snail/internal/install"
)

func TestInstallWritesAnEntryThatStarts(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	for _, client := range install.Names() {
		args := []string{"mcp", "install", client, "--host", "local", "--project", ".", "--json"}
		printed := r.Run(append(args, "--print")...).JSON()
		file := printed["file"].(string)
		require.NoFileExists(t, file)
		result := r.Run(args...).JSON()
		assert.Positive(t, result.Int("tools"))
		assert.Equal(t, rig.Binary, result.Get("entry.command"))
		assert.Equal(t, []any{"mcp", "--host", "local", "--project", r.Project}, result.Get("entry.args"))
		assert.Equal(t, printed["text"], rig.Read(t, file))
		assert.Equal(t, false, r.Run(args...).JSON()["changed"])
		if client == "gemini" || client == "codex" {
			assert.Contains(t, printed["text"], "SSH_AUTH_SOCK", "they pass on what the entry names")
		}
		require.NoError(t, os.Remove(file)) // Two names may be of one client.
	}
}

func TestInstallKeepsTheLinkThatSnailWasStartedBy(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	link := filepath.Join(r.Home, "snail")
	require.NoError(t, os.Symlink(rig.Binary, link))
	cmd := exec.Command("../snail", "mcp", "install", "cursor", "--print")
	cmd.Dir, cmd.Env = r.Project, r.Env
	output, err := cmd.Output()
	require.NoError(t, err)
	assert.Contains(t, string(output), `"command": "`+link+`"`)
}

func TestInstallWritesNothingThatWouldNotStart(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	assert.Contains(t, r.Fail("BadConfig", "mcp", "install", "cursor", "--host", "a,b")["message"], "is a list")
	r.Fail("NotFound", "mcp", "install", "cursor", "--project", "missing")
	assert.Contains(t, r.Start("mcp", "install", "cursor", "--", "--nonsense").Expect(1).Stderr.String(), "--nonsense")
	assert.Contains(t, r.Start("mcp", "install", "curser").Expect(2).Stderr.String(), "did you mean cursor?")
	assert.NoDirExists(t, filepath.Join(r.Home, ".cursor"))
}
