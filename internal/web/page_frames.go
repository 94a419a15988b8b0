package web

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"strconv"
	"time"

	"snail/bridge"
	"snail/internal/render"
)

// A flip-book has at most so many frames, from the first one on its page.
const flipBookFrames = 1200

// A tile is one of a job's files, with the ways to it.
type tile struct {
	render.Frame `json:"-"`
	Name         string `json:"name"`
	Label        string `json:"label"`
	// Page is the flip-book at this frame, Small and Large are previews, and File is the file itself.
	Page  string `json:"-"`
	Small string `json:"-"`
	Large string `json:"large"`
	File  string `json:"file"`
}

// Tiles takes each file from this machine if it is here, so that it shows while its host is off.
func (c jobCard) Tiles(sequence int, files []render.File) (tiles []tile) {
	r := c.View.r
	for _, file := range files {
		t := tile{Frame: file.Frame, Name: path.Base(file.Name), Label: c.Label(file.State)}
		t.Page = r.url("/jobs/"+c.ID+"/frames", "sequence", sequence, "frame", file.Number)
		far, near := path.Join("jobs", c.ID, "out", file.Name), path.Join("/home", c.ID, file.Name)
		t.File = r.urlOn(file.Host, "/raw/"+far)
		t.Small, t.Large = r.urlOn(file.Host, "/thumb/"+far), r.urlOn(file.Host, "/thumb/"+far, "size", "large")
		if file.Here {
			t.File = r.url(near)
		}
		// Only a host has a Blender for the other formats.
		if file.Here && (file.Host == "" || (isNative(file.Name) && kind(file.Name) == "image")) {
			t.Small, t.Large = r.url(near, "size", "small"), r.url(near, "size", "large")
		}
		tiles = append(tiles, t)
	}
	return tiles
}

func (s *server) framesPage(r *request) error {
	detail, err := s.board.Job(r.Context(), r.farm(), r.PathValue("id"), 0)
	if err != nil {
		return err
	}
	sequence, err := r.number("sequence", 0)
	if err != nil {
		return err
	}
	if sequence >= int64(len(detail.Sequences)) {
		return bridge.Errorf(bridge.NotFound, "job %s has no such frames yet", detail.ID).
			WithHint("its page shows what it has")
	}
	data := struct {
		Job      jobCard
		Sequence int
		// Shown is the frame that the flip-book starts with, and At its place in Book.
		Shown tile
		At    int
		Book  string
		Last  int
		Tiles []tile
		// Earlier and Later are the pages with the other tiles.
		Earlier, Later string
	}{Job: r.card(*detail), Sequence: int(sequence)}
	files := detail.Sequences[sequence].Files
	asked := max(0, slices.IndexFunc(files, func(file render.File) bool {
		return strconv.Itoa(file.Number) == r.query("frame")
	}))
	pageOf := func(i int) string { return data.Job.Tiles(data.Sequence, files[i:i+1])[0].Page }
	first := asked / folderPage * folderPage
	data.Tiles = data.Job.Tiles(data.Sequence, files[first:min(len(files), first+folderPage)])
	if first > 0 {
		data.Earlier = pageOf(first - folderPage)
	}
	if first+folderPage < len(files) {
		data.Later = pageOf(first + folderPage)
	}
	first = asked / flipBookFrames * flipBookFrames
	book := data.Job.Tiles(data.Sequence, files[first:min(len(files), first+flipBookFrames)])
	encoded, err := json.Marshal(book)
	if err != nil {
		return err
	}
	data.Book, data.At, data.Last, data.Shown = string(encoded), asked-first, len(book)-1, book[asked-first]
	return r.render(http.StatusOK, "frames", detail.SceneName(), data)
}

// homeFile serves a file that a job has delivered to this machine, or with a size its preview.
func (s *server) homeFile(r *request) error {
	name, err := r.farm().HomeFile(r.Context(), r.PathValue("id"), r.PathValue("name"))
	if err != nil {
		return err
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	version := strconv.FormatInt(info.ModTime().UnixNano(), 36) + "-" + strconv.FormatInt(info.Size(), 36)
	if r.query("size") != "" {
		content := io.NewSectionReader(file, 0, info.Size())
		return s.preview(r, original{name: info.Name(), version: version, content: content})
	}
	r.w.Header().Set("Content-Security-Policy", sandbox)
	describe(r, info.Name())
	cacheUntilChanged(r, version)
	http.ServeContent(r.w, r.Request, "", time.Time{}, file)
	return nil
}
