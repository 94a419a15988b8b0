package install

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"snail/bridge"
)

var entry = Entry{Name: "snail", Command: `C:\my tools\snail.exe`, Args: []string{"mcp", "--host", "gpu1"}}

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line may give another.
	os.Exit(m.Run())
}

func client(t require.TestingT, name string) Client {
	c, err := Find(name)
	require.NoError(t, err)
	return c
}

func content(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestOnlyTheEntryChanges(t *testing.T) {
	for name, test := range map[string]struct {
		sample  string
		changes []string
	}{
		"vscode": {"mcp.json", []string{"\t\t},\n\t},", `		},
		"snail": {
			"command": "C:\\my tools\\snail.exe",
			"args": ["mcp", "--host", "gpu1"],
			"type": "stdio"
		},
	},`}},
		"codex": {"config.toml", []string{
			`"snail" #`, `"C:\\my tools\\snail.exe" #`,
			"[\n  \"mcp\",\n  \"--host\", \"old\",\n]", `["mcp", "--host", "gpu1"]`,
			"= 120\n", "= 120\nenv_vars = [\"SSH_AUTH_SOCK\"]\n",
		}},
	} {
		for style, save := range map[string]func(string) string{
			"plain":            strings.Clone,
			"notepad":          func(text string) string { return bom + strings.ReplaceAll(text, "\n", "\r\n") },
			"no last line end": strings.TrimSpace,
		} {
			t.Run(name+" "+style, func(t *testing.T) {
				before := content(t, filepath.Join("testdata", test.sample))
				kept := filepath.Join(t.TempDir(), "kept")
				require.NoError(t, os.WriteFile(kept, []byte(save(before)), 0o640))
				for _, first := range []bool{true, false} {
					changed, err := client(t, name).Install(kept, entry)
					require.NoError(t, err)
					assert.Equal(t, first, changed)
					want := save(strings.NewReplacer(test.changes...).Replace(before))
					assert.Equal(t, strings.TrimPrefix(want, bom), content(t, kept))
				}
			})
		}
	}
}

func TestALinkAndItsFilesModeAreKept(t *testing.T) {
	kept, link := filepath.Join(t.TempDir(), "kept"), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.WriteFile(kept, nil, 0o640))
	require.NoError(t, os.Symlink(kept, link))
	_, err := client(t, "cursor").Install(link, entry)
	require.NoError(t, err)
	assert.Contains(t, content(t, kept), "gpu1")
	info, err := os.Stat(kept)
	require.NoError(t, err)
	assert.EqualValues(t, 0o640, info.Mode().Perm())
}

func TestFileThatCannotBeEditedIsLeftAlone(t *testing.T) {
	for _, test := range []struct{ client, text, reason string }{
		{"cursor", "{\n\"a\": 1\n\"b\": 2}", "line 3"},
		{"cursor", `[]`, "not a JSON object"},
		{"cursor", `{"mcpServers": []}`, "mcpServers is not a table"},
		{"cursor", "\xff\xfe{\x00}\x00", "UTF-8"},
		{"cursor", `{"mcpServers": {"snail": {"url": "http://localhost/mcp"}}}`, "--name"},
		{"cursor", "// mine\r{\"a\": 1}\r", "unexpected EOF"},
		{"cursor", `{"a": "C:\Users"}`, "line 1"},
		{"claude-desktop", `{"mcpServers": {},}`, "trailing commas"},
		{"codex", "a = “b”", "line 1, column 5"},
		{"codex", "a = 1\nb = ", "line 2"},
		{"codex", `mcp_servers = { notes = { command = "x" } }`, "cannot safely add"},
	} {
		path := filepath.Join(t.TempDir(), "settings")
		require.NoError(t, os.WriteFile(path, []byte(test.text), 0o600))
		_, err := client(t, test.client).Install(path, entry)
		assert.True(t, bridge.Is(err, bridge.BadConfig), test.text)
		assert.ErrorContains(t, err, test.reason)
		assert.Equal(t, test.text, content(t, path))
	}
}

