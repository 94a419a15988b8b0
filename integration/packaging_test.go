package integration

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/addon"
	"snail/integration/rig"
)

func TestBlenderShowsTheVersionThatSnailPrints(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	printed := r.Run("version", "--json").JSON()
	assert.Equal(t, printed, r.Run("--version", "--json").JSON())
	number, _, _ := strings.Cut(printed["version"].(string), "+")
	require.Equal(t, addon.Version(), number)

	r.Run("addon", "zip", r.Project)
	shown := rig.Script(t, `import sys; sys.path.insert(0, sys.argv[-1]); import snail_bridge
print("shows", ".".join(map(str, snail_bridge.bl_info["version"])))`, filepath.Join(r.Project, "snail_bridge.zip"))
	number, _, _ = strings.Cut(number, "-")
	assert.Contains(t, shown, "shows "+number+"\n")
}

// This starts the bundle as a client does, after unpacking it without permissions.
func TestTheMCPBundleStarts(t *testing.T) {
	t.Parallel()
	r, folder := rig.Local(t), filepath.Join(t.TempDir(), "my extensions")
	require.NoError(t, os.CopyFS(folder, os.DirFS("../packaging/mcpb")))
	rig.Write(
		t,
		filepath.Join(folder, runtime.GOOS+"_"+runtime.GOARCH, "snail"),
		"#!/bin/sh\nexec '"+rig.Binary+`' "$@"`,
	)
	filled := strings.NewReplacer("${__dirname}", folder, "${user_config.host}", "", "${user_config.project}", r.Project).
		Replace(rig.Read(t, filepath.Join(folder, "manifest.json")))
	var manifest struct {
		Server struct {
			Config struct {
				Command string
				Args    []string
				Env     map[string]string
			} `json:"mcp_config"`
		}
	}
	require.NoError(t, json.Unmarshal([]byte(filled), &manifest))
	cmd := exec.Command(manifest.Server.Config.Command, manifest.Server.Config.Args...)
	cmd.Dir, cmd.Env = "/", r.Env
	for name, value := range manifest.Server.Config.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).
		Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	require.NoError(t, err)
	defer session.Close()
	assert.Equal(t, r.Run("version", "--json").JSON()["version"], session.InitializeResult().ServerInfo.Version)
}

func TestCompletions(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	rig.Write(t, filepath.Join(r.Home, ".snail/hosts.yaml"), "hosts:\n  gpu1:\n  farm:\n")
	rig.Write(
		t,
		filepath.Join(r.Home, ".ssh/config"),
		"Include more/*\nHost gpu1 gpu2 *.lan !x # old\nInclude config\n",
	)
	rig.Write(t, filepath.Join(r.Home, ".ssh/more/work"), "host=\"studio\"\r\n")
	// The last line is cobra's word to the shell: 4 is no files, 8 files with these endings.
	offers := func(words ...string) (names []string) {
		for line := range strings.Lines(r.Run(append([]string{"__completeNoDesc"}, words...)...).Stdout.String()) {
			names = append(names, strings.TrimSpace(line))
		}
		return names
	}
	hosts := []string{"farm", "gpu1", "gpu2", "local", "studio", ":4"}
	assert.Equal(t, hosts, offers("up", ""))
	assert.Equal(t, hosts, offers("addon", "install", ""))
	assert.Equal(t, hosts, offers("transfer", "push", "--host", ""))
	assert.Equal(t, []string{":4"}, offers("up", "gpu1", ""))
	assert.Equal(
		t,
		[]string{"gpu1,farm", "gpu1,gpu2", "gpu1,local", "gpu1,studio", ":4"},
		offers("render", "--host", "gpu1,"),
	)
	assert.Equal(t, []string{"blend", ":8"}, offers("render", ""))
	assert.Equal(t, []string{":0"}, offers("transfer", "pull", "a", ""))
	assert.Contains(t, offers("call", ""), "add_primitive")
	assert.Contains(t, offers("mcp", "install", ""), "claude-code")

	skills := offers("mcp", "--skills", "")
	assert.Subset(t, skills, []string{"all", "modeling", "host"})
	r.Run("mcp", "--skills", strings.Join(skills[:len(skills)-1], ","))
	assert.NoDirExists(t, filepath.Join(r.Data, "addon"), "a completion set the host up")
}
