package schedule

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// still is frame 0 with the tiles 1 to 4.
func still() Config {
	return Config{Tasks: 5, Intermediates: 4, Tiled: true, Needs: map[int][]int{0: {1, 2, 3, 4}}}
}

func TestTilesAlternateAmongHostsAndALoneHostAlsoMerges(t *testing.T) {
	assert.Equal(t, [][]int{{1, 3}, {2, 4}}, FirstShares(still(), []float64{0, 0}))
	assert.Equal(t, [][]int{{0, 1, 2, 3, 4}}, FirstShares(still(), []float64{0}))
}

func TestTheHostThatFinishesLastMerges(t *testing.T) {
	s := begin(t, still(), []int{1, 3}, []int{2, 4})
	s.Apply(Report{Now: 1, Done: []int{1, 3}, Pace: 1})
	assert.Empty(t, s.Apply(Settled{Home: []int{1, 3}}))
	s.Apply(Report{Host: 1, Now: 2, Done: []int{2, 4}, Pace: 1})
	merge := Assign{Host: 1, Add: []int{0}, Supply: []int{1, 2, 3, 4}}
	assert.Equal(t, []Order{merge}, s.Apply(Settled{Home: []int{2, 4}}))

	merge.Host = 0
	assert.Equal(t, []Order{merge}, s.Apply(Lost{Host: 1}))
	s.Apply(Report{Now: 3, Done: []int{0}, Pace: 1})
	assert.Equal(t, []Order{End{}}, s.Apply(Settled{Home: []int{0}}))
}

func TestTilesMoveFromASlowHostAndALostOne(t *testing.T) {
	s := begin(t, still(), []int{1, 3}, []int{2, 4})
	s.Apply(Report{Host: 1, Running: []int{2}, Pace: 60})
	orders := s.Apply(Report{Now: 2, Done: []int{1, 3}, Pace: 1})
	assert.Equal(t, []Order{Assign{Host: 0, Add: []int{4}}, Assign{Host: 1, Drop: []int{4}}}, orders[:2])
	assert.Equal(t, []Order{Assign{Host: 0, Add: []int{2}}}, s.Apply(Lost{Host: 1}))
}

func TestATileThatFailsEverywhereFailsItsFrame(t *testing.T) {
	s := begin(t, still(), []int{1, 3}, []int{2, 4})
	s.Apply(Settled{Home: []int{1, 2, 3}})
	failure := []Failure{{4, "Blender died"}}
	s.Apply(Report{Host: 1, Pace: 1, GaveUp: failure})
	assert.Equal(t, []Order{End{Failures: []Failure{{0, "Blender died"}}}}, s.Apply(Report{Pace: 1, GaveUp: failure}))
}

func TestANewFollowerGoesOnWithTheTilesThatAreHome(t *testing.T) {
	config := still()
	config.Home = []int{1, 2, 3}
	s := begin(t, config, nil, []int{4})
	assert.Equal(t, []Order{Fetch{1, []int{4}}}, s.Apply(Report{Host: 1, Now: 1, Done: []int{4}, Pace: 1}))
	merge := Assign{Host: 1, Add: []int{0}, Supply: []int{1, 2, 3, 4}}
	assert.Equal(t, []Order{merge}, s.Apply(Settled{Home: []int{4}}))
}
