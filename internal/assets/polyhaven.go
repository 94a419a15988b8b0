package assets

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"image"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"snail/bridge"
	"snail/internal/assets/polyhaven"
	"snail/internal/config"
	"snail/internal/version"
)

const (
	polyHavenOff    = "off"
	usualResolution = "2k"
	listingVersion  = 1
	listingLife     = 24 * time.Hour

	// creditFile lies beside an asset's files.
	creditFile     = "source.json"
	creditVersion  = 1
	maxCreditBytes = 1 << 20
)

var polyHavenKinds = map[polyhaven.Type]string{polyhaven.HDRI: hdri, polyhaven.Texture: texture, polyhaven.Model: model}

// A creditRecord is the content of a creditFile.
type creditRecord struct {
	Version int `json:"version"`
	credit
	// Files has the MD5 of each file as it came.
	Files map[string]string `json:"files"`
}

func isPolyHaven(source string) bool {
	return strings.EqualFold(strings.NewReplacer(" ", "", "_", "").Replace(source), config.PolyHavenSource)
}

func (b *Browser) polyHavenAddress() string { return cmp.Or(b.Config.PolyHaven, polyhaven.API) }

func (b *Browser) polyHaven() (*polyhaven.Client, error) {
	if b.Config.PolyHaven == polyHavenOff {
		return nil, bridge.Errorf(bridge.Forbidden, "Poly Haven is switched off on this machine").
			WithHint("search the project and the libraries, or the user can unset %sPOLY_HAVEN", config.Prefix)
	}
	return polyhaven.New(b.polyHavenAddress(), "snail/"+version.Current().Version)
}

// polyHavenAssets asks for the whole list once a day, so the words of a search stay on this machine.
func (b *Browser) polyHavenAssets(ctx context.Context, found *Found) ([]asset, error) {
	client, err := b.polyHaven()
	if err != nil {
		return nil, err
	}
	cache := b.Config.State("assets", config.PolyHavenSource, cacheName(b.polyHavenAddress()))
	listed, err := cachedListing(ctx, client, filepath.Join(cache, indexFile))
	if err != nil {
		return nil, err
	}
	var all []asset
	for id, about := range listed {
		each := polyHavenAsset(id, about)
		each.thumbnail = func(ctx context.Context) (image.Image, error) {
			return cachedThumbnail(filepath.Join(cache, id+".jpg"), func() (image.Image, error) {
				content, err := client.Thumbnail(ctx, about)
				if err != nil {
					return nil, err
				}
				return decode(bytes.NewReader(content))
			})
		}
		all = append(all, each)
	}
	found.Credit = polyhaven.Credit + "; all are " + polyhaven.License
	return all, nil
}

func cachedListing(ctx context.Context, client *polyhaven.Client, file string) (map[string]polyhaven.Asset, error) {
	var listed map[string]polyhaven.Asset
	if info, err := os.Stat(file); err == nil && time.Since(info.ModTime()).Abs() < listingLife {
		if err := config.ReadState(file, listingVersion, &listed); !bridge.Is(err, bridge.Corrupt) {
			return listed, err
		}
	}
	listed, err := client.List(ctx)
	if err != nil {
		return nil, err
	}
	return listed, config.WriteState(file, listingVersion, listed)
}

func polyHavenAsset(id string, about polyhaven.Asset) asset {
	return asset{
		id: path.Join(config.PolyHavenSource, id), kind: polyHavenKinds[about.Type], name: id,
		catalog: about.Category, description: about.Description, tags: slices.Concat(about.Tags, about.Categories),
		credit:     credit{polyhaven.Page(id), shorten(about.AuthorNames(), 500), polyhaven.License},
		popularity: about.Downloads,
	}
}

// fromPolyHaven downloads those of an asset's files that the project lacks, and returns it with their names there.
func (a *addition) fromPolyHaven(ctx context.Context, id string) (asset, error) {
	client, err := a.polyHaven()
	if err != nil {
		return asset{}, err
	}
	about, err := client.Info(ctx, id)
	if bridge.Is(err, bridge.NotFound) {
		return asset{}, errNoAsset(a.ID, nil)
	} else if err != nil {
		return asset{}, err
	}
	found, resolution := polyHavenAsset(id, about), strings.ToLower(cmp.Or(a.Resolution, usualResolution))
	if err := a.suits(found.kind); err != nil {
		return asset{}, err
	}
	files, err := client.Files(ctx, id, about.Type, resolution)
	if err != nil {
		return asset{}, err
	}
	folder := path.Join(copiesFolder, config.PolyHavenSource, id, resolution)
	record := creditRecord{creditVersion, found.credit, map[string]string{}}
	for _, file := range files {
		record.Files[file.Name] = file.MD5
	}
	// The record comes first, so that no file is ever there without it.
	text, _ := json.MarshalIndent(record, "", "  ") // It holds only strings.
	if err := a.store.writeIfOther(path.Join(folder, creditFile), append(text, '\n')); err != nil {
		return asset{}, err
	}
	for i, file := range files {
		a.progress(int64(i), int64(len(files)), "downloads")
		name := path.Join(folder, file.Name)
		if err := a.download(ctx, client, file, name); err != nil {
			return asset{}, err
		}
		found.files = append(found.files, name)
	}
	a.store.send(path.Join(folder, creditFile))
	a.store.send(found.files...)
	return found, nil
}

func (a *addition) download(ctx context.Context, client *polyhaven.Client, file polyhaven.File, name string) error {
	present, err := a.store.root.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return a.store.write(name, func(to io.Writer) error { return client.Download(ctx, file, to) })
	} else if err != nil {
		return err
	}
	defer present.Close()
	if err := file.Check(present); !bridge.Is(err, bridge.Corrupt) {
		return err
	}
	a.store.keep(name)
	return nil
}

// creditOf returns what a creditFile beside a file says of it.
func (l *library) creditOf(name string) credit {
	beside := path.Join(path.Dir(name), creditFile)
	if l.files[beside] == "" {
		return credit{}
	}
	var record creditRecord
	text, err := readUpTo(l.path(beside), maxCreditBytes)
	if err != nil || json.Unmarshal(text, &record) != nil || record.Files[path.Base(name)] == "" {
		return credit{}
	}
	return record.credit
}
