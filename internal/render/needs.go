package render

import (
	"bufio"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"snail/bridge"
	"snail/internal/render/job"
)

const maxInputs = 100_000

// An input is a file that may be sent.
type input struct {
	// name is its place in the mirror, and path where it really is, with links followed.
	name, path string
}

var (
	caches = strings.Fields(`.bphys .vdb .uni .raw .bobj .blob .exr .abc .mdd .pc2 .btx .blen_tc`)
	// Besides those: textures, sounds, fonts, libraries, geometry and light profiles.
	otherMedia = strings.Fields(`.dds .psd .psb .tx .gif .svg .wav .mp3 .flac .aac .m4a .opus
		.aif .aiff .ac3 .mp2 .oga .wma .eac3 .mka
		.ttf .otf .ttc .otc .pfb .woff .woff2 .blend .usd .usda .usdc .usdz .obj .ply .stl .ies .osl .oso`)

	lastNumber   = regexp.MustCompile(`[0-9]+([^0-9]*)$`)
	rowOfNumbers = regexp.MustCompile(`^[-+.,;|"0-9eE\s]*$`)
	// Geometry nodes describe each baked frame in meta/00001_00000.json. Any other JSON file could be a key.
	// A liquid's mesh may be baked as OBJ.
	bakedFrame = regexp.MustCompile(`/meta/-?[0-9]+_[0-9]+\.json$|/mesh/\w+_-?[0-9]+\.obj$`)
)

func isCache(name string) bool {
	return job.HasExtension(strings.TrimSuffix(name, ".gz"), caches) || bakedFrame.MatchString(filepath.ToSlash(name))
}

// IsMedia reports whether a file is of a kind that may leave this machine from outside the project.
func IsMedia(name string) bool {
	return isCache(name) || job.HasExtension(name, job.PictureExtensions, job.MovieExtensions, otherMedia)
}

// localPath is the path on this machine that has a mirror name. It fails for a name that is no path on this system.
func localPath(name string) (string, bool) {
	full := filepath.Clean(job.OriginalPath(name))
	return full, filepath.IsAbs(full) && job.MirrorName(full) == name
}

// within returns a path relative to folder, with slashes, if it lies in it.
func within(folder, full string) (string, bool) {
	relative, err := filepath.Rel(folder, full)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

// isOtherShare is asked before a path is looked at, which would send the user's credentials to a share's server.
func isOtherShare(folder, full string) bool {
	share := filepath.VolumeName(full)
	return len(share) > 2 && !strings.EqualFold(share, filepath.VolumeName(folder))
}

const whyNotAskedFor = "it is outside the project and is no media or cache file"

// mayBeAskedFor reports whether a file may go although the user has not named it. real has its links followed.
func mayBeAskedFor(project, real string) bool {
	_, inProject := within(project, real)
	return inProject || IsMedia(real) || isTableOfNumbers(real)
}

// isTableOfNumbers tells a .csv of points from one of names or passwords. Only its first line may have words.
func isTableOfNumbers(name string) bool {
	if !job.HasExtension(name, []string{".csv"}) {
		return false
	}
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	lines, count := bufio.NewScanner(file), 0
	for ; lines.Scan(); count++ {
		if count > 0 && !rowOfNumbers.Match(lines.Bytes()) {
			return false
		}
	}
	return count > 1 && lines.Err() == nil
}

// offer finds the files that meet a need of a host, which is not trusted, and says of each one that must stay
// home why. From outside the project only media and cache files go, judged by what a link leads to.
func offer(project string, n job.Need) (inputs []input, refused map[string]string, err error) {
	full, ok := localPath(n.Name)
	if !ok {
		return nil, nil, nil
	}
	if isOtherShare(project, full) {
		return nil, map[string]string{full: "it is on another network share than the project; use a drive letter"}, nil
	}
	candidates, err := matches(n, full)
	refused = map[string]string{}
	for _, candidate := range candidates {
		real, err := filepath.EvalSymlinks(candidate)
		if err != nil || !isFile(real) {
			continue
		}
		if mayBeAskedFor(project, real) {
			inputs = append(inputs, input{job.MirrorName(candidate), real})
		} else {
			refused[candidate] = whyNotAskedFor
		}
	}
	return inputs, refused, err
}

func matches(n job.Need, full string) (found []string, err error) {
	switch n.Kind {
	case "sequence":
		entries, _ := os.ReadDir(filepath.Dir(full)) // The host reports what is missing.
		for _, entry := range entries {
			if InOneSequence(entry.Name(), filepath.Base(full)) {
				found = append(found, filepath.Join(filepath.Dir(full), entry.Name()))
			}
		}
		return found, nil
	case "tx":
		folder := filepath.Join(filepath.Dir(full), "blender_tx")
		entries, _ := os.ReadDir(folder) // Most pictures have no cache.
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), filepath.Base(full)+".") && path.Ext(entry.Name()) == ".tx" {
				found = append(found, filepath.Join(folder, entry.Name()))
			}
		}
		return found, nil
	case "cache":
		seen := 0
		err = fs.WalkDir(os.DirFS(full), ".", func(name string, entry fs.DirEntry, err error) error {
			seen++
			switch {
			case seen > maxInputs:
				return bridge.Errorf(bridge.TooLarge, "the cache %s holds over %d files", full, maxInputs)
			case err == nil && entry.IsDir() && strings.Count(name, "/") > 1:
				return fs.SkipDir // No bake of Blender's is deeper.
			case err == nil && !entry.IsDir() && isCache(filepath.Join(full, name)):
				found = append(found, filepath.Join(full, name))
			}
			return nil
		})
		return found, err
	}
	return []string{full}, nil
}

// InOneSequence reports whether two files' names differ only in their number.
func InOneSequence(a, b string) bool { return shape(a) == shape(b) }

// shape is what the names of one sequence have in common.
func shape(name string) string {
	extension := path.Ext(name)
	return lastNumber.ReplaceAllString(strings.TrimSuffix(name, extension), "0$1") + extension
}
