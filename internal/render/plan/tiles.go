package plan

import (
	"fmt"

	"snail/internal/render/job"
)

const (
	// A tile has at least this many samples, which one core takes about half a second for.
	// A GPU needs far more before the tile is worth its files.
	leastTileSamples, gpuFactor = 1 << 18, 128
	leastTileWidth              = 16
	// More tiles even the shares out, but their overlaps are rendered twice. They may add one part in this many.
	overlapShare      = 16
	mostTilesInAShare = 8
)

// addTiles splits each frame into tiles if there are more workers than frames. The frame's task then merges them.
func (p *planner) addTiles(recipe string, frames []int) {
	split := p.Facts.Split
	if split == nil || p.Options.Fresh || p.Workers <= len(frames) {
		return
	}
	obstacle := split.Obstacle
	if p.Facts.Unbaked {
		obstacle = "its simulations are not baked"
	}
	count := tileCount(*split, p.Workers, len(frames), p.Facts.GPUs > 0)
	if obstacle == "" && count < 2 {
		obstacle = "it is too small to gain by that"
	}
	if obstacle != "" {
		p.noteSplit("a frame is not split among the workers, because " + obstacle)
		return
	}
	p.noteSplit(fmt.Sprintf("a frame is split into %d tiles", count))
	for t, frame := range frames {
		for index := range count {
			tile := &job.Strip{Index: index, Count: count}
			p.Job.Tasks[t].Needs = append(p.Job.Tasks[t].Needs, len(p.Job.Tasks))
			p.Job.Tasks = append(p.Job.Tasks, job.Task{
				Kind:    job.Tile,
				Key:     keyOf(recipe, job.Tile, frame, tile),
				Frame:   frame,
				Strip:   tile,
				Outputs: []job.Output{},
			})
		}
	}
	p.Job.Header.Intermediates, p.Job.Header.Tiled = len(frames)*count, true
}

func (p *planner) noteSplit(message string) {
	p.Findings = append(p.Findings, job.Finding{Level: job.Info, Check: "split", Message: message})
}

// tileCount is that of each frame.
func tileCount(split job.Split, workers, frames int, onGPU bool) int {
	sharers, each := (workers+frames-1)/frames, mostTilesInAShare
	if split.Overlap > 0 {
		each = min(each, split.Width/(overlapShare*2*split.Overlap)/sharers)
	}
	if sharers > 2 {
		each = max(each, 2) // One narrow strip may cost many times as much as another.
	}
	if split.Reloads || each < 1 {
		each = 1
	}
	least := int64(leastTileSamples)
	if onGPU {
		least *= gpuFactor
	}
	count := int(min(int64(sharers*each), split.Samples/least, int64(split.Width/max(leastTileWidth, 4*split.Overlap))))
	if count > sharers {
		count -= count % sharers
	}
	return count
}
