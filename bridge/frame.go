// Package bridge speaks the line protocol of snail's host service.
//
// Start with [Client], which outlives its connections: a call in flight waits
// through an outage and an edit runs exactly once. A [Conn] is one connection,
// for work that recovers in its own way. Neither knows how a stream is opened.
package bridge

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
)

// Protocol is the number that the service's hello must carry.
const Protocol = 1

const (
	maxRequestLine = 16 << 20
	maxReplyLine   = 4 << 20
	maxPayload     = 64 << 20
)

// Project tells the service which twin relative paths resolve in.
type Project struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Chosen says that the user named the twin.
	Chosen bool `json:"chosen"`
}

// Request is one command to send.
type Request struct {
	Command string   `json:"command"`
	Params  any      `json:"params,omitempty"`
	Project *Project `json:"project,omitempty"`
	// Agent names the sender in the service's figures.
	Agent string `json:"agent,omitempty"`
	// Python is the most that the sender wants to be allowed: off, fallback or allow.
	Python string `json:"python,omitempty"`
	// Backend is the only one that Cycles is to look for GPUs with, unless the command names another.
	Backend string `json:"backend,omitempty"`
	// Seat, if set, keeps a [Client]'s scene commands with one Blender.
	Seat *Seat `json:"-"`
	// Payload follows the line raw. It must not change once the request is made.
	Payload [][]byte `json:"-"`
	// Progress, if set, receives what the command pushes. It must not block.
	Progress func(json.RawMessage) `json:"-"`
	// Repeatable says that running the command twice does no harm.
	Repeatable bool `json:"-"`
}

// Reply is what a command answered.
type Reply struct {
	Result  json.RawMessage
	Payload []byte
}

// Decode unmarshals the result into v.
func (r Reply) Decode(v any) error {
	if err := json.Unmarshal(r.Result, v); err != nil {
		return Errorf(Corrupt, "the service sent an unexpected result: %w", err).WithHint("%s", diagnoseHint)
	}
	return nil
}

// Pictures returns the pictures that a scene command sent as its payload.
// A list of steps sends one after the other, and gives the size of each with its step.
func (r Reply) Pictures() [][]byte {
	if len(r.Payload) == 0 {
		return nil
	}
	var result struct {
		Steps []struct {
			Size int `json:"picture_bytes"`
		}
	}
	if json.Unmarshal(r.Result, &result) != nil || len(result.Steps) == 0 {
		return [][]byte{r.Payload}
	}
	var pictures [][]byte
	rest := r.Payload
	for _, step := range result.Steps {
		if step.Size > 0 && step.Size <= len(rest) {
			pictures = append(pictures, rest[:step.Size])
			rest = rest[step.Size:]
		}
	}
	return pictures
}

type requestFrame struct {
	ID string `json:"id"`
	Request
	Token     string  `json:"token,omitempty"`
	DeadlineS float64 `json:"deadline_s,omitempty"`
	Bytes     int     `json:"bytes,omitempty"`
	Session   string  `json:"session,omitempty"`
	Settled   uint64  `json:"settled,omitempty"`
	// HintActions asks for hints with their actions as data. Without it the service sends strings.
	HintActions bool `json:"hint_actions,omitempty"`
	blenderRun
}

type replyFrame struct {
	ID       string          `json:"id"`
	OK       bool            `json:"ok"`
	Result   json.RawMessage `json:"result"`
	Error    *Error          `json:"error"`
	Progress json.RawMessage `json:"progress"`
	blenderRun
	Bytes   int `json:"bytes"`
	payload []byte
}

func (f *replyFrame) outcome() (Reply, error) {
	if !f.OK {
		return Reply{}, f.Error
	}
	return Reply{Result: f.Result, Payload: f.payload}, nil
}

// encodeRequest returns the line and the payload's parts, in the order they are written.
func encodeRequest(f requestFrame) ([][]byte, error) {
	for _, part := range f.Payload {
		f.Bytes += len(part)
	}
	line, err := json.Marshal(f)
	if err != nil {
		return nil, Errorf(BadRequest, "the parameters of %s are not JSON: %w", f.Command, err)
	}
	if len(line) >= maxRequestLine || f.Bytes > maxPayload {
		return nil, Errorf(TooLarge, "%s is over the limit of %d MB for a request", f.Command, maxRequestLine>>20)
	}
	return append([][]byte{append(line, '\n')}, f.Payload...), nil
}

// readReply reads one frame. After an error the stream is out of step.
func readReply(r *bufio.Reader) (*replyFrame, error) {
	var line []byte
	for {
		part, err := r.ReadSlice('\n')
		line = append(line, part...)
		if len(line) > maxReplyLine {
			return nil, errors.New("a reply line is over the limit")
		}
		if err == nil {
			break
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
	f := new(replyFrame)
	if json.Unmarshal(line, f) != nil || f.Bytes < 0 || f.Bytes > maxPayload ||
		(!f.OK && f.Error == nil && f.Progress == nil) {
		return nil, errors.New("a reply line is malformed")
	}
	f.payload = make([]byte, f.Bytes)
	_, err := io.ReadFull(r, f.payload)
	return f, err
}