func TestEmptyFilesAndFinalComments(t *testing.T) {
	for _, text := range []string{"", "\n", "// mine", "{} // mine", `{"mcpServers": null}`, "{ // mine\n}"} {
		after, err := client(t, "cursor").edit(text, entry)
		require.NoError(t, err, text)
		assert.Contains(t, after, `"args": ["mcp", "--host", "gpu1"]`)
		assert.Equal(t, strings.Count(text, "// mine"), strings.Count(after, "// mine"))
	}
}

func TestPlaces(t *testing.T) {
	home := t.TempDir()
	place := func(name, system string, env map[string]string) string {
		path := client(t, name).File(Machine{system, home, func(key string) string { return env[key] }})
		return filepath.ToSlash(strings.TrimPrefix(path, home))
	}
	assert.Equal(t, "/Library/Application Support/Code/User/mcp.json", place("VS Code", "darwin", nil))
	assert.Equal(t, "/x/Code/User/mcp.json", place("vscode", "linux", map[string]string{"XDG_CONFIG_HOME": "/x"}))
	assert.Equal(t, "/x/config.toml", place("codex", "linux", map[string]string{"CODEX_HOME": "/x"}))
	assert.Equal(t, "/AppData/Roaming/Claude/claude_desktop_config.json", place("claude-desktop", "windows", nil))
	assert.Equal(t, "/AppData/Roaming/devin/mcp_config.json", place("Devin Desktop", "windows", nil))
	const devin, windsurf = "/.config/devin/mcp_config.json", "/.codeium/windsurf/mcp_config.json"
	assert.Equal(t, devin, place("windsurf", "darwin", nil))
	for _, file := range []string{windsurf, devin} {
		require.NoError(t, os.MkdirAll(filepath.Dir(home+file), 0o700))
		assert.Equal(t, file, place("windsurf", "linux", nil))
		assert.Equal(t, devin, place("devin", "linux", nil))
	}
	const packaged = "/AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude"
	require.NoError(t, os.MkdirAll(home+packaged, 0o700))
	assert.Equal(t, packaged+"/claude_desktop_config.json", place("claude-desktop", "windows", nil))
}

// The standard decoders must find any entry, beside any other servers, and a second run must change nothing.
func TestAnyEntryJoinsAnySettings(t *testing.T) {
	for name, syntax := range map[string]struct {
		marshal   func(any) ([]byte, error)
		unmarshal func([]byte, any) error
	}{"cursor": {json.Marshal, json.Unmarshal}, "codex": {toml.Marshal, toml.Unmarshal}} {
		rapid.Check(t, func(t *rapid.T) {
			type settings = map[string]map[string]map[string]any
			c, text := client(t, name), rapid.String()
			fields := rapid.MapOf(rapid.SampledFrom([]string{"command", "args", "cwd", "a.b"}), text.AsAny())
			servers := rapid.MapOf(rapid.SampledFrom([]string{"snail", "Snail", "snail.env", "x"}), fields).
				Draw(t, "servers")
			before, err := syntax.marshal(settings{c.section: servers})
			require.NoError(t, err)
			e := Entry{"snail", text.Draw(t, "command"), rapid.SliceOf(text).Draw(t, "args")}
			after, err := c.edit(string(before), e)
			require.NoError(t, err)
			var got settings
			require.NoError(t, syntax.unmarshal([]byte(after), &got))
			require.Equal(t, e.Command, got[c.section]["snail"]["command"])
			require.ElementsMatch(t, e.Args, got[c.section]["snail"]["args"])
			require.Equal(t, servers["x"]["args"], got[c.section]["x"]["args"])
			again, err := c.edit(after, e)
			require.NoError(t, err)
			require.Equal(t, after, again)
		})
	}
}
