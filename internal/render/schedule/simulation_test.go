package schedule

import (
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	seed = flag.Uint64("seed", 1, "of the simulated jobs")
	jobs = flag.Uint64("jobs", 10_000, "how many jobs to simulate")
)

// checkEnd holds an end against what has really happened.
func (w *world) checkEnd(end End) {
	if end.Cancelled {
		if !w.cancelled {
			w.violate("the job ended as cancelled, and nobody had cancelled it")
		}
		return
	}
	failed := map[int]bool{}
	for _, failure := range end.Failures {
		if failure.Reason == "" || failed[failure.Task] {
			w.violate("task %d failed with no reason, or twice", failure.Task)
		}
		failed[failure.Task] = true
		lacksFrames := w.isMovie(failure.Task) && len(failed) > 1
		if !lacksFrames && !w.mayFail(failure.Task) {
			w.violate("task %d failed (%s), and a healthy host could have done it", failure.Task, failure.Reason)
		}
	}
	for t, done := range w.done {
		if !done && !failed[t] {
			w.violate("the job ended with task %d neither done nor failed", t)
		}
	}
}

// mayFail says that a task is bad, or has no host left to do it, or looks bad: it has failed on two hosts that
// render other frames, or on one while the healthy ones may be away.
func (w *world) mayFail(t int) bool {
	witnesses, needed := 0, 0
	for _, h := range w.hosts {
		if h.failures[t] > retries && h.hasRenderedAFrame() {
			witnesses++
		}
		switch {
		case h.state >= hostFailed:
		case h.sound():
			needed = 2
		case h.dependable():
			needed = max(needed, 1)
		}
	}
	return w.bad[t] || witnesses >= needed || w.lacksBake(t)
}

// lacksBake says that the bake is bad, or that frames have come home from one which no healthy host can get. A host
// that has rendered a task from another bake is not given that task again.
func (w *world) lacksBake(t int) bool {
	if w.bakeSeconds == 0 {
		return false
	}
	lost := w.pinned != 0 && !w.bakeHome
	return w.bad[w.bake()] || lost || w.strays[t]
}

func TestEveryJobEndsOnceWhateverGoesWrong(t *testing.T) {
	var finished, failed, cancelled, mostHosts int
	for job := range *jobs {
		w := newWorld(*seed, job)
		w.drawJob()
		if job%3 == 0 {
			w.drawBake()
		}
		w.drawFaults()
		require.NoError(t, w.run(), "job %d of -seed %d: %+v", job, *seed, &w.scenario)
		switch {
		case w.ending.Cancelled:
			cancelled++
		case w.ending.Failures != nil:
			failed++
		default:
			finished++
		}
		mostHosts = max(mostHosts, len(w.hosts))
	}
	t.Logf("%d finished, %d failed and %d were cancelled, on up to %d hosts", finished, failed, cancelled, mostHosts)
	assert.Greater(t, finished, failed)
	assert.Positive(t, min(failed, cancelled))
}

func TestLittleIsWastedWhenNothingGoesWrong(t *testing.T) {
	var frames, rendered int
	var best, taken float64
	for job := range *jobs / 10 {
		w := newWorld(*seed, job)
		w.drawJob()
		w.frames, w.movie, w.page, w.copySeconds = 4*w.frames, false, 2000, 0
		require.NoError(t, w.run(), "job %d of -seed %d", job, *seed)
		require.Equal(t, End{}, *w.ending)

		// Nothing is known of a host's pace before its first frame, and a frame that has begun is left to run.
		slowest := slices.MaxFunc(w.machines, func(a, b machine) int { return int(1000 * (a.seconds - b.seconds)) })
		require.Less(
			t,
			w.now,
			1.1*w.bestSeconds()+slowest.seconds+5,
			"job %d of -seed %d: %+v",
			job,
			*seed,
			&w.scenario,
		)
		frames, rendered, best, taken = frames+w.frames, rendered+w.rendered, best+w.bestSeconds(), taken+w.now
	}
	t.Logf("%d frames took %d renders, and %.3f times the best possible time", frames, rendered, taken/best)
	assert.Less(t, float64(rendered), 1.01*float64(frames))
	assert.Less(t, taken, 1.15*best)
}

func TestAMoviesFramesGoToOneHostWhenNothingGoesWrong(t *testing.T) {
	for job := range *jobs / 10 {
		w := newWorld(*seed, job)
		w.drawJob()
		w.frames, w.movie = 4*w.frames, true
		require.NoError(t, w.run(), "job %d of -seed %d", job, *seed)
		require.LessOrEqual(t, w.supplied, w.frames, "job %d of -seed %d: %+v", job, *seed, &w.scenario)
	}
}

func TestABakeIsMadeOnceAndItsFramesAreSharedWhenNothingGoesWrong(t *testing.T) {
	var best, taken float64
	for job := range *jobs / 10 {
		w := newWorld(*seed, job)
		w.drawJob()
		w.drawBake()
		w.frames, w.movie, w.page, w.copySeconds = 4*w.frames, false, 2000, 0
		require.NoError(t, w.run(), "job %d of -seed %d", job, *seed)
		require.Equal(t, End{}, *w.ending)
		require.Equal(t, 1, w.bakes, "job %d of -seed %d: %+v", job, *seed, &w.scenario)
		require.Equal(t, len(w.hosts) > 1, w.bakeHome, "only other hosts have a use for it")
		best, taken = best+w.bestSeconds(), taken+w.now-w.bakeSeconds
	}
	t.Logf("the frames took %.3f times the best possible time", taken/best)
	assert.Less(t, taken, 1.2*best)
}

func TestASeedRepeatsItsJobs(t *testing.T) {
	for job := range uint64(100) {
		var endings [2][]any
		for i := range endings {
			w := newWorld(*seed, job)
			w.drawJob()
			w.drawFaults()
			endings[i] = []any{w.run(), w.ending, w.now, w.rendered}
		}
		require.Equal(t, endings[0], endings[1])
	}
}
