package host

import (
	"context"
	"time"

	"snail/bridge"
	"snail/internal/config"
)

// This is how a host that was wiped or replaced is told from one whose service has merely started again.

const checkEvery = time.Second

// DataID names the data directory that the host was last found with, or is empty. A wipe changes it.
func (h *Host) DataID() string { return h.lastEndpoint().DataID }

func (h *Host) noteDataID(e *endpoint, id string) {
	h.mu.Lock()
	before := e.DataID
	changed := id != "" && id != before && e == h.endpoint
	if changed {
		e.DataID = id
	}
	if changed && h.Settings.Address == "" {
		_ = config.WriteState(h.endpointFile(), endpointVersion, e) // It is only a cache.
	}
	h.mu.Unlock()
	if changed && before != "" {
		h.notice(
			"%s was wiped or replaced, so its files, jobs and open scene are gone; it is set up again",
			h.Settings.Name,
		)
	}
}

// monitor is for a command that may make no call for hours. Until ctx ends it keeps the host set up, unless that was
// taken down, and calls answered each time that it has heard from it.
func (h *Host) monitor(ctx context.Context, answered func()) {
	ping := func() error { return h.Call(Watching(ctx), "ping", nil, nil) }
	anyError := func(error) bool { return true }
	for bridge.Pause(ctx, checkEvery) == nil {
		if bridge.Retry(ctx, bridge.Doubling(checkEvery, time.Minute), anyError, ping) == nil {
			answered()
		}
	}
}

// watchForWipes is a [transfer.Spec.WatchFar].
func (h *Host) watchForWipes(ctx context.Context, wiped func()) {
	known := h.DataID()
	h.monitor(ctx, func() {
		if now := h.DataID(); now != known {
			known = now
			wiped()
		}
	})
}
