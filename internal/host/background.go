package host

import (
	"context"
	"errors"

	"snail/bridge"
)

// This is a host as the daemon uses it, with no user at hand.

// ErrTakenDown means that the service was stopped on purpose, and is left so until a user's command needs it.
var ErrTakenDown = errors.New("was taken down or powered off")

func (h *Host) errTakenDown() error {
	return bridge.Errorf(bridge.Forbidden, "%s %w", h.Settings.Name, ErrTakenDown)
}

// Obstacle says why a host in the background cannot be reached without its user, as when it wants a password.
// It is nil if the host answers, or may yet.
func (h *Host) Obstacle() error {
	if obstacle := h.obstacle.Load(); obstacle != nil {
		return obstacle
	}
	return nil
}

// openInBackground passes every obstacle off as an outage. A job would otherwise end as failed for want of its hosts,
// which still have its frames.
func (h *Host) openInBackground(ctx context.Context, n int, why intent) (opened, error) {
	before := h.Obstacle()
	if errors.Is(before, ErrTakenDown) {
		why = knownOnly // To ask once more would start a Blender there each time.
	}
	o, err := h.open(ctx, n, why)
	switch {
	case n > 0 || ctx.Err() != nil:
		return o, err
	case err == nil:
		h.obstacle.Store(nil)
		return o, nil
	case errors.Is(err, errStopped) && before != nil:
		err = before
	case bridge.Passing(err):
		return o, err
	}
	h.obstacle.Store(bridge.Explain(err))
	return o, bridge.Errorf(bridge.Unavailable, "%w", err)
}
