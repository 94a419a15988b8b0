package web

import "net/http"

// health tells anyone one word. A Blender that is busy, or not needed yet, is up.
func (s *server) health(r *request) error {
	word, code := "up", http.StatusOK
	switch status, err := s.statusWithin(r.Context(), r.host, pingPatience); {
	case err != nil || status.Blender.State == "dead":
		word, code = "down", http.StatusServiceUnavailable
	case status.Blender.State == "stalled":
		word, code = "stalled", http.StatusServiceUnavailable
	}
	return r.json(code, map[string]string{"status": word})
}
