package plan

import (
	"path"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/render/job"
)

// This names the files of a layout's sequences.

func isEncodable(name string) bool {
	containers := strings.Fields(".mp4 .mov .mkv .webm .avi .ogv .dvd .dv .flv")
	return slices.ContainsFunc(containers, func(extension string) bool { return endsIn(name, extension) })
}

// views has the suffix of each of a frame's files.
func (s *sequence) views() []string {
	if len(s.writer.Views) == 0 {
		return []string{""}
	}
	return s.writer.Views
}

// numberAt returns the number in the name of a frame's file, and whether the sequence has a file at that frame.
func (s *sequence) numberAt(frame int) (int, bool) {
	if s.strip == nil {
		return frame, true
	}
	return s.strip.First + frame - s.strip.Start, s.strip.Start <= frame && frame <= s.strip.End
}

// outputs lists the files of one frame.
func (l *layout) outputs(frame int, alone bool) (outputs []job.Output) {
	for take := range l.takes {
		for _, s := range l.byTake[source{take: take, camera: l.cameraAt(take, frame)}] {
			number, written := s.numberAt(frame)
			if !written || l.isLeftOut(s) {
				continue
			}
			for _, view := range s.views() {
				name := l.fileOf(s, number, alone, view)
				output := job.Output{Name: name, Take: take, Node: s.node, Slot: s.slot, View: view}
				outputs = append(outputs, output)
				if s.writer.Preview {
					output.Name, output.Preview = previewName(name), true
					outputs = append(outputs, output)
				}
			}
		}
	}
	return outputs
}

// isLeftOut reports whether s is a picture that the scene has switched off, and that no option asks for.
// Some node must then write at every frame.
func (l *layout) isLeftOut(s *sequence) bool {
	isAskedFor := l.Options.Output != nil || l.Options.Overrides.Format != "" || l.Facts.Movie != ""
	return s.writer.Unsaved && !isAskedFor && slices.ContainsFunc(l.sequences, func(other *sequence) bool {
		return other.node != 0 && other.strip == nil
	})
}

// fileOf names one file. alone says that the job has no other frame.
func (l *layout) fileOf(s *sequence, frame int, alone bool, view string) string {
	folder, file := s.destination(), frameName(s.pattern, frame)
	given := l.Options.Output != nil && s.node == 0
	isOfMovie := l.Facts.Movie != "" && s.node == 0
	switch {
	case job.HasExtension(s.pattern, job.MovieExtensions) && (given || isOfMovie):
		folder, file = path.Join(folder, strings.ReplaceAll(stem(s.pattern), "#", "")+"_frames"), frameName("", frame)
	case given && job.HasExtension(s.pattern, job.PictureExtensions) && !strings.Contains(s.pattern, "#"):
		// The user named a file, where Blender would add the number after its extension.
		file = s.pattern
		if !alone {
			file = frameName(stem(s.pattern), frame) + path.Ext(s.pattern)
		}
	case s.writer.Bare && !given && !isOfMovie:
		return path.Join(folder, l.bareOr(withSuffix(file, view), pictureName(file, view, s.writer.Extension)))
	}
	return path.Join(folder, pictureName(file, view, s.writer.Extension))
}

// bareOr returns the name that Blender gives a file without File Extensions, if a host may write such a file.
func (l *layout) bareOr(bare, extended string) string {
	if job.IsOutputName(bare) {
		return bare
	}
	if l.extended == "" {
		l.extended = extended
	}
	return extended
}

// pictureOf is the sequence that has a take's picture at a frame.
func (l *layout) pictureOf(take, frame int) *sequence {
	return l.byTake[source{take: take, camera: l.cameraAt(take, frame)}][0]
}

// moviesOf lists the movies of these frames, without their pictures: one for each take and view.
func (l *layout) moviesOf(frames []int) (movies []job.Output) {
	for take := range l.takes {
		s := l.pictureOf(take, frames[0])
		if l.Options.Output == nil {
			s = l.pictureOf(take, l.Facts.Playhead) // Blender names the movie before it goes to the first frame.
		}
		for _, view := range s.views() {
			name := path.Join(s.destination(), l.movieName(s, frames, view))
			movies = append(movies, job.Output{Name: name, Take: take, View: view})
		}
	}
	return movies
}

func (l *layout) movieName(s *sequence, frames []int, view string) string {
	naming := movieNaming{extension: l.Facts.Movie, first: frames[0], last: frames[len(frames)-1]}
	naming.autosplit = l.Facts.Autosplit && l.Options.Output == nil
	pattern := withoutPictureExtension(s.pattern)
	if l.Options.Output != nil {
		// Blender would leave the # in a name that has its extension.
		if endsIn(pattern, naming.extension) {
			pattern = naming.filled(pattern)
		}
		return withSuffix(naming.name(pattern), view)
	}
	if l.Options.Overrides.Codec != "" && job.HasExtension(pattern, job.MovieExtensions) {
		pattern = stem(pattern) + naming.extension // The codec may need another container.
	}
	extended := withSuffix(naming.name(pattern), view)
	if !s.writer.Bare {
		return extended
	}
	naming.bare = true
	return l.bareOr(withSuffix(naming.name(pattern), view), extended)
}

func (p *planner) noteExtended() {
	if p.extended != "" {
		p.Findings = append(p.Findings, job.Finding{
			Level:   job.Warning,
			Check:   "output",
			Message: "files such as " + p.extended + " get an extension, although File Extensions is off",
			Hint:    bridge.Hintf("end the name in the extension, or in a frame number of four digits"),
		})
	}
}
