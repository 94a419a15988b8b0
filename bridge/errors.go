package bridge

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// A Type says what kind of failure an [Error] is. Branch on it, never on the message.
type Type string

// The types that Go code raises or branches on. The add-on may send others.
const (
	BadConfig      Type = "BadConfig"
	BadRequest     Type = "BadRequest"
	Busy           Type = "Busy"
	Cancelled      Type = "Cancelled"
	Changed        Type = "Changed"
	Conflict       Type = "Conflict"
	Corrupt        Type = "Corrupt"
	DiskFull       Type = "DiskFull"
	Dropped        Type = "Dropped"
	Exists         Type = "Exists"
	Expired        Type = "Expired"
	Failed         Type = "Failed"
	Forbidden      Type = "Forbidden"
	InUse          Type = "InUse"
	NotFound       Type = "NotFound"
	Restarted      Type = "Restarted"
	StepFailed     Type = "StepFailed"
	Timeout        Type = "Timeout"
	TooLarge       Type = "TooLarge"
	Unauthorized   Type = "Unauthorized"
	Unavailable    Type = "Unavailable"
	UnknownCommand Type = "UnknownCommand"
	Unsupported    Type = "Unsupported"
)

const diagnoseHint = "`snail diagnose` (over MCP, blender_diagnose) shows where the trouble is"

// usualHints stand in for an error that brings no hint of its own.
var usualHints = map[Type]string{
	BadRequest:     "correct the request and send it again",
	Busy:           "wait a moment and try again",
	Cancelled:      "run it again if it is still wanted",
	Changed:        "wait until nothing is writing the file, then try again",
	Corrupt:        "try again; if it keeps happening, check the disks of both machines",
	DiskFull:       "free some space there (`snail storage` shows what a host holds), then try again",
	Exists:         "choose another name",
	Expired:        "Blender was busy; send it again, with a longer timeout",
	Failed:         "if the message does not explain it, read the logs in the host's data directory, under state/",
	Forbidden:      "check the owner and the permissions",
	InUse:          "wait until it is no longer in use",
	"Leased":       "work on something else, or wait until the lease is released",
	"NoArea":       "use a Blender with a window",
	"PollFailed":   "it needs another mode, selection or editor",
	"WrongType":    "choose an object of the type that this command works on",
	NotFound:       "check the name, which must match exactly",
	TooLarge:       "split the work into smaller parts",
	UnknownCommand: "`snail call --help` lists the commands",
}

// Error is a failure as data: it crosses the wire whole, and every front shows it the same way.
type Error struct {
	Type    Type           `json:"type"`
	Message string         `json:"message"`
	Hint    string         `json:"hint"`
	Details map[string]any `json:"details,omitempty"`
	cause   error
}

// Errorf returns an error of type t with the type's usual hint. The format may wrap with %w.
func Errorf(t Type, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Type: t, Message: cause.Error(), cause: cause}
}

// WithHint sets the next step and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// Explain returns err with a type and a hint, and with whatever context was wrapped around its message.
func Explain(err error) *Error {
	explained := &Error{Type: Failed}
	var typed *Error
	switch {
	case errors.As(err, &typed):
		*explained = *typed
	case errors.Is(err, context.Canceled):
		explained.Type = Cancelled
	case errors.Is(err, context.DeadlineExceeded):
		explained.Type = Timeout
	case errors.Is(err, fs.ErrNotExist):
		explained.Type = NotFound
	case errors.Is(err, fs.ErrPermission):
		explained.Type = Forbidden
	default:
		explained.Hint = "remove the cause named above and try again"
	}
	explained.Message, explained.cause = err.Error(), err
	if explained.Hint == "" {
		explained.Hint = usualHints[explained.Type]
	}
	if explained.Hint == "" {
		explained.Hint = diagnoseHint
	}
	return explained
}

// Is reports whether err is, or wraps, an [Error] of type t.
func Is(err error, t Type) bool {
	var typed *Error
	return errors.As(err, &typed) && typed.Type == t
}

// Passing reports whether err is one that waiting may cure, such as an outage.
func Passing(err error) bool {
	return err != nil && slices.Contains([]Type{Unavailable, Dropped, Timeout, Busy}, Explain(err).Type)
}
