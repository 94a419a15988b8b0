package plan

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"snail/bridge"
	"snail/internal/ledger"
	"snail/internal/render/job"
)

// onlyMissing reports whether any whole file at a frame's destination is to stay, whoever made it.
func (in Input) onlyMissing() bool {
	return in.Options.Missing || (in.Facts.KeepsFrames && !in.Options.Overwrite && !in.Options.Preview)
}

// stays reports whether the job has no need to write at a destination.
func (p *planner) stays(name string) bool {
	there := p.site(name).Here
	if p.Home == "" {
		there = p.site(name).Twin
	}
	if !there.Exists || there.Irregular || there.Truncated {
		return false
	}
	own, other := p.Job.Header.Origin, there.Origin
	isPreview := other != nil && there.Untouched && other.Lowered && !own.Lowered && own.SameScene(*other)
	return !isPreview && (p.onlyMissing() || p.isResumed(other))
}

// isResumed reports whether a file is from the job that this one resumes, or from a later one of the same scene.
func (p *planner) isResumed(other *ledger.Origin) bool {
	return p.Resumes > 0 && other != nil && other.Order >= p.Resumes && p.Job.Header.SameScene(*other)
}

// hasFrame reports whether all of a frame's files stay. alone says that no other frame was asked for.
func (p *planner) hasFrame(frame int, alone bool) bool {
	if !p.onlyMissing() && p.Resumes == 0 {
		return false
	}
	has := true
	for _, output := range p.outputs(frame, alone) {
		has = p.stays(output.Name) && has // Each is asked about, so that one look is enough.
	}
	return has
}

// remaining returns the frames that are to be rendered, of those that were asked for, and the movies to make.
func (p *planner) remaining(asked []int, alone bool) (frames []int, movies []job.Output) {
	frames = slices.DeleteFunc(slices.Clone(asked), func(frame int) bool { return p.hasFrame(frame, alone) })
	if p.Facts.Movie != "" {
		movies, frames = p.planMovies(asked, frames)
	}
	// A job cannot be of a movie alone.
	if len(frames) == 0 && slices.ContainsFunc(movies, func(movie job.Output) bool { return !p.stays(movie.Name) }) {
		movies, frames = p.planMovies(asked, asked[:1])
	}
	p.noteSkipped(max(0, len(asked)-len(frames)))
	return frames, movies
}

func (p *planner) noteSkipped(skipped int) {
	if skipped == 0 {
		return
	}
	finding := job.Finding{Level: job.Info, Check: "frames"}
	finding.Message = fmt.Sprintf("%s here already, and left alone", english.Plural(skipped, "frame is", "frames are"))
	if p.onlyMissing() && !p.Options.Missing {
		finding.Message += ", because the scene has Overwrite unticked"
		finding.Hint = bridge.Hintf("%s renders them again", bridge.Option("overwrite"))
	}
	p.Findings = append(p.Findings, finding)
}
