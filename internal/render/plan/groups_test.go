package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPreviewKeepsAwayFromFinals(t *testing.T) {
	s, final := newStudio(), shot("//out/", "//out/normal/", "/elsewhere/depth/")
	s.render(t, final)
	preview := final
	preview.Options.Preview, preview.Facts.KeepsFrames = true, true
	want := []string{"previews/a/0001.png", "previews/a/normal/0001.png", "previews/a/depth/0001.png"}
	for range 2 {
		p := s.render(t, preview)
		assert.Empty(t, p.Findings)
		assert.Equal(t, want, names(p.Job.Tasks[0]))
	}
	assert.Contains(t, refusal(s.render(t, preview.to("shots/out/"))), "at the scene's own quality")
}

func TestADryRunCountsEachSequencesFiles(t *testing.T) {
	s, in := newStudio(), shot("//out/", "//normal/")
	s.render(t, in.only("1-2"))
	s.retouch("shots/normal/0002.png")
	in.Options.DryRun = true
	var lines []string
	for _, group := range s.render(t, in.asMovie()).Groups {
		lines = append(lines, group.Names()+": "+group.Effect())
	}
	assert.Equal(t, []string{
		"shots/out/0001.png to 0003.png: 1 new, 2 replaced (frames 1-2)",
		"shots/normal/0001.png to 0003.png: 1 new, 1 replaced (frame 1), 1 blocked",
		"shots/out/0001-0003.mp4: 1 new",
	}, lines)
}

func TestSeveralFilesGetAFolderEach(t *testing.T) {
	for output, want := range map[string]string{
		"out/":             "out/a/0001.png",
		".":                "a/0001.png",
		"out/f_##":         "out/a/f_01.png",
		"out/{file}_##":    "out/a_01.png",
		"//{blend_name}/":  "shots/a/0001.png",
		"out/{{file}}/f##": "out/{file}/a/f01.png",
	} {
		assert.Equal(t, []string{want}, firstFrame(t, shot("//").to(ApartByFile(output))), output)
	}
}
