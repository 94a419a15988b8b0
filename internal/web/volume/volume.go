// Package volume is a host's data directory as HTTP clients see it: paths in areas, archives, and uploads in parts.
//
// Start with [Parse] and [Volume]. Everything goes through the host's service, so a far host works like this machine.
package volume

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/host"
	"snail/transfer"
)

const (
	// PartSize is the most that one request of an upload or a verified download carries.
	PartSize = 16 << 20
	// MaxEntries is the most files and folders in an archive, either way.
	MaxEntries = 20_000
	maxPath    = 4096
	// Writable is the one area that takes uploads.
	Writable = "files"
)

// Areas are the folders of the data directory that can be reached.
var Areas = []string{Writable, "jobs", "batches", "snapshots"}

// A Path is a name in an area. The area itself has an empty name.
type Path struct{ Area, Name string }

// Parse reads a path such as "files/shot/scene.blend".
func Parse(text string) (Path, error) {
	area, name, _ := strings.Cut(strings.TrimSuffix(text, "/"), "/")
	if !slices.Contains(Areas, area) {
		return Path{}, bridge.Errorf(bridge.NotFound, "%.200q is in none of the areas", text).
			WithHint("start the path with one of %s", strings.Join(Areas, ", "))
	}
	if name != "" && !plain(name) {
		return Path{}, bridge.Errorf(bridge.BadRequest, "%.200q is no plain path inside %s", text, area).
			WithHint(`use forward slashes, and no "." or ".."`)
	}
	return Path{area, name}, nil
}

// plain reports whether name stays in its folder on any system.
func plain(name string) bool {
	return fs.ValidPath(name) && name != "." && len(name) <= maxPath && !strings.ContainsAny(name, "\\\x00")
}

func (p Path) String() string { return path.Join(p.Area, p.Name) }

// Base is the last part of the path.
func (p Path) Base() string { return path.Base(p.String()) }

// Volume is one host's data directory.
type Volume struct{ Host *host.Host }

func (v Volume) files(p Path) transfer.Files {
	return transfer.Files{
		Streams: v.Host.Streams,
		Place:   transfer.Place{Host: v.Host.Settings.Name, Agent: v.Host.Agent, Area: p.Area},
	}
}

// An Item is a file, or a folder with all that is in it.
type Item struct {
	Path     string  `json:"path"`
	Folder   bool    `json:"folder"`
	Files    int     `json:"files"`
	Size     int64   `json:"size_bytes"`
	Modified float64 `json:"modified"`
}

// A Listing is one page of a folder.
type Listing struct {
	Total     int    `json:"total"`
	Remaining int    `json:"remaining"`
	Entries   []Item `json:"entries"`
}

// List returns a page of a folder, or the one file at p. Files that are still arriving are left out.
func (v Volume) List(ctx context.Context, p Path, offset, limit int64) (page Listing, err error) {
	params := storageParams{Action: "list", Path: p.String(), Offset: offset, Limit: limit}
	err = v.Host.Call(ctx, "storage", params, &page)
	page.Entries = slices.DeleteFunc(page.Entries, func(item Item) bool { return transfer.IsPartial(item.Path) })
	return page, err
}

// Remove deletes a file or folder. The host refuses a whole area, the open file and a running job.
func (v Volume) Remove(ctx context.Context, p Path) error {
	return v.Host.Call(ctx, "storage", storageParams{Action: "clean", Path: p.String()}, nil)
}

// A Cleaning says what cleaning removes and what it keeps.
type Cleaning struct {
	// Removed has the first of Count entries.
	Removed []Item `json:"removed"`
	Count   int    `json:"removed_count"`
	Freed   int64  `json:"freed_bytes"`
	Kept    []struct {
		Item
		User string `json:"in_use_by"`
	} `json:"kept"`
	TooRecent int `json:"too_recent"`
}

type storageParams struct {
	Action string `json:"action,omitempty"`
	Path   string `json:"path"`
	Days   *int64 `json:"older_than_days,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	Limit  int64  `json:"limit,omitempty"`
}

// Clean removes the entries of p that have been left alone for some days, and that nothing uses.
func (v Volume) Clean(ctx context.Context, p Path, days int64) (done Cleaning, err error) {
	err = v.Host.Call(ctx, "storage", storageParams{Action: "clean", Path: p.String(), Days: &days}, &done)
	return done, err
}

// Forecast says what [Volume.Clean] would do, or without days [Volume.Remove], and fails as they would.
func (v Volume) Forecast(ctx context.Context, p Path, days *int64) (would Cleaning, err error) {
	err = v.Host.Call(ctx, "storage_forecast", storageParams{Path: p.String(), Days: days}, &would)
	return would, err
}

// A Snapshot is a file, or the files and folders of a folder, as they were when it was taken.
// Reading a file that has changed since fails.
type Snapshot struct {
	Path    Path
	Folder  bool
	files   transfer.Files
	entries []transfer.Entry
}

// Snapshot looks at p. Links are never followed, and are left out of a folder.
func (v Volume) Snapshot(ctx context.Context, p Path) (*Snapshot, error) {
	s := &Snapshot{Path: p, Folder: p.Name == "", files: v.files(p)}
	entries, _, err := s.files.List(ctx, p.Name)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		switch {
		case e.Name == p.Name && e.IsFolder():
			s.Folder = true
		case e.Name == p.Name && e.IsFile():
			s.entries = []transfer.Entry{e}
			return s, nil
		case s.Folder && (e.IsFile() || e.IsFolder()) && !transfer.IsPartial(e.Name):
			s.entries = append(s.entries, e)
		}
	}
	if !s.Folder {
		return nil, bridge.Errorf(bridge.NotFound, "there is no file or folder %s", p).
			WithHint("list its folder to see the names; links are not followed")
	}
	return s, nil
}

// Version changes whenever anything in the snapshot would.
func (s *Snapshot) Version() string {
	hash := sha256.New()
	for _, e := range s.entries {
		fmt.Fprintf(hash, "%s\x00%s\x00", e.Name, e.Version())
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// Open reads the file, or the folder as a tar. The reader is for one goroutine.
func (s *Snapshot) Open(ctx context.Context) (*io.SectionReader, error) {
	if s.Folder {
		return s.tar(ctx)
	}
	return s.files.Open(ctx, s.entries[0]), nil
}
