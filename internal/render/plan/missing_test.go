package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func (in Input) missing() Input {
	in.Options.Missing = true
	return in
}

func TestAFrameIsMissingIfOneOfItsFilesIs(t *testing.T) {
	s, in := newStudio(), shot("//out/", "//mist/")
	tasks := s.render(t, in).Job.Tasks
	s.retouch(tasks[0].Outputs[0].Name)
	delete(s.sites, tasks[1].Outputs[1].Name)
	assert.Equal(t, []int{2}, framesOf(s.render(t, in.missing())))

	stump := s.sites[tasks[2].Outputs[0].Name]
	stump.Here.Untouched, stump.Here.Truncated = false, true
	s.sites[tasks[2].Outputs[0].Name] = stump
	p := s.render(t, in.missing())
	assert.Empty(t, refusal(p))
	assert.Equal(t, []int{3}, framesOf(p))
	assert.Empty(t, framesOf(s.render(t, in.missing())))
}

func TestAPreviewDoesNotStandInForAMissingFinal(t *testing.T) {
	s, in := newStudio(), shot("//out/")
	s.render(t, in.only("1"))
	s.render(t, in.only("2").lowered())
	assert.Equal(t, []int{2, 3}, framesOf(s.render(t, in.missing())))
}

func TestAnUntickedOverwriteBoxYieldsToTheFlag(t *testing.T) {
	s, in := newStudio(), shot("//out/")
	in.Facts.KeepsFrames = true
	s.render(t, in.only("2"))
	assert.Equal(t, []int{1, 3}, framesOf(s.render(t, in)))
	assert.Equal(t, []int{1, 2, 3}, framesOf(s.render(t, in.overwriting())))
}

func TestAMissingMovieIsEncodedFromTheFramesThatAreHere(t *testing.T) {
	s, in := newStudio(), shot("//out/a.mp4").asMovie()
	whole := s.render(t, in)
	assert.Empty(t, s.render(t, in.missing()).Job.Tasks)
	delete(s.sites, movieOf(whole).Name)
	p := s.render(t, in.missing())
	assert.Equal(t, []int{1}, framesOf(p))
	assert.Len(t, movieOf(p).Pictures, 3)
}
