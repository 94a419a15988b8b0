package transfer

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A place describes the folder of one side.
type place struct {
	Path    string `json:"path"`
	Exists  bool   `json:"exists"`
	Free    int64  `json:"free"`
	Windows bool   `json:"windows"`
	// Folds says that names differing only in letter case, or in how accents are stored, are one name.
	Folds bool `json:"folds"`
	// TwinID differs between twins, and changes when one is made anew. Other folders have none.
	TwinID string `json:"birth"`
	// RenderFolders are those of a twin's changed folders in which the host has recorded renders, in order.
	RenderFolders []string `json:"render_folders"`
}

var windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)`)

// checkNames finds the names of src that the target cannot hold, and those that only look alike there.
func checkNames(src tree, target place) (impossible, lookAlike []Remark) {
	first := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(src)) {
		if !src[name].isFile() && src[name] != folder {
			continue
		}
		if reason := target.refuses(path.Base(name)); reason != "" {
			impossible = append(impossible, Remark{name, reason})
		}
		key := norm.NFC.String(name)
		if target.Folds {
			key = fold(name)
		} else if key == name {
			continue
		}
		twin, seen := first[key]
		switch {
		case target.Folds && seen:
			impossible = append(impossible, Remark{name, fmt.Sprintf("it would be the same file as %s", twin)})
		case !target.Folds && src[key] != "":
			const reason = "another name looks the same but stores its accents differently; both are kept"
			lookAlike = append(lookAlike, Remark{name, reason})
		default:
			first[key] = name
		}
	}
	return impossible, lookAlike
}

func (p place) refuses(base string) string {
	switch {
	case (p.Windows || p.Folds) && !utf8.ValidString(base):
		return "it is not valid Unicode"
	case !p.Windows && !p.Folds && len(base) > 255:
		return "it is longer than 255 bytes"
	case !p.Windows:
		return ""
	case strings.ContainsAny(base, `<>:"\|?*`) || strings.ContainsFunc(base, func(r rune) bool { return r < ' ' }):
		return `Windows allows no control character and none of < > : " \ | ? *`
	case strings.HasSuffix(base, ".") || strings.HasSuffix(base, " "):
		return "Windows drops a final dot or space"
	case windowsDevice.MatchString(base):
		return "Windows reserves it for a device"
	}
	return ""
}

// respellings renames, on a target that folds names, what the source now spells differently.
// Sending the new name and deleting the old would delete the file. Folders come before their content.
func respellings(src, dst tree) []change {
	spelling := make(map[string]string, len(src))
	for name := range src {
		spelling[fold(name)] = name
	}
	var changes []change
	for _, name := range slices.Sorted(maps.Keys(dst)) {
		if wanted, ok := spelling[fold(name)]; ok && src[name] == "" {
			changes = append(changes, change{Do: rename, Name: escaped(name), To: escaped(wanted), Replaces: dst[name]})
		}
	}
	return changes
}
