package render

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/render/job"
)

// partOn is a host's part in a state, with results for some tasks.
func partOn(t *testing.T, name string, state State, rendered ...int) *part {
	c, err := config.Load(config.Flags{}, []string{config.Prefix + "DATA_DIRECTORY=" + t.TempDir()})
	require.NoError(t, err)
	h, err := host.Open(c, "user@"+name, host.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { h.Close() })
	p := &part{host: h}
	p.setReport(&report{State: state, Rendered: job.SetOf(rendered)})
	return p
}

func TestStatus(t *testing.T) {
	frames, movie := job.Header{Frames: 2}, job.Header{Frames: 2, Movie: true}
	lost := partOn(t, "b", Running, 1)
	lost.trouble = errors.New("it does not answer")
	gone := partOn(t, "b", Running, 1)
	gone.trouble, gone.gone = errors.New("it has gone"), true
	confirmed := partOn(t, "a", Finished, 0, 1)
	confirmed.confirmed = job.SetOf([]int{0, 1})
	done, first, second := partOn(t, "a", Finished, 0, 1), partOn(t, "a", Finished, 0), partOn(t, "b", Finished, 1)

	type summary struct {
		state                        State
		rendered, fetched, unfetched int
		verified                     bool
	}
	for name, c := range map[string]struct {
		view view
		want summary
	}{
		"all home": {
			view{header: frames, parts: []*part{done}, places: []place{home, home}}, summary{Finished, 2, 2, 0, true},
		},
		"the disk outranks the host's word": {
			view{header: frames, parts: []*part{confirmed}, places: []place{home, away}}, summary{Finished, 2, 1, 1, false},
		},
		"a host's word alone verifies nothing": {
			view{header: frames, parts: []*part{confirmed}}, summary{Finished, 2, 2, 0, false},
		},
		"a later job's frame is neither home nor owed": {
			view{header: frames, parts: []*part{done}, places: []place{home, superseded}}, summary{Finished, 2, 1, 0, false},
		},
		"a frame that was kept out is owed": {
			view{header: frames, parts: []*part{done}, places: []place{home, blocked}}, summary{Finished, 2, 1, 1, false},
		},
		"a movie that nobody has been given": {
			view{header: movie, parts: []*part{first, second}, places: []place{home, home, away}}, summary{Queued, 2, 2, 0, false},
		},
		"the same while it is followed": {
			view{header: movie, parts: []*part{first, second}, places: []place{home, home, away}, followed: true},
			summary{Running, 2, 2, 0, false},
		},
		"a replaced host's frames are still to do": {
			view{header: frames, parts: []*part{first, gone}, places: []place{home, away}}, summary{Interrupted, 1, 1, 0, false},
		},
		"a silent host may have more": {
			view{header: job.Header{Frames: 3}, parts: []*part{partOn(t, "a", Cancelled, 0), lost}, places: []place{home, home, away}},
			summary{Cancelled, 2, 2, 0, false},
		},
		"a frame that is neither here nor on the hosts that are left": {
			view{header: frames, parts: []*part{first}, places: []place{home, away}, ending: &ending{State: Finished}},
			summary{Finished, 1, 1, 0, false},
		},
		"a job that has ended stays so": {
			view{header: frames, parts: []*part{first, lost}, places: []place{home, away}, ending: &ending{State: Failed, Reason: "why"}},
			summary{Failed, 2, 1, 1, false},
		},
	} {
		s := c.view.status()
		assert.Equal(t, c.want, summary{s.State, s.Rendered, s.Fetched, s.Unfetched, s.Verified}, name)
	}
}
