package config

import (
	"context"
	"net"
	"os"
)

// Daemon is snail's background process, as a command sees it. No method fails for want of it.
type Daemon interface {
	// Keeper connects to its keeper of logins.
	Keeper(context.Context) (net.Conn, error)
	// Attend has it follow a job to the end, from when leave is called or this process ends.
	Attend(job string) (leave func())
	// Has reports whether a job is left to it, and it can be had.
	Has(job string) bool
	// Dismiss says that nothing is left to do for a job.
	Dismiss(job string)
}

// Reach is what another process needs in order to find the hosts as this one does. It holds no secret.
type Reach struct {
	HostsFile string `json:"hosts_file,omitempty"`
	// Key and SSHConfig are as they were given, and so may be relative to Dir.
	Key       string            `json:"key,omitempty"`
	SSHConfig string            `json:"ssh_config,omitempty"`
	Dir       string            `json:"dir"`
	Variables map[string]string `json:"variables,omitempty"`
}

var reachVariables = []string{
	"BRIDGE__TUNNEL__KEY", "BRIDGE__TUNNEL__SSH_CONFIG", "BRIDGE__TUNNEL__REMOTE_PORT", "BRIDGE__PORT",
	"BLENDER", "PYTHON", "AGENT",
}

// Reach returns this process's.
func (c *Config) Reach() Reach {
	r := Reach{Key: c.flags.Key, SSHConfig: c.flags.SSHConfig, Variables: map[string]string{}}
	r.Dir, _ = os.Getwd() // Without it, only relative paths fail.
	if c.flags.HostsFile != "" {
		r.HostsFile = c.HostsFile
	}
	for _, name := range reachVariables {
		if value := c.env[name]; value != "" {
			r.Variables[name] = value
		}
	}
	return r
}

// HostsPath is as [Config.HostsPath], for a data directory.
func (r Reach) HostsPath(dataDirectory string) string {
	return (&Config{HostsFile: r.HostsFile, DataDirectory: dataDirectory}).HostsPath()
}

// Load reads the settings as they are now, for a data directory and a project.
func (r Reach) Load(dataDirectory, project string) (*Config, error) {
	environ := []string{Prefix + "DATA_DIRECTORY=" + dataDirectory}
	for name, value := range r.Variables {
		environ = append(environ, Prefix+name+"="+value)
	}
	return Load(Flags{HostsFile: r.HostsFile, Key: r.Key, SSHConfig: r.SSHConfig, Project: project}, environ)
}
