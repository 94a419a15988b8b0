package tunnel

import (
	"bytes"
	"io"
	"sync"
	"time"
)

// stderrDelay is how long a child of the proxy may hold its stderr open.
const stderrDelay = 200 * time.Millisecond

// proxy is a running ProxyCommand.
type proxy struct {
	io.Reader
	io.WriteCloser
	// stop ends it, and returns once all of its stderr has been read.
	stop func() error

	mu     sync.Mutex
	stderr []byte // the last of it
	line   []byte // not yet passed on
	said   func(line string)
}

// startProxy runs line, and calls said for each line of its stderr.
func (m *computer) startProxy(line string, attended bool, said func(string)) (*proxy, error) {
	p := &proxy{said: said}
	cmd, kill := m.proxyProcess(line, attended)
	cmd.Env, cmd.Dir = m.environ(), m.dir()
	cmd.Stderr, cmd.WaitDelay = writerFunc(p.report), stderrDelay
	p.stop = func() error {
		_ = kill() // It fails only if the process has exited already.
		return cmd.Wait()
	}
	var err error
	if p.WriteCloser, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if p.Reader, err = cmd.StdoutPipe(); err != nil {
		return nil, err
	}
	return p, cmd.Start()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (p *proxy) report(text []byte) (int, error) {
	const kept = 1 << 10
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stderr = append(p.stderr, text...)
	p.stderr = p.stderr[max(0, len(p.stderr)-kept):]
	p.line = append(p.line, text...)
	end := bytes.LastIndexByte(p.line, '\n') + 1
	if len(p.line) > kept {
		end = len(p.line)
	}
	if end > 0 {
		p.said(string(p.line[:end]))
		p.line = p.line[end:]
	}
	return len(text), nil
}

// stderrTail is the end of the proxy's stderr, complete once it is closed.
func (p *proxy) stderrTail() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return oneLine(string(p.stderr))
}

// Close ends the process and waits for it.
func (p *proxy) Close() error {
	_ = p.WriteCloser.Close() // It fails only if the process has exited already.
	return p.stop()
}
