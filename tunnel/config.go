package tunnel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	// Match exec may run a login helper that takes its time.
	configTimeout = 2 * time.Minute
)

var defaultIdentities = []string{
	"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519_sk",
}

// settings holds the values for one host by lower-case keyword, as ssh -G prints them.
type settings map[string][]string

func (s settings) get(keyword string) string {
	if values := s[keyword]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// text is get for a setting that "none" turns off.
func (s settings) text(keyword string) string {
	if value := s.get(keyword); !strings.EqualFold(value, "none") {
		return value
	}
	return ""
}

func (s settings) on(keyword string) bool {
	value := strings.ToLower(s.get(keyword))
	return value == "yes" || value == "true"
}

func (s settings) off(keyword string) bool {
	value := strings.ToLower(s.get(keyword))
	return value == "no" || value == "false" || value == "off"
}

func (s settings) usesDefaultAgent() bool {
	return s.get("identityagent") == "" || s.get("identityagent") == "SSH_AUTH_SOCK"
}

func (t *Tunnel) settingsFor(to target) (settings, *Error) {
	files, err := t.configFiles()
	if err != nil {
		return nil, err
	}
	if t.computer.ssh == "" {
		return t.computer.readSettings(to, files)
	}
	args := []string{"-G", "-T"}
	if t.config.ConfigFile != "" || t.computer.movedHome() {
		args = append(args, "-F", append(files, os.DevNull)[0])
	}
	if to.user != "" {
		args = append(args, "-l", to.user)
	}
	if to.port != "" {
		args = append(args, "-p", to.port)
	}
	return t.computer.askSSH(t.ctx, to, append(args, "--", to.host))
}

// configFiles lists the files that apply and exist, the user's first.
func (t *Tunnel) configFiles() ([]string, *Error) {
	if file := t.config.ConfigFile; file != "" {
		if file == "none" {
			return nil, nil
		}
		file = t.computer.inDir(t.computer.expandHome(file))
		if _, err := os.Stat(file); err != nil {
			return nil, badConfig(err, "cannot read the ssh configuration %s: %s", file, reason(err))
		}
		return []string{file}, nil
	}
	candidates := []string{filepath.Join(t.computer.home, ".ssh", "config")}
	if !t.computer.movedHome() {
		candidates = append(candidates, filepath.Join(systemFolder, "ssh_config"))
	}
	var files []string
	for _, file := range candidates {
		if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
			files = append(files, file)
		}
	}
	return files, nil
}

// movedHome reports whether OpenSSH, left alone, would look in the wrong home folder.
func (m *computer) movedHome() bool { return filepath.Clean(m.home) != filepath.Clean(m.accountHome) }

func (m *computer) askSSH(ctx context.Context, to target, args []string) (settings, *Error) {
	ctx, cancel := context.WithTimeout(ctx, configTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, m.ssh, args...)
	cmd.Dir = m.dir()
	cmd.Env = append(m.environ(), "HOME="+m.home)             // Include follows HOME.
	cmd.Stderr, cmd.WaitDelay = &stderr, 200*time.Millisecond // What Match exec starts may hold stderr open.
	out, err := wholeOutput(ctx, cmd)
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		kind := BadConfig
		if cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
			kind = Unavailable // It gave no verdict on the file.
		}
		unread := badConfig(err, "cannot read the ssh configuration for %s: %s",
			to.host, cmp.Or(oneLine(stderr.String()), err.Error()))
		unread.Type = kind
		return nil, unread
	}
	s := settings{}
	for line := range strings.Lines(string(out)) {
		if keyword, value, ok := strings.Cut(strings.TrimRight(line, "\r\n"), " "); ok {
			s[keyword] = append(s[keyword], value)
		}
	}
	return s, nil
}

// wholeOutput is cmd.Output, except that WaitDelay cannot cut stdout short on a busy machine.
func wholeOutput(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { stdout.Close() })()
	out, err := io.ReadAll(stdout)
	return out, cmp.Or(err, cmd.Wait())
}
