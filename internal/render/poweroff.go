package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/render/job"
	"snail/transfer"
)

// A host decides by itself when to power off: see hooks/power.py. This is how the laptop keeps that safe, and how it
// goes on telling the truth about a host that has gone.

const (
	lastWordVersion = 1
	// A host that is to power off once it has rendered waits so long for a follower that has fallen silent.
	awayAfter = 2 * time.Minute
)

// A lastWord is a host's latest report on a job, kept while that host is going to power off.
type lastWord struct {
	// Run is the service's. Another one means that the machine has been heard from since.
	Run    string  `json:"run"`
	Report *report `json:"report"`
}

// isSettled reports whether the host needs nothing more from a laptop for this job.
func (r *report) isSettled() bool {
	unfetched := slices.ContainsFunc(
		r.Rendered.Below(r.Header.Deliverables()),
		func(t int) bool { return !r.Home.Has(t) },
	)
	return !r.State.Active() && !r.Held && !unfetched
}

func (f *Farm) lastWordsFolder(h *host.Host) string { return f.Config.State("last-words", h.Key()) }

// keepLastWord stores what a host has said of a job, or forgets all that it has said if it is to stay on.
func (f *Farm) keepLastWord(p *part) error {
	folder := f.lastWordsFolder(p.host)
	if p.report.PowerOff == "" || p.host.Settings.SSH == "" {
		return os.RemoveAll(folder)
	}
	word := *p.report
	word.Rendered, word.Home, word.Log, word.Workers = p.rendered, p.confirmed, "", nil
	path := filepath.Join(folder, word.Header.Job+".json")
	return config.WriteState(path, lastWordVersion, lastWord{p.host.LastRun(), &word})
}

// lastWords returns the last reports of a host that may have powered off by now, and otherwise nothing.
func (f *Farm) lastWords(h *host.Host) (reports []*report) {
	entries, _ := os.ReadDir(f.lastWordsFolder(h)) // There is none for a host that stays on.
	for _, entry := range entries {
		var word lastWord
		err := config.ReadState(filepath.Join(f.lastWordsFolder(h), entry.Name()), lastWordVersion, &word)
		if err != nil || word.Report == nil || word.Run != h.LastRun() {
			continue
		}
		if word.Report.PowerOff == job.OnceHome && !word.Report.isSettled() {
			return nil // It is waiting for this machine, so silence is an outage.
		}
		reports = append(reports, word.Report)
	}
	return reports
}

// ifOff returns the last reports of a host that was to power off and does not answer, and otherwise nothing.
func (f *Farm) ifOff(ctx context.Context, h *host.Host) []*report {
	if reports := f.lastWords(h); reports != nil && h.IsSilent(ctx) {
		return reports
	}
	return nil
}

// ErrOff is why a job cannot be followed further until its host is started again.
var ErrOff = errors.New("was asked to power off, and no longer answers")

func errOff(h *host.Host, id string) *bridge.Error {
	return bridge.Errorf(bridge.Unavailable, "%s %w", h.Settings.Name, ErrOff).
		WithHint("if it is off, start it again; %s then brings home what it has rendered", bridge.Command("jobs wait", id))
}

// hearLastWord takes a report of a host that is off. How far it got after one that was not its end is not known.
func (p *part) hearLastWord(r *report) {
	p.hear(r)
	if p.off = true; r.State.Active() {
		p.trouble = errOff(p.host, r.Header.Job)
	}
}

// findOff marks the job's hosts that have powered off, so that they are not waited for. While another host can go on
// with a job that is waited for, they are lost hosts like any other, which may come back.
func (j *tracked) findOff(ctx context.Context, wait bool) {
	words := make([][]*report, len(j.parts))
	_ = each(ctx, hostsOfParts(j.parts), func(ctx context.Context, i int, h *host.Host) error {
		words[i] = j.farm.ifOff(ctx, h)
		return nil
	})
	if wait && slices.ContainsFunc(words, func(reports []*report) bool { return reports == nil }) {
		return
	}
	for i, p := range j.parts {
		if at := slices.IndexFunc(words[i], func(r *report) bool { return r.Header.Job == j.header.Job }); at >= 0 {
			p.hearLastWord(words[i][at])
		} else if words[i] != nil {
			p.off, p.trouble = true, errOff(p.host, j.header.Job)
		}
	}
}

