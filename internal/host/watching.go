package host

import (
	"context"

	"snail/bridge"
)

type watchingKey struct{}

// Watching marks calls that are repeated without anyone asking, as a page's are. They set a host up like any other,
// but leave one down that was taken down, and then fail with [ErrTakenDown]. Finding that out starts no Blender.
func Watching(ctx context.Context) context.Context {
	return context.WithValue(ctx, watchingKey{}, true)
}

func isWatching(ctx context.Context) bool { return ctx.Value(watchingKey{}) != nil }

// errLeftDown passes as an outage, since the host still has its jobs.
func (h *Host) errLeftDown() error {
	return bridge.Errorf(bridge.Unavailable, "%w", h.errTakenDown()).
		WithHint("%s starts it again", bridge.Command("up"))
}
