package assets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"snail/bridge"
	"snail/internal/blend"
	"snail/internal/config"
)

const (
	indexVersion = 1
	indexFile    = "index.json"
	// filesAtOnce is how many files are read, or thumbnails fetched, at the same time.
	filesAtOnce = 4
)

// An index remembers what was found inside a library's files, so that only those that change are read again.
type index struct {
	library *library
	// folder holds it and the thumbnails.
	folder  string
	entries map[string]indexEntry
}

type indexEntry struct {
	Stamp  string        `json:"stamp"`
	Assets []storedAsset `json:"assets,omitempty"`
	// Panorama says that the file is a picture of all directions.
	Panorama bool `json:"panorama,omitempty"`
	// Problem is why the file could not be read.
	Problem string `json:"problem,omitempty"`
}

type storedAsset struct {
	Kind        string   `json:"kind"`
	Name        string   `json:"name"`
	CatalogID   string   `json:"catalog_id,omitempty"`
	CatalogName string   `json:"catalog_name,omitempty"`
	Description string   `json:"description,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	Credit      credit   `json:"credit"`
}

func (s storedAsset) asset(l *library, file string, catalogs map[string]string, thumbnail string) asset {
	return asset{
		id:   strings.Join([]string{l.name, file, s.Kind, s.Name}, "/"),
		kind: s.Kind, name: s.Name, description: s.Description, tags: s.Tags, credit: s.Credit,
		catalog:   cmp.Or(catalogs[s.CatalogID], s.CatalogName),
		files:     []string{file},
		thumbnail: func(context.Context) (image.Image, error) { return decodeFile(thumbnail) },
	}
}

// updateIndex reads those of the named files that are new or have changed. If it is stopped, it keeps what it has.
func (b *Browser) updateIndex(ctx context.Context, l *library, names []string) (*index, error) {
	x := &index{l, b.Config.State("assets", "index", cacheName(l.folder)), map[string]indexEntry{}}
	var earlier map[string]indexEntry
	if err := config.ReadState(filepath.Join(x.folder, indexFile), indexVersion, &earlier); err != nil {
		if !bridge.Is(err, bridge.Corrupt) {
			return nil, err
		}
		earlier = nil
	}
	var unread []string
	for _, name := range names {
		if entry := earlier[name]; entry.Stamp == l.files[name] {
			x.entries[name] = entry
		} else if hasExtension(name, ".blend", ".hdr", ".exr") {
			unread = append(unread, name)
		}
	}
	if len(unread) == 0 && len(earlier) == len(x.entries) {
		return x, nil
	}
	var readers errgroup.Group
	var mu sync.Mutex
	var done int64
	readers.SetLimit(filesAtOnce)
	for _, name := range unread {
		readers.Go(func() error {
			entry := x.read(ctx, name)
			mu.Lock()
			defer mu.Unlock()
			x.entries[name] = entry
			done++
			b.progress(done, int64(len(unread)), "files")
			return nil
		})
	}
	_ = readers.Wait() // None returns an error.
	x.pruneThumbnails()
	err := config.WriteState(filepath.Join(x.folder, indexFile), indexVersion, x.entries)
	if ctx.Err() != nil {
		return nil, bridge.Explain(fmt.Errorf("%s is not all read yet: %w", l.name, ctx.Err())).
			WithHint("ask again, which goes on from there")
	}
	return x, err
}

func (x *index) read(ctx context.Context, name string) indexEntry {
	entry, file := indexEntry{Stamp: x.library.files[name]}, x.library.path(name)
	var err error
	if hasExtension(name, ".blend") {
		entry.Assets, err = x.readBlend(ctx, name)
	} else if err = ctx.Err(); err == nil {
		entry.Panorama, err = isPanorama(file)
	}
	if err == nil {
		return entry
	}
	entry = indexEntry{Stamp: entry.Stamp, Problem: strings.Replace(err.Error(), file, "it", 1)}
	// Only a fault of the content lasts for as long as the stamp does.
	if _, ofContent := errors.AsType[*bridge.Error](err); !ofContent {
		entry.Stamp = ""
	}
	return entry
}

func (x *index) readBlend(ctx context.Context, name string) (assets []storedAsset, err error) {
	err = blend.Assets(ctx, x.library.path(name), func(found blend.Asset) {
		if found.Preview != nil {
			keepThumbnail(x.thumbnailPath(name, len(assets)), found.Preview)
		}
		assets = append(assets, storedAsset{
			Kind: found.Kind, Name: found.Name, CatalogID: found.CatalogID, CatalogName: found.CatalogName,
			Description: found.Description, Tags: found.Tags,
			Credit: credit{Author: found.Author, License: found.License},
		})
	})
	return assets, err
}

// thumbnailPath is where the picture of one of a file's assets is kept. It changes when the file does.
func (x *index) thumbnailPath(name string, number int) string {
	return filepath.Join(x.folder, fmt.Sprintf("%s-%d.jpg", x.fileKey(name), number))
}

func (x *index) fileKey(name string) string { return cacheName(name + "\x00" + x.library.files[name]) }

func (x *index) pruneThumbnails() {
	current := map[string]bool{}
	for name := range x.library.files {
		current[x.fileKey(name)] = true
	}
	kept, _ := os.ReadDir(x.folder) // There is none before the first search.
	for _, file := range kept {
		if key, _, _ := strings.Cut(file.Name(), "-"); path.Ext(file.Name()) == ".jpg" && !current[key] {
			_ = os.Remove(filepath.Join(x.folder, file.Name())) // It is tried again the next time.
		}
	}
}
