package web

import (
	"net/http"

	"github.com/dustin/go-humanize"

	"snail/internal/host"
)

// machinePage is shown even when the host does not answer, since that is when it is needed.
func (s *server) machinePage(r *request) error {
	var data struct {
		*host.Status
		Trouble error
		Free    string
	}
	data.Status, data.Trouble = s.status(r.Context(), r.host)
	if data.Status != nil {
		data.Free = humanize.Bytes(data.Machine.FreeBytes)
	}
	return r.render(http.StatusOK, "machine", "Machine", data)
}
