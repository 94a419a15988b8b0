// Package config gathers snail's settings: flags win over the environment, which wins over hosts.yaml.
//
// Start with [Load]. A bad value is an error that names the setting and what it allows.
package config

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"snail/bridge"
)

const (
	// Prefix starts the name of every environment variable.
	Prefix = "SNAIL_MCP_BLENDER_"
	// Local is the host that is this machine.
	Local = "local"
	// DefaultPort is where the service listens if it is free.
	DefaultPort = 9876
)

// Flags are the settings given on the command line.
type Flags struct {
	Host, HostsFile, Project, Twin string
	Key, SSHConfig, AcceptHostKey  string
	NewHostKey                     bool
}

// Config is every setting, resolved.
type Config struct {
	// DataDirectory is snail's folder on this machine.
	DataDirectory string
	// HostsFile is the hosts.yaml in use, or empty.
	HostsFile string
	// OutputFolders are the folders outside a project that renders may be written to. Each is absolute and
	// cleaned. It need not exist, and links in it are not resolved.
	OutputFolders []string
	// AssetLibraries are in the order of hosts.yaml.
	AssetLibraries []AssetLibrary
	// PolyHaven is off, the address of a server that stands in for Poly Haven's, or empty.
	PolyHaven string
	// Agent names this client in the host's figures.
	Agent string
	// AgentNamed says that the user chose it.
	AgentNamed bool
	// LinkPort is the local port that `snail tunnel` holds.
	LinkPort int
	// MCP is what the environment says about the MCP server.
	MCP MCP
	// NoProject is for a server whose clients are on other machines. Relative paths then start in files/.
	NoProject bool
	// DaemonOff says that the user wants no background process. Daemon is nil unless the command line has set one.
	DaemonOff bool
	Daemon    Daemon
	// FindSSHAgent, if set, sets SSH_AUTH_SOCK before a login. An MCP server is often started without it.
	FindSSHAgent func()

	flags Flags
	env   map[string]string
	file  hostsFile
	// subject is the file that the command is about, if [Config.LocateProjectFrom] was told of one.
	subject string
	// workingFolder, if set, stands for the working directory. See [Config.At].
	workingFolder string
}

// MCP is the settings of the MCP server.
type MCP struct {
	// Skills are loaded from the start, and Tools, if there are any, are the only ones served.
	Skills, Tools []string
	ReadOnly      bool
	// SkillIdle, if set, unloads a skill that has not been used for that long.
	SkillIdle time.Duration
	// HandleAfter is how long a call may take before it answers with a handle.
	HandleAfter time.Duration
}

// Host is one machine.
type Host struct {
	Name string `json:"name"`
	// SSH is an alias or user@host[:port]. Without it and Address, the host is this machine.
	SSH           string `json:"ssh,omitempty"`
	Key           string `json:"key,omitempty"`
	SSHConfig     string `json:"ssh_config,omitempty"`
	AcceptHostKey string `json:"-"`
	NewHostKey    bool   `json:"-"`
	// Address is the host:port of a service that somebody else runs.
	Address string `json:"address,omitempty"`
	// Token, if set, is the only token that snail will use.
	Token string `json:"-"`
	// Port is where the service should listen, or 0 for the usual one.
	Port          int    `json:"port,omitempty"`
	Blender       string `json:"blender,omitempty"`
	Backend       string `json:"backend,omitempty"`
	Python        string `json:"python,omitempty"`
	DataDirectory string `json:"data_directory,omitempty"`
	Slurm         *Slurm `json:"slurm,omitempty"`
	// BlenderInFile is Blender as hosts.yaml has it, whatever the environment says.
	BlenderInFile string `json:"-"`
	// Hooks are as they were loaded. [Config.CurrentHooks] has them as they are now.
	Hooks Hooks `json:"-"`
	// Resembles is the configured name closest to one that is not configured.
	Resembles string `json:"-"`
}