func hostsOfParts(parts []*part) (hosts []*host.Host) {
	for _, p := range parts {
		hosts = append(hosts, p.host)
	}
	return hosts
}

// errStranded says that some of a job is still to come from a host that is off, or is nil.
func (v *view) errStranded(s Status) *bridge.Error {
	i := slices.IndexFunc(v.parts, func(p *part) bool { return p.off })
	if i < 0 || (!s.State.Active() && s.Unfetched == 0) {
		return nil
	}
	return errOff(v.parts[i].host, s.ID)
}

// mayHaveGone reports whether a lost host has had the time to finish, give its follower up, and power off.
func (l *line) mayHaveGone(now time.Time) bool {
	if l.trouble == nil || l.report == nil || l.report.PowerOff != job.OnceRendered {
		return false
	}
	toRender := time.Duration(l.report.Pace * float64(l.report.Left) * float64(time.Second))
	return now.Sub(l.heardAt) > max(awayAfter, toRender)
}

// unpulled warns of files in the twin that would go with the host's disk. Only the laptop knows which those are.
func (d *draft) unpulled(ctx context.Context) []job.Finding {
	if d.Options.PowerOff != job.OnceHome {
		return nil
	}
	pull, err := d.host.Transfer(true)
	if err != nil {
		return nil
	}
	pull.Notice = nil
	summary, _ := transfer.Pull(ctx, d.host.Streams, pull) // There may be no twin, and a conflict is in the summary.
	if summary == nil {
		return nil
	}
	names := summary.Copied
	for _, failed := range summary.Failed {
		names = append(names, failed.Path)
	}
	if len(names) == 0 {
		return nil
	}
	return []job.Finding{
		{
			Level: job.Warning,
			Check: "power_off",
			Message: fmt.Sprintf(
				"the twin on %s has %s that this machine does not, such as %s, and it will not wait for those",
				d.host.Settings.Name,
				english.Plural(len(names), "file", ""),
				names[0],
			),
			Hint: bridge.Hintf(
				"%s fetches them",
				bridge.Command("transfer pull").With(bridge.Option("host", d.host.Settings.Name)),
			),
		},
	}
}

// recheckOthers comes before a host that waits for its frames to be home hears of the last ones. The frames of its
// other jobs may have come home hours ago, so they are checked against the disk again.
func (j *tracked) recheckOthers(ctx context.Context, parts []*part) {
	checking, cancel := context.WithTimeout(ctx, 2*lostAfter)
	defer cancel()
	for _, p := range parts {
		if p.report.PowerOff == "" {
			continue
		}
		var reports []*report
		err := call{command: "job_list", receive: &reports}.on(checking, p.host)
		for _, r := range reports {
			if r != nil && r.Header.Job != j.header.Job && !r.State.Active() {
				err = cmp.Or(err, j.farm.recheck(checking, p.host, r))
			}
		}
		if err != nil && ctx.Err() == nil {
			j.farm.notice("the frames of the other jobs of %s were not all checked again: %s", p.name(), err)
		}
	}
}

func (f *Farm) recheck(ctx context.Context, h *host.Host, r *report) error {
	if err := r.check(h); err != nil {
		return err
	}
	t, ticketErr := f.ticket(r.Header.Job)
	planned, planErr := f.plan(r.Header.Job)
	if t == nil || planned == nil {
		return errors.Join(ticketErr, planErr) // It is another laptop's.
	}
	other, err := f.trackKnown(ctx, t, planned)
	if err != nil {
		return err
	}
	if other.places, err = other.delivery.locate(); err != nil {
		return err
	}
	p := &part{host: h}
	p.hear(r)
	return other.inform(ctx, p)
}

// inform is [tracked.tell], after which the status says what a power-off still waits for.
func (j *tracked) inform(ctx context.Context, p *part) error {
	hadNews, err := j.tell(ctx, p)
	if err != nil {
		return err
	}
	if hadNews && p.report.PowerOff != "" {
		var n news
		ask := call{command: "job_report", params: reportParams{ID: j.header.Job}, result: &n}
		if err := ask.on(ctx, p.host); err != nil {
			return err
		}
		p.report.Hooks, p.report.PowerOff, p.report.Held = n.Report.Hooks, n.Report.PowerOff, n.Report.Held
		p.confirmed = n.Report.Home
	}
	return j.farm.keepLastWord(p)
}
