//go:build linux

package soak

import (
	"fmt"
	"slices"
)

// These are the rules on whose file it is, written a second time and without snail's ledger.

// A slot is where one frame goes.
type slot struct {
	folder string
	frame  int
}

func (s slot) String() string { return fmt.Sprintf("%s/%04d.png", s.folder, s.frame) }

// A shotJob is one submission. No other job of its sequence renders its pictures, so pixels say whose a file is.
type shotJob struct {
	// id is empty until snail has named it. Until then the job is known by its priority, which is its alone.
	id              string
	order, priority int
	shot, quality   string
	// versions has two if the scene was saved during the submission, until the first frame shows which was taken.
	versions  []int
	slots     []slot
	overwrite bool

	// accepted says that snail has acknowledged it, and unfetched that nothing has been fetched since.
	accepted, unfetched bool
	// ended and complete are snail's word: that it renders no more, and that it also has nothing more to deliver.
	ended, complete bool
	// cancelled and pruned say that this was asked for, and may have happened. gone says that no host has it.
	cancelled, pruned, gone bool
	// onHosts are the frames that some host has. wasHome have been on the laptop, and released were safe to prune.
	onHosts, wasHome, released map[slot]bool
}

func (j *shotJob) String() string {
	return fmt.Sprintf("job %d %q (%s %v, %s, overwrite %t)", j.order, j.id, j.shot, j.versions, j.quality, j.overwrite)
}

// outranks reports whether j may replace the untouched frames of another job.
func (j *shotJob) outranks(other *shotJob) bool {
	lowers := j.quality != final && other.quality == final
	return j.order > other.order && (j.overwrite || (j.shot == other.shot && !lowers))
}

// An occupant is what a slot holds: a job's frame, a file that the user wrote or damaged, or nothing.
type occupant struct {
	job   *shotJob
	users version
	// since is the order of the first job that was submitted after the user wrote the file.
	since int
}

func (o occupant) isUsers() bool { return o.users != version{} }

func (o occupant) String() string {
	if o.job != nil {
		return "the frame of " + o.job.String()
	} else if o.isUsers() {
		return "the user's file"
	}
	return "nothing"
}

func (j *shotJob) mayReplace(o occupant) bool {
	if o.job != nil {
		return j.outranks(o.job)
	}
	return j.overwrite || !o.isUsers()
}

// A sequence is some jobs that are aimed at the same folders, and what those hold.
type sequence struct {
	jobs []*shotJob
	// disk is what they hold now, and before what they held before the latest command.
	disk, before map[slot]occupant
}

// owner returns the job that a picture is from, and holds that job to the picture's version from now on.
func (q *sequence) owner(at slot, p picture) (*shotJob, error) {
	for _, j := range q.jobs {
		fits := j.shot == p.shot && j.quality == p.quality && slices.Contains(j.versions, p.version)
		if fits && at.frame == p.frame && slices.Contains(j.slots, at) {
			j.versions = []int{p.version}
			return j, nil
		}
	}
	return nil, fmt.Errorf("%s holds %+v, which is no frame of any of %v", at, p, q.jobs)
}

// checkChange judges what a command did to a slot. writers are the jobs that it fetched, with --overwrite if forced.
func (q *sequence) checkChange(at slot, now occupant, writers []*shotJob, forced bool) error {
	was := q.disk[at]
	if now.job == was.job && now.users == was.users {
		return nil
	}
	if slices.Contains(writers, now.job) && (forced || canArrive(now.job, at, was, writers)) {
		return nil
	}
	return fmt.Errorf("%s had %s, which gave way to %s", at, was, now)
}

// canArrive reports whether a job may replace an occupant, or may replace another of the writers that can.
func canArrive(j *shotJob, at slot, was occupant, writers []*shotJob) bool {
	return j.mayReplace(was) || slices.ContainsFunc(writers, func(between *shotJob) bool {
		return slices.Contains(between.slots, at) && j.outranks(between) && canArrive(between, at, was, writers)
	})
}

