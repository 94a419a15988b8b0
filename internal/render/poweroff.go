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
	lastReportVersion = 1
	// A host that is to power off once it has rendered waits so long for a follower that has fallen silent.
	awayAfter = 2 * time.Minute
)

// A lastReport is a host's latest report on a job, kept while that host is going to power off.
type lastReport struct {
	// Run is the service's. Another one means that the machine has been heard from since.
	Run    string  `json:"run"`
	Report *report `json:"report"`
}

// isSettled reports whether the host needs nothing more from a laptop for this job.
func (r *report) isSettled() bool {
	isAway := func(task int) bool { return !r.Home.Has(task) }
	unfetched := slices.ContainsFunc(r.Rendered.Below(r.Header.Deliverables()), isAway)
	return !r.State.Active() && !r.Held && !unfetched
}

func (f *Farm) lastReportsFolder(h *host.Host) string { return f.Config.State("last-words", h.Key()) }

// keepLastReport stores what a host has said of a job, or forgets all that it has said if it is to stay on.
func (f *Farm) keepLastReport(p *part) error {
	folder := f.lastReportsFolder(p.host)
	if p.report.PowerOff == "" || p.host.Settings.SSH == "" {
		return os.RemoveAll(folder)
	}
	last := *p.report
	last.Rendered, last.Home, last.Log, last.Workers = p.rendered, p.confirmed, "", nil
	path := filepath.Join(folder, last.Header.Job+".json")
	return config.WriteState(path, lastReportVersion, lastReport{p.host.LastRun(), &last})
}

// lastReports returns the last reports of a host that may have powered off by now, and otherwise nothing.
func (f *Farm) lastReports(h *host.Host) (reports []*report) {
	entries, _ := os.ReadDir(f.lastReportsFolder(h)) // There is none for a host that stays on.
	for _, entry := range entries {
		var last lastReport
		err := config.ReadState(filepath.Join(f.lastReportsFolder(h), entry.Name()), lastReportVersion, &last)
		if err != nil || last.Report == nil || last.Run != h.LastRun() {
			continue
		}
		if last.Report.PowerOff == job.OnceHome && !last.Report.isSettled() {
			return nil // It is waiting for this machine, so silence is an outage.
		}
		reports = append(reports, last.Report)
	}
	return reports
}

// ifOff returns the last reports of a host that was to power off and does not answer, and otherwise nothing.
func (f *Farm) ifOff(ctx context.Context, h *host.Host) []*report {
	if reports := f.lastReports(h); reports != nil && h.IsSilent(ctx) {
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

// setLastReport takes a report of a host that is off. How far it got after one that was not its end is not known.
func (p *part) setLastReport(r *report) {
	p.setReport(r)
	p.off = true
	if r.State.Active() {
		p.trouble = errOff(p.host, r.Header.Job)
	}
}

// findOff marks the job's hosts that have powered off, so that they are not waited for. While another host can go on
// with a job that is waited for, they are lost hosts like any other, which may come back.
func (j *tracked) findOff(ctx context.Context, wait bool) {
	last := make([][]*report, len(j.parts))
	_ = each(ctx, hostsOfParts(j.parts), func(ctx context.Context, i int, h *host.Host) error {
		last[i] = j.farm.ifOff(ctx, h)
		return nil
	})
	if wait && slices.ContainsFunc(last, func(reports []*report) bool { return reports == nil }) {
		return
	}
	for i, p := range j.parts {
		if at := slices.IndexFunc(last[i], func(r *report) bool { return r.Header.Job == j.header.Job }); at >= 0 {
			p.setLastReport(last[i][at])
		} else if last[i] != nil {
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

// errStillOnOffHost says that some of a job is still to come from a host that is off, or is nil.
func (v *view) errStillOnOffHost(s Status) *bridge.Error {
	i := slices.IndexFunc(v.parts, func(p *part) bool { return p.off })
	if i < 0 || (!s.State.Active() && s.Unfetched == 0) {
		return nil
	}
	return errOff(v.parts[i].host, s.ID)
}

// mayHaveGone reports whether a lost host has had the time to finish, give its follower up, and power off.
func (h *hostState) mayHaveGone(now time.Time) bool {
	if h.trouble == nil || h.report == nil || h.report.PowerOff != job.OnceRendered {
		return false
	}
	toRender := time.Duration(h.report.Pace * float64(h.report.Left) * float64(time.Second))
	return now.Sub(h.heardAt) > max(awayAfter, toRender)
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
	name, files := d.host.Settings.Name, english.Plural(len(names), "file", "")
	const onlyThere = "the twin on %s has %s that this machine does not, such as %s, and it will not wait for those"
	return []job.Finding{{
		Level: job.Warning, Check: "power_off",
		Message: fmt.Sprintf(onlyThere, name, files, names[0]),
		Hint:    bridge.Hintf("%s fetches them", bridge.Command("transfer pull").With(bridge.Option("host", name))),
	}}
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
		reports, err := j.farm.reportsOf(checking, p.host)
		for _, r := range reports {
			if r.Header.Job != j.header.Job && !r.State.Active() {
				err = cmp.Or(err, j.farm.recheck(checking, p.host, r))
			}
		}
		if err != nil && ctx.Err() == nil {
			j.farm.notice("the frames of the other jobs of %s were not all checked again: %s", p.name(), err)
		}
	}
}

func (f *Farm) recheck(ctx context.Context, h *host.Host, r *report) error {
	t, planned, err := f.ticketAndPlan(r.Header.Job)
	if t == nil || planned == nil {
		return err // It is another laptop's.
	}
	other, err := f.trackKnown(ctx, t, planned)
	if err != nil {
		return err
	}
	if other.places, err = other.delivery.locate(); err != nil {
		return err
	}
	p := &part{host: h}
	p.setReport(r)
	return other.inform(ctx, p)
}

// inform is [tracked.tell], after which the status says what a power-off still waits for.
func (j *tracked) inform(ctx context.Context, p *part) error {
	hadNews, err := j.tell(ctx, p)
	if err != nil {
		return err
	}
	if hadNews && p.report.PowerOff != "" {
		n, err := askNews(ctx, p.host, reportParams{ID: j.header.Job})
		if err != nil {
			return err
		}
		p.report.Hooks, p.report.PowerOff, p.report.Held = n.Report.Hooks, n.Report.PowerOff, n.Report.Held
		p.confirmed = n.Report.Home
	}
	return j.farm.keepLastReport(p)
}
