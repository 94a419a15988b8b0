package schedule

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// record simulates a movie on eight hosts, most of which have some fault part of the way through.
func record(t testing.TB, frames int) *recording {
	w, span := newWorld(1, 0), float64(frames)
	w.scenario = scenario{frames: frames, movie: true, page: 2000, hangsForGood: true, machines: []machine{
		{workers: 1, seconds: 4},
		{workers: 2, seconds: 4},
		{workers: 1, seconds: 30},
		{workers: 1, seconds: 4, awayFrom: span / 10, awayUntil: span / 5},
		{workers: 1, seconds: 4, replacedAt: span / 4},
		{workers: 1, seconds: 4, fullAt: span / 3},
		{workers: 1, seconds: 4, hungAt: span / 2},
		{workers: 1, seconds: 4, broken: true},
	}}
	w.recording = &recording{}
	require.NoError(t, w.run())
	require.Equal(t, End{}, *w.ending)
	return w.recording
}

// replay does all that the scheduler did for a job, and none of the simulation's work.
func (r *recording) replay() {
	s := New(r.config)
	for _, event := range r.events {
		s.Apply(event)
	}
}

func TestMemoryGrowsLinearlyWithFrames(t *testing.T) {
	bytesPerFrame := func(frames int) float64 {
		job := record(t, frames)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		job.replay()
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc-before.TotalAlloc) / float64(frames)
	}
	few, many := bytesPerFrame(1000), bytesPerFrame(100_000)
	t.Logf("a frame takes %.0f bytes of 1,000 and %.0f of 100,000", few, many)
	assert.Less(t, many, 1.5*few)
}

func BenchmarkSchedule(b *testing.B) {
	for _, frames := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(frames), func(b *testing.B) {
			job := record(b, frames)
			b.ReportAllocs()
			for b.Loop() {
				job.replay()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*frames), "ns/frame")
		})
	}
}
