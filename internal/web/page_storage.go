package web

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"slices"
	"strconv"
	"time"

	"snail/bridge"
	"snail/internal/host"
	"snail/internal/web/volume"
)

// The open scene is asked for this long which files it reads.
const scenePatience = 5 * time.Second

var areaPurposes = map[string]string{
	"files": "Projects, textures and renders", "jobs": "Render jobs, with their frames and logs",
	"batches": "Work done in background Blenders", "snapshots": "Saved stages of scenes",
	"cache": "Frames that need not be rendered again", "state": "The journal, logs and recovery copies",
}

// Projects go only one by one, from their own pages.
var cleanable = []string{"jobs", "batches", "snapshots", "cache"}

func storagePage(r *request) error {
	var data struct {
		Directory string
		Free      int64 `json:"free_bytes"`
		Entries   []struct {
			volume.Item
			Purpose              string
			Browsable, Cleanable bool
		}
		Used int64
	}
	if err := r.host.Call(r.Context(), "storage", nil, &data); err != nil {
		return err
	}
	for i := range data.Entries {
		area := &data.Entries[i]
		area.Purpose = areaPurposes[area.Path]
		area.Browsable, area.Cleanable = slices.Contains(volume.Areas, area.Path), slices.Contains(cleanable, area.Path)
		data.Used += area.Size
	}
	return r.render(http.StatusOK, "storage", "Storage", data)
}

// A cleaning is one that has been done, or else one that the user is asked about.
type cleaning struct {
	volume.Cleaning
	Area volume.Path
	Days int64
	Done bool
}

func (r *request) prepareCleaning(area, days string) (cleaning, error) {
	count, err := strconv.ParseUint(days, 10, 16)
	if err != nil || !slices.Contains(cleanable, area) {
		return cleaning{}, bridge.Errorf(bridge.BadRequest,
			"cleaning needs jobs, batches, snapshots or cache, and a whole number of days")
	}
	c := cleaning{Area: volume.Path{Area: area}, Days: int64(count)}
	return c, r.confirmHome(c.Area)
}

// cleanPage says what cleaning would remove, and why it would keep the rest.
func cleanPage(r *request) error {
	c, err := r.prepareCleaning(r.query("area"), cmp.Or(r.query("days"), "7"))
	if err != nil {
		return err
	}
	if c.Cleaning, err = r.volume().Forecast(r.Context(), c.Area, &c.Days); err != nil {
		return err
	}
	return r.render(http.StatusOK, "clean", "Clean up", c)
}

func cleanArea(r *request) error {
	c, err := r.prepareCleaning(r.PostForm.Get("area"), r.PostForm.Get("days"))
	if err != nil {
		return err
	}
	if c.Cleaning, err = r.volume().Clean(r.Context(), c.Area, c.Days); err != nil {
		return err
	}
	c.Done = true
	return r.render(http.StatusOK, "clean", "Clean up", c)
}

// sceneReads is what the open scene refers to in a folder.
type sceneReads struct {
	Count int
	Names []string
	// Scene is its file, and Unknown says that its Blender could not be asked.
	Scene   string
	Unknown bool
}

// deletePage says how much would go and who would miss it, or why it cannot go.
func deletePage(r *request) error {
	p, err := volume.Parse(r.query("path"))
	if err == nil {
		err = r.confirmHome(p)
	}
	if err != nil {
		return err
	}
	data := struct {
		Path    string
		Item    volume.Item
		Refusal error
		Reads   sceneReads
	}{Path: p.String()}
	would, err := r.volume().Forecast(r.Context(), p, nil)
	switch {
	case bridge.Is(err, bridge.InUse):
		data.Refusal = err
	case err != nil:
		return err
	case len(would.Removed) == 1:
		data.Item, data.Reads = would.Removed[0], r.sceneReads(p)
	}
	return r.render(http.StatusOK, "delete", "Delete "+p.Base(), data)
}

// sceneReads starts no Blender, and does not wait for a busy one.
func (r *request) sceneReads(p volume.Path) sceneReads {
	ctx, cancel := context.WithTimeout(r.Context(), scenePatience)
	defer cancel()
	var status host.Status
	if err := r.host.Call(ctx, "ping", nil, &status); err != nil {
		return sceneReads{Unknown: true}
	}
	reads := sceneReads{Scene: status.Blender.File}
	if reads.Scene == "" && !status.Blender.Unsaved {
		return reads
	}
	params := map[string]string{"path": p.String()}
	reads.Unknown = status.Blender.State != "idle" || r.host.Call(ctx, "scene_reads", params, &reads) != nil
	return reads
}

// deleteFile takes what is gone already as deleted, since a double click sends the form twice.
func deleteFile(r *request) error {
	p, err := volume.Parse(r.PostForm.Get("path"))
	if err != nil {
		return err
	}
	if err := r.remove(p); err != nil && !bridge.Is(err, bridge.NotFound) {
		return err
	}
	return r.redirect("/browse/" + path.Dir(p.String()))
}
