//go:build linux

package soak

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// shots is a user who aims versions of two shots, and previews of them, at one folder.
// The user takes one step at a time, so the folder stands still while what snail said is compared with it.
type shots struct {
	*soak
	*sequence
	farm     *farm
	rng      *rand.Rand
	pictures pictures
	// scenes has every version of every shot, and project the one that was saved last.
	scenes, project string

	// folder is the sequence's, in the project. saved counts the versions of each shot that it has used.
	folder           string
	saved            map[string]int
	sequences, steps int
	submitted        int
	// faults is the farm's count as the step began.
	faults int64
}

// A sequence opens with some submissions in a row, so that even one that is cut short has jobs that meet.
const openingSteps, stepsInSequence = 3, 16

func newShots(s *soak, f *farm) *shots {
	u := &shots{soak: s, farm: f, rng: dice("shots"), scenes: s.T.TempDir(), project: f.laptop.Project}
	u.pictures = renderShots(s.T, u.scenes)
	u.beginSequence()
	return u
}

func (u *shots) beginSequence() {
	u.sequences++
	u.sequence, u.folder = &sequence{disk: map[slot]occupant{}}, fmt.Sprint("sequence-", u.sequences)
	u.saved, u.steps = map[string]int{}, 0
}

func (u *shots) actors() []func() { return []func(){u.act} }

func (u *shots) act() {
	u.steps++
	known := u.known()
	if u.steps > stepsInSequence {
		u.finish()
		return
	}
	if u.steps <= openingSteps || len(known) == 0 || u.rng.IntN(3) == 0 {
		u.submit()
		return
	}
	j := pick(u.rng, known...)
	pick(u.rng,
		u.spoil, u.spoil, u.spoil, u.spoil,
		func() { u.follow(j, "wait", j.id) },
		func() { u.follow(j, "wait", j.id) },
		func() { u.follow(j, "fetch", j.id) },
		func() { u.follow(j, "fetch", j.id, "--overwrite") },
		func() { u.followAll(pick(u.rng, "wait", "fetch")) },
		u.followAtOnce,
		func() { u.cancel(j) },
		func() { u.prune(j) },
		u.pruneHost,
		func() { u.status(j) },
		func() { u.list() },
	)()
}

func (u *shots) settle() {
	u.await(func() string {
		if u.finish() {
			return ""
		}
		return fmt.Sprintf("the hosts still have some of %v", u.known())
	})
}

// finish brings every job of the sequence home and prunes it. Once the hosts have none left, the next sequence begins.
func (u *shots) finish() bool {
	if !u.list() {
		return false
	}
	known := u.known()
	if len(known) == 0 {
		u.ok(os.RemoveAll(filepath.Join(u.project, u.folder)))
		u.count("shots: sequences")
		u.beginSequence()
		return true
	}
	u.rng.Shuffle(len(known), func(a, b int) { known[a], known[b] = known[b], known[a] })
	for _, j := range known {
		u.follow(j, "wait", j.id)
	}
	for _, j := range known {
		if !u.prune(j) {
			u.follow(j, "fetch", j.id, "--overwrite")
			u.prune(j)
		}
	}
	return false
}

// known returns the jobs that the user can name.
func (u *shots) known() []*shotJob {
	return slices.DeleteFunc(slices.Clone(u.jobs), func(j *shotJob) bool { return j.id == "" || j.gone })
}

// run begins a step with a command.
func (u *shots) run(args ...string) outcome {
	u.faults = u.farm.faults.Load()
	u.note("snail %s", strings.Join(args, " "))
	return u.cliOn(u.farm.laptop, args...)
}

// undisturbed reports whether the farm has been left alone since the step began.
func (u *shots) undisturbed() bool { return u.faults%2 == 0 && u.faults == u.farm.faults.Load() }

func (u *shots) save(shot string, version int) {
	content, err := os.ReadFile(filepath.Join(u.scenes, fmt.Sprintf("%s-%d.blend", shot, version)))
	path := filepath.Join(u.project, shot+".blend")
	u.ok(errors.Join(err, os.WriteFile(path+"@", content, 0o644), os.Rename(path+"@", path)))
}

