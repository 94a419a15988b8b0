package web

import (
	"cmp"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"snail/internal/render/job"
	"snail/internal/web/volume"
)

const (
	folderPage = 120
	// A text file's page shows this much of its end.
	textShown = 64 << 10
)

// kind says how a file is previewed: as an image, a video, text, or not at all.
func kind(name string) string {
	kind, _, _ := strings.Cut(shown[extension(name)], "/")
	switch {
	case kind != "":
		return kind
	case job.HasExtension(name, job.PictureExtensions):
		return "image"
	case job.HasExtension(name, job.MovieExtensions):
		return "video"
	}
	return ""
}

// isNative reports whether browsers know a file's type.
func isNative(name string) bool { return shown[extension(name)] != "" }

// trail lists p and the folders above it, from the top.
func trail(p volume.Path) (paths []string) {
	for at := p.String(); at != "."; at = path.Dir(at) {
		paths = append(paths, at)
	}
	slices.Reverse(paths)
	return paths
}

// A location is where in the data directory a page is.
type location struct {
	Path, Area   string
	Areas, Trail []string
}

func locationOf(p volume.Path) location { return location{p.String(), p.Area, volume.Areas, trail(p)} }

func browsePage(r *request) error {
	p, err := volume.Parse(cmp.Or(r.PathValue("path"), volume.Writable))
	if err != nil {
		return err
	}
	offset, err := r.number("offset", 0)
	if err != nil {
		return err
	}
	page, err := r.volume().List(r.Context(), p, offset, folderPage)
	if err != nil {
		return err
	}
	if len(page.Entries) == 1 && page.Entries[0].Path == p.String() {
		return filePage(r, p, page.Entries[0])
	}
	data := struct {
		location
		Page                   volume.Listing
		Pictures, Others       []volume.Item
		Writable               bool
		MaxFiles               int
		Offset, Earlier, Later int64
	}{location: locationOf(p), Page: page, Writable: p.Area == volume.Writable, MaxFiles: volume.MaxEntries}
	var folders, files []volume.Item
	for _, item := range page.Entries {
		switch {
		case item.Folder:
			folders = append(folders, item)
		case kind(item.Path) == "image":
			data.Pictures = append(data.Pictures, item)
		default:
			files = append(files, item)
		}
	}
	data.Others = slices.Concat(folders, files)
	data.Offset, data.Earlier, data.Later = offset, max(0, offset-folderPage), offset+folderPage
	return r.render(http.StatusOK, "folder", p.Base(), data)
}

func filePage(r *request, p volume.Path, item volume.Item) (err error) {
	data := struct {
		location
		Item                 volume.Item
		Native, Cut          bool
		Text, Previous, Next string
	}{location: locationOf(p), Item: item, Native: isNative(p.Name)}
	switch kind(p.Name) {
	case "text":
		data.Cut = item.Size > textShown
		data.Text, err = tail(r, p)
	case "image":
		data.Previous, data.Next, err = neighbours(r, p)
	}
	if err != nil {
		return err
	}
	return r.render(http.StatusOK, "file", p.Base(), data)
}

func tail(r *request, p volume.Path) (string, error) {
	snapshot, err := r.volume().Snapshot(r.Context(), p)
	if err != nil {
		return "", err
	}
	content, err := snapshot.Open(r.Context())
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.NewSectionReader(content, max(0, content.Size()-textShown), textShown))
	return strings.ToValidUTF8(string(text), "\ufffd"), err
}

// neighbours finds the pictures before and after p in its folder.
func neighbours(r *request, p volume.Path) (previous, next string, err error) {
	folder, passed := volume.Path{Area: p.Area, Name: path.Dir(p.Name)}, false
	for offset := int64(0); ; offset += listingPage {
		page, err := r.volume().List(r.Context(), folder, offset, listingPage)
		if err != nil {
			return "", "", err
		}
		for _, item := range page.Entries {
			switch {
			case item.Folder || kind(item.Path) != "image":
			case passed:
				return previous, item.Path, nil
			case item.Path == p.String():
				passed = true
			default:
				previous = item.Path
			}
		}
		if page.Remaining == 0 {
			return previous, "", nil
		}
	}
}
