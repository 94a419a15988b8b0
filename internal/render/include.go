package render

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/render/job"
)

// An inclusion is one pattern of the option include, with the files that it matches.
type inclusion struct {
	pattern string
	inputs  []input
	// refused says of each other match why it stays home.
	refused map[string]string
}

// findIncluded lists the files that the job's patterns match.
func (s *submission) findIncluded() error {
	for _, pattern := range s.Options.Include {
		folder, rest, err := s.splitPattern(pattern)
		if err != nil {
			return err
		}
		found, err := include(s.project.Folder, folder, rest, s.Trusted)
		if err != nil {
			return err
		}
		found.pattern = pattern
		s.included = append(s.included, found)
	}
	return nil
}

// splitPattern returns the folder in which the search for a pattern starts, and the pattern from there.
func (s *submission) splitPattern(pattern string) (folder, rest string, err error) {
	folder = cmp.Or(s.Base, s.project.Folder)
	rest = filepath.ToSlash(pattern)
	if relative, ok := strings.CutPrefix(rest, "//"); ok && filepath.VolumeName(pattern) == "" {
		folder, rest = filepath.Dir(filepath.Join(s.project.Folder, s.File)), relative
	} else if relative, ok := strings.CutPrefix(rest, "~/"); ok {
		rest = relative
		if folder, err = config.Absolute("~"); err != nil {
			return "", "", err
		}
	}
	if pattern == "" || !doublestar.ValidatePattern(rest) {
		return "", "", bridge.Errorf(bridge.BadRequest, "%q is no pattern of files", pattern).
			WithHint("give %s a pattern such as meshes/*.obj, and close each [ and {", bridge.Option("include"))
	}
	start, last := doublestar.SplitPattern(path.Clean(rest))
	if last == ".." {
		start, last = path.Join(start, last), "."
	}
	if !filepath.IsAbs(start) {
		start = filepath.Join(folder, start)
	}
	// A name such as "plates [v2]" is more likely meant as it stands.
	if literal := filepath.Join(folder, rest); exists(literal) && !filepath.IsAbs(pattern) {
		start, last = literal, "."
	}
	if _, inProject := within(s.project.Folder, start); !inProject && !s.Trusted {
		return "", "", errOutsidePattern(pattern)
	}
	return filepath.Clean(start), last, nil
}

func errOutsidePattern(pattern string) error {
	return bridge.Errorf(bridge.Forbidden, "%s leads out of the project", pattern).
		WithHint("copy the files into the project, or have the user send them from the command line")
}

// include finds the files that match a pattern in folder, and those in the folders that match it.
// What lies outside the project goes only if the account's own user has named it, or if a scene could ask for it too.
func include(project, folder, pattern string, trusted bool) (inclusion, error) {
	found := inclusion{refused: map[string]string{}}
	_, startsInProject := within(project, folder)
	if real, err := filepath.EvalSymlinks(folder); err == nil && !trusted {
		if _, inProject := within(project, real); !inProject {
			return found, errOutsidePattern(folder)
		}
	}
	add := func(name string, _ fs.DirEntry) error {
		if len(found.inputs)+len(found.refused) >= maxInputs {
			return bridge.Errorf(bridge.TooLarge, "over %d files match in %s", maxInputs, folder).
				WithHint("give %s a narrower pattern", bridge.Option("include"))
		}
		full := filepath.Join(folder, name)
		real, err := filepath.EvalSymlinks(full)
		switch {
		case err != nil || !isFile(real):
		case !startsInProject || mayBeAskedFor(project, real):
			found.inputs = append(found.inputs, input{job.MirrorName(full), real})
		default:
			found.refused[full] = whyNotAskedFor
		}
		return nil
	}
	if isFile(folder) {
		return found, add(".", nil)
	}
	patterns := []string{pattern, pattern + "/**"}
	if pattern == "." || path.Base(pattern) == "**" {
		patterns = []string{path.Join(pattern, "**")}
	}
	for _, each := range patterns {
		if err := doublestar.GlobWalk(os.DirFS(folder), each, add, doublestar.WithNoFollow()); err != nil {
			return found, err
		}
	}
	return found, nil
}

// includedInputs are the files of all patterns.
func (s *submission) includedInputs() (all []input) {
	for _, each := range s.included {
		all = append(all, each.inputs...)
	}
	return all
}

// checkIncluded refuses a pattern of which no file has gone, and tells of the files that stayed home.
func (d *draft) checkIncluded(stamps map[string]string) error {
	for _, each := range d.included {
		var kept []string
		for full, why := range each.refused {
			kept = append(kept, full+" stays home: "+why)
		}
		sent := 0
		for _, in := range each.inputs {
			if stamps[in.name] == "" {
				kept = append(kept, in.path+" stays home: "+d.snapshot.whyRefused(in.path))
			} else {
				sent++
			}
		}
		switch {
		case sent == 0 && kept == nil:
			return bridge.Errorf(bridge.NotFound, "no file matches %s", each.pattern).
				WithHint("correct %s; a pattern that starts with // starts beside the .blend", bridge.Option("include"))
		case sent == 0:
			return bridge.Errorf(bridge.Forbidden, "nothing that matches %s may be sent: %s", each.pattern, kept[0]).
				WithHint("copy it into the project, or take it back in .snailignore")
		case kept != nil:
			const notice = "of the files that match %s, %s are not sent: %s"
			d.farm.notice(notice, each.pattern, strconv.Itoa(len(kept)), kept[0])
		}
	}
	return nil
}

// includedInTwin returns the job's patterns as absolute ones of the host, where an open scene's files are.
func (s *submission) includedInTwin() (patterns []string, err error) {
	for _, pattern := range s.Options.Include {
		folder, rest := job.MirrorName(s.Draft.Twin), pattern
		if relative, ok := strings.CutPrefix(pattern, "//"); ok {
			folder, rest = path.Dir(s.Draft.Scene), relative
		}
		inside, ok := job.Within(job.MirrorName(s.Draft.Twin), path.Join(folder, rest))
		if !ok || job.IsAbsolute(rest) || strings.Contains(rest, `\`) {
			return nil, errOutsidePattern(pattern)
		}
		patterns = append(patterns, strings.ReplaceAll(s.Draft.Twin, "[", "[[]")+"/"+inside)
	}
	return patterns, nil
}
