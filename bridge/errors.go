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

var diagnoseHint = Hintf("%s shows where the trouble is", Command("diagnose"))

// usualHints stand in for an error that brings no hint of its own.
var usualHints = map[Type]Hint{
	BadRequest:     Hintf("correct the request and send it again"),
	Busy:           Hintf("wait a moment and try again"),
	Cancelled:      Hintf("run it again if it is still wanted"),
	Changed:        Hintf("wait until nothing is writing the file, then try again"),
	Corrupt:        Hintf("try again; if it keeps happening, check the disks of both machines"),
	DiskFull:       Hintf("free some space there (%s shows what a host holds), then try again", Command("storage")),
	Exists:         Hintf("choose another name"),
	Expired:        Hintf("Blender was busy; send it again, with a longer timeout"),
	Failed:         Hintf("if the message does not explain it, read the logs in the host's data directory, in state/"),
	Forbidden:      Hintf("check the owner and the permissions"),
	InUse:          Hintf("wait until it is no longer in use"),
	"Leased":       Hintf("work on something else, or wait until the lease is released"),
	"NoArea":       Hintf("use a Blender with a window"),
	"PollFailed":   Hintf("it needs another mode, selection or editor"),
	"WrongType":    Hintf("choose an object of the type that this command works on"),
	NotFound:       Hintf("check the name, which must match exactly"),
	TooLarge:       Hintf("split the work into smaller parts"),
	UnknownCommand: Hintf("%s lists the commands", Command("call help")),
}

// Error is a failure as data: it crosses the wire whole, and each front words its hint.
type Error struct {
	Type    Type           `json:"type"`
	Message string         `json:"message"`
	Hint    Hint           `json:"hint"`
	Details map[string]any `json:"details,omitempty"`
	cause   error
}

// Errorf returns an error of type t with the type's usual hint. The format may wrap with %w.
func Errorf(t Type, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Type: t, Message: cause.Error(), cause: cause}
}

// WithHint sets the next step, as [Hintf] makes it, and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = Hintf(format, args...)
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
		explained.Hint = Hintf("remove the cause named above and try again")
	}
	explained.Message, explained.cause = err.Error(), err
	if explained.Hint.IsZero() {
		explained.Hint = usualHints[explained.Type]
	}
	if explained.Hint.IsZero() {
		explained.Hint = diagnoseHint
	}
	return explained
}

// Is reports whether err is, or wraps, an [Error] of type t.
func Is(err error, t Type) bool {
	typed, ok := errors.AsType[*Error](err)
	return ok && typed.Type == t
}

// Passing reports whether err is one that waiting may cure, such as an outage.
func Passing(err error) bool {
	return err != nil && slices.Contains([]Type{Unavailable, Dropped, Timeout, Busy}, Explain(err).Type)
}
