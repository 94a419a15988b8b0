//go:build linux

package soak

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// A soak that passes means something only if its checks can fail, so each is shown a breach and its nearest right.
func TestChecksCatchBreaches(t *testing.T) {
	at := slot{"finals", 1}
	newJob := func(order int, shot, quality string) *shotJob {
		return &shotJob{
			order:    order,
			shot:     shot,
			quality:  quality,
			versions: []int{order},
			slots:    []slot{at},
			ended:    true,
		}
	}
	first, second := newJob(1, "a", final), newJob(2, "a", final)
	preview, other, forced := newJob(3, "a", small), newJob(4, "b", final), newJob(5, "b", noisy)
	forced.overwrite, first.onHosts = true, map[slot]bool{at: true}
	waiting := newJob(1, "a", final)
	waiting.accepted, waiting.unfetched = true, true
	nothing, users := occupant{}, occupant{users: version{1}}

	holding := func(there occupant, jobs ...*shotJob) *sequence {
		return &sequence{jobs: jobs, disk: map[slot]occupant{at: there}}
	}
	with := func(j *shotJob) *sequence { return holding(occupant{job: j}, j) }
	deliver := func(q *sequence, j *shotJob) error { return q.checkChange(at, occupant{job: j}, []*shotJob{j}, false) }
	identify := func(q *sequence, p picture) error {
		_, err := q.owner(at, p)
		return err
	}
	undecided := newJob(1, "a", final)
	undecided.versions = []int{1, 2}
	verified := report{state: "finished", rendered: 1, fetched: 1, verified: true}

	for _, c := range []struct {
		breach string
		right  error
		wrong  error
	}{
		{"no frame of any", identify(with(undecided), picture{"a", 1, final, 1}), identify(with(undecided), picture{"a", 2, final, 1})},
		{"no frame of any", identify(with(first), picture{"a", 1, final, 1}), identify(with(first), picture{"a", 1, final, 2})},
		{"gave way", deliver(with(first), second), deliver(with(second), first)},
		{"gave way", deliver(with(first), forced), deliver(with(first), preview)},
		{"gave way", deliver(holding(nothing), other), deliver(with(first), other)},
		{"gave way", deliver(holding(users), forced), deliver(holding(users), second)},
		{"gave way", with(first).checkChange(at, occupant{job: first}, nil, false), with(first).checkChange(at, nothing, nil, false)},
		{"was accepted", with(first).checkAdmission(second, false), with(first).checkAdmission(preview, false)},
		{"still to come", holding(nothing, waiting).checkAdmission(second, false), holding(nothing, waiting).checkAdmission(other, false)},
		{"was refused", with(first).checkAdmission(other, true), with(first).checkAdmission(second, true)},
		{"called verified", with(first).checkReport(first, verified, nil), holding(users).checkReport(first, verified, nil)},
		{"is said to have", with(first).checkReport(first, report{fetched: 1}, nil), with(second).checkReport(first, report{fetched: 1}, nil)},
		{"is failed", holding(nothing).checkReport(first, report{}, nil), holding(nothing).checkReport(first, report{state: "failed"}, nil)},
		{"was kept", with(other).checkKept(first, at, nil), with(first).checkKept(second, at, nil)},
		{"has been fetched", with(second).checkDelivered(first, false), with(first).checkDelivered(second, false)},
		{"has been fetched", holding(users).checkDelivered(first, false), holding(users).checkDelivered(first, true)},
		{"last copy", first.checkDropped(first.onHosts), first.checkDropped(nil)},
		{"was not pruned", with(other).checkPruneRefusal(first), with(second).checkPruneRefusal(first)},
	} {
		assert.NoError(t, c.right)
		assert.ErrorContains(t, c.wrong, c.breach)
	}
}
