package config

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"snail/bridge"
)

func TestMain(m *testing.M) {
	// The command line can still choose another seed.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func load(t *testing.T, hosts string, flags Flags, environ ...string) (*Config, error) {
	data := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(data, "hosts.yaml"), []byte(hosts), 0o600))
	for i := range environ {
		environ[i] = Prefix + environ[i]
	}
	return Load(flags, append(environ, Prefix+"DATA_DIRECTORY="+data))
}

func chosen(t *testing.T, hosts string, flags Flags, environ ...string) Host {
	t.Helper()
	c, err := load(t, hosts, flags, environ...)
	require.NoError(t, err)
	h, err := c.Host("")
	require.NoError(t, err)
	return h
}

const twoHosts = "version: 1\ndefault: gpu\nhosts:\n  gpu:\n    ssh: me@café\n    port: 9900\n    python: off\n    data_directory: ~/x\n  spare: me@spare:2222\n"

func TestFlagsWinOverTheEnvironmentOverTheFile(t *testing.T) {
	assert.Equal(t, "me@café", chosen(t, twoHosts, Flags{}).SSH)
	assert.Equal(t, "me@spare:2222", chosen(t, twoHosts, Flags{}, "BRIDGE__TUNNEL__HOST=SPARE").SSH)
	assert.Equal(t, "alias", chosen(t, twoHosts, Flags{Host: "alias"}, "BRIDGE__TUNNEL__HOST=spare").SSH)
	assert.Empty(t, chosen(t, twoHosts, Flags{Host: Local}).SSH)
	assert.Equal(t, Local, chosen(t, "", Flags{}).Name)
	const ownSettings = "hosts:\n  local: {python: allow}\n"
	assert.Equal(t, "allow", chosen(t, ownSettings, Flags{}).Python)
	assert.Empty(t, chosen(t, ownSettings, Flags{}, "BRIDGE__TOKEN=t").Python, "that service is somebody else's")
	h := chosen(
		t,
		twoHosts,
		Flags{Key: "flag"},
		"BRIDGE__TUNNEL__KEY=env",
		"BRIDGE__TUNNEL__REMOTE_PORT=9901",
		"PYTHON=Allow",
	)
	assert.Equal(t, []any{"flag", 9901, "allow"}, []any{h.Key, h.Port, h.Python})
	assert.Equal(t, "[::1]:9876", chosen(t, twoHosts, Flags{}, "BRIDGE__HOST=::1", "BRIDGE__TOKEN=t").Address)
}

func TestHostsAsPeopleSaveThem(t *testing.T) {
	want := chosen(t, twoHosts, Flags{})
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoHosts)
	require.NoError(t, err)
	for _, text := range []string{
		wide, "\ufeff" + twoHosts, "---\n" + twoHosts + "---\n", strings.ReplaceAll(twoHosts, "\n", "  # note\r\n\r\n"),
		"# caf\xe9\n" + twoHosts, strings.NewReplacer("    ", "  \u00a0\u00a0", "~", "\u202a~", "hosts", "\ufeffhosts").Replace(twoHosts),
		strings.NewReplacer("hosts", "Hosts", "ssh", "SSH", "off", "OFF", "data_d", "data-d", "9900", `"9900"`, "t: gpu", "t: GPU").Replace(twoHosts),
		"default: gpu\nhosts:\n  all: &all {port: 9900, python: allow, data_directory: ~/x}\n  gpu: {python: off, <<: *all, ssh: me@café}\n",
	} {
		assert.Equal(t, want, chosen(t, text, Flags{}), "%q", text)
	}
}

func TestABadSettingIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"hosts:\n  a:\n    port: 22":               `line 3: port is "22"; it allows`,
		"hosts:\n  a:\n    python: yes":            "it allows off, fallback, allow",
		"hosts:\n  a:\n    key: \"C:\\new\"":       "use single quotes",
		"hosts:\n  a:\n    ssh: [x]":               "line 3: expected a single value",
		"hosts:\n  a:\n  A:":                       `line 3: "A" is already on line 2`,
		"hosts:\n  - a":                            "line 2: expected lines of the form",
		"hosts:\n\ta:":                             "line 2 has a tab",
		"hosts:\n  a:\n  ssh: me@box":              "line 3: ssh is a setting, so indent it",
		"hosts:\n  a:\n    ssh:me@box":             "line 3: ssh: needs a space",
		"hosts:\n  a: me@caf\xe9":                  "line 2: a is not UTF-8",
		"default: a\n#\x00 \x00":                   "line 2 is not UTF-8",
		"hosts:\n  “a”: b":                         "curly quotes",
		`default: "D:\Projects"`:                   "use single quotes",
		`default: "C:\Users"`:                      "line 1 has \\ in double quotes",
		`default: %USERPROFILE%`:                   "write ~ for the home folder",
		"```yaml\ndefault: a\n```":                 "line 1 is Markdown's fence",
		`{\rtf1\ansi{\fonttbl\f0 A;} default: a}`:  "rich text",
		"output_folders: [renders]":                `line 1: the output folder "renders" is relative`,
		"output_folders:\n  - /mnt/a\n  - $HOME/b": `line 3: the output folder "$HOME/b" is relative`,
		"output_folders:\n  - ~":                   "holds your home folder",
		"output_folders: ~/renders/..":             "holds your home folder",
		"output_folders: [/]":                      "is the root",
		"output_folders:\n  a: /mnt/a":             "line 2: output_folders takes one path on each line",
		"host:\n  a:":                              `did you mean "hosts"?`,
		"asset_libraries: [~/props]":               "line 1: asset_libraries takes a name and a folder",
		"asset_libraries: {props: ~}":              "only for assets",
		"asset_libraries: {props: props}":          `the library folder "props" is relative`,
		"asset_libraries:\n  props:":               "line 2: the library props needs one folder",
		"asset_libraries: {../up: ~/a}":            "cannot name a library",
		"asset_libraries: {Project: ~/a}":          "a source of assets already",
		"version: 2":                               "it allows 1",
		"default: a\n---\ndefault: b":              "more than one YAML document",
		"# " + strings.Repeat("x", 2*maxTextBytes): "is over 1 MB",
	} {
		_, err := load(t, text, Flags{})
		assert.True(t, bridge.Is(err, bridge.BadConfig))
		assert.ErrorContains(t, err, want)
	}
	_, err := load(t, "", Flags{}, "BRIDGE__PORT=http")
	assert.ErrorContains(t, err, Prefix+`BRIDGE__PORT is "http"; it allows`)
	_, err = load(t, "", Flags{}, "BRIDGE_TUNNEL_HOST=box")
	assert.Contains(t, bridge.Explain(err).Hint.String(), Prefix+"BRIDGE__TUNNEL__HOST")
	_, err = load(t, "", Flags{HostsFile: "absent.yaml"})
	assert.Regexp(t, "no hosts file .*absent.yaml", err)
}

func TestOutputFoldersAreAbsoluteAndClean(t *testing.T) {
	home, disk := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	for text, want := range map[string][]string{
		twoHosts:                  nil,
		"output_folders:\n":       nil,
		"output_folders: " + disk: {disk},
		"Output-Folders:\n  - ~/a b/\n  -\n  - " + disk + "//x/../y": {filepath.Join(home, "a b"), filepath.Join(disk, "y")},
	} {
		c, err := load(t, text, Flags{})
		require.NoError(t, err)
		assert.Equal(t, want, c.OutputFolders, text)
	}
	require.NoError(t, os.Symlink(home, filepath.Join(disk, "link")))
	_, err := load(t, "output_folders: "+filepath.Join(disk, "link"), Flags{})
	assert.ErrorContains(t, err, "holds your home folder")
}

func TestAMisnamedHostsFileIsNotPassedOver(t *testing.T) {
	for _, name := range []string{"hosts.yml", "hosts.yaml.txt", "Hosts.YML", "hosts.txt"} {
		data := t.TempDir()
		environ := []string{Prefix + "DATA_DIRECTORY=" + data}
		require.NoError(t, os.WriteFile(filepath.Join(data, name), []byte(twoHosts), 0o600))
		_, err := Load(Flags{}, environ)
		assert.ErrorContains(t, err, name+" is not read")
		require.NoError(t, os.WriteFile(filepath.Join(data, hostsName), nil, 0o600))
		_, err = Load(Flags{}, environ)
		assert.NoError(t, err)
	}
}

func TestTheExampleIsValid(t *testing.T) {
	c, err := load(t, "", Flags{HostsFile: "../../hosts.example.yaml"})
	require.NoError(t, err)
	assert.Contains(t, c.Names(), c.Chosen())
}

func TestAnyValueThatYAMLCanWriteIsReadAsTyped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.OneOf(rapid.StringMatching(`[\pL\d._-]{1,8}`), rapid.SampledFrom([]string{"007", "no", "1e3"})).
			Draw(t, "name")
		path := rapid.StringMatching(`[\w~/:#'"*&{][\pL\d ~/\\:#'"*&{}$-]{0,20}\w`).Draw(t, "path")
		text, err := yaml.Marshal(
			map[string]any{"hosts": map[string]any{name: map[string]string{"blender": path, "ssh": "x"}}},
		)
		require.NoError(t, err)
		file, err := parseHosts(string(text), ".")
		require.NoError(t, err)
		require.Equal(t, []Host{{Name: name, SSH: "x", Blender: path}}, file.hosts)

		// Cut anywhere, it is an error or a shorter file, never a panic.
		if cut, err := parseHosts(string(text[:rapid.IntRange(0, len(text)).Draw(t, "cut")]), "."); err == nil {
			require.LessOrEqual(t, len(cut.hosts), 1)
		}
	})
}

func TestStoredStateKeepsItsVersion(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "x.json")
	require.NoError(t, WriteState(path, 2, []int{1}))
	var got []int
	require.NoError(t, ReadState(path, 2, &got))
	assert.Equal(t, []int{1}, got)
	assert.True(t, bridge.Is(ReadState(path, 1, &got), bridge.Unsupported))
}
