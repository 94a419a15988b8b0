package tunnel

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"unicode"

	"snail/bridge"
)

// The values of [Error.Type].
const (
	Unavailable    = "Unavailable"
	Unauthorized   = "Unauthorized"
	UnknownHostKey = "UnknownHostKey"
	ChangedHostKey = "ChangedHostKey"
	BadConfig      = "BadConfig"
	Unsupported    = "Unsupported"
	Timeout        = "Timeout"
)

// Causes that callers act on, for [errors.Is].
var (
	// ErrPortClosed means that nothing listens at the dialled address.
	ErrPortClosed = errors.New("nothing listens on the port")
	// ErrForwardingDenied means that the server prohibits the forward.
	ErrForwardingDenied = errors.New("port forwarding is prohibited")
	// ErrNoExtra means that an extra connection, or one more session for bulk
	// data, cannot be had. The main connection is unaffected.
	ErrNoExtra = errors.New("no extra connection")
	// ErrClosed means that the tunnel was closed.
	ErrClosed = errors.New("the tunnel is closed")
)

// The options that hints name.
var (
	keyFile    = bridge.Option("key", "FILE")
	configFile = bridge.Option("ssh_config", "FILE")
)

// Error is every failure of a [Tunnel]. Message names the host and the cause,
// and Hint gives the next step.
type Error struct {
	Type    string
	Message string
	Hint    bridge.Hint
	Err     error

	definite bool // The network answered no, as opposed to not answering.
	hungUp   bool // The server closed the connection during the login.
	unsigned bool // A key was accepted but did not sign, so nothing was refused.
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Err }

// permanent reports whether trying again unchanged cannot help.
func (e *Error) permanent() bool { return e.Type != Unavailable && e.Type != Timeout }

func failure(kind string, cause error, hint, format string, args ...any) *Error {
	return &Error{Type: kind, Message: fmt.Sprintf(format, args...), Hint: bridge.Hintf("%s", hint), Err: cause}
}

// withHint sets a next step that has actions in it, and returns e.
func (e *Error) withHint(format string, args ...any) *Error {
	e.Hint = bridge.Hintf(format, args...)
	return e
}

// badConfig is a fault in the ssh configuration.
func badConfig(cause error, format string, args ...any) *Error {
	return failure(BadConfig, cause, "", format, args...).
		withHint("correct the ssh configuration, or name another with %s", configFile)
}

// unreachable is a network fault on the way to host.
func unreachable(host string, cause error) *Error {
	return failure(Unavailable, cause, "check that the machine is on and that this computer can reach it",
		"cannot reach %s: %s", host, reason(cause))
}

// reason gives the cause of a network error without the addresses and system
// calls that the standard library wraps around it.
func reason(err error) string {
	var dns *net.DNSError
	var errno syscall.Errno
	switch {
	case errors.As(err, &dns):
		return oneLine(dns.Err)
	case errors.As(err, &errno):
		return errno.Error()
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the other end closed the connection"
	}
	return oneLine(err.Error())
}

// printable makes text from a server or a proxy safe to show at a terminal.
func printable(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return -1
	}, text))
}

// oneLine is printable for use inside a message.
func oneLine(text string) string {
	return strings.Join(strings.Fields(printable(text)), " ")
}
