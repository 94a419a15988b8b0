package panel

import (
	"errors"
	"os"

	"snail/internal/config"
)

// A Blender that is started from the desktop lacks the terminal's PATH, which a ProxyCommand may need, and its launcher
// may point the loader at Blender's own libraries. So the terminal's values are kept when the add-on is installed.

const shellVersion = 1

const searchPath, agentSocket = "PATH", "SSH_AUTH_SOCK"

// loaderVariables would have ssh, a proxy or another Blender load what belongs to this one.
var loaderVariables = []string{
	"LD_LIBRARY_PATH", "LD_PRELOAD", "DYLD_LIBRARY_PATH", "DYLD_INSERT_LIBRARIES", "PYTHONHOME", "PYTHONPATH",
}

// RememberShell keeps what [RestoreShell] needs of this process's environment.
func RememberShell(c *config.Config) error {
	shell := map[string]string{}
	for _, name := range append([]string{searchPath, agentSocket}, loaderVariables...) {
		shell[name] = os.Getenv(name)
	}
	return config.WriteState(c.State("shell.json"), shellVersion, shell)
}

// RestoreShell gives this process, which Blender has started, the environment that a terminal would have.
func RestoreShell(c *config.Config) error {
	shell := map[string]string{}
	err := config.ReadState(c.State("shell.json"), shellVersion, &shell)
	for _, name := range loaderVariables {
		if shell[name] == "" {
			err = errors.Join(err, os.Unsetenv(name))
		} else {
			err = errors.Join(err, os.Setenv(name, shell[name]))
		}
	}
	if shell[searchPath] != "" {
		err = errors.Join(err, os.Setenv(searchPath, shell[searchPath]))
	}
	// An agent that the terminal's login started may have gone with it.
	if _, absent := os.Stat(shell[agentSocket]); absent == nil {
		err = errors.Join(err, os.Setenv(agentSocket, shell[agentSocket]))
	}
	return err
}
