package host

import (
	"context"
	"time"

	"snail/bridge"
)

// A machine that is expected to be off gets this long to answer, and then counts as off for as long again.
const offAfter = 10 * time.Second

// IsSilent reports whether a machine that is expected to be off indeed takes no login.
func (h *Host) IsSilent(ctx context.Context) bool {
	if since := h.silentSince.Load(); since != nil && time.Since(*since) < offAfter {
		return true
	}
	silent := bridge.Passing(h.stayLoggedInForPing(ctx)) && ctx.Err() == nil
	if silent {
		h.silentSince.Store(new(time.Now()))
	}
	return silent
}

// stayLoggedInForPing returns what became of the login, whatever became of the ping. A login that was kept from
// before proves nothing until something has crossed it.
func (h *Host) stayLoggedInForPing(ctx context.Context) error {
	if err := h.Login(ctx, offAfter); err != nil {
		return err
	}
	pinging, pinged := context.WithCancel(ctx)
	defer bridge.Alongside(ctx, func(ctx context.Context) {
		defer pinged()
		_ = h.Call(ctx, "ping", nil, nil) // The caller's next call meets the same error.
	})()
	for bridge.Pause(pinging, time.Second) == nil {
		if err := h.Login(ctx, offAfter); err != nil {
			return err
		}
	}
	return nil
}

// LastRun names the run of the service that this machine last reached over SSH, or is empty.
func (h *Host) LastRun() string { return h.lastEndpoint().Hello.Run }
