package web

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"snail/bridge"
	"snail/internal/host"
	"snail/internal/web/volume"
)

const journalLength = 200

// machinePage is shown even when the host does not answer, since that is when it is needed.
func (s *server) machinePage(r *request) error {
	var data struct {
		*host.Status
		Trouble *bridge.Error
		Free    string
	}
	var err error
	if data.Status, err = s.status(r.host); err != nil {
		data.Trouble = bridge.Explain(err)
	} else {
		data.Free = humanize.Bytes(data.Machine.FreeBytes)
	}
	return r.render(http.StatusOK, "machine", "Machine", data)
}

var areaPurposes = map[string]string{
	"files": "Projects, textures and renders", "jobs": "Render jobs, with their frames and logs",
	"batches": "Work done in background Blenders", "snapshots": "Saved stages of scenes",
	"cache": "Frames that need not be rendered again", "state": "The journal, logs and recovery copies",
}

func (s *server) storagePage(r *request) error {
	var data struct {
		Directory string
		Free      int64 `json:"free_bytes"`
		Entries   []volume.Item
		Used      int64
		Purposes  map[string]string
		// Freed is what the last cleaning gave back, or -1.
		Freed int64
	}
	err := r.host.Call(r.Context(), "storage", nil, &data)
	if err == nil {
		data.Freed, err = r.number("freed", -1)
	}
	if err != nil {
		return err
	}
	for _, area := range data.Entries {
		data.Used += area.Size
	}
	data.Purposes = areaPurposes
	return r.render(http.StatusOK, "storage", "Storage", data)
}

// cleanArea removes what has been left alone for some days. Projects go only one by one, from their own pages.
func cleanArea(r *request) error {
	area := r.PostForm.Get("area")
	days, err := strconv.ParseUint(r.PostForm.Get("days"), 10, 16)
	if err != nil || area == volume.Writable || !slices.Contains(volume.Areas, area) {
		return bridge.Errorf(bridge.BadRequest, "cleaning needs jobs, batches or snapshots, and a whole number of days")
	}
	var cleaned struct {
		Freed int64 `json:"freed_bytes"`
	}
	params := map[string]any{"action": "clean", "path": area, "older_than_days": days}
	reply, err := r.farm().Call(r.Context(), bridge.Request{Command: "storage", Params: params})
	if err == nil {
		err = reply.Decode(&cleaned)
	}
	if err != nil {
		return err
	}
	return r.redirect("/storage", "freed", cleaned.Freed)
}

func journalPage(r *request) error {
	var data struct {
		Entries []struct {
			At, Agent, Command, Action, Path, Operator, Error string
			Targets                                           []string
			MoreTargets                                       int `json:"more_targets"`
		}
		More          bool
		Agent, Target string
	}
	params := map[string]any{"limit": journalLength}
	for _, filter := range []string{"agent", "target"} {
		if value := r.query(filter); value != "" {
			params[filter] = value
		}
	}
	if err := r.host.Call(r.Context(), "journal", params, &data); err != nil {
		return err
	}
	slices.Reverse(data.Entries)
	data.Agent, data.Target = r.query("agent"), r.query("target")
	return r.render(http.StatusOK, "journal", "Journal", data)
}
