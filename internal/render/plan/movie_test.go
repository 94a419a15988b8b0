package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/internal/render/job"
)

func framesOf(p Plan) (frames []int) {
	for _, task := range p.Job.Tasks[:p.Job.Header.Frames] {
		frames = append(frames, task.Frame)
	}
	return frames
}

func movieOf(p Plan) job.Output { return p.Job.Tasks[p.Job.Header.Frames].Outputs[0] }

func TestWhereAMovieAndItsFramesGo(t *testing.T) {
	for output, want := range map[string][2]string{
		"//out/":          {"shots/out/0001.png", "shots/out/0001-0003.mp4"},
		"//out/a.mp4":     {"shots/out/a_frames/0001.png", "shots/out/a.mp4"},
		"//out/a_##.mp4":  {"shots/out/a__frames/0001.png", "shots/out/a_##.mp4"},
		"//out/a_###.png": {"shots/out/a_001.png", "shots/out/a_001-003.mp4"},
	} {
		p := planned(t, shot(output).asMovie())
		assert.Equal(t, want, [2]string{p.Job.Header.Output, movieOf(p).Name})
		assert.Equal(t, []int{0, 1, 2}, p.Job.Tasks[3].Needs)
	}
}

func TestSomeFramesOfAMovieEncodeTheWholeAgain(t *testing.T) {
	for _, in := range []Input{shot("//a.mp4").asMovie(), shot("//out/").asMovie(), shot("").to("a.mp4").asMovie()} {
		s := newStudio()
		whole := s.render(t, in)
		first := s.sites[movieOf(whole).Pictures[0].Name].Here.ID

		part := s.render(t, in.only("2"))
		require.Empty(t, refusal(part))
		assert.Equal(t, []int{2}, framesOf(part))
		assert.Equal(t, movieOf(whole).Name, movieOf(part).Name)
		require.Len(t, movieOf(part).Pictures, 3)
		assert.Equal(t, first, movieOf(part).Pictures[0].Earlier)
		assert.Zero(t, movieOf(part).Pictures[1].Earlier)

		delete(s.sites, movieOf(whole).Pictures[2].Name)
		assert.Equal(t, []int{2, 3}, framesOf(s.render(t, in.only("2"))), "a frame that has gone is rendered again")

		in.Facts.Used.Width *= 2
		assert.Equal(t, []int{1, 2, 3}, framesOf(s.render(t, in.only("2"))), "so is one of another size")
	}
}

func TestAPartWithNoWholeIsAMovieOfItsOwn(t *testing.T) {
	p := planned(t, shot("//a.mp4").asMovie().only("2-3"))
	assert.Equal(t, []int{2, 3}, framesOf(p))
	assert.Equal(t, "2-3", p.Job.Header.MovieFrames)
}

func TestAGoodMovieTakesNoLoweredFrames(t *testing.T) {
	s, in := newStudio(), shot("//a.mp4").asMovie()
	s.render(t, in.lowered())
	assert.Equal(t, []int{1, 2, 3}, framesOf(s.render(t, in.only("2"))))
}

func TestAMoviesNameFollowsTheScenesSettings(t *testing.T) {
	bare, split := shot("//a_##.mp4").asMovie(), shot("//a.mp4").asMovie()
	bare.Facts.Picture.Bare, split.Facts.Autosplit = true, true
	recoded := shot("//a.mov").asMovie()
	recoded.Options.Overrides.Codec = "H264"
	for want, in := range map[string]Input{
		"shots/a_01-03.mp4": bare, "shots/a_000.mp4": split, "shots/a.mp4": recoded,
		"b_01-03.mp4": split.to("b_##.mp4"), "shots/a.mpg": shot("//a.mpg").asMovie(),
	} {
		assert.Equal(t, want, movieOf(planned(t, in)).Name)
	}
}

func TestANameThatAHostMayNotWriteGetsAnExtensionAndAWarning(t *testing.T) {
	in := shot("//python#")
	in.Facts.Picture.Bare = true
	p := planned(t, in)
	assert.Equal(t, "shots/python1.png", p.Job.Header.Output)
	require.Len(t, p.Findings, 1)
	assert.Contains(t, p.Findings[0].Message, "File Extensions is off")
}
