package install

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/config"
)

// A Client is a program that starts MCP servers from a file of settings.
type Client struct {
	// Name is what the user types, and Title what its makers call it.
	Name, Title string
	// File says where its settings are.
	File func(Machine) string

	format format
	// section holds the servers, by name.
	section string
	// needs are fields that an entry gets if it lacks them.
	needs []field
}

// Machine is what the place of a settings file depends on.
type Machine struct {
	// System is as in runtime.GOOS.
	System, Home string
	Getenv       func(string) string
}

var (
	stdio     = []field{{"type", "stdio"}}
	plainJSON = jsonc{strict: true}
)

// Clients lists every client that snail can set up.
var Clients = []Client{
	{"claude-desktop", "Claude Desktop", claudeDesktop, plainJSON, "mcpServers", nil},
	{"claude-code", "Claude Code", movable("CLAUDE_CONFIG_DIR", "", ".claude.json"), plainJSON, "mcpServers", stdio},
	{"cursor", "Cursor", inHome(".cursor/mcp.json"), jsonc{}, "mcpServers", stdio},
	{"vscode", "VS Code", inSettings("Code/User/mcp.json"), jsonc{}, "servers", stdio},
	{"vscode-insiders", "VS Code Insiders", inSettings("Code - Insiders/User/mcp.json"), jsonc{}, "servers", stdio},
	// Codex hands a server only the variables that are named, and ssh-agent is found through one.
	{"codex", "Codex", movable("CODEX_HOME", ".codex", "config.toml"), tomlFile{}, "mcp_servers",
		[]field{{"env_vars", []string{"SSH_AUTH_SOCK"}}}},
	// Gemini CLI drops a variable with AUTH in its name, unless the entry names it.
	{"gemini", "Gemini CLI", movable("GEMINI_CLI_HOME", "", ".gemini/settings.json"), jsonc{}, "mcpServers",
		[]field{{"env", map[string]string{"SSH_AUTH_SOCK": "$SSH_AUTH_SOCK"}}}},
	{"devin", "Devin Desktop", devinDesktop, jsonc{}, "mcpServers", nil},
	{"windsurf", "Windsurf", windsurf, jsonc{}, "mcpServers", nil},
	{"lmstudio", "LM Studio", inHome(".lmstudio/mcp.json"), jsonc{}, "mcpServers", nil},
	{"kiro", "Kiro", inHome(".kiro/settings/mcp.json"), jsonc{}, "mcpServers", nil},
}

// Names lists what [Find] accepts.
func Names() []string {
	names := make([]string, len(Clients))
	for i, c := range Clients {
		names[i] = c.Name
	}
	return names
}

// Find returns a client by its name or its title.
func Find(name string) (Client, error) {
	plain := strings.NewReplacer(" ", "", "-", "", "_", "").Replace
	if i := slices.IndexFunc(Clients, func(c Client) bool {
		return strings.EqualFold(plain(name), plain(c.Name)) || strings.EqualFold(plain(name), plain(c.Title))
	}); i >= 0 {
		return Clients[i], nil
	}
	advice := "the clients are " + strings.Join(Names(), ", ")
	if strings.EqualFold(name, "claude") {
		advice = "say claude-desktop or claude-code"
	} else if nearest := config.Nearest(name, Names()); nearest != "" {
		advice = "did you mean " + nearest + "?"
	}
	return Client{}, bridge.Errorf(bridge.BadRequest, "unknown client %q: %s", name, advice)
}

func inHome(path string) func(Machine) string {
	return func(m Machine) string { return filepath.Join(m.Home, path) }
}

// movable is a file in a folder of the home, unless a variable names another folder.
func movable(variable, folder, file string) func(Machine) string {
	return func(m Machine) string {
		return filepath.Join(cmp.Or(m.Getenv(variable), filepath.Join(m.Home, folder)), file)
	}
}

// inSettings is a file in the system's folder for the settings of applications.
func inSettings(path string) func(Machine) string {
	return func(m Machine) string {
		switch m.System {
		case "darwin":
			return inHome("Library/Application Support/" + path)(m)
		case "windows":
			return movable("APPDATA", "AppData/Roaming", path)(m)
		}
		return movable("XDG_CONFIG_HOME", ".config", path)(m)
	}
}

// claudeDesktop knows that the packaged Windows build reads its own copy of the roaming folder once that has the file.
func claudeDesktop(m Machine) string {
	const file = "Claude/claude_desktop_config.json"
	usual := inSettings(file)(m)
	packaged := movable("LOCALAPPDATA", "AppData/Local", "Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/"+file)(m)
	if m.System == "windows" && (exists(packaged) || exists(filepath.Dir(packaged)) && !exists(usual)) {
		return packaged
	}
	return usual
}

func devinDesktop(m Machine) string {
	const file = "devin/mcp_config.json"
	if m.System == "windows" {
		return inSettings(file)(m)
	}
	return filepath.Join(m.Home, ".config", file)
}

// windsurf is Devin Desktop's former name. Its old file is for a machine that has only the old program's folder.
func windsurf(m Machine) string {
	old := filepath.Join(m.Home, ".codeium/windsurf/mcp_config.json")
	if exists(filepath.Dir(old)) && !exists(filepath.Dir(devinDesktop(m))) {
		return old
	}
	return devinDesktop(m)
}
