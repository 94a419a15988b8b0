package tunnel

import (
	"bufio"
	"encoding/json"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"snail/bridge"
)

// This is what a tunnel and its keeper say to each other. Both are of one build, so nothing here has a version.
// Each connection starts with a request. Messages are lines of JSON, and a stream's bytes follow its reply raw.

// The values of [request.Op].
const (
	// opLogin asks for a lease, which lasts as long as its connection.
	opLogin  = "login"
	opDial   = "dial"
	opStream = "stream"
	opExec   = "exec"
	opSFTP   = "sftp"
	// These two are the standard streams of a ProxyCommand that the tunnel has started at its terminal.
	opProxy       = "proxy"
	opProxyStderr = "proxy-stderr"
)

const (
	// Either end reads its messages at once, unless it has been suspended.
	messageTimeout = 10 * time.Second
	// localBuffer is asked of the kernel for each direction. macOS would otherwise hold 8 KB.
	localBuffer = 1 << 20
)

type request struct {
	Op    string
	Lease string
	Login *loginRequest
	// Connection is the n of Dial and Stream, and Text the address or the command.
	Connection int
	Text       string
	Stdin      []byte
}

type loginRequest struct {
	Target, Name, Key, Fingerprint string
	NewHostKey                     bool
	// Route is the ssh configuration as the tunnel has just read it, in its own environment and at its own terminal.
	Route  []routeStep
	Caller *Caller
	// MayLogIn is false if only a login that is already up will do.
	MayLogIn, Attended, Background bool
}

type routeStep struct {
	Alias    string
	Settings settings
}

// A reply ends a request, or is news on the way to a login.
type reply struct {
	Error *wireError
	// Gone says that the keeper has no such login, and has done nothing.
	Gone   bool
	Output Output

	Notice   string
	Question *question
	// Awaited is as in [Tunnel], and Greeted is the round trip once the server has answered.
	Awaited    *string
	Greeted    time.Duration
	StartProxy bool
	Up         *loginFacts

	// connection is the one that the request was made on.
	connection *connection
}

type question struct {
	Text string
	Echo bool
}

type loginFacts struct {
	Version  string
	RTT      time.Duration
	Personal bool
}

// A leaseMessage is what a tunnel says on its lease's connection.
type leaseMessage struct {
	// Answer is to a question, and Failure says why there is none.
	Answer  *string
	Failure string
	// Warm is the number of connections that are wanted.
	Warm int
}

// A wireError is an [Error] with all that callers branch on.
type wireError struct {
	Type, Message string
	Hint          bridge.Hint
	// Causes has indexes into knownCauses.
	Causes                          []int
	DNS, Definite, HungUp, Unsigned bool
}

var knownCauses = []error{ErrPortClosed, ErrForwardingDenied, ErrNoExtra}

func toWire(err error) *wireError {
	if err == nil {
		return nil
	}
	e, ok := errors.AsType[*Error](err)
	if !ok {
		e = failure(Unavailable, err, "try again", "%s", err)
	}
	w := &wireError{Type: e.Type, Message: e.Message, Hint: e.Hint}
	w.Definite, w.HungUp, w.Unsigned = e.definite, e.hungUp, e.unsigned
	_, w.DNS = errors.AsType[*net.DNSError](err)
	for i, cause := range knownCauses {
		if errors.Is(err, cause) {
			w.Causes = append(w.Causes, i)
		}
	}
	return w
}

func (w *wireError) err() *Error {
	var causes []error
	for i, cause := range knownCauses {
		if slices.Contains(w.Causes, i) {
			causes = append(causes, cause)
		}
	}
	if w.DNS {
		causes = append(causes, &net.DNSError{Err: w.Message})
	}
	return &Error{w.Type, w.Message, w.Hint, errors.Join(causes...), w.Definite, w.HungUp, w.Unsigned}
}

// A peer is a connection between a tunnel and its keeper.
type peer struct {
	conn    net.Conn
	reader  *bufio.Reader
	sending sync.Mutex
}

func newPeer(conn net.Conn) *peer {
	if local, ok := conn.(*net.UnixConn); ok {
		_, _ = local.SetReadBuffer(localBuffer), local.SetWriteBuffer(localBuffer) // A failure costs only speed.
	}
	return &peer{conn: conn, reader: bufio.NewReader(conn)}
}

// send hangs up if it fails, so whoever reads the connection learns of that too.
func (p *peer) send(message any) error {
	p.sending.Lock()
	defer p.sending.Unlock()
	defer time.AfterFunc(messageTimeout, p.hangUp).Stop()
	err := json.NewEncoder(p.conn).Encode(message)
	if err != nil {
		p.hangUp()
	}
	return err
}

func (p *peer) receive(message any) error {
	line, err := p.reader.ReadBytes('\n')
	if err != nil {
		return err
	}
	return json.Unmarshal(line, message)
}

func (p *peer) hangUp() {
	if p != nil {
		p.conn.Close()
	}
}

func (p *peer) Read(data []byte) (int, error)  { return p.reader.Read(data) }
func (p *peer) Write(data []byte) (int, error) { return p.conn.Write(data) }
func (p *peer) Close() error {
	p.hangUp()
	return nil
}

// CloseWrite says that nothing more will be written.
func (p *peer) CloseWrite() error {
	if half, ok := p.conn.(halfCloser); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

type halfCloser interface{ CloseWrite() error }
