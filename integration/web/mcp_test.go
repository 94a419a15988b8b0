package web

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"snail/integration/rig"
	"snail/integration/ts"
)

func TestTypeScriptClientInBothSessionStyles(t *testing.T) {
	t.Parallel()
	s := serve(rig.Local(t))
	keys := map[string]string{}
	for _, name := range []string{"session", "sessionless", "other"} {
		keys[name] = s.key(name, "all")
	}
	ts.Run(t, s.Rig, "http", map[string]any{"url": s.url, "keys": keys, "token": token})
	metrics := s.do(http.MethodGet, "/metrics", bearer(token), "").text
	assert.Contains(t, metrics, `snail_calls_total{client="sessionless",command="add_primitive",outcome="ok"} 1`)
	assert.Contains(t, metrics, `snail_calls_total{client="other",command="delete_objects",outcome="Leased"} 2`)
}

func TestScopesHoldForEveryStep(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	r.Setenv("PYTHON", "allow")
	s := serve(r)
	keys := map[string]string{}
	for name, scopes := range map[string]string{
		"reader": "read", "builder": "read,write", "most": "all", "scripter": "all,python",
	} {
		keys[name] = s.key(name, scopes)
	}
	ts.Run(t, r, "scopes", map[string]any{"url": s.url, "keys": keys})
}

func TestSessionsBelongToTheirKeyAndAreBounded(t *testing.T) {
	t.Parallel()
	s := serve(rig.Local(t))
	open := func() string {
		return s.do(http.MethodPost, "/mcp", bearer(token), `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{
			"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}`).
			Header.Get("Mcp-Session-Id")
	}
	ping := func(key, session string) int {
		header := bearer(key)
		header.Set("Mcp-Session-Id", session)
		return s.do(http.MethodPost, "/mcp", header, `{"jsonrpc":"2.0","id":2,"method":"ping"}`).StatusCode
	}
	first, second := open(), open()
	assert.Equal(t, http.StatusOK, ping(token, first))
	assert.Equal(t, http.StatusNotFound, ping(s.key("other", "all"), first))
	for range 63 {
		open()
	}
	assert.Equal(t, http.StatusNotFound, ping(token, second), "the one used longest ago has made way")
	assert.Equal(t, http.StatusOK, ping(token, first))
}

func TestHealth(t *testing.T) {
	t.Parallel()
	s := serve(rig.Local(t))
	becomes := func(word string, status int) {
		rig.Eventually(t, "the server is "+word, func() bool {
			got := s.do(http.MethodGet, "/healthz", nil, "")
			return got.StatusCode == status && got.json(t)["status"] == word
		})
	}
	becomes("up", http.StatusOK)
	blender := s.tool(token, "diagnose", nil).Int("blender.pid")
	require.Positive(t, blender)
	require.NoError(t, syscall.Kill(blender, syscall.SIGSTOP))
	call := s.Start("call", "scene_info")
	becomes("stalled", http.StatusServiceUnavailable)
	require.NoError(t, syscall.Kill(blender, syscall.SIGCONT))
	call.Expect(0)
	becomes("up", http.StatusOK)

	service := rig.ServicePID(s.Data)
	require.Positive(t, service)
	require.NoError(t, syscall.Kill(service, syscall.SIGSTOP))
	becomes("down", http.StatusServiceUnavailable)
	require.NoError(t, syscall.Kill(service, syscall.SIGCONT))
	becomes("up", http.StatusOK)
}

type keyed struct {
	http.RoundTripper
	key string
}

func (k keyed) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+k.key)
	return k.RoundTripper.RoundTrip(r)
}

// visit connects, makes some reads and edits, and leaves.
func (s *server) visit(ctx context.Context, key, name, protocol string, calls *atomic.Int64) error {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "load"}, nil).Connect(ctx, &mcp.StreamableClientTransport{
		Endpoint: s.url + "/mcp", HTTPClient: &http.Client{Transport: keyed{s.client.Transport, key}},
	}, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	if err != nil {
		return err
	}
	defer session.Close()
	for i := range 20 {
		call := &mcp.CallToolParams{Name: "blender_object_info", Arguments: map[string]any{"name": name}}
		if i%2 == 0 {
			call.Name, call.Arguments = "blender_transform_object", map[string]any{
				"name":     name,
				"location": []int{i, 0, 0},
			}
		}
		result, err := session.CallTool(ctx, call)
		if err != nil {
			return err
		}
		if answer, _ := result.StructuredContent.(map[string]any); answer["name"] != name {
			return fmt.Errorf("%s was answered %v", name, answer)
		}
		calls.Add(1)
	}
	return nil
}

var loadFor = flag.Duration("load-for", 30*time.Second, "how long the 32 clients go on calling")

func TestThirtyTwoClientsAtOnce(t *testing.T) {
	t.Parallel()
	s := serve(rig.Local(t))
	var keys []string
	for i := range 32 {
		keys = append(keys, s.key(strconv.Itoa(i), "all"))
		require.NotContains(
			t,
			s.tool(keys[i], "add_primitive", map[string]any{"kind": "cube", "name": strconv.Itoa(i)}),
			"error",
		)
	}
	var calls atomic.Int64
	clients, ctx := errgroup.WithContext(t.Context())
	end := time.Now().Add(*loadFor)
	for i, key := range keys {
		clients.Go(func() (err error) {
			for err == nil && time.Now().Before(end) {
				err = s.visit(ctx, key, strconv.Itoa(i), []string{"2025-11-25", "2026-07-28"}[i%2], &calls)
			}
			return err
		})
	}
	gauge := func(name string) float64 {
		text := s.do(http.MethodGet, "/metrics", bearer(token), "").text
		value, err := strconv.ParseFloat(regexp.MustCompile(`(?m)^` + name + ` (.+)`).FindStringSubmatch(text)[1], 64)
		require.NoError(t, err)
		return value
	}
	// The collector's next goal follows what is alive, whenever it is read.
	var goals []float64
	for tick := time.Tick(time.Second); time.Now().Before(end) && ctx.Err() == nil; <-tick {
		goals = append(goals, gauge("go_memstats_next_gc_bytes")/1e6)
	}
	require.NoError(t, clients.Wait())
	median := func(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }
	third := len(goals) / 3
	early, late := median(goals[third/2:third*3/2]), median(goals[2*third:])
	t.Logf("%d calls, no errors; heap goal %.1f MB early and %.1f MB late; resident %.0f MB",
		calls.Load(), early, late, gauge("process_resident_memory_bytes")/1e6)
	assert.Less(t, late, early*1.25)
	s.client.CloseIdleConnections()
	rig.Eventually(t, "the clients' goroutines have ended", func() bool { return gauge("go_goroutines") < 40 })
}
