package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"snail/addon"
	"snail/bridge"
	"snail/tunnel"
)

const (
	waitCommand = "wait"
	// No call waits longer than this for Blender or for the link.
	longestCall = 12 * time.Hour
	// A client may have this many calls under way, and this many results that it has not fetched.
	maxCalls = 256
	// How often a waiting client is told how far the work has come.
	progressEvery = time.Second
)

// progress is how far a call has come.
type progress struct {
	Done    float64 `json:"done"`
	Total   float64 `json:"total"`
	Message string  `json:"message,omitempty"`
}

// A work is one call, which may outlive the request that started it.
type work struct {
	handle   string
	tool     *tool
	started  time.Time
	cancel   context.CancelFunc
	progress atomic.Pointer[progress]
	done     chan struct{}
	// Set before done closes.
	answer answer
	err    error
}

type (
	workKey     struct{}
	notifierKey struct{}
)

// report notes how far the call that ctx belongs to has come.
func report(ctx context.Context, p progress) {
	if w, ok := ctx.Value(workKey{}).(*work); ok {
		w.progress.Store(&p)
	}
}

// withNotifier lets whoever waits under ctx send the request's progress notifications, if it asked for them.
func withNotifier(ctx context.Context, request *mcp.CallToolRequest) context.Context {
	token, sent := request.Params.GetProgressToken(), 0.0
	if token == nil {
		return ctx
	}
	return context.WithValue(ctx, notifierKey{}, func(p progress) {
		// The protocol wants the figure to rise each time, even while the work stands still.
		sent = max(p.Done, sent+0.001)
		params := &mcp.ProgressNotificationParams{ProgressToken: token, Progress: sent, Message: p.Message}
		if p.Total >= sent {
			params.Total = p.Total
		}
		_ = request.Session.NotifyProgress(ctx, params) // A client that has gone also ends ctx.
	})
}

// A handleSet owns a client's calls.
type handleSet struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	active int
	count  int
	// handled has the latest calls that were given a handle.
	handled *lru.Cache[string, *work]
}

func (h *handleSet) start() {
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.handled, _ = lru.New[string, *work](maxCalls) // It refuses only a size of 0.
}

func (h *handleSet) stop() {
	h.mu.Lock()
	h.cancel()
	h.mu.Unlock()
	h.running.Wait()
}

func (h *handleSet) begin(t *tool, run func(context.Context) (answer, error)) (*work, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.active >= maxCalls || h.ctx.Err() != nil {
		return nil, bridge.Errorf(bridge.Busy, "%d calls are already under way", h.active)
	}
	h.active++
	w := &work{tool: t, started: time.Now(), done: make(chan struct{})}
	ctx, cancel := context.WithTimeout(context.WithValue(h.ctx, workKey{}, w), longestCall)
	w.cancel = cancel
	h.running.Go(func() {
		defer close(w.done)
		defer cancel()
		w.answer, w.err = run(ctx)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.active--
	})
	return w, nil
}

func (h *handleSet) giveHandle(w *work) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.count++
	w.handle = fmt.Sprintf("%s-%d", w.tool.Name, h.count)
	h.handled.Add(w.handle, w)
}

// await reports whether the work ended within limit, and passes on its progress meanwhile.
func (w *work) await(ctx context.Context, limit time.Duration) bool {
	notify, _ := ctx.Value(notifierKey{}).(func(progress))
	patience, tick := time.After(limit), time.Tick(progressEvery)
	for {
		select {
		case <-w.done:
			return true
		case <-ctx.Done():
			return false
		case <-patience:
			return false
		case <-tick:
			if notify != nil {
				notify(w.latestProgress())
			}
		}
	}
}

func (w *work) latestProgress() progress {
	if p := w.progress.Load(); p != nil {
		return *p
	}
	return progress{Message: fmt.Sprintf("%s has run for %.0f s", w.tool.Tool, time.Since(w.started).Seconds())}
}

