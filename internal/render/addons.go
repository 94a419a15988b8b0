package render

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/render/job"
)

// The search for an add-on gives up after this much Python.
const maxSearchedBytes = 64 << 20

// nameAddon says which add-on of this machine's Blender has left the traces in a finding, if one has.
func nameAddon(finding job.Finding) job.Finding {
	if len(finding.Traces) == 0 {
		return finding
	}
	if found := addonWith(installedAddons(), finding.Traces); found != "" {
		finding.Message += "; that may be from the add-on " + strings.TrimSuffix(filepath.Base(found), ".py")
		finding.Hint = bridge.Hintf("%s sends it; %s", bridge.Option("addons", found), finding.Hint)
	}
	return finding
}

// installedAddons lists the add-ons in this account's Blender folders, those of the newest Blender first.
func installedAddons() (addons []string) {
	settings, _ := os.UserConfigDir()
	home, _ := os.UserHomeDir()
	var versions []string
	for _, folder := range []string{
		filepath.Join(settings, "blender"),
		filepath.Join(settings, "Blender"),
		filepath.Join(settings, "Blender Foundation", "Blender"),
		filepath.Join(home, ".var/app/org.blender.Blender/config/blender"),
	} {
		versions = append(versions, pathsIn(folder, "[0-9].*")...)
	}
	slices.Reverse(versions)
	if own := os.Getenv("BLENDER_USER_RESOURCES"); own != "" {
		versions = slices.Insert(versions, 0, own)
	}
	for _, version := range versions {
		addons = append(addons, pathsIn(version, "extensions/[^.]*/[^.]*")...)
		addons = append(addons, pathsIn(version, "scripts/addons/[^._]*")...)
	}
	return addons
}

func pathsIn(folder, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(folder), pattern) // The patterns are valid.
	for i, name := range names {
		names[i] = filepath.Join(folder, name)
	}
	return names
}

// addonWith returns the first add-on whose Python assigns to one of the words, or has it as a string.
func addonWith(addons, words []string) string {
	left := maxSearchedBytes
	for _, addon := range addons {
		for _, file := range pythonIn(addon) {
			code, _ := os.ReadFile(file) // What cannot be read is not searched.
			left -= len(code)
			if left < 0 {
				return ""
			}
			if slices.ContainsFunc(words, func(word string) bool { return defines(code, word) }) {
				return addon
			}
		}
	}
	return ""
}

func defines(code []byte, word string) bool {
	if word == "" || !bytes.Contains(code, []byte(word)) {
		return false
	}
	word = regexp.QuoteMeta(word)
	property := `types\.\w+\.` + word + `\s*=[^=]`
	named := `(bl_idname\s*=|bl_label\s*=|driver_namespace\[|setattr\([\w.]+,)\s*["']` + word + `["']`
	found, _ := regexp.Match(property+"|"+named, code) // A word that is not UTF-8 is in no Python.
	return found
}

func pythonIn(addon string) (files []string) {
	real, _ := filepath.EvalSymlinks(addon)
	_ = filepath.WalkDir(real, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && filepath.Ext(path) == ".py" {
			files = append(files, path)
		}
		return nil
	})
	return files
}