// variables maps each name, less the prefix, to the check of its value.
var variables = map[string]func(string) (string, error){
	"BRIDGE__TUNNEL__HOST":        anyText,
	"BRIDGE__TUNNEL__KEY":         anyText,
	"BRIDGE__TUNNEL__SSH_CONFIG":  anyText,
	"BRIDGE__TUNNEL__REMOTE_PORT": port,
	"BRIDGE__HOST":                anyText,
	"BRIDGE__PORT":                port,
	"BRIDGE__TOKEN":               anyText,
	"BRIDGE__TOKEN_FILE":          anyText,
	"BLENDER":                     anyText,
	"DAEMON":                      oneOf("on", "off"),
	"DATA_DIRECTORY":              anyText,
	"PROJECT_DIRECTORY":           anyText,
	"AGENT":                       anyText,
	"POLY_HAVEN":                  polyHaven,
	"PYTHON":                      python,
	"SKILLS":                      anyText,
	"TOOLS":                       anyText,
	"READ_ONLY":                   oneOf("true", "false", "1", "0"),
	"SKILL_IDLE_MINUTES":          duration,
	"HANDLE_AFTER_SECONDS":        duration,
	"TRANSPORT":                   oneOf("stdio", "http"),
	"HTTP__URL":                   anyText,
	"HTTP__PUBLIC_URL":            anyText,
	"HTTP__TOKEN":                 anyText,
	"HTTP__TOKEN_FILE":            anyText,
	"HTTP__CERT_FILE":             anyText,
	"HTTP__KEY_FILE":              anyText,
	"HTTP__LINK_MINUTES":          duration,
}

var python = oneOf("off", "fallback", "allow")

