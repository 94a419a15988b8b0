package job

import (
	"path"
	"regexp"
	"strings"
)

// A mirror name is an absolute path of any system in one form: root/home/a, C/Users/a or unc/server/share.
// A host lays a job's inputs out under these names, so that relative paths between them hold.

var drivePath = regexp.MustCompile(`^[A-Za-z]:[\\/]`)

// IsAbsolute reports whether a path is absolute on some system.
func IsAbsolute(name string) bool {
	return strings.HasPrefix(name, "/") || strings.HasPrefix(name, `\\`) || drivePath.MatchString(name)
}

// MirrorName returns the mirror name of an absolute path.
func MirrorName(absolute string) string {
	top, rest := "root", absolute
	switch {
	case strings.HasPrefix(absolute, `\\`):
		top = "unc"
	case drivePath.MatchString(absolute):
		top, rest = strings.ToUpper(absolute[:1]), absolute[2:]
	}
	return top + strings.TrimSuffix(path.Clean("/"+strings.ReplaceAll(rest, `\`, "/")), "/")
}

// OriginalPath undoes [MirrorName].
func OriginalPath(mirror string) string {
	top, rest, _ := strings.Cut(mirror, "/")
	switch top {
	case "root":
		return "/" + rest
	case "unc":
		return `\\` + strings.ReplaceAll(rest, "/", `\`)
	}
	return top + `:\` + strings.ReplaceAll(rest, "/", `\`)
}

// Within returns the rest of a mirror name that is folder or lies in it. Windows ignores letter case.
func Within(folder, mirror string) (string, bool) {
	if folder == "" || len(mirror) < len(folder) {
		return "", false
	}
	start, rest := mirror[:len(folder)], mirror[len(folder):]
	onWindows := !strings.HasPrefix(folder, "root")
	same := start == folder || (onWindows && strings.EqualFold(start, folder))
	if !same || (rest != "" && rest[0] != '/') {
		return "", false
	}
	return strings.TrimPrefix(rest, "/"), true
}
