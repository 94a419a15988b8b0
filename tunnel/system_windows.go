package tunnel

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/Microsoft/go-winio"
	"golang.org/x/sys/windows"
)

const (
	errRefused   = windows.WSAECONNREFUSED
	errNoNetwork = windows.WSAENETUNREACH
	errNoHost    = windows.WSAEHOSTUNREACH

	defaultAgent = `\\.\pipe\openssh-ssh-agent`
	homeVariable = "USERPROFILE"
	// socketsAsStdio says that a program can be given a socket for its standard streams.
	socketsAsStdio = false
)

var systemFolder = filepath.Join(os.Getenv("ProgramData"), "ssh")

func dialAgent(ctx context.Context, path string) (net.Conn, error) {
	if pipe := filepath.FromSlash(path); strings.HasPrefix(pipe, `\\.\pipe\`) {
		return winio.DialPipeContext(ctx, pipe)
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}

func sameVariable(a, b string) bool { return strings.EqualFold(a, b) }

var msysDrive = regexp.MustCompile(`^/([a-zA-Z])/`)

// nativePath translates the paths printed by Windows' own ssh and by Git's.
func nativePath(path string) string {
	path = strings.Replace(path, "__PROGRAMDATA__", os.Getenv("ProgramData"), 1)
	return msysDrive.ReplaceAllString(path, "$1:/")
}

// proxyProcess prepares a ProxyCommand and a way to end it. As with Windows'
// ssh, no shell reads the line. An unattended one has no console to prompt on.
func (m *computer) proxyProcess(line string, attended bool) (cmd *exec.Cmd, kill func() error) {
	program := line
	if words, err := windows.DecomposeCommandLine(line); err == nil && len(words) > 0 {
		program = words[0]
	}
	cmd = exec.Command(program)
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: line}
	if !attended {
		cmd.SysProcAttr.CreationFlags = windows.DETACHED_PROCESS
	}
	return cmd, func() error { return cmd.Process.Kill() }
}
