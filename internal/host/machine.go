package host

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/pkg/sftp"

	"snail/internal/config"
	"snail/tunnel"
)

// A machine is the way to wherever the service runs.
type machine interface {
	// run runs the script that write makes for the machine's system.
	run(ctx context.Context, write func(system) string) (tunnel.Output, error)
	// put writes a file whole, into a folder that exists.
	put(ctx context.Context, path string, content []byte) error
	// dial opens a stream to the endpoint on connection n. It fails with errStopped if nothing listens there.
	dial(ctx context.Context, n int, e *endpoint) (io.ReadWriteCloser, error)
}

func (e *endpoint) address() string { return fmt.Sprintf("127.0.0.1:%d", e.Port) }

// thisMachine needs no SSH. With an address it dials that, not the endpoint's port.
type thisMachine struct{ address string }

func (thisMachine) run(ctx context.Context, write func(system) string) (tunnel.Output, error) {
	s := systemOf(runtime.GOOS)
	command, stdin := s.invoke(write(s))
	words := strings.Fields(command)
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil || ctx.Err() != nil {
		return tunnel.Output{}, cmp.Or(ctx.Err(), err)
	}
	return tunnel.Output{Stdout: stdout.Bytes(), Stderr: stderr.Bytes(), Status: cmd.ProcessState.ExitCode()}, nil
}

func (thisMachine) put(_ context.Context, path string, content []byte) error {
	return config.WriteWhole(path, content, 0o600)
}

func (m thisMachine) dial(ctx context.Context, _ int, e *endpoint) (io.ReadWriteCloser, error) {
	conn, err := (&net.Dialer{Timeout: helloTimeout}).DialContext(ctx, "tcp", cmp.Or(m.address, e.address()))
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("%w: %w", errStopped, err)
	}
	return conn, err
}

type sshMachine struct {
	tunnel *tunnel.Tunnel
	// viaSession is set once the server has refused to forward.
	viaSession atomic.Bool
}

func (m *sshMachine) system(ctx context.Context) (system, error) {
	version, err := m.tunnel.ServerVersion(ctx)
	return systemOf(version), err
}

func (m *sshMachine) run(ctx context.Context, write func(system) string) (tunnel.Output, error) {
	s, err := m.system(ctx)
	if err != nil {
		return tunnel.Output{}, err
	}
	command, stdin := s.invoke(write(s))
	return m.tunnel.Exec(ctx, command, stdin)
}

func (m *sshMachine) put(ctx context.Context, path string, content []byte) error {
	s, err := m.system(ctx)
	if err != nil {
		return err
	}
	path = s.sftpPath(path)
	partial := path + "." + rand.Text()
	return m.tunnel.SFTP(ctx, func(client *sftp.Client) error {
		file, err := client.Create(partial)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		_, err = file.ReadFromWithConcurrency(bytes.NewReader(content), 16)
		err = errors.Join(err, file.Close())
		if err == nil {
			err = client.Rename(partial, path)
		}
		if err == nil {
			return nil
		}
		_ = client.Remove(partial) // The add-on clears old files there if this fails too.
		if _, err := client.Stat(path); err == nil {
			return nil // Another snail was quicker, and the name says that the content is the same.
		}
		return fmt.Errorf("%s (is the disk full?): %w", path, err)
	})
}

func (m *sshMachine) dial(ctx context.Context, n int, e *endpoint) (io.ReadWriteCloser, error) {
	if !m.viaSession.Load() && e.Node == "" { // Only the relay finds its way to another login node.
		stream, err := m.tunnel.Dial(ctx, n, e.address())
		switch {
		case errors.Is(err, tunnel.ErrPortClosed):
			return nil, fmt.Errorf("%w: nothing listens on port %d", errStopped, e.Port)
		case !errors.Is(err, tunnel.ErrForwardingDenied):
			return stream, err
		}
		m.viaSession.Store(true)
	}
	s, err := m.system(ctx)
	if err != nil {
		return nil, err
	}
	command, stdin := s.invoke(s.commandLine(e.Relay))
	stream, err := m.tunnel.Stream(ctx, n, command)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	if err := awaitRelay(stream, stdin); err != nil {
		stream.Close()
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", errStopped, err))
	}
	return stream, nil
}

// awaitRelay sends a session its script, and returns once the relay has taken over from the shell, which could swallow
// anything sent before. The relay prints nothing after its line.
func awaitRelay(session io.ReadWriter, script []byte) error {
	if _, err := session.Write(script); err != nil {
		return err
	}
	lines := bufio.NewScanner(io.LimitReader(session, 1<<20))
	for lines.Scan() && lines.Text() != "SNAIL closed" {
		if lines.Text() == "SNAIL open" {
			return nil
		}
	}
	return cmp.Or(lines.Err(), io.EOF)
}