// Load reads the settings. environ is as from [os.Environ].
func Load(flags Flags, environ []string) (*Config, error) {
	c := &Config{flags: flags, env: map[string]string{}}
	for _, pair := range environ {
		variable, value, _ := strings.Cut(pair, "=")
		name, ours := strings.CutPrefix(strings.ToUpper(variable), Prefix)
		value = strings.TrimSpace(value)
		if !ours || value == "" {
			continue
		}
		check, known := variables[name]
		if !known {
			return nil, bad("there is no setting %s", variable).WithHint("%s",
				Suggest(Prefix, name, slices.Collect(maps.Keys(variables)), "docs/configuration.md lists the settings"))
		}
		checked, err := check(value)
		if err != nil {
			return nil, bad("%s %w", variable, err).WithHint("correct that environment variable")
		}
		c.env[name] = checked
	}
	var err error
	c.DataDirectory, err = Absolute(cmp.Or(c.env["DATA_DIRECTORY"], "~/.snail"))
	if err != nil {
		return nil, bad("the data directory is unknown: %w", err).WithHint("set %sDATA_DIRECTORY", Prefix)
	}
	machine, _ := os.Hostname()
	c.Agent = cmp.Or(c.env["AGENT"], cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"), "snail")+"@"+machine)
	c.AgentNamed = c.env["AGENT"] != ""
	c.PolyHaven = c.env["POLY_HAVEN"]
	c.DaemonOff = c.env["DAEMON"] == "off"
	c.LinkPort = cmp.Or(c.number("BRIDGE__PORT"), DefaultPort)
	list := func(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }
	c.MCP = MCP{
		Skills: list(c.env["SKILLS"]), Tools: list(c.env["TOOLS"]),
		ReadOnly:    c.env["READ_ONLY"] == "true" || c.env["READ_ONLY"] == "1",
		SkillIdle:   c.span("SKILL_IDLE_MINUTES", time.Minute),
		HandleAfter: cmp.Or(c.span("HANDLE_AFTER_SECONDS", time.Second), 45*time.Second),
	}
	return c, c.readHosts()
}

func (c *Config) span(variable string, unit time.Duration) time.Duration {
	count, _ := strconv.ParseFloat(c.env[variable], 64) // Load has checked it.
	return time.Duration(count * float64(unit))
}

func (c *Config) number(variable string) int {
	n, _ := strconv.Atoi(c.env[variable]) // Load has checked it.
	return n
}

// State returns a path in the data directory's state folder.
func (c *Config) State(parts ...string) string {
	return filepath.Join(append([]string{c.DataDirectory, "state"}, parts...)...)
}

// Chosen is the host that commands go to, as the user wrote it: for render it may be a list. Empty means none was named.
func (c *Config) Chosen() string {
	if c.flags.Host == "" && c.env["BRIDGE__TUNNEL__HOST"] == "" && c.direct() {
		return ""
	}
	return strings.TrimSpace(cmp.Or(c.flags.Host, c.env["BRIDGE__TUNNEL__HOST"], c.file.fallback))
}

func (c *Config) direct() bool {
	return cmp.Or(c.env["BRIDGE__HOST"], c.env["BRIDGE__TOKEN"], c.env["BRIDGE__TOKEN_FILE"]) != ""
}

// Names lists the hosts in hosts.yaml, in its order.
func (c *Config) Names() []string {
	names := make([]string, len(c.file.hosts))
	for i, h := range c.file.hosts {
		names[i] = h.Name
	}
	return names
}

// Host resolves a name from hosts.yaml, an ssh alias or user@host[:port]. Empty means the chosen host.
func (c *Config) Host(name string) (Host, error) {
	name = strings.TrimSpace(cmp.Or(name, c.Chosen()))
	if strings.Contains(name, ",") {
		return Host{}, bad("%q is a list, and this command works on one host", name).WithHint("name one of them")
	}
	if name == "" && !c.direct() {
		name = Local
	}
	h := Host{Name: name, SSH: name, Resembles: Nearest(name, c.Names())}
	if listed, ok := c.file.host(name); ok {
		h = listed
	} else if name == "" || strings.EqualFold(name, Local) {
		h = Host{Name: Local}
	}
	h.Key = cmp.Or(c.flags.Key, c.env["BRIDGE__TUNNEL__KEY"], h.Key)
	h.SSHConfig = cmp.Or(c.flags.SSHConfig, c.env["BRIDGE__TUNNEL__SSH_CONFIG"])
	h.AcceptHostKey = c.flags.AcceptHostKey
	h.NewHostKey = c.flags.NewHostKey
	h.BlenderInFile = h.Blender
	h.Blender = cmp.Or(c.env["BLENDER"], h.Blender)
	h.Python = cmp.Or(c.env["PYTHON"], h.Python)
	if h.SSH != "" {
		h.Port = cmp.Or(c.number("BRIDGE__TUNNEL__REMOTE_PORT"), h.Port)
	} else {
		h.Port = cmp.Or(c.number("BRIDGE__PORT"), h.Port)
		h.DataDirectory = cmp.Or(h.DataDirectory, c.DataDirectory)
	}
	if name != "" {
		return h, nil
	}
	return c.directHost(h)
}

// directHost is a service that snail neither starts nor reaches through SSH, such as one behind `snail tunnel`.
func (c *Config) directHost(h Host) (Host, error) {
	h.Address = net.JoinHostPort(cmp.Or(c.env["BRIDGE__HOST"], "127.0.0.1"), strconv.Itoa(c.LinkPort))
	h.Name, h.Token = h.Address, c.env["BRIDGE__TOKEN"]
	if h.Token != "" {
		return h, nil
	}
	var err error
	h.Token, err = readToken(cmp.Or(c.env["BRIDGE__TOKEN_FILE"], c.State("token")))
	if err != nil {
		return h, bad("the token for %s cannot be read: %w", h.Address, err).
			WithHint("set %sBRIDGE__TOKEN_FILE to a copy of state/token from that machine's data directory", Prefix)
	}
	return h, nil
}

func bad(format string, args ...any) *bridge.Error {
	return bridge.Errorf(bridge.BadConfig, format, args...)
}

func anyText(value string) (string, error) { return value, nil }

func port(value string) (string, error) {
	if n, err := strconv.Atoi(value); err != nil || n < 1024 || n > 65535 {
		const allowed = "a port from 1024 to 65535 for snail's service (SSH's port goes in user@host:port)"
		return "", fmt.Errorf("is %q; it allows %s", value, allowed)
	}
	return value, nil
}

func duration(value string) (string, error) {
	if count, err := strconv.ParseFloat(value, 64); err != nil || !(count >= 0 && count <= 100_000) {
		return "", fmt.Errorf("is %q; it allows a number from 0 to 100000", value)
	}
	return value, nil
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(value string) (string, error) {
		for _, choice := range choices {
			if strings.EqualFold(choice, value) {
				return choice, nil
			}
		}
		return "", fmt.Errorf("is %q; it allows %s", value, strings.Join(choices, ", "))
	}
}

// Nearest returns the known name that name could be a slip for, or "".
func Nearest(name string, known []string) string {
	best, distance := "", min(3, len(name)/3+1)+1
	name = strings.ToLower(name[:min(len(name), 200)])
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		if d := levenshtein.ComputeDistance(name, strings.ToLower(candidate)); d < distance {
			best, distance = candidate, d
		}
	}
	return best
}

// Suggest is a hint that names the nearest known name, after prefix, or else is otherwise.
func Suggest(prefix, name string, known []string, otherwise string) string {
	if nearest := Nearest(name, known); nearest != "" {
		return fmt.Sprintf("did you mean %q?", prefix+nearest)
	}
	return otherwise
}