// newJob returns nil if the shot that it picks has no version left.
func (u *shots) newJob() *shotJob {
	shot := pick(u.rng, shotNames[0], shotNames[0], shotNames[1])
	if u.saved[shot] == shotVersions {
		return nil
	}
	u.submitted++
	j := &shotJob{order: u.submitted, shot: shot, versions: []int{u.saved[shot]}, unfetched: true}
	j.quality, j.overwrite = pick(u.rng, final, final, small, noisy), u.rng.IntN(6) == 0
	// A later job may well be rendered first.
	j.priority = 100*u.rng.IntN(5) + u.steps
	j.wasHome, j.released = map[slot]bool{}, map[slot]bool{}
	if u.saved[shot]+1 < shotVersions && u.rng.IntN(4) == 0 {
		j.versions = append(j.versions, u.saved[shot]+1)
	}
	u.saved[shot] += len(j.versions)
	folder := u.folder + "/finals"
	if j.quality != final && u.rng.IntN(3) == 0 {
		folder = u.folder + "/previews"
	}
	for frame, last := 1+u.rng.IntN(2), shotFrames-u.rng.IntN(2); frame <= last; frame++ {
		j.slots = append(j.slots, slot{folder, frame})
	}
	return j
}

func (u *shots) submit() {
	j := u.newJob()
	if j == nil {
		return
	}
	hosts, detach := u.farm.some(u.rng), u.rng.IntN(3) > 0
	first, last := j.slots[0], j.slots[len(j.slots)-1]
	args := slices.Concat([]string{
		"render", j.shot + ".blend", "--host", hosts, "--output", first.folder + "/####",
		"--frames", fmt.Sprintf("%d-%d", first.frame, last.frame), "--priority", fmt.Sprint(j.priority),
		"--retries", retries, fmt.Sprint("--overwrite=", j.overwrite), fmt.Sprint("--detach=", detach),
	}, qualityFlags[j.quality])

	u.save(j.shot, j.versions[0])
	var saving sync.WaitGroup
	for _, next := range j.versions[1:] {
		saving.Go(func() {
			pause(u.rng, pick(u.rng, 100*time.Millisecond, time.Second))
			u.save(j.shot, next)
			u.count("shots: saves during a submission")
		})
	}
	o := u.run(args...)
	saving.Wait()

	if o.Get("error.details.findings") != nil && o.kind == "Conflict" {
		u.check(u.checkAdmission(j, true), o)
		u.count("shots: submissions refused")
		u.look(nil, false)
		return
	}
	u.jobs = append(u.jobs, j)
	if j.id, j.accepted = o.Get("id").(string); j.accepted {
		u.check(u.checkAdmission(j, false), o)
		u.count(fmt.Sprintf("shots: jobs on %d hosts", 1+strings.Count(hosts, ",")))
	}
	if detach {
		u.look(nil, false)
		u.expect(o)
		return
	}
	u.look([]*shotJob{j}, false)
	u.hearFollowing(j, o, nil)
	if o.kind == "" {
		u.check(u.checkDelivered(j, false), o)
	}
}

// follow runs `jobs wait` or `jobs fetch` for one job.
func (u *shots) follow(j *shotJob, args ...string) {
	forced, ends := slices.Contains(args, "--overwrite"), j.ended || args[0] == "wait"
	o := u.run(append([]string{"jobs"}, args...)...)
	u.look([]*shotJob{j}, forced)
	u.hearFollowing(j, o, nil)
	if ends && u.undisturbed() && o.Get("state") != nil {
		u.check(u.checkDelivered(j, forced), o)
		u.count("shots: deliveries checked")
	}
}

// followAll runs `jobs wait` or `jobs fetch` without an id.
func (u *shots) followAll(verb string) {
	o := u.run("jobs", verb, "--host", u.farm.names())
	u.look(u.jobs, false)
	u.hearEach(o, u.jobs)
}

