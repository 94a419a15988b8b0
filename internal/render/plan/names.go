package plan

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"snail/internal/render/job"
)

// This is how Blender makes a file's name from a pattern, which is the last part of a path with its # still in it.

// numbered puts text, given the number of digits, in place of the pattern's last run of #, or else after it.
func numbered(pattern string, text func(digits int) string) string {
	end := strings.LastIndexByte(pattern, '#') + 1
	if end == 0 {
		return pattern + text(4)
	}
	before := strings.TrimRight(pattern[:end], "#")
	return before + text(end-len(before)) + pattern[end:]
}

func frameName(pattern string, frame int) string {
	return numbered(pattern, func(digits int) string { return fmt.Sprintf("%.*d", digits, frame) })
}

// otherSpellings has the extensions that Blender takes in place of its usual one.
var otherSpellings = map[string][]string{
	".jpg": {".jpeg"}, ".tif": {".tiff"}, ".rgb": {".sgi"},
	".ogv": {".ogg"}, ".mpg": {".mpeg"}, ".mp4": {".mpg", ".mpeg"}, ".dvd": {".vob", ".mpg", ".mpeg"},
}

func endsIn(name, extension string) bool {
	own := strings.ToLower(path.Ext(name))
	return own == extension || slices.Contains(otherSpellings[extension], own)
}

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

func withoutPictureExtension(name string) string {
	if job.HasExtension(name, job.PictureExtensions) {
		return stem(name)
	}
	return name
}

// withSuffix puts a view's suffix before the name's last dot, or else at its end.
func withSuffix(name, view string) string { return stem(name) + view + path.Ext(name) }

// pictureName gives a name its format's extension, in place of another format's, and puts a view's suffix before it.
func pictureName(name, view, extension string) string {
	if endsIn(name, extension) {
		extension = path.Ext(name)
	}
	return strings.TrimRight(withoutPictureExtension(name), ".") + view + extension
}

// previewName is the name of the JPEG beside an EXR.
func previewName(name string) string { return withoutPictureExtension(name) + ".jpg" }

// A movieNaming is what Blender makes a movie's name of, beside the pattern.
type movieNaming struct {
	extension   string
	first, last int
	// bare leaves the extension out, and autosplit numbers the file.
	bare, autosplit bool
}

func (m movieNaming) span(digits int) string {
	return fmt.Sprintf("%.*d-%.*d", digits, m.first, digits, m.last)
}

// filled puts the frames in place of a pattern's #, if it has any.
func (m movieNaming) filled(pattern string) string {
	if strings.Contains(pattern, "#") {
		return numbered(pattern, m.span)
	}
	return pattern
}

func (m movieNaming) name(pattern string) string {
	part := ""
	if m.autosplit {
		part = "_000"
	}
	switch {
	case m.bare:
		return m.filled(pattern) + part
	case endsIn(pattern, m.extension):
		return stem(pattern) + part + strings.ToLower(path.Ext(pattern))
	}
	return numbered(pattern+part, m.span) + m.extension
}