// checkAdmission judges whether the latest job was rightly refused or accepted.
func (q *sequence) checkAdmission(j *shotJob, refused bool) error {
	mayRefuse := false
	for _, at := range j.slots {
		if !j.mayReplace(q.disk[at]) {
			if !refused {
				return fmt.Errorf("%s was accepted, although %s has %s", j, at, q.disk[at])
			}
			mayRefuse = true
		}
		for _, other := range q.jobs {
			if other == j || other.complete || other.gone || j.outranks(other) || !slices.Contains(other.slots, at) {
				continue
			}
			if !refused && other.accepted && other.unfetched && !other.cancelled {
				return fmt.Errorf("%s was accepted, although %s is still to come from %s", j, at, other)
			}
			mayRefuse = true
		}
	}
	if refused && !mayRefuse {
		return fmt.Errorf("%s was refused, although nothing is in its way", j)
	}
	return nil
}

// A report is what snail says of a job.
type report struct {
	state             string
	rendered, fetched int
	verified          bool
}

// checkReport compares a report with the disk. Since it was made, the jobs in rivals may have replaced frames.
func (q *sequence) checkReport(j *shotJob, said report, rivals []*shotJob) error {
	home, replaced := 0, 0
	for _, at := range j.slots {
		if there := q.disk[at].job; there == j {
			home++
		} else if slices.Contains(rivals, there) && there.order > j.order {
			replaced++
		}
	}
	all := len(j.slots)
	if said.state == "cancelled" {
		all = said.rendered
	}
	switch {
	case said.state == "failed" && !j.pruned, said.state == "cancelled" && !j.cancelled:
		return fmt.Errorf("%s is %s", j, said.state)
	case said.verified && home+replaced < all:
		return fmt.Errorf("%s is called verified with %d of %d frames here", j, home, all)
	case said.fetched < home || said.fetched > home+replaced:
		return fmt.Errorf("%s is said to have %d frames here, and has %d", j, said.fetched, home)
	}
	return nil
}

// checkKept judges the word that a job's frame could not take its place.
func (q *sequence) checkKept(j *shotJob, at slot, rivals []*shotJob) error {
	clashes := func(other *shotJob) bool {
		return other != nil && other != j && slices.Contains(other.slots, at) && !j.outranks(other) &&
			!other.outranks(j)
	}
	blocks := func(there occupant) bool { return there.isUsers() || clashes(there.job) }
	if !blocks(q.before[at]) && !blocks(q.disk[at]) && !slices.ContainsFunc(rivals, clashes) {
		return fmt.Errorf("%s was kept from %s, which has %s", j, at, q.disk[at])
	}
	return nil
}

// checkDelivered is for a job that has been followed to its end: each of its frames is here, or has a reason not to be.
func (q *sequence) checkDelivered(j *shotJob, forced bool) error {
	for _, at := range j.slots {
		there := q.disk[at]
		if there.job == j || ((j.cancelled || j.pruned) && !j.onHosts[at]) {
			continue
		}
		if forced || (j.mayReplace(there) && there.since <= j.order) {
			return fmt.Errorf("%s has been fetched, but %s has %s", j, at, there)
		}
	}
	return nil
}

// safe reports whether the hosts need not keep a job's frame: it is here, or a later job has taken its place.
func (q *sequence) safe(j *shotJob, at slot) bool {
	there := q.disk[at]
	return there.job == j || slices.ContainsFunc(q.jobs, func(later *shotJob) bool {
		return later.outranks(j) && (there.job == later || (there.isUsers() && later.wasHome[at]))
	})
}

// checkDropped judges the frames of a job that the hosts have now against those that they had.
func (j *shotJob) checkDropped(now map[slot]bool) error {
	for at := range j.onHosts {
		if !now[at] && !j.released[at] {
			return fmt.Errorf("the last copy of %s of %s was dropped", at, j)
		}
	}
	return nil
}

// checkPruneRefusal judges the word that a job cannot be pruned.
func (q *sequence) checkPruneRefusal(j *shotJob) error {
	needed := func(at slot) bool { return j.onHosts[at] && (q.disk[at].isUsers() || !q.safe(j, at)) }
	if j.ended && !slices.ContainsFunc(j.slots, needed) {
		return fmt.Errorf("%s was not pruned, although it has ended and its frames are safe", j)
	}
	return nil
}
