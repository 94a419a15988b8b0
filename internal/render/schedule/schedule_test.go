package schedule

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// begin returns a schedule whose hosts have each reported these tasks, and a pace of one second.
func begin(t *testing.T, config Config, shares ...[]int) *State {
	config.Hosts = len(shares)
	s := New(config)
	for h, share := range shares {
		require.Empty(t, s.Apply(Report{Host: h, Whole: true, Assigned: share, Running: share, Pace: 1}))
	}
	return s
}

func TestAFinishedHostThatIsCutOffDuringTheFetchIsWaitedFor(t *testing.T) {
	s := begin(t, Config{Tasks: 1}, []int{0})
	finished := Report{Done: []int{0}, Whole: true, Stopped: "its part in the job has ended"}
	assert.Equal(t, []Order{Fetch{0, []int{0}}}, s.Apply(finished))
	assert.Empty(t, s.Apply(Lost{}))
	assert.Equal(t, []Order{Fetch{0, []int{0}}}, s.Apply(finished))
	assert.Equal(t, []Order{End{}}, s.Apply(Settled{Home: []int{0}}))
}

func TestATaskFailsOnceTwoWorkingHostsHaveGivenUp(t *testing.T) {
	s := begin(t, Config{Tasks: 1}, []int{0}, nil, nil)
	assert.Equal(t, []Order{Assign{Host: 1, Add: []int{0}}}, s.Apply(Report{Pace: 1, GaveUp: []Failure{{0, "first"}}}))
	second := []Failure{{0, "second"}}
	assert.Equal(t, []Order{End{Failures: second}}, s.Apply(Report{Host: 1, Pace: 1, GaveUp: second}))
}

func TestHostsThatRenderNothingSayNothingOfATask(t *testing.T) {
	s := begin(t, Config{Tasks: 1}, []int{0}, nil, nil)
	crashed := []Failure{{0, "Blender died"}}
	assert.Equal(t, []Order{Assign{Host: 1, Add: []int{0}}}, s.Apply(Report{GaveUp: crashed}))
	assert.Equal(t, []Order{Assign{Host: 2, Add: []int{0}}}, s.Apply(Report{Host: 1, GaveUp: crashed}))
}

func TestAFailureNamesWhyEachHostStopped(t *testing.T) {
	s := begin(t, Config{Tasks: 2, Needs: map[int][]int{1: {0}}}, []int{0}, nil)
	assert.Empty(t, s.Apply(Lost{Host: 1, Gone: "b no longer has the job"}))
	why := "a is full; b no longer has the job"
	assert.Equal(t, []Order{End{Failures: []Failure{{0, why}, {1, why}}}}, s.Apply(Report{Stopped: "a is full"}))
}

func TestAMoviesHostIsSuppliedWithWhatIsHomeAndRendersTheRest(t *testing.T) {
	s := begin(t, Config{Tasks: 3, Needs: map[int][]int{2: {0, 1}}}, nil, []int{0, 1})
	s.Apply(Report{Host: 1, Done: []int{0, 1}, Pace: 1})
	want := Assign{Host: 0, Add: []int{1, 2}, Supply: []int{0}}
	assert.Equal(t, []Order{want}, s.Apply(Settled{Home: []int{0}, Others: []int{1}}))
}

func TestASlowTaskIsCopiedAndNotStopped(t *testing.T) {
	s := begin(t, Config{Tasks: 1}, []int{0}, nil)
	assert.Empty(t, s.Apply(Report{Host: 1, Now: 30, Pace: 1}))
	assert.Equal(t, []Order{Assign{Host: 1, Add: []int{0}}}, s.Apply(Report{Host: 1, Now: 40, Pace: 1}))
	want := []Order{Assign{Host: 1, Drop: []int{0}}, Fetch{0, []int{0}}}
	assert.Equal(t, want, s.Apply(Report{Now: 41, Done: []int{0}, Pace: 1}))
}

func TestAHostThatComesBackKeepsTheFrameThatItIsInTheMiddleOf(t *testing.T) {
	s := begin(t, Config{Tasks: 2}, []int{0}, []int{1})
	assert.Equal(t, []Order{Assign{Host: 1, Add: []int{0}}}, s.Apply(Lost{}))
	want := []Order{Assign{Host: 0, Add: []int{0}}, Assign{Host: 1, Drop: []int{0}}}
	assert.Equal(t, want, s.Apply(Report{Whole: true, Assigned: []int{0}, Running: []int{0}, Pace: 1}))
}

func TestACancelledJobStillFetchesWhatIsDone(t *testing.T) {
	s := begin(t, Config{Tasks: 2}, []int{0}, []int{1})
	assert.Equal(t, []Order{Fetch{0, []int{0}}}, s.Apply(Report{Done: []int{0}, Cancelled: true, Stopped: "cancelled"}))
	assert.Equal(t, []Order{End{Cancelled: true}}, s.Apply(Settled{Home: []int{0}}))
}

func TestFetchOnlyMovesNothingAndNeverEnds(t *testing.T) {
	s := begin(t, Config{Tasks: 1, FetchOnly: true}, []int{0}, []int{0}, nil)
	assert.Equal(t, []Order{Fetch{1, []int{0}}}, s.Apply(Report{Host: 1, Done: []int{0}}))
	assert.Empty(t, s.Apply(Lost{Host: 1}))
	assert.Empty(t, s.Apply(Settled{Home: []int{0}}))
}

func TestSharesHaveEachTaskOnceAndEndTogether(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		paces := rapid.SliceOfN(rapid.Float64Range(0.1, 100), 1, 20).Draw(t, "paces")
		tasks := upTo(rapid.IntRange(1, 500).Draw(t, "tasks"))
		shares := Share(tasks, paces)
		require.Equal(t, tasks, slices.Sorted(slices.Values(slices.Concat(shares...))))
		for h, share := range shares {
			require.True(t, slices.IsSorted(share))
			for other := range shares {
				sooner := float64(len(shares[other])+1) * paces[other]
				require.LessOrEqual(t, float64(len(share))*paces[h], sooner+1e-6, "a task would end sooner elsewhere")
			}
		}
	})
}

func TestAnUnknownPaceCountsAsTheAverage(t *testing.T) {
	assert.Equal(t, Share(upTo(100), []float64{1, 2, 3}), Share(upTo(100), []float64{1, 0, 3}))
}
