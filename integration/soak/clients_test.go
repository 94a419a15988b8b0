//go:build linux

package soak

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

const (
	// killed stands for the error of a snail that the saboteur ended.
	killed = "(killed)"
	// unfinished stands for that of a snail which did part of its work, and whose summary names no error.
	unfinished = "(unfinished)"
)

// An outcome is how a command or a tool call ended. kind is the error's type, or empty.
type outcome struct {
	rig.Object
	what, kind, message string
	// cold says that it came from a process that had to log in first.
	cold bool
}

// expect reports whether the work succeeded, and fails the soak on an error that the round's faults do not explain.
func (s *soak) expect(o outcome, also ...string) bool {
	if o.kind == "" {
		return true
	}
	if s.deadly {
		also = append(also, killed, "Restarted", "Dropped", "Unavailable")
	} else if o.cold {
		also = append(also, "Unavailable")
	}
	if o.cold && strings.Contains(o.message, "hung up during the login") {
		also = append(
			also,
			"Unauthorized",
		) // Two cuts during a first login look like a server that refuses the account.
	}
	if strings.Contains(o.message, "the connection to the service ended") {
		also = append(also, "Dropped") // A transfer gives up after a string of cuts with nothing landing in between.
	}
	s.count("errors: " + o.kind)
	if o.kind != "Conflict" {
		s.note("%s: %s: %s", o.what, o.kind, o.message)
	}
	if !slices.Contains(also, o.kind) {
		s.fail("%s failed with %s: %s", o.what, o.kind, o.message)
	}
	return false
}

// command is snail without the rig's time limit. When ctx ends it prints its goroutines and exits.
func (s *soak) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, rig.Binary, args...)
	cmd.Dir, cmd.Env = s.Project, s.Env
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) }
	return cmd
}

// exposed runs a command within the saboteur's reach, and reports whether it was killed.
func (s *soak) exposed(cmd *exec.Cmd) bool {
	if !s.ok(cmd.Start()) {
		return false
	}
	s.mu.Lock()
	s.victims[cmd.Process] = true
	s.mu.Unlock()
	_ = cmd.Wait() // The status tells.
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.victims, cmd.Process)
	return cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}

func (s *soak) exposedNow() []*os.Process {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.victims))
}

var lastError = regexp.MustCompile(`(?ms)^snail: (.+)\nhint: [^\n]+\n\z`)

func (s *soak) cli(args ...string) outcome { return s.cliOn(s.Rig, args...) }

func (s *soak) cliOn(laptop *rig.Rig, args ...string) outcome {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd, o := s.command(ctx, append(args, "--json")...), outcome{what: "snail " + strings.Join(args, " "), cold: true}
	cmd.Dir, cmd.Env = laptop.Project, laptop.Env
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if s.exposed(cmd) {
		o.kind = killed
		return o
	}
	status, said := cmd.ProcessState.ExitCode(), lastError.FindSubmatch(stderr.Bytes())
	switch {
	case json.Unmarshal(stdout.Bytes(), &o.Object) != nil || (status != 0 && (status != 1 || said == nil)):
		o.kind, o.message = fmt.Sprint("status ", status), stdout.String()+stderr.String()
	case status == 1:
		// After partial success the output is the summary, which may name no error.
		o.kind, o.message = unfinished, string(said[1])
		for _, path := range []string{"failed.0.type", "error.type"} {
			if kind, named := o.Get(path).(string); named {
				o.kind = kind
			}
		}
	}
	return o
}

// A server is a `snail mcp` that lives through the whole soak, and its client.
type server struct {
	name    string
	cmd     *exec.Cmd
	log     trace
	session *mcp.ClientSession
	// url and client are set if it serves HTTP.
	url    string
	client *http.Client
}

