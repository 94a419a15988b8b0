package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/internal/render/job"
)

func still(workers int) Input {
	in := shot("//out/").only("1")
	in.Workers, in.Facts.Split = workers, &job.Split{Width: 1920, Overlap: 6, Samples: 1920 * 1080 * 1024}
	return in
}

func TestEachFrameNeedsItsOwnTiles(t *testing.T) {
	j := newStudio().render(t, still(3).only("4-5")).Job
	require.True(t, j.IsSound(j.Header.Job))
	assert.Equal(t, []any{2, 20, true}, []any{j.Header.Frames, j.Header.Intermediates, j.Header.Tiled})
	keys := map[string]bool{}
	for _, frame := range j.Tasks[:2] {
		require.Len(t, frame.Needs, 10)
		for index, need := range frame.Needs {
			tile := j.Tasks[need]
			keys[tile.Key] = true
			assert.Equal(t, []any{frame.Frame, job.Strip{Index: index, Count: 10}}, []any{tile.Frame, *tile.Strip})
		}
	}
	assert.Len(t, keys, 20)
	assert.Equal(t, newStudio().render(t, still(1).only("4-5")).Job.Tasks[0].Key, j.Tasks[0].Key)
}

func TestWhenAFrameIsSplit(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Input)
		tiles  int
		says   string
	}{
		"adaptive":    {func(*Input) {}, 10, "into 10 tiles"},
		"no overlap":  {func(in *Input) { in.Facts.Split.Overlap = 0 }, 16, "into 16 tiles"},
		"narrow":      {func(in *Input) { in.Facts.Split.Width = 320 }, 2, "into 2 tiles"},
		"reloads":     {func(in *Input) { in.Facts.Split.Reloads = true }, 2, "into 2 tiles"},
		"a cluster":   {func(in *Input) { in.Workers = 1000 }, 80, "into 80 tiles"},
		"a moment":    {func(in *Input) { in.Facts.Split.Samples = 100_000 }, 0, "too small"},
		"on a GPU":    {func(in *Input) { in.Facts.Split.Samples, in.Facts.GPUs = 1920*1080*16, 2 }, 0, "too small"},
		"an obstacle": {func(in *Input) { in.Facts.Split = &job.Split{Obstacle: "it is an edit"} }, 0, "it is an edit"},
		"unbaked":     {func(in *Input) { in.Facts.Unbaked = true }, 0, "not baked"},
		"fresh":       {func(in *Input) { in.Options.Fresh = true }, 0, ""},
		"one worker":  {func(in *Input) { in.Workers = 1 }, 0, ""},
		"two frames":  {func(in *Input) { *in = in.only("1-2") }, 0, ""},
	} {
		t.Run(name, func(t *testing.T) {
			in := still(2)
			c.change(&in)
			p, tiles := newStudio().render(t, in), 0
			for _, task := range p.Job.Tasks {
				if task.Kind == job.Tile {
					tiles++
				}
			}
			assert.Equal(t, c.tiles, tiles)
			if c.says == "" {
				assert.Empty(t, p.Findings)
			} else if assert.Len(t, p.Findings, 1) {
				assert.Contains(t, p.Findings[0].Message, c.says)
			}
		})
	}
}