// followAtOnce has a snail of its own wait for each job.
func (u *shots) followAtOnce() {
	known := u.known()
	outcomes := make([]outcome, len(known))
	u.faults = u.farm.faults.Load()
	u.note("snail jobs wait, for each job at once")
	var followers sync.WaitGroup
	for i, j := range known {
		followers.Go(func() { outcomes[i] = u.cliOn(u.farm.laptop, "jobs", "wait", j.id) })
	}
	followers.Wait()
	u.look(known, false)
	for i, j := range known {
		u.hearFollowing(j, outcomes[i], known)
		if u.undisturbed() && outcomes[i].kind == "" {
			u.check(u.checkDelivered(j, false), outcomes[i])
		}
	}
}

func (u *shots) cancel(j *shotJob) {
	j.cancelled = true
	o := u.run("jobs", "cancel", j.id)
	u.look(nil, false)
	u.hearFollowing(j, o, nil)
	u.count("shots: cancels")
}

// status asks for the text that a person reads.
func (u *shots) status(j *shotJob) {
	u.note("snail jobs status %s", j.id)
	o := u.statusText(j.id)
	u.look(nil, false)
	if o.Object != nil {
		u.hear(j, o, nil)
	}
}

// list reports whether every host answered.
func (u *shots) list() bool {
	o := u.run("jobs", "--host", u.farm.names())
	u.look(nil, false)
	listed := u.hearEach(o, nil)
	if o.kind != "" {
		return false
	}
	for _, j := range u.known() {
		if !slices.Contains(listed, j) {
			u.hearGone(j, o)
		}
	}
	return true
}

// prune reports whether the job has gone.
func (u *shots) prune(j *shotJob) bool {
	u.release(j)
	o := u.run("jobs", "prune", j.id)
	u.look(nil, false)
	switch o.kind {
	case "InUse":
		if u.undisturbed() {
			u.check(u.checkPruneRefusal(j), o)
		}
		u.count("shots: prunes refused")
	case "NotFound":
		u.hearGone(j, o)
	default:
		u.expectOfFarm(o)
		u.count("shots: prunes")
	}
	return o.kind == "" || j.gone
}

// pruneHost clears one host, which leaves a shared job on its others.
func (u *shots) pruneHost() {
	for _, j := range u.jobs {
		u.release(j)
	}
	o := u.run("jobs", "prune", "--host", pick(u.rng, u.farm.hosts...).name)
	u.look(nil, false)
	u.expectOfFarm(o)
}

// release notes what a prune may drop. Its request can reach a host after the user's next step.
func (u *shots) release(j *shotJob) {
	for _, at := range j.slots {
		if u.safe(j, at) {
			j.released[at] = true
		}
	}
	j.pruned = j.pruned || j.cancelled || len(j.released) > 0
}

// spoil deletes a frame, damages it, or puts a file of the user's own in its place, and has snail look at it.
func (u *shots) spoil() {
	j := pick(u.rng, u.known()...)
	at := pick(u.rng, j.slots...)
	if owner := u.disk[at].job; owner != nil && owner.id != "" && !owner.gone {
		j = owner
	}
	path := filepath.Join(u.project, at.String())
	content, _ := os.ReadFile(path) // There may be none.
	before, _ := os.Stat(path)
	how := "user's own"
	if u.disk[at].job != nil {
		how = pick(u.rng, "deleted", "deleted", "truncated", "altered", how)
	}
	switch how {
	case "truncated":
		content = content[:len(content)/2]
	case "altered":
		content[len(content)/2]++
	default:
		content = noise(u.rng, 500)
	}
	u.note("%s: %s", at, how)
	u.count("shots: files " + how)
	if how == "deleted" {
		u.ok(os.Remove(path))
		delete(u.disk, at)
	} else {
		u.ok(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)))
		u.disk[at] = occupant{users: sha256.Sum256(content), since: u.submitted + 1}
	}
	if how == "altered" { // Neither its size nor its time shows it.
		u.ok(os.Chtimes(path, before.ModTime(), before.ModTime()))
	}
	pick(u.rng, func() { u.status(j) }, func() { u.prune(j) }, func() { u.list() }, func() {})()
}
