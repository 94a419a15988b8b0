package install

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"snail/bridge"
	"snail/internal/config"
)

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,20}$`)

// NewEntry returns the entry that starts this binary with these flags, from any folder and with any PATH.
func NewEntry(name string, flags config.Flags, more []string) (Entry, error) {
	if !plainName.MatchString(name) {
		return Entry{}, bridge.Errorf(bridge.BadRequest, "%q cannot name a server", name).
			WithHint("use at most 20 letters, digits, - and _: clients put it before each tool's name")
	}
	command, err := Self()
	if err != nil {
		return Entry{}, err
	}
	e := Entry{Name: name, Command: command, Args: []string{"mcp"}}
	for _, flag := range []struct {
		name, value string
		path        bool
	}{
		{"--host", flags.Host, false}, {"--project", flags.Project, true}, {"--hosts", flags.HostsFile, true},
		{"--twin", flags.Twin, false}, {"--key", flags.Key, true}, {"--ssh-config", flags.SSHConfig, true},
	} {
		if flag.value == "" {
			continue
		}
		if flag.path {
			if flag.value, err = config.Absolute(flag.value); err != nil {
				return Entry{}, err
			}
		}
		e.Args = append(e.Args, flag.name, flag.value)
	}
	e.Args = append(e.Args, more...)
	return e, nil
}

// Self returns this program's path, for another to start it by. It prefers the path that snail was started by:
// a package manager's link outlasts the version behind it.
func Self() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	if strings.Contains(filepath.ToSlash(path), "/go-build") {
		return "", bridge.Errorf(bridge.BadRequest, "this snail is a temporary file of `go run`").
			WithHint("build it with `make`, and run that binary")
	}
	if called, err := exec.LookPath(os.Args[0]); err == nil {
		link, _ := os.Stat(called)
		if binary, err := os.Stat(path); err == nil && link != nil && os.SameFile(link, binary) {
			return filepath.Abs(called)
		}
	}
	return path, nil
}

// Check starts the entry as a desktop client would, in the root folder and without the shell's PATH or
// snail's variables, and returns how many tools it offers. That contacts no host.
func (e Entry) Check(ctx context.Context) (tools int, err error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, e.Command, e.Args...)
	cmd.Dir, cmd.Stderr, cmd.Env = string(filepath.Separator), &complaints, slices.DeleteFunc(os.Environ(), isSetting)
	if runtime.GOOS != "windows" {
		cmd.Env = append(cmd.Env, "PATH=/usr/bin:/bin")
	}
	tools, err = countTools(ctx, cmd)
	if err != nil {
		reason, _, _ := strings.Cut(strings.TrimPrefix(complaints.String()+err.Error(), "snail: "), "\n")
		return 0, bridge.Errorf(bridge.BadConfig, "the entry does not start: %s", reason).
			WithHint("nothing was changed; correct the flags and run this again")
	}
	return tools, nil
}

func countTools(ctx context.Context, server *exec.Cmd) (int, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "snail-install"}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		return 0, err
	}
	defer session.Close()
	list, err := session.ListTools(ctx, nil)
	if err != nil {
		return 0, err
	}
	return len(list.Tools), nil
}

// LeftBehind names snail's variables in this shell. A client that is started elsewhere will not have them.
func LeftBehind() (names []string) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); isSetting(pair) {
			names = append(names, name)
		}
	}
	return names
}

func isSetting(pair string) bool { return strings.HasPrefix(strings.ToUpper(pair), config.Prefix) }
