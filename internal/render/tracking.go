package render

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/render/job"
	"snail/tunnel"
)

// A tracked job is one as this machine has it, with its hosts.
type tracked struct {
	view
	farm *Farm
	// ticket and delivery are nil for a job that has no destination on this machine.
	ticket   *ticket
	delivery *delivery
	// adoptedNow says that this machine knew nothing of the job's files before this call.
	adoptedNow bool
	// scheduled says that this call is the one that hands out the job's tasks.
	scheduled bool
}

// track finds a job. One that this machine has no plan of is adopted if it is this project's, or with anyProject.
func (f *Farm) track(ctx context.Context, id string, anyProject bool) (*tracked, error) {
	t, j, err := f.ticketAndPlan(id)
	if err != nil {
		return nil, err
	}
	if project, err := f.Config.Project(); t != nil && anyProject && err == nil && !exists(t.Project) {
		f.notice("job %s was of %s, which is gone, so its frames come to %s", id, t.Project, project.Folder)
		t.Project, t.ProjectID = project.Folder, project.ID
	}
	if t != nil && j != nil {
		return f.trackKnown(ctx, t, j)
	}
	return f.discover(ctx, id, t, anyProject)
}

func (f *Farm) trackKnown(ctx context.Context, t *ticket, j *job.Job) (*tracked, error) {
	known := &tracked{farm: f, ticket: t, view: view{header: j.Header, ending: t.Ending}}
	if project, err := f.Config.Project(); err == nil {
		known.mine = t.belongsTo(project)
	}
	var unopened error
	for _, name := range t.Hosts {
		h, err := f.Host(name)
		if err != nil {
			unopened = err
			continue
		}
		known.parts = append(known.parts, &part{host: h})
	}
	if known.parts == nil {
		return nil, unopened
	}
	var err error
	known.delivery, err = f.newDelivery(ctx, t, j)
	return known, err
}

// discover asks the hosts for a job that was queued from another laptop, or by the first release, whose ticket is t.
func (f *Farm) discover(ctx context.Context, id string, t *ticket, anyProject bool) (*tracked, error) {
	var names []string
	if t != nil {
		names = t.Hosts
	}
	hosts, err := f.hosts(names)
	if err != nil {
		return nil, err
	}
	answers := make([]*part, len(hosts))
	err = each(ctx, hosts, func(ctx context.Context, i int, h *host.Host) error {
		n, err := askNews(ctx, h, reportParams{ID: id})
		if err != nil {
			return err
		}
		if err := n.Report.check(h); err != nil {
			return err
		}
		answers[i] = &part{host: h}
		answers[i].setReport(&n.Report)
		return nil
	})
	found := &tracked{farm: f, view: view{parts: slices.DeleteFunc(answers, func(p *part) bool { return p == nil })}}
	if len(found.parts) == 0 {
		return nil, err
	}
	first := found.parts[0]
	found.header = first.report.Header
	project, noProject := first.host.Project()
	found.mine = noProject == nil && isOf(project, first.report)
	switch {
	case t != nil:
	case noProject != nil && anyProject:
		return nil, noProject
	case found.mine || anyProject:
		t = &ticket{ID: id, Project: project.Folder, ProjectID: project.ID, Hosts: f.hostsOf(found.parts)}
		// A laptop's own job of the open scene had no ticket in the first release, once its frames were fetched.
		t.Unconfirmed = found.header.ProjectID != project.ID
	default:
		return found, nil
	}
	return f.adopt(ctx, t, first.host)
}

// isOf reports whether a job that this machine has no ticket for is of a project, as on a second laptop.
func isOf(project *config.Project, r *report) bool {
	if r.Header.ProjectID == project.ID || (r.Twin != "" && r.Twin == r.CallersTwin) {
		return true
	}
	entries, _ := os.ReadDir(project.Folder)
	hasScene := filepath.IsLocal(r.Header.File) && isFile(filepath.Join(project.Folder, r.Header.File))
	return r.Header.ProjectName == project.Name && (hasScene || len(entries) == 0)
}

// hostsOf names the hosts that have answered for a job, and its other hosts that the user's own files name.
// A host's word alone is no reason to connect to a machine.
func (f *Farm) hostsOf(parts []*part) (names []string) {
	others := slices.Clone(parts[0].report.Header.Hosts)
	for _, p := range parts {
		names = append(names, nameOf(p.host))
		if p.report.Part >= 0 && p.report.Part < len(others) {
			others[p.report.Part] = ""
		}
	}
	known := slices.Concat(f.Config.Names(), tunnel.Aliases(parts[0].host.Settings.SSHConfig))
	for _, name := range others {
		switch {
		case name == "" || slices.Contains(names, name):
		case slices.ContainsFunc(known, func(own string) bool { return strings.EqualFold(own, name) }):
			names = append(names, name)
		default:
			f.notice("the job also runs on %q, which this machine has no name for", name)
		}
	}
	return names
}

// adopt takes a job's plan from a host.
func (f *Farm) adopt(ctx context.Context, t *ticket, h *host.Host) (*tracked, error) {
	j, err := askPlan(ctx, h, t.ID)
	if err != nil {
		return nil, err
	}
	j.Header.Project, j.Header.Hosts = "", t.Hosts
	// What another laptop's user allowed is nothing that this one's has.
	j.Header.Overwrite = j.Header.Overwrite && !t.Unconfirmed
	t.Adopted = true
	completeOld(t, j)
	d, err := f.newDelivery(ctx, t, j)
	if err == nil {
		err = d.claimOldHome(t.OldHome)
	}
	if err != nil {
		return nil, err
	}
	t.OldHome = nil
	if err := errors.Join(f.savePlan(j), f.saveTicket(t)); err != nil {
		return nil, err
	}
	adopted, err := f.trackKnown(ctx, t, j)
	if err == nil {
		adopted.adoptedNow = true
	}
	return adopted, err
}

