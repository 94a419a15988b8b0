package render

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"snail/bridge"
	"snail/internal/host"
	"snail/internal/render/job"
)

const (
	plansKept = 64
	// A look does not wait longer than this to tell the hosts what it found here. The next one tells them again.
	tellingPatience = 2 * time.Second
)

// A Board shows every job of some hosts, again and again. It remembers what each host last said, so a job stays whole
// while one of its hosts is away. Its methods may be called concurrently.
type Board struct {
	guard Guard
	// plans has those of jobs that this machine has no ticket for.
	plans *lru.Cache[string, *job.Job]

	mu sync.Mutex
	// said has each host's latest reports, by its key.
	said map[string][]*report
}

// A Guard runs work on a host, and ends it with an error as soon as that host is known to be away.
type Guard func(ctx context.Context, h *host.Host, work func(context.Context) error) error

// NewBoard returns a board that has heard nothing yet.
func NewBoard(guard Guard) *Board {
	plans, _ := lru.New[string, *job.Job](plansKept) // It refuses only a size of 0.
	return &Board{guard: guard, plans: plans, said: map[string][]*report{}}
}

// An Overview is the farm at one moment.
type Overview struct {
	// Jobs are the active ones and those with files to fetch, and then the others. Each kind has its latest first.
	Jobs []Detail
	// Older counts the jobs that come after those.
	Older int
	// Troubles has, by name, the hosts that were not heard.
	Troubles map[string]error
}

// Overview returns a page of the jobs of the farm's hosts. f.Notice is told of jobs that cannot be read.
func (b *Board) Overview(ctx context.Context, f *Farm, offset, limit int) (*Overview, error) {
	l, err := b.look(ctx, f)
	if err != nil {
		return nil, err
	}
	ids := l.ids[min(offset, len(l.ids)):]
	overview := &Overview{Older: max(0, len(ids)-limit), Troubles: map[string]error{}}
	for _, a := range l.answers {
		if a.trouble != nil {
			overview.Troubles[a.host.Settings.Name] = a.trouble
		}
	}
	for _, id := range ids[:min(len(ids), limit)] {
		detail, _, err := l.detail(ctx, id)
		if err != nil {
			f.notice("job %s: %s; %s", id, err, bridge.Explain(err).Hint)
		}
		if detail != nil {
			overview.Jobs = append(overview.Jobs, *detail)
		}
	}
	return overview, nil
}

// Job returns one job, with so many lines of each host's log.
func (b *Board) Job(ctx context.Context, f *Farm, id string, logLines int) (*Detail, error) {
	l, err := b.look(ctx, f)
	if err != nil {
		return nil, err
	}
	detail, parts, err := l.detail(ctx, id)
	if detail == nil {
		return nil, cmp.Or(err, l.errUnknown(id))
	}
	for _, p := range parts {
		if p.trouble != nil || p.off || logLines == 0 {
			continue
		}
		var n news
		ask := call{command: "job_report", params: reportParams{ID: id, LogLines: logLines}, result: &n}
		if b.ask(ctx, p.host, ask) == nil && n.Report.Log != "" { // The next look shows a host's trouble.
			detail.Logs = append(detail.Logs, Log{p.name(), n.Report.Log})
		}
	}
	return detail, err
}

func (b *Board) ask(ctx context.Context, h *host.Host, c call) error {
	return b.guard(ctx, h, func(ctx context.Context) error { return c.on(ctx, h) })
}

// A look is what the hosts said when they were asked once.
type look struct {
	board   *Board
	farm    *Farm
	answers []*answer
	ids     []string
}

// An answer has a host's reports by job. With trouble they are its earlier ones.
type answer struct {
	host    *host.Host
	reports map[string]*report
	trouble error
	// heard says that it has listed its jobs at some time, and off that it is silent because it was to power off.
	heard, off bool
}

