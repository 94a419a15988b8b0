package plan

import (
	"fmt"
	"path"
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

// otherSpelling has the extensions that Blender takes for its usual one.
var otherSpelling = map[string]string{".jpeg": ".jpg", ".tiff": ".tif", ".sgi": ".rgb", ".ogg": ".ogv", ".mpeg": ".mpg"}

func endsIn(name, extension string) bool {
	own := strings.ToLower(path.Ext(name))
	return own == extension || otherSpelling[own] == extension
}

func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

func withoutPictureExtension(name string) string {
	if job.HasExtension(name, job.PictureExtensions) {
		return stem(name)
	}
	return name
}

// pictureName gives a name its format's extension, in place of another format's, and puts a view's suffix before it.
func pictureName(name, view, extension string) string {
	if endsIn(name, extension) {
		extension = path.Ext(name)
	}
	return strings.TrimRight(withoutPictureExtension(name), ".") + view + extension
}

// movieName is the name of the movie of the frames from first to last.
func movieName(pattern, extension string, first, last int) string {
	span := func(digits int) string { return fmt.Sprintf("%.*d-%.*d", digits, first, digits, last) }
	switch {
	case !endsIn(pattern, extension):
		return numbered(withoutPictureExtension(pattern), span) + extension
	case strings.Contains(pattern, "#"):
		// Blender leaves these # as they are, unless File Extensions is unticked.
		pattern = numbered(pattern, span)
	}
	return stem(pattern) + strings.ToLower(path.Ext(pattern))
}