// conclude checks the job's files against the disk once more, and stores and tells the hosts what that shows.
// fetched says that whatever could be brought home has just been.
func (j *tracked) conclude(ctx context.Context, fetched bool) (Status, error) {
	j.followed = false
	if j.ticket == nil {
		return j.status(), nil
	}
	places, err := j.delivery.locate()
	if err != nil {
		return j.status(), err
	}
	j.places = places
	err = errors.Join(j.delivery.saveAmended(), j.updateTicket(fetched))
	var parts []*part
	for _, p := range j.parts {
		if p.report != nil && p.trouble == nil && !p.off {
			parts = append(parts, p)
		}
	}
	if fetched {
		j.recheckOthers(ctx, parts)
	}
	telling, cancel := context.WithTimeout(ctx, lostAfter)
	defer cancel()
	untold := each(telling, hostsOfParts(parts), func(ctx context.Context, i int, _ *host.Host) error {
		return j.inform(ctx, parts[i])
	})
	if untold != nil && ctx.Err() == nil {
		j.farm.notice("not every host was told which frames are home: %s", untold)
	}
	status := j.status()
	status.closed, status.unreported = j.ticket.Closed, j.ticket.Unreported
	status.untold = untold != nil || slices.ContainsFunc(j.parts, func(p *part) bool {
		return !p.gone && !p.off && !slices.Contains(parts, p)
	})
	return status, err
}

// updateTicket stores how the job has ended, if it has, and what is still to come of it.
func (j *tracked) updateTicket(fetched bool) error {
	stored, err := j.farm.ticket(j.ticket.ID)
	if err != nil {
		return err
	}
	t := j.ticket
	if stored != nil {
		// Another snail may have followed the job meanwhile. Its end was the first.
		j.ending, t.Closed = cmp.Or(stored.Ending, j.ending), t.Closed || stored.Closed
	}
	status, rendered := j.status(), j.rendered()
	var waiting job.Set
	for task, where := range j.places {
		if rendered.Has(task) && (where == away || (where == blocked && !fetched)) {
			waiting.Add(task)
		}
	}
	allHeard := !slices.ContainsFunc(j.parts, func(p *part) bool {
		return !p.gone && (p.report == nil || p.trouble != nil)
	})
	if j.ending == nil && (status.State == Cancelled || (status.State == Finished && waiting == nil)) {
		j.ending = &ending{State: status.State, Reason: status.Reason}
	}
	if j.ending != nil && (stored == nil || stored.Ending == nil) && len(j.header.Hosts) > 1 {
		j.completeEnding(status.Rendered)
	}
	t.Ending = j.ending
	if !status.State.Active() {
		j.delivery.dropIntermediates()
	}
	t.Unconfirmed = t.Unconfirmed && !slices.Contains(j.places, home)
	if !status.State.Active() && (allHeard || status.State == Finished) {
		t.Waiting, t.Closed = waiting, t.Closed || waiting == nil
	}
	if t.Closed && !status.State.Active() {
		t.Summary = &summary{status.State, status.Reason, status.Created, status.Ended, status.Bytes, rendered}
	}
	isNews := t.Closed && (status.State == Failed || slices.Contains(j.places, blocked))
	if stored != nil && stored.Closed {
		isNews = stored.Unreported
	}
	t.Unreported = isNews && (j.farm.Background || !fetched)
	if reflect.DeepEqual(t, stored) {
		return nil
	}
	return j.farm.saveTicket(t)
}

type confirmParams struct {
	ID      string  `json:"id"`
	Home    job.Set `json:"home,omitempty"`
	Missing job.Set `json:"missing,omitempty"`
}

// unconfirmed returns what a host does not know yet of the files that are here, and of those that no longer are.
func (j *tracked) unconfirmed(p *part) confirmParams {
	news := confirmParams{ID: j.ticket.ID}
	for task, where := range j.places {
		safe := where == home || (where == superseded && p.rendered.Has(task))
		if safe && !p.confirmed.Has(task) {
			news.Home.Add(task)
		} else if !safe && p.confirmed.Has(task) && !j.ticket.Unconfirmed {
			news.Missing.Add(task)
		}
	}
	return news
}

// tell brings a host up to date. Until it knows that a frame is home, it keeps the frame.
func (j *tracked) tell(ctx context.Context, p *part) (hadNews bool, err error) {
	var g errgroup.Group
	if news := j.unconfirmed(p); news.Home != nil || news.Missing != nil {
		hadNews = true
		g.Go(func() error { return call{command: "job_confirm", params: news}.on(ctx, p.host) })
	}
	if j.ending != nil && p.report.Ending == nil && len(j.header.Hosts) > 1 {
		hadNews = true
		params := struct {
			idParams
			*ending
		}{idParams{ID: j.ticket.ID}, j.ending}
		g.Go(func() error {
			err := call{command: "job_end", params: params}.on(ctx, p.host)
			if err == nil && p.report.State.Active() {
				p.report.State = j.ending.State
			}
			return err
		})
	}
	return hadNews, g.Wait()
}

func errGone(h *host.Host) error {
	return bridge.Errorf(bridge.NotFound, "%s no longer has the job", h.Settings.Name)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