func (s *soak) newServer(name string, args ...string) *server {
	m := &server{name: name, cmd: s.command(s.T.Context(), append([]string{"mcp", "--skills", "all"}, args...)...)}
	m.cmd.Env = append(slices.Clone(s.Env), "GODEBUG=schedtrace=500,scheddetail=1", rig.Prefix+"AGENT="+name)
	m.cmd.Stderr, m.cmd.Cancel = &m.log, func() error { return m.cmd.Process.Signal(syscall.SIGTERM) }
	return m
}

func (m *server) connect(s *soak, transport mcp.Transport) *server {
	var err error
	client := mcp.NewClient(&mcp.Implementation{Name: "soak", Version: "1"}, nil)
	m.session, err = client.Connect(s.T.Context(), transport, nil)
	require.NoError(s.T, err, m.log.String())
	s.T.Cleanup(func() { m.session.Close() })
	return m
}

func (s *soak) serveStdio() *server {
	m := s.newServer("stdio")
	return m.connect(s, &mcp.CommandTransport{Command: m.cmd})
}

// bearer is an HTTP transport that sends a token.
type bearer string

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(request)
}

func (s *soak) serveHTTP() *server {
	const token = "the-token-of-the-soak"
	m := s.newServer("http", "--http", "0")
	m.cmd.Env = append(m.cmd.Env, rig.Prefix+"HTTP__TOKEN="+token)
	require.NoError(s.T, m.cmd.Start())
	s.T.Cleanup(func() { _ = m.cmd.Wait() }) // The test's context has told it to stop.
	rig.Eventually(s.T, "snail listens", func() bool {
		m.url = regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(m.log.String())
		return m.url != ""
	})
	m.client = &http.Client{Transport: bearer(token)}
	return m.connect(s, &mcp.StreamableClientTransport{Endpoint: m.url + "/mcp", HTTPClient: m.client})
}

// call runs a tool to its end, through any handles.
func (m *server) call(tool, params string) outcome {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for what := fmt.Sprintf("%s %s %s", m.name, tool, params); ; {
		o := outcome{what: what}
		result, err := m.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(params)})
		if err == nil {
			err = json.Unmarshal([]byte(result.Content[0].(*mcp.TextContent).Text), &o.Object)
		}
		if err != nil {
			_ = m.cmd.Process.Signal(syscall.SIGQUIT) // For its goroutines, if it still runs.
			time.Sleep(time.Second)
			o.kind, o.message = "no answer", fmt.Sprint(err, "\n", m.log.String())
		} else if result.IsError {
			o.kind, o.message = fmt.Sprint(o.Get("error.type")), fmt.Sprint(o.Get("error.message"))
		} else if handle, pending := o.Object["handle"].(string); pending && o.Object["id"] == nil {
			tool, params = "blender_wait", fmt.Sprintf(`{"handle": %q}`, handle)
			continue
		}
		return o
	}
}

// A trace takes a Go program's stderr. It counts the goroutines in the scheduler's reports, and keeps the latest of the rest.
type trace struct {
	mu                 sync.Mutex
	unfinished, rest   []byte
	counting, complete int
}

var schedulerLine = regexp.MustCompile(`^(SCHED |  [PMG]\d+: )`)

func (t *trace) Write(p []byte) (int, error) {
	const dead = "status=6("
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unfinished = append(t.unfinished, p...)
	for bytes.ContainsRune(t.unfinished, '\n') {
		var line []byte
		line, t.unfinished, _ = bytes.Cut(t.unfinished, []byte("\n"))
		switch {
		case !schedulerLine.Match(line) || bytes.Contains(line, []byte("http://")):
			t.rest = append(append(t.rest[max(0, len(t.rest)-(64<<10)):], line...), '\n')
		case line[0] == 'S':
			t.complete, t.counting = t.counting, 0
		case line[2] == 'G' && !bytes.Contains(line, []byte(dead)):
			t.counting++
		}
	}
	return len(p), nil
}

func (t *trace) goroutines() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.complete
}

func (t *trace) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.rest)
}
