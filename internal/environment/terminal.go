// Package environment gives a snail that another program has started the variables that it would have at a terminal.
//
// Blender's launcher changes some of them, which [RestoreTerminal] undoes. MCP clients drop most of them, so
// [AgentFinder] looks for the ssh agent and [RestoreSystem] asks Windows for its own.
package environment

import (
	"errors"
	"os"

	"snail/internal/config"
)

const (
	stateFile    = "shell.json"
	stateVersion = 1

	searchPath  = "PATH"
	agentSocket = "SSH_AUTH_SOCK"
)

// loaderVariables would have ssh, a proxy or another Blender load what belongs to the Blender that started snail.
var loaderVariables = []string{
	"LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_LIBRARY_PATH", "DYLD_INSERT_LIBRARIES", "PYTHONHOME", "PYTHONPATH",
}

func remembered(c *config.Config) (map[string]string, error) {
	variables := map[string]string{}
	err := config.ReadState(c.State(stateFile), stateVersion, &variables)
	return variables, err
}

// RememberTerminal stores what [RestoreTerminal] needs of this process's environment.
func RememberTerminal(c *config.Config) error {
	variables := map[string]string{}
	for _, name := range append([]string{searchPath, agentSocket}, loaderVariables...) {
		variables[name] = os.Getenv(name)
	}
	return config.WriteState(c.State(stateFile), stateVersion, variables)
}

// RestoreTerminal gives this process, which Blender has started, the environment that a terminal would have.
// A Blender that is started from the desktop lacks the terminal's PATH, which a ProxyCommand may need.
func RestoreTerminal(c *config.Config) error {
	terminal, err := remembered(c)
	for _, name := range loaderVariables {
		if terminal[name] == "" {
			err = errors.Join(err, os.Unsetenv(name))
		} else {
			err = errors.Join(err, os.Setenv(name, terminal[name]))
		}
	}
	if terminal[searchPath] != "" {
		err = errors.Join(err, os.Setenv(searchPath, terminal[searchPath]))
	}
	// An agent that the terminal's login started may have gone with it.
	if _, absent := os.Stat(terminal[agentSocket]); absent == nil {
		err = errors.Join(err, os.Setenv(agentSocket, terminal[agentSocket]))
	}
	return err
}
