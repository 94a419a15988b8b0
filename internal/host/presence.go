package host

import (
	"context"
	"time"

	"snail/bridge"
)

// A machine that is expected to be off gets so long to answer, and is then taken at its silence for as long again.
const offAfter = 10 * time.Second

// IsSilent reports whether a machine that is expected to be off indeed takes no login.
func (h *Host) IsSilent(ctx context.Context) bool {
	if since := h.silentSince.Load(); since != nil && time.Since(*since) < offAfter {
		return true
	}
	silent := bridge.Passing(h.Login(ctx, offAfter)) && ctx.Err() == nil
	if silent {
		h.silentSince.Store(new(time.Now()))
	}
	return silent
}

// LastRun names the run of the service that this machine last reached over SSH, or is empty.
func (h *Host) LastRun() string {
	e := h.knownEndpoint()
	if e == nil {
		return ""
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return e.Hello.Run
}
