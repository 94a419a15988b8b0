package daemon

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"

	"snail/internal/version"
)

// A socket's address holds this many bytes on macOS, and four more elsewhere.
const maxSocketPath = 103

// A folder is where the daemons of one data directory have their files.
type folder struct{ dataDirectory string }

func (f folder) path(parts ...string) string {
	return filepath.Join(append([]string{f.dataDirectory, "state", "daemon"}, parts...)...)
}

func (f folder) socket() string { return f.path(build() + ".sock") }
func (f folder) lock() string   { return f.path(build() + ".lock") }
func (f folder) log() string    { return f.path("log") }

// build tells this snail from any other, so that no two need to understand or replace each other's daemon.
var build = sync.OnceValue(buildOnDisk)

// buildOnDisk differs from build once the program's file has been replaced.
func buildOnDisk() string {
	info := version.Current()
	name := fmt.Sprint(info)
	program, _ := os.Executable() // Without it, no daemon can be started.
	if file, err := os.Stat(program); err == nil {
		name += fmt.Sprint(file.Size())
		if info.Modified || info.Commit == "" {
			name += fmt.Sprint(file.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(name)))
}

// create makes the folder, and fails unless it is closed to other accounts. Nothing else guards the socket.
func (f folder) create() error {
	if err := os.MkdirAll(f.path(), 0o700); err != nil {
		return err
	}
	return makePrivate(f.path())
}

// listen is for the holder of the lock.
func (f folder) listen() (listener *net.UnixListener, err error) {
	_ = os.Remove(f.socket()) // One is left only by a daemon that was killed.
	err = withShortPath(f.socket(), func(path string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path})
		return err
	})
	if err == nil {
		listener.SetUnlinkOnClose(false)
	}
	return listener, err
}

// dial connects to a daemon's socket, and says whom the connection is for.
func dial(ctx context.Context, socket string, to byte) (conn net.Conn, err error) {
	err = withShortPath(socket, func(path string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write([]byte{to}); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// withShortPath gives use a path to the socket that fits in an address, through a passing link if need be.
func withShortPath(socket string, use func(path string) error) error {
	if len(socket) <= maxSocketPath {
		return use(socket)
	}
	temporary, err := os.MkdirTemp("", "snail")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temporary) //nolint:errcheck // It holds only the link.
	link := filepath.Join(temporary, "d")
	if err := os.Symlink(filepath.Dir(socket), link); err != nil {
		return err
	}
	return use(filepath.Join(link, filepath.Base(socket)))
}
