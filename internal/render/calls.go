package render

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"snail/bridge"
	"snail/internal/host"
	"snail/internal/render/job"
	"snail/transfer"
)

// This is how the queue on a host is spoken to. docs/protocol.md lists its commands.

// A host that answers no ping for this long is lost, until it answers again.
const lostAfter = 15 * time.Second

// A report is what one host says of a job.
type report struct {
	Header job.Header `json:"header"`
	// Part is the host's place in the header's list, and State that of its own workers.
	Part   int    `json:"part"`
	State  State  `json:"state"`
	Reason string `json:"reason"`
	// Hint is the way out of a failure that another try would not mend.
	Hint bridge.Hint `json:"hint"`
	// Full says that a worker has run out of room.
	Full bool `json:"full"`
	// Setback says which results were damaged on the host, if that fails the job.
	Setback string `json:"setback"`
	// Held says that the host can be given more tasks, and Revision counts how often its tasks were changed.
	Held     bool    `json:"held"`
	Revision int     `json:"revision"`
	Ending   *ending `json:"outcome"`
	// Twin is that of the project that the job came from, and CallersTwin that of this one.
	Twin        string `json:"twin"`
	CallersTwin string `json:"callers_twin"`
	Publishes   bool   `json:"publishes"`
	Hooks       []Hook `json:"hooks"`
	// Notifies says that the host can post the job's outcome.
	Notifies bool `json:"notifies"`
	// PowerOff is what the host waits for before it powers off, whichever job asked, or is empty if it stays on.
	PowerOff string `json:"power_off"`

	Created      float64  `json:"created"`
	Ended        float64  `json:"ended"`
	Left         int      `json:"left"`
	Bytes        int64    `json:"bytes"`
	Pace         float64  `json:"pace"`
	PeakMemoryMB int      `json:"peak_memory_mb"`
	Devices      []string `json:"devices"`
	Workers      []struct {
		Worker
		Task *int `json:"task"`
	} `json:"workers"`
	Savings Savings  `json:"savings"`
	Retried int      `json:"retried"`
	Losses  []string `json:"losses"`
	GaveUp  []struct {
		Task   int    `json:"task"`
		Reason string `json:"reason"`
	} `json:"gave_up"`
	Complaints []string `json:"complaints"`
	Files      []string `json:"files"`
	Log        string   `json:"log"`

	// Rendered and Home come with a first report only. Home is what a laptop last told the host.
	Rendered job.Set `json:"rendered"`
	Home     job.Set `json:"home"`
}

// check refuses a header that no job can have, before anything is sized by it.
func (r *report) check(h *host.Host) error {
	sized := r.Header.Frames >= 1 && r.Header.Frames <= job.MaxFrames
	if !jobID.MatchString(r.Header.Job) || !sized || r.Header.Intermediates < 0 {
		return errBadReply(h, "a job that cannot be")
	}
	return nil
}

func errBadReply(h *host.Host, what string) error {
	return bridge.Errorf(bridge.Forbidden, "%s told of %s", h.Settings.Name, what).
		WithHint("something other than snail's service answered: check that host before using it again")
}

// A result is a task that a host has finished.
type result struct {
	Task  int          `json:"task"`
	Key   string       `json:"key"`
	Files []resultFile `json:"files"`
	// Product is the content of what an intermediate has made. In a job of several hosts, MadeFrom has the products
	// that the host had when it ran the task.
	Product  transfer.ID         `json:"product"`
	MadeFrom map[int]transfer.ID `json:"made_from"`
}

type resultFile struct {
	Name string      `json:"name"`
	ID   transfer.ID `json:"id"`
	Size int64       `json:"size"`
	// Stamp is the file's on the host, if that has said.
	Stamp string `json:"stamp"`
}

type reportParams struct {
	ID       string          `json:"id"`
	Cursor   json.RawMessage `json:"cursor,omitempty"`
	Revision int             `json:"revision"`
	WaitS    float64         `json:"wait_s"`
	Results  bool            `json:"results"`
	Skip     job.Set         `json:"skip,omitempty"`
	LogLines int             `json:"log_lines"`
}

type news struct {
	Report  report   `json:"report"`
	Results []result `json:"results"`
	More    bool     `json:"more"`
	// Assigned is nil unless the host's tasks are not the revision that was asked about.
	Assigned *job.Set        `json:"assigned"`
	Cursor   json.RawMessage `json:"cursor"`
}

type idParams struct {
	ID    string `json:"id"`
	Batch bool   `json:"batch,omitempty"`
}

// A call is one of the queue's commands, all of which can safely run twice.
type call struct {
	command string
	params  any
	// send and receive are documents that are too long for a line, and travel as compressed bytes.
	send, receive any
	result        any
}

func (c call) on(ctx context.Context, h *host.Host) error {
	request := bridge.Request{Command: c.command, Params: c.params, Repeatable: true}
	reply, err := h.SendDocument(ctx, request, c.send, c.receive)
	if bridge.Is(err, bridge.Corrupt) || bridge.Is(err, bridge.DiskFull) {
		return onHost(h, err)
	}
	if err != nil || c.result == nil {
		return err
	}
	return reply.Decode(c.result)
}

// askNews asks a host how a job stands.
func askNews(ctx context.Context, h *host.Host, params reportParams) (n news, err error) {
	err = call{command: "job_report", params: params, result: &n}.on(ctx, h)
	return n, err
}

// askPlan returns a host's copy of a job.
func askPlan(ctx context.Context, h *host.Host, id string) (*job.Job, error) {
	j := new(job.Job)
	if err := (call{command: "job_description", params: idParams{ID: id}, receive: j}).on(ctx, h); err != nil {
		return nil, err
	}
	if !j.IsSound(id) {
		return nil, errBadReply(h, "a job that cannot be")
	}
	return j, nil
}

// onHost names the machine in an error that came from a host.
func onHost(h *host.Host, err error) error {
	named := bridge.Explain(fmt.Errorf("on %s, %w", h.Settings.Name, err))
	if named.Type == bridge.DiskFull {
		named.Hint = freeSpace
	}
	return named
}

var freeSpace = bridge.Hintf("free some space with %s or %s", bridge.Command("jobs prune"), bridge.Command("storage"))

// A Probe fails if something is wrong just now.
type Probe func(context.Context) error

// pingOf checks that a host answers.
func pingOf(h *host.Host) Probe {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, lostAfter)
		defer cancel()
		if h.Call(ctx, "ping", nil, nil) != nil {
			return bridge.Errorf(bridge.Unavailable, "%s does not answer", h.Settings.Name)
		}
		return nil
	}
}

// keepChecking runs check every second until stop is called, and gives each of its errors to failed.
func keepChecking(ctx context.Context, check Probe, failed func(error)) (stop func()) {
	return bridge.Alongside(ctx, func(ctx context.Context) {
		for bridge.Pause(ctx, time.Second) == nil {
			if err := check(ctx); err != nil && ctx.Err() == nil {
				failed(err)
			}
		}
	})
}

// While runs work, and ends it with the error of check if that fails meanwhile.
func While(ctx context.Context, check Probe, work func(context.Context) error) error {
	working, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer keepChecking(working, check, cancel)()
	err := work(working)
	if err != nil && working.Err() != nil && ctx.Err() == nil {
		return context.Cause(working)
	}
	return err
}
