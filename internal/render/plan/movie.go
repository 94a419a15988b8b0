package plan

import (
	"slices"

	"snail/internal/ledger"
	"snail/internal/render/job"
	"snail/transfer"
)

// planMovies returns each take's movie, and the frames to render for them. Some frames of a movie that exists make
// the whole movie again: its other frames are taken from the earlier job where they are still here, and else rendered.
// lacking are those of the frames asked for that are to be rendered in any case.
func (p *planner) planMovies(asked, lacking []int) (movies []job.Output, rendered []int) {
	whole := p.wholeMovie(asked)
	p.Job.Header.MovieFrames = job.FormatFrames(whole)
	movies = p.moviesOf(whole)
	for _, frame := range whole {
		_, wanted := slices.BinarySearch(lacking, frame)
		reused := !wanted && p.isReusable(movies, frame)
		if !reused {
			rendered = append(rendered, frame)
		}
		for i, movie := range movies {
			picture := job.Picture{Frame: frame, Name: p.frameOf(movie, frame)}
			if reused {
				picture.Earlier = p.site(picture.Name).Here.ID
			}
			movies[i].Pictures = append(movies[i].Pictures, picture)
		}
	}
	return movies, rendered
}

// frameOf names one of a movie's pictures.
func (p *planner) frameOf(movie job.Output, frame int) string {
	return p.fileOf(p.pictureOf(movie.Take, frame), frame, false, movie.View)
}

// contentsOf lists what some movies are made of, without the names, which do not change them.
func contentsOf(movies []job.Output) (pictures []job.Picture) {
	for _, movie := range movies {
		for _, picture := range movie.Pictures {
			pictures = append(pictures, job.Picture{Frame: picture.Frame, Earlier: picture.Earlier})
		}
	}
	return pictures
}

// wholeMovie returns the frames that were asked for, with those of this scene's movie that they are a part of.
func (p *planner) wholeMovie(asked []int) []int {
	if p.Options.Frames == nil {
		return asked // The scene's range is the whole movie, also if that has become shorter.
	}
	// A movie that is named after its frames can only be found by the scene's range.
	candidates := [][]int{asked}
	own, err := p.sceneFrames()
	if err == nil && own[0] <= asked[0] && asked[len(asked)-1] <= own[len(own)-1] {
		candidates = append(candidates, own)
	}
	whole := slices.Clone(asked)
	for _, frames := range candidates {
		for _, movie := range p.moviesOf(frames) {
			for _, origin := range p.site(movie.Name).origins() {
				earlier, err := job.ParseFrames(origin.MovieFrames)
				if err == nil && p.Job.Header.SameScene(origin) {
					whole = append(whole, earlier...)
				}
				// Of a movie from before the ledger, the scene's range is all that is known.
				if origin.MovieFrames == "" && origin.Order < 0 {
					whole = append(whole, own...)
				}
			}
		}
	}
	slices.Sort(whole)
	return slices.Compact(whole)
}

// isReusable reports whether every take of a frame is here from a job of this scene, at this size. It may be retouched.
func (p *planner) isReusable(movies []job.Output, frame int) bool {
	own, reusable := p.Job.Header.Origin, true
	for _, movie := range movies {
		site := p.site(p.frameOf(movie, frame))
		here := site.Here
		known := here.Origin != nil && here.ID != (transfer.ID{}) && !here.Truncated
		fits := known && own.SameScene(*here.Origin) && here.Origin.Size == own.Size
		reusable = reusable && fits && (own.Lowered || !here.Origin.Lowered) && len(site.Claims) == 0
	}
	return reusable
}

// origins lists the jobs that have written at a site, or will.
func (s Site) origins() []ledger.Origin {
	origins := slices.Clone(s.Claims)
	for _, occupant := range []ledger.Occupant{s.Here, s.Twin} {
		if occupant.Origin != nil {
			origins = append(origins, *occupant.Origin)
		}
	}
	return origins
}