func (b *Board) look(ctx context.Context, f *Farm) (*look, error) {
	hosts, err := f.hosts(nil)
	if err != nil {
		return nil, err
	}
	l := &look{board: b, farm: f, answers: make([]*answer, len(hosts))}
	var all sync.WaitGroup
	for i, h := range hosts {
		all.Go(func() { l.answers[i] = b.hear(ctx, f, h) })
	}
	all.Wait()
	l.ids = append(l.listed(), l.unheard()...)
	return l, ctx.Err()
}

func (b *Board) hear(ctx context.Context, f *Farm, h *host.Host) *answer {
	var listed []*report
	a := &answer{host: h, reports: map[string]*report{}}
	a.trouble = b.guard(ctx, h, func(ctx context.Context) (err error) {
		listed, err = f.reportsOf(ctx, h)
		return err
	})
	b.mu.Lock()
	if a.trouble == nil {
		b.said[h.Key()] = listed
	}
	listed, a.heard = b.said[h.Key()]
	b.mu.Unlock()
	if bridge.Passing(a.trouble) && !errors.Is(a.trouble, host.ErrTakenDown) {
		words := f.lastWords(h)
		listed, a.off = slices.Concat(listed, words), words != nil
	}
	if a.off {
		a.trouble = errOff(h, "").WithHint("if it is off, start it again to reach what is not home")
	}
	for _, r := range listed {
		a.reports[r.Header.Job] = new(*r) // Telling a host of the job's end changes its report.
	}
	return a
}

// listed returns the ids of the jobs that the hosts have, in the order of [Overview.Jobs].
func (l *look) listed() []string {
	views := map[string]*view{}
	for _, a := range l.answers {
		for id, r := range a.reports {
			views[id] = cmp.Or(views[id], &view{header: r.Header})
			views[id].parts = append(views[id].parts, a.part(id))
		}
	}
	var statuses []Status
	for _, v := range views {
		statuses = append(statuses, v.status())
	}
	rank := func(s Status) int {
		switch {
		case s.State.Active():
			return 0
		case s.forLaptop && s.Unfetched > 0:
			return 1
		}
		return 2
	}
	slices.SortFunc(statuses, func(a, b Status) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(views[b.ID].header.Order, views[a.ID].header.Order),
			cmp.Compare(a.ID, b.ID))
	})
	ids := make([]string, len(statuses))
	for i, s := range statuses {
		ids[i] = s.ID
	}
	return ids
}

// unheard returns the ids of this machine's other jobs on hosts that have never answered, the latest first.
func (l *look) unheard() (ids []string) {
	var silent []string
	for _, a := range l.answers {
		if !a.heard {
			silent = append(silent, nameOf(a.host))
		}
	}
	if silent == nil {
		return nil
	}
	changed := map[string]time.Time{}
	entries, _ := os.ReadDir(l.farm.Config.State("plans")) // There is none before the first job.
	for _, entry := range entries {
		id := strings.TrimSuffix(entry.Name(), ".json")
		t, _ := l.farm.ticket(id) // One that cannot be read is of no known host.
		info, err := entry.Info()
		if t == nil || err != nil || (t.Closed && t.Ending == nil) {
			continue
		}
		isListed := slices.ContainsFunc(l.answers, func(a *answer) bool { return a.reports[id] != nil })
		if !isListed && slices.ContainsFunc(t.Hosts, func(name string) bool { return slices.Contains(silent, name) }) {
			ids, changed[id] = append(ids, id), info.ModTime()
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return changed[b].Compare(changed[a]) })
	return ids
}

// part is the host's part in a job that it should have.
func (a *answer) part(id string) *part {
	p := &part{host: a.host}
	switch r := a.reports[id]; {
	case r != nil && a.off:
		p.hearLastWord(r)
	case r != nil:
		p.hear(r)
		p.trouble = a.trouble
	case a.trouble != nil:
		p.trouble, p.off = a.trouble, a.off
	default:
		p.trouble, p.gone = errGone(a.host), true
	}
	return p
}

func (l *look) answerOf(h *host.Host) *answer {
	if i := slices.IndexFunc(l.answers, func(a *answer) bool { return a.host.Key() == h.Key() }); i >= 0 {
		return l.answers[i]
	}
	return &answer{host: h, trouble: bridge.Errorf(bridge.Unavailable, "%s is not asked from here", h.Settings.Name)}
}

