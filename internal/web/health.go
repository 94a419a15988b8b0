package web

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/singleflight"

	"snail/bridge"
	"snail/internal/host"
)

const pingPatience = 3 * time.Second

// ping asks a host how it is, setting it up if need be. All who ask meanwhile share the answer, and none can cut it short.
func (s *server) ping(h *host.Host) <-chan singleflight.Result {
	return s.pings.DoChan(h.Settings.Name, func() (any, error) {
		ctx, cancel := context.WithTimeout(s.life, 5*time.Minute)
		defer cancel()
		status := new(host.Status)
		return status, h.Call(ctx, "ping", nil, status)
	})
}

func (s *server) status(h *host.Host) (*host.Status, error) {
	select {
	case answer := <-s.ping(h):
		if answer.Err != nil {
			return nil, answer.Err
		}
		return answer.Val.(*host.Status), nil
	case <-time.After(pingPatience):
		return nil, bridge.Errorf(bridge.Unavailable, "%s has not answered yet", h.Settings.Name).
			WithHint("snail keeps trying; %s shows where the trouble is", bridge.Command("diagnose"))
	}
}

// health tells anyone one word. A Blender that is busy, or not needed yet, is up.
func (s *server) health(r *request) error {
	word, code := "up", http.StatusOK
	switch status, err := s.status(r.host); {
	case err != nil || status.Blender.State == "dead":
		word, code = "down", http.StatusServiceUnavailable
	case status.Blender.State == "stalled":
		word, code = "stalled", http.StatusServiceUnavailable
	}
	return r.json(code, map[string]string{"status": word})
}
