package assets

import (
	"bytes"
	"cmp"
	"context"
	"image"
	"io"
	"maps"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/render/job"
)

// Loose assets are those that are files and no datablocks: HDRIs, sets of textures, and models.

const (
	colourWord = `(?:base[ _]?colou?r|albedo(?:transparency)?|diffuse|diff|colou?r|col)`
	// variants are what may follow it: a number, a resolution, a format, a colour space or a workflow.
	variants = `(?:[ _.-]?(?:var|map|lod)?[0-9]+k?|[ _.-](?:png|jpg|srgb|metalness|specular))*`
)

var (
	modelFormats = []string{".glb", ".gltf", ".fbx", ".obj", ".stl", ".ply", ".usdz"}
	// shownFormats can be decoded here.
	shownFormats = []string{".png", ".jpg", ".jpeg", ".webp"}
	// colourMap finds the part of a name that a colour map shares with the other maps of its set.
	colourMap = regexp.MustCompile(`(?i)^(?:(.*?)[ _.-])??` + colourWord + variants + `$`)
)

// A model is searched for the names of its textures up to this size.
const maxModelBytes = 1 << 30

// looseAsset has the folder for its catalog, as that is how people sort such files.
func (x *index) looseAsset(kind, name string, files ...string) asset {
	l := x.library
	found := asset{id: l.name + "/" + files[0], kind: kind, name: name, files: files}
	found.catalog, found.credit = strings.TrimPrefix(path.Dir("/"+files[0]), "/"), l.creditOf(files[0])
	if picture := l.pictureOf(files[0]); picture != "" {
		found.thumbnail = func(context.Context) (image.Image, error) {
			return cachedThumbnail(x.thumbnailPath(picture, 0), func() (image.Image, error) {
				return decodeFile(l.path(picture))
			})
		}
	}
	return found
}

// pictureOf returns the file that shows a loose asset: one of its name, or one that says it is a preview.
func (l *library) pictureOf(name string) string {
	folder := path.Dir(name)
	if hasExtension(name, shownFormats...) || hasExtension(name, ".hdr") {
		return name
	}
	for _, base := range []string{stem(name), stem(name) + "_preview", "preview", "thumbnail"} {
		for _, extension := range shownFormats {
			if picture := path.Join(folder, base+extension); l.files[picture] != "" {
				return picture
			}
		}
	}
	return ""
}

// A textureSet is the pictures of one folder whose names start as a colour map's does, which comes first.
// Blender's side says which map each of them is.
type textureSet struct {
	name  string
	files []string
}

// textureSets takes sorted names. A colour map by itself is no set.
func textureSets(names []string) []textureSet {
	pictures := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !job.HasExtension(name, job.PictureExtensions)
	})
	type start struct{ folder, prefix string }
	sets := map[start]*textureSet{}
	for _, name := range pictures {
		match := colourMap.FindStringSubmatch(stem(name))
		if match == nil {
			continue
		}
		if key := (start{path.Dir(name), match[1]}); sets[key] == nil {
			sets[key] = &textureSet{cmp.Or(match[1], strings.Trim(path.Base(key.folder), "."), texture), []string{name}}
		}
	}
	for _, name := range pictures {
		// Of oak and oak_dark, the longer has oak_dark_rough.
		prefix := stem(name)
		for prefix != "" {
			prefix = prefix[:max(0, strings.LastIndexAny(prefix, " _.-"))]
			if set := sets[start{path.Dir(name), prefix}]; set != nil {
				if set.files[0] != name {
					set.files = append(set.files, name)
				}
				break
			}
		}
	}
	var whole []textureSet
	for _, set := range sets {
		if slices.ContainsFunc(set.files, func(name string) bool { return !colourMap.MatchString(stem(name)) }) {
			whole = append(whole, *set)
		}
	}
	slices.SortFunc(whole, func(a, b textureSet) int { return cmp.Compare(a.files[0], b.files[0]) })
	return whole
}

// companions returns the pictures, buffers and material files near a model whose names occur in it.
// That holds for every format, with no need to parse any.
func (l *library) companions(model string) ([]string, error) {
	folder := path.Dir("/" + model)
	places := []string{folder, path.Join(path.Dir(folder), "textures"), path.Join(path.Dir(folder), "Textures")}
	near := map[string][]string{}
	for name := range l.files {
		isNear := slices.ContainsFunc(places, func(place string) bool {
			return strings.HasPrefix("/"+name, strings.TrimSuffix(place, "/")+"/")
		})
		if isNear && job.HasExtension(name, job.PictureExtensions, []string{".bin", ".mtl", ".dds"}) {
			base := path.Base(name)
			near[base] = append(near[base], name)
			if escaped := url.PathEscape(base); escaped != base {
				near[escaped] = append(near[escaped], name)
			}
		}
	}
	found := map[string]bool{}
	for readers := []string{model}; len(readers) > 0; readers = readers[1:] {
		content, err := readUpTo(l.path(readers[0]), maxModelBytes)
		if err != nil {
			return nil, err
		}
		for _, name := range mentioned(content, near) {
			if !found[name] && hasExtension(name, ".mtl") {
				readers = append(readers, name)
			}
			found[name] = true
		}
	}
	return slices.Sorted(maps.Keys(found)), nil
}

// mentioned returns the files whose keys occur in content. It looks only where one of their extensions does.
func mentioned(content []byte, files map[string][]string) (found []string) {
	const longestName = 255
	extensions := map[string]bool{}
	for base := range files {
		extensions[path.Ext(base)] = true
	}
	for extension := range extensions {
		end := 0
		for part := range bytes.SplitAfterSeq(content, []byte(extension)) {
			end += len(part)
			for start := max(0, end-longestName); start < end; start++ {
				if start == 0 || !isLetter(content[start-1]) {
					found = append(found, files[string(content[start:end])]...)
				}
			}
		}
	}
	return found
}

func isLetter(b byte) bool { return b == '_' || ('a' <= b|0x20 && b|0x20 <= 'z') }

func readUpTo(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, bridge.Errorf(bridge.TooLarge, "%s is over %d MB", name, limit>>20).WithHint("use a smaller file")
	}
	return io.ReadAll(io.LimitReader(file, limit))
}
