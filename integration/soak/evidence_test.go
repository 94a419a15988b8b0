//go:build linux

package soak

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"snail/integration/rig"
	"snail/transfer"
)

// This reads the disks and snail's answers after each step of the shots' user, and hands them to the rules.

func (u *shots) check(broken error, o outcome) {
	if broken != nil {
		u.fail("%v\n%s: %s %v", broken, o.what, o.message, o.Object)
	}
}

// look reads the sequence's folders on the laptop and on every host. writers are the jobs that may have delivered.
func (u *shots) look(writers []*shotJob, forced bool) {
	found := map[slot]occupant{}
	for at, content := range u.framesIn(u.project) {
		if was := u.disk[at]; was.users == sha256.Sum256(content) {
			found[at] = was
		} else if j, err := u.owner(at, u.pictures.identify(content)); u.ok(err) {
			found[at], j.wasHome[at] = occupant{job: j}, true
		}
	}
	for _, either := range []map[slot]occupant{u.disk, found} {
		for at := range either {
			if !u.T.Failed() {
				u.ok(u.checkChange(at, found[at], writers, forced))
			}
		}
	}
	for at, now := range found {
		if was := u.disk[at]; now != was && was != (occupant{}) {
			u.count("shots: files rightly replaced")
		}
	}
	u.before, u.disk = u.disk, found
	for _, j := range u.jobs {
		j.unfetched = j.unfetched && writers == nil
	}
	u.lookOnHosts()
}

func (u *shots) lookOnHosts() {
	held := map[*shotJob]map[slot]bool{}
	for _, j := range u.jobs {
		held[j] = map[slot]bool{}
	}
	for _, h := range u.farm.hosts {
		outputs, _ := filepath.Glob(filepath.Join(h.data, "jobs", "*", "out"))
		for _, out := range outputs {
			for at, content := range u.framesIn(out) {
				j, err := u.owner(at, u.pictures.identify(content))
				if err != nil {
					u.fail("in %s, %v", out, err)
					return
				}
				u.name(j, filepath.Base(filepath.Dir(out)))
				held[j][at] = true
			}
		}
	}
	for j, now := range held {
		u.ok(j.checkDropped(now))
		j.onHosts = now
	}
}

func (u *shots) name(j *shotJob, id string) {
	if j.id != "" && j.id != id {
		u.fail("job %s has the pictures or the priority of %s", id, j)
	}
	j.id = id
}

// framesIn reads the sequence's files below a folder.
func (u *shots) framesIn(root string) map[slot][]byte {
	frames := map[slot][]byte{}
	paths, _ := filepath.Glob(filepath.Join(root, u.folder, "*", "*"))
	for _, path := range slices.DeleteFunc(paths, transfer.IsPartial) {
		frame, err := strconv.Atoi(strings.TrimSuffix(filepath.Base(path), ".png"))
		u.ok(err)
		if content, err := os.ReadFile(path); err == nil { // A killed snail's prune may have just reached its host.
			frames[slot{u.folder + "/" + filepath.Base(filepath.Dir(path)), frame}] = content
		}
	}
	return frames
}

// hear checks a job's status. It reports whether that names a reason for the command to have failed.
func (u *shots) hear(j *shotJob, o outcome, rivals []*shotJob) (explained bool) {
	said := report{fmt.Sprint(o.Get("state")), o.Int("rendered"), o.Int("fetched"), o.Get("verified") == true}
	u.note("%s: %+v", j, said)
	u.check(u.checkReport(j, said, rivals), o)
	if said.verified {
		u.count("shots: verified, and true")
	}
	kept := o.Object.Object("kept")
	for _, at := range j.slots {
		if kept[at.String()] != nil {
			u.check(u.checkKept(j, at, rivals), o)
			u.count("shots: files rightly kept")
		}
	}
	if said.state == "finished" || said.state == "cancelled" {
		j.ended = true
		j.complete = j.complete || said.verified
	}
	j.gone = false
	return len(kept) > 0 || said.state == "cancelled" || said.state == "failed"
}

// hearFollowing is for the answer of a command about one job.
func (u *shots) hearFollowing(j *shotJob, o outcome, rivals []*shotJob) {
	if o.kind == "NotFound" {
		u.hearGone(j, o)
	} else if o.Get("state") == nil || !u.hear(j, o, rivals) {
		u.expectOfFarm(o)
	}
}

// hearEach is for an answer with a list of jobs. It returns those that are of this sequence.
func (u *shots) hearEach(o outcome, rivals []*shotJob) (listed []*shotJob) {
	statuses, _ := o.Get("jobs").([]any)
	explained := false
	for _, status := range statuses {
		one := o
		one.Object = status.(map[string]any)
		for _, j := range u.jobs {
			if one.Get("output") == j.slots[0].String() && one.Int("priority") == j.priority {
				u.name(j, fmt.Sprint(one.Get("id")))
				explained = u.hear(j, one, rivals) || explained
				listed = append(listed, j)
			}
		}
	}
	if !explained {
		u.expectOfFarm(o)
	}
	return listed
}

func (u *shots) hearGone(j *shotJob, o outcome) {
	if j.accepted && !j.pruned {
		u.check(fmt.Errorf("the hosts have forgotten %s", j), o)
	}
	j.gone = true
}

// expectOfFarm fails the soak on an error that no fault explains. After a fault, some hosts may answer and others not.
func (u *shots) expectOfFarm(o outcome) {
	if u.undisturbed() {
		u.expect(o)
	} else {
		u.expect(o, unfinished)
	}
}

var statusLines = regexp.MustCompile(
	`^job \w+ (\w+): .*\n +frames +(\d+) rendered(?:, (\d+) held)?(?:, (\d+) reused)?, (\d+) fetched`)

// statusText returns what `jobs status` prints, under the names that --json uses. It has no object after an error.
func (u *shots) statusText(id string) outcome {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var text bytes.Buffer
	cmd := u.command(ctx, "jobs", "status", id)
	cmd.Dir, cmd.Env, cmd.Stdout = u.project, u.farm.laptop.Env, &text
	wasKilled := u.exposed(cmd)
	o := outcome{what: "snail jobs status " + id, message: text.String()}
	if wasKilled || cmd.ProcessState.ExitCode() == 1 {
		return o
	}
	found := statusLines.FindStringSubmatch(o.message)
	if found == nil {
		u.fail("%s printed %q", o.what, o.message)
		return o
	}
	rendered := 0.0
	for _, count := range found[2:5] {
		frames, _ := strconv.ParseFloat(count, 64) // One that is left out is 0.
		rendered += frames
	}
	fetched, _ := strconv.ParseFloat(found[5], 64)
	verified := strings.Contains(o.message, "all are verified here")
	o.Object = rig.Object{"state": found[1], "rendered": rendered, "fetched": fetched, "verified": verified}
	return o
}