// partsOf returns the job's part on each host that has it, or that is called one of names and should have it.
func (l *look) partsOf(id string, names []string) (parts []*part) {
	for _, a := range l.answers {
		if a.reports[id] != nil || slices.Contains(names, nameOf(a.host)) {
			parts = append(parts, a.part(id))
		}
	}
	return parts
}

// detail checks a job against the disk, as [Farm.List] does. It is nil for a job that is not on the board.
func (l *look) detail(ctx context.Context, id string) (*Detail, []*part, error) {
	t, err := l.farm.ticket(id)
	if err != nil || !slices.Contains(l.ids, id) {
		return nil, nil, err
	}
	j, err := l.farm.plan(id)
	if err != nil {
		return nil, nil, err
	}
	if t == nil || j == nil {
		detail, parts, err := l.foreignDetail(ctx, id)
		if detail != nil && t != nil { // It is of the first release, and fetching adopts it.
			detail.Project = t.Project
		}
		return detail, parts, err
	}
	known, err := l.farm.trackKnown(ctx, t, j)
	if err != nil {
		return nil, nil, err
	}
	for i, p := range known.parts {
		known.parts[i] = l.answerOf(p.host).part(id)
	}
	// A job that is over may have been pruned on some of its hosts.
	known.parts = slices.DeleteFunc(known.parts, func(p *part) bool { return p.gone && t.Closed })
	telling, cancel := context.WithTimeout(ctx, tellingPatience)
	defer cancel()
	status, err := known.conclude(telling, false)
	detail := known.detail(status, j)
	detail.Project = t.Project
	detail.Retriable = (status.State == Failed || status.State == Cancelled) && isRepeatable(t, j)
	return detail, known.parts, err
}

// foreignDetail is that of a job whose files have no place on this machine.
func (l *look) foreignDetail(ctx context.Context, id string) (*Detail, []*part, error) {
	listed := l.partsOf(id, nil)
	if len(listed) == 0 {
		return nil, nil, nil
	}
	v := &view{header: listed[0].report.Header}
	// The submitter's names may not be this machine's, so they only explain a host that is missing.
	v.parts = slices.DeleteFunc(l.partsOf(id, v.header.Hosts), func(p *part) bool {
		return p.gone || (p.report == nil && len(listed) >= len(v.header.Hosts))
	})
	j, err := l.board.planFrom(ctx, id, listed)
	return v.detail(v.status(), j), v.parts, err
}

// planFrom returns a job's plan from one of its hosts. It has no tasks while none of those answers.
func (b *Board) planFrom(ctx context.Context, id string, parts []*part) (*job.Job, error) {
	j, known := b.plans.Get(id)
	if known {
		return j, nil
	}
	i := slices.IndexFunc(parts, func(p *part) bool { return p.trouble == nil && !p.off })
	if i < 0 {
		return &job.Job{}, nil
	}
	j = new(job.Job)
	if err := b.ask(
		ctx,
		parts[i].host,
		call{command: "job_description", params: idParams{ID: id}, receive: j},
	); err != nil {
		return &job.Job{}, err
	}
	if !j.IsSound(id) {
		return &job.Job{}, errImpostor(parts[i].host, "a job that cannot be")
	}
	b.plans.Add(id, j)
	return j, nil
}

// errUnknown does not call a job gone while a host that may have it is away.
func (l *look) errUnknown(id string) error {
	for _, a := range l.answers {
		if !a.heard {
			return a.trouble
		}
	}
	return bridge.Errorf(bridge.NotFound, "no host has a job %.80q", id).
		WithHint("it may have been removed; %s lists the jobs", bridge.Command("jobs"))
}

// AwaitedHosts names the hosts from which some project of this machine has something still to come.
func (f *Farm) AwaitedHosts() (names []string, err error) {
	tickets, err := f.awaitedTickets()
	for _, t := range tickets {
		names = append(names, t.Hosts...)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
