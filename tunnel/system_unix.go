//go:build unix

package tunnel

import (
	"cmp"
	"context"
	"net"
	"os/exec"
	"syscall"
)

const (
	errRefused   = syscall.ECONNREFUSED
	errNoNetwork = syscall.ENETUNREACH
	errNoHost    = syscall.EHOSTUNREACH

	defaultAgent = ""
	systemFolder = "/etc/ssh"
	homeVariable = "HOME"
	// socketsAsStdio says that a program can be given a socket for its standard streams.
	socketsAsStdio = true
)

func dialAgent(ctx context.Context, path string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", path)
}

func sameVariable(a, b string) bool { return a == b }

func nativePath(path string) string { return path }

// proxyProcess prepares a ProxyCommand and a way to end it. An unattended one
// gets a session of its own, where it has no terminal to prompt on.
func (m *computer) proxyProcess(line string, attended bool) (cmd *exec.Cmd, kill func() error) {
	cmd = exec.Command(cmp.Or(m.getenv("SHELL"), "/bin/sh"), "-c", "exec "+line)
	if attended {
		return cmd, func() error { return cmd.Process.Kill() }
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
