package web

import (
	"cmp"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"snail/internal/web/volume"
)

const (
	folderPage = 120
	// A text file's page shows this much of its end.
	textShown = 64 << 10
)

// Browsers cannot show these, but Blender can.
var otherPictures = []string{".exr", ".hdr", ".tif", ".tiff", ".tga", ".bmp", ".dpx", ".cin", ".jp2"}

// kind says how a file is previewed: as an image, a video, text, or not at all.
func kind(name string) string {
	if slices.Contains(otherPictures, extension(name)) {
		return "image"
	}
	kind, _, _ := strings.Cut(shown[extension(name)], "/")
	return kind
}

// trail lists p and the folders above it, from the top.
func trail(p volume.Path) (paths []string) {
	for at := p.String(); at != "."; at = path.Dir(at) {
		paths = append(paths, at)
	}
	slices.Reverse(paths)
	return paths
}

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
	data := map[string]any{"Path": p.String(), "Area": p.Area, "Areas": volume.Areas, "Trail": trail(p)}
	if len(page.Entries) == 1 && page.Entries[0].Path == p.String() {
		return filePage(r, p, page.Entries[0], data)
	}
	var pictures, folders, files []volume.Item
	for _, item := range page.Entries {
		switch {
		case item.Folder:
			folders = append(folders, item)
		case kind(item.Path) == "image":
			pictures = append(pictures, item)
		default:
			files = append(files, item)
		}
	}
	data["Pictures"], data["Others"], data["Page"] = pictures, append(folders, files...), page
	data["Offset"], data["Earlier"], data["Later"] = offset, max(0, offset-folderPage), offset+folderPage
	return r.render(http.StatusOK, "folder", p.Base(), data)
}

func filePage(r *request, p volume.Path, item volume.Item, data map[string]any) error {
	data["Item"], data["Native"] = item, shown[extension(p.Name)] != ""
	var err error
	switch kind(p.Name) {
	case "text":
		data["Cut"] = item.Size > textShown
		data["Text"], err = tail(r, p)
	case "image":
		data["Previous"], data["Next"], err = neighbours(r, p)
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

// neighbours finds the pictures before and after p, within the first listing of its folder.
func neighbours(r *request, p volume.Path) (previous, next string, err error) {
	page, err := r.volume().List(r.Context(), volume.Path{Area: p.Area, Name: path.Dir(p.Name)}, 0, listingPage)
	pictures := slices.DeleteFunc(page.Entries, func(i volume.Item) bool { return i.Folder || kind(i.Path) != "image" })
	at := slices.IndexFunc(pictures, func(i volume.Item) bool { return i.Path == p.String() })
	if at > 0 {
		previous = pictures[at-1].Path
	}
	if at >= 0 && at+1 < len(pictures) {
		next = pictures[at+1].Path
	}
	return previous, next, err
}

func deleteFile(r *request) error {
	p, err := volume.Parse(r.PostForm.Get("path"))
	if err == nil {
		err = r.remove(p)
	}
	if err != nil {
		return err
	}
	return r.redirect("/browse/" + path.Dir(p.String()))
}