func (c *Client) invokeOrHandle(ctx context.Context, t *tool, params json.RawMessage) (answer, error) {
	w, err := c.handles.begin(t, func(ctx context.Context) (answer, error) { return c.invoke(ctx, t, params) })
	if err != nil {
		return answer{}, err
	}
	if !w.await(ctx, c.server.config.MCP.HandleAfter) && ctx.Err() == nil {
		c.handles.giveHandle(w)
		return c.stillRunning(w), nil
	}
	// Nobody has a handle, so a cancelled request takes its work with it.
	w.cancel()
	<-w.done
	return w.answer, w.err
}

// unfinished is the answer of a call that carries on under a handle.
type unfinished struct {
	State    string         `json:"state"`
	Handle   string         `json:"handle"`
	Tool     string         `json:"tool"`
	ElapsedS int            `json:"elapsed_s"`
	Next     string         `json:"next"`
	Progress *progress      `json:"progress,omitempty"`
	Link     *tunnel.Status `json:"waiting_for_link,omitempty"`
}

func (c *Client) stillRunning(w *work) answer {
	state := unfinished{
		State: "running", Handle: w.handle, Tool: w.tool.Tool, ElapsedS: int(time.Since(w.started).Seconds()),
		Next:     "it carries on; call blender_wait with this handle for its result, and do not send it again",
		Progress: w.progress.Load(),
	}
	if link := c.host().Tunnel(); link != nil && link.State != tunnel.Up {
		state.Link = link
	}
	return answer{value: state}
}

type waitParams struct {
	Handle   string   `json:"handle" jsonschema:"What the long call returned."`
	TimeoutS *float64 `json:"timeout_s,omitempty" jsonschema:"How long to wait; 45 at most, which is also the default."`
	Cancel   bool     `json:"cancel,omitempty" jsonschema:"Give the work up. A render stops; any other scene command that has started runs to its end."`
}

func waitTool() *tool {
	return declare(addon.Command{
		Name:   waitCommand,
		Skill:  baseSkill,
		Effect: "read",
		Description: "Wait for a long render, bake, transfer or job that answered with a handle, and get its result.\n" +
			"If it is still running the reply says so: wait again. Ending a wait does not stop the work.",
	}, wait)
}

func wait(ctx context.Context, c *Client, p waitParams) (answer, error) {
	limit := c.server.config.MCP.HandleAfter
	if p.TimeoutS != nil {
		limit = time.Duration(min(max(*p.TimeoutS, 0), limit.Seconds()) * float64(time.Second))
	}
	w, found := c.handles.handled.Peek(p.Handle)
	if !found {
		return c.waitOnHost(ctx, p, limit)
	}
	if p.Cancel {
		w.cancel()
		<-w.done
	}
	if w.await(ctx, max(limit, time.Millisecond)) {
		return w.answer, w.err
	}
	return c.stillRunning(w), nil
}

// waitOnHost waits on a handle that is no call's, and so may be the id of a job or a batch.
func (c *Client) waitOnHost(ctx context.Context, p waitParams, limit time.Duration) (answer, error) {
	if p.Cancel {
		return answer{}, bridge.Errorf(bridge.NotFound, "no call has the handle %q", p.Handle).
			WithHint("cancel a job with blender_render_job_cancel, and a batch with blender_batch_cancel")
	}
	ctx, cancel := context.WithTimeout(ctx, limit+10*time.Second)
	defer cancel()
	statuses := []string{"batch_status"}
	if jobHandle.MatchString(p.Handle) {
		statuses = []string{statusCommand, "batch_status"}
	}
	for _, status := range statuses {
		got, err := c.invokeNamed(ctx, status, jobStatusParams{ID: p.Handle, WaitS: limit.Seconds()})
		if !bridge.Is(err, bridge.NotFound) {
			return got, err
		}
	}
	return answer{}, bridge.Errorf(bridge.NotFound, "there is no handle %q", p.Handle).
		WithHint("a handle lasts until this server restarts; blender_render_job_status lists the jobs")
}

func (c *Client) invokeNamed(ctx context.Context, name string, params any) (answer, error) {
	t, err := c.server.find(name)
	if err != nil {
		return answer{}, err
	}
	return c.invoke(ctx, t, encode(params))
}
