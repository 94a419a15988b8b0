package config

import (
	"cmp"
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Hooks are what a host does by itself after a job. Only hosts.yaml sets them.
type Hooks struct {
	// Notify is a URL that is posted each job's outcome. It is a secret, which no message may quote.
	Notify string `json:"notify,omitempty"`
	// OnFinish and PowerOff are commands for the host's shell.
	OnFinish string `json:"on_finish,omitempty"`
	PowerOff string `json:"power_off,omitempty"`
}

// HostsPath is where hosts.yaml is read from, whether or not it is there.
func (c *Config) HostsPath() string {
	return cmp.Or(c.HostsFile, filepath.Join(c.DataDirectory, hostsName))
}

// CurrentHooks returns a host's hooks as hosts.yaml has them now, so that a snail which has run for days does not
// bring back one that was removed.
func (c *Config) CurrentHooks(h Host) (Hooks, error) {
	now := Config{DataDirectory: c.DataDirectory, flags: c.flags}
	if err := now.readHosts(); err != nil {
		return Hooks{}, err
	}
	current, _ := now.file.host(h.Name) // One that is no longer listed has none.
	return current.Hooks, nil
}

func notifyURL(text string) (string, error) {
	parsed, err := url.Parse(text)
	if err != nil || !slices.Contains([]string{"http", "https"}, parsed.Scheme) || parsed.Hostname() == "" {
		return "", errors.New("is no URL; write the whole address, such as https://ntfy.sh/TOPIC")
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r == ' ' || r > unicode.MaxASCII }) {
		return "", errors.New("has a space or an accent; write such a character as its % code")
	}
	return text, nil
}

// command reads a shell command, which may have several lines after a |.
func command(into *string) func(*yaml.Node) error {
	return func(node *yaml.Node) error {
		text := strings.TrimSpace(node.Value)
		switch {
		case node.Kind != yaml.ScalarNode:
			return errorAt(node, "expected a command; if it starts with [ or {, put it in single quotes")
		// Two of these are programs, and neither does what was meant.
		case slices.Contains([]string{"true", "false", "yes", "no", "on", "off"}, strings.ToLower(text)):
			return errors.New("is a command and not a switch; write what the host is to run, or leave it out")
		case node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0:
			return scalar(into, anyText)(node)
		}
		*into = text
		return checkTyping(strings.NewReplacer("\n", " ", "\t", " ").Replace(text))
	}
}
