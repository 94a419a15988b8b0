package polyhaven

import (
	"context"
	"crypto/md5"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"snail/bridge"
)

const (
	maxFiles      = 200
	maxAssetBytes = 4 << 30
)

// A File is one download.
type File struct {
	// Name is its path in the asset's folder.
	Name string `json:"-"`
	URL  string `json:"url"`
	MD5  string `json:"md5"`
	Size int64  `json:"size"`
	// Include has the files that it reads, by their paths from it.
	Include map[string]File `json:"include"`
}

// An offer has a file for each resolution and format.
type offer map[string]map[string]File

// textureMaps are the maps of a material, by the API's names in lower case, with the words that end their files' names.
// Each set of pictures needs the first.
var textureMaps = []struct {
	keys []string
	word string
}{
	{[]string{"diffuse", "col_1", "col_01"}, "diff"},
	{[]string{"nor_gl"}, "nor_gl"},
	{[]string{"rough"}, "rough"},
	{[]string{"metal"}, "metal"},
	{[]string{"displacement"}, "disp"},
	{[]string{"alpha"}, "alpha"},
}

var (
	plainResolution = regexp.MustCompile(`^[0-9]{1,2}k$`)
	// plainInclude leaves no way out of the asset's folder, and no name that a program would run.
	plainInclude = regexp.MustCompile(`^(\w[\w-]{0,99}/){0,3}\w[\w .-]{0,199}\.(bin|jpg|jpeg|png|webp)$`)
)

// Files returns what to download of an asset at a resolution such as 2k. The first is the one to open.
func (c *Client) Files(ctx context.Context, id string, kind Type, resolution string) ([]File, error) {
	var tree map[string]json.RawMessage
	if err := c.document(ctx, &tree, "files", id); err != nil {
		return nil, err
	}
	offers := map[string]offer{}
	for key, branch := range tree {
		var each offer
		if json.Unmarshal(branch, &each) == nil { // Some, such as a colour chart, are single files.
			offers[strings.ToLower(key)] = each
		}
	}
	var files []File
	var err error
	switch kind {
	case HDRI:
		files, err = offers["hdri"].choose(id, resolution, "hdr", "exr")
	case Model:
		// A glTF file opens in every Blender, and can hold no script.
		files, err = offers["gltf"].choose(id, resolution, "gltf")
	case Texture:
		files, err = chooseMaps(offers, id, resolution)
	}
	if err != nil {
		return nil, err
	}
	return files, checkSizes(files)
}

func chooseMaps(offers map[string]offer, id, resolution string) (files []File, err error) {
	for i, wanted := range textureMaps {
		var offered offer
		for _, key := range wanted.keys {
			if offered == nil {
				offered = offers[key]
			}
		}
		chosen, err := offered.choose(id+"_"+wanted.word, resolution, "jpg", "png", "exr")
		if err != nil && i == 0 {
			return nil, err
		}
		files = append(files, chosen...)
	}
	return files, nil
}

// choose takes the first of some formats that there is, and the files that it includes.
func (o offer) choose(stem, resolution string, formats ...string) ([]File, error) {
	for _, format := range formats {
		file, offered := o[resolution][format]
		if !offered || !plainResolution.MatchString(resolution) {
			continue
		}
		file.Name = fmt.Sprintf("%s_%s.%s", stem, resolution, format)
		files := []File{file}
		for _, name := range slices.Sorted(maps.Keys(file.Include)) {
			included := file.Include[name]
			included.Name = path.Clean(name)
			if !plainInclude.MatchString(included.Name) {
				return nil, untrusted("%.200q for a file's name", name)
			}
			files = append(files, included)
		}
		return files, nil
	}
	resolutions := slices.DeleteFunc(slices.Sorted(maps.Keys(o)), func(other string) bool {
		return other == resolution || !plainResolution.MatchString(other)
	})
	err := bridge.Errorf(bridge.NotFound, "Poly Haven has no %s of %s at %.20q", formats[0], stem, resolution)
	if len(resolutions) == 0 {
		return nil, err.WithHint("choose another asset")
	}
	return nil, err.WithHint("it has the resolutions %s", strings.Join(resolutions, ", "))
}

func checkSizes(files []File) error {
	var total int64
	for _, file := range files {
		if file.Size <= 0 || len(file.MD5) != 2*md5.Size {
			return untrusted("no size or no checksum for %s", file.Name)
		}
		total += min(file.Size, maxAssetBytes+1)
	}
	if len(files) > maxFiles || total > maxAssetBytes {
		limit := humanize.IBytes(maxAssetBytes)
		return bridge.Errorf(bridge.TooLarge, "the asset has over %d files or %s", maxFiles, limit).
			WithHint("choose a lower resolution")
	}
	return nil
}

// Download writes a file's content. It fails unless that has the size and the checksum that the API gave.
func (c *Client) Download(ctx context.Context, file File, to io.Writer) error {
	return c.get(ctx, file.URL, func(body io.Reader) error { return file.Check(io.TeeReader(body, to)) })
}

// Check fails with Corrupt if content is not the file's. It reads at most one byte more than the file has.
func (f File) Check(content io.Reader) error {
	sum := md5.New()
	size, err := io.Copy(sum, io.LimitReader(content, f.Size+1))
	if err != nil {
		return err
	}
	if size != f.Size || !strings.EqualFold(hex.EncodeToString(sum.Sum(nil)), f.MD5) {
		return bridge.Errorf(bridge.Corrupt, "%s does not have the size and the MD5 that Poly Haven gave", f.Name).
			WithHint("it was not kept; try again")
	}
	return nil
}
