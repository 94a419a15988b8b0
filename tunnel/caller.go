package tunnel

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Caller is the process on whose behalf a login is made: ssh's settings, the agent and a ProxyCommand all follow
// its environment and its working directory.
type Caller struct {
	Environ []string `json:"environ"`
	Dir     string   `json:"dir"`
}

// ThisProcess returns the running process as a caller.
func ThisProcess() *Caller {
	dir, _ := os.Getwd() // Without it, relative paths lead nowhere.
	return &Caller{os.Environ(), dir}
}

func (c *Caller) getenv(name string) string {
	for _, pair := range slices.Backward(c.Environ) {
		if variable, value, _ := strings.Cut(pair, "="); sameVariable(variable, name) {
			return value
		}
	}
	return ""
}

// of returns the computer as a caller sees it. Nil is this process.
func (m computer) of(caller *Caller) computer {
	if caller != nil {
		m.caller, m.getenv = caller, caller.getenv
		m.home = cmp.Or(caller.getenv(homeVariable), m.accountHome)
	}
	return m
}

func (m *computer) environ() []string {
	if m.caller == nil {
		return os.Environ()
	}
	return slices.Clone(m.caller.Environ)
}

// dir is where programs start. It is empty for this process's own folder, and for a caller's that is gone.
func (m *computer) dir() string {
	if m.caller == nil {
		return ""
	}
	if _, err := os.Stat(m.caller.Dir); err != nil {
		return ""
	}
	return m.caller.Dir
}

// inDir resolves a relative path in the caller's folder.
func (m *computer) inDir(path string) string {
	if m.caller == nil || path == "" || filepath.IsAbs(path) || os.IsPathSeparator(path[0]) {
		return path
	}
	return filepath.Join(m.caller.Dir, path)
}
