package schedule

import (
	"cmp"
	"slices"
)

// A frame that is split needs its tiles, and only merges them. Among several hosts the tiles move as frames do, and the
// merge gets its host once they are all home.

func (c Config) tiles() (tiles []int) {
	for t := c.Tasks - c.Intermediates; t < c.Tasks; t++ {
		tiles = append(tiles, t)
	}
	return tiles
}

func (c Config) isMerge(t int) bool { return c.Tiled && !c.isIntermediate(t) }

// hostForMerge picks, of the least busy hosts, the last to have finished a tile. Its worker still has the scene open.
func (s *State) hostForMerge(hosts hostHeap) int {
	return slices.MinFunc(hosts, func(a, b candidate) int {
		one, other := &s.hosts[a.host], &s.hosts[b.host]
		return cmp.Or(cmp.Compare(one.load, other.load), cmp.Compare(other.since, one.since))
	}).host
}
