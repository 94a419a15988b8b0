package render

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"snail/bridge"
	"snail/internal/host"
	"snail/internal/render/job"
)

const (
	plansKept = 64
	// A survey does not wait longer than this to tell the hosts what it found here. The next one tells them again.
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
	s, err := b.survey(ctx, f)
	if err != nil {
		return nil, err
	}
	ids := s.ids[min(offset, len(s.ids)):]
	overview := &Overview{Older: max(0, len(ids)-limit), Troubles: map[string]error{}}
	for _, l := range s.listings {
		if l.trouble != nil {
			overview.Troubles[l.host.Settings.Name] = l.trouble
		}
	}
	for _, id := range ids[:min(len(ids), limit)] {
		detail, _, err := s.detail(ctx, id)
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
	s, err := b.survey(ctx, f)
	if err != nil {
		return nil, err
	}
	detail, parts, err := s.detail(ctx, id)
	if detail == nil {
		return nil, cmp.Or(err, s.errUnknown(id))
	}
	for _, p := range parts {
		if p.trouble != nil || p.off || logLines == 0 {
			continue
		}
		// The next survey shows a host's trouble.
		_ = b.guard(ctx, p.host, func(ctx context.Context) error {
			n, err := askNews(ctx, p.host, reportParams{ID: id, LogLines: logLines})
			if err == nil && n.Report.Log != "" {
				detail.Logs = append(detail.Logs, Log{p.name(), n.Report.Log})
			}
			return err
		})
	}
	return detail, err
}

// A survey is what the hosts said when they were asked once.
type survey struct {
	board    *Board
	farm     *Farm
	listings []*listing
	ids      []string
}

func (b *Board) survey(ctx context.Context, f *Farm) (*survey, error) {
	hosts, err := f.hosts(nil)
	if err != nil {
		return nil, err
	}
	s := &survey{board: b, farm: f, listings: make([]*listing, len(hosts))}
	var all sync.WaitGroup
	for i, h := range hosts {
		all.Go(func() { s.listings[i] = b.list(ctx, f, h) })
	}
	all.Wait()
	s.ids = append(s.listed(), s.unheard()...)
	return s, ctx.Err()
}

func (b *Board) list(ctx context.Context, f *Farm, h *host.Host) *listing {
	var listed []*report
	l := &listing{host: h, reports: map[string]*report{}}
	l.trouble = b.guard(ctx, h, func(ctx context.Context) (err error) {
		listed, err = f.reportsOf(ctx, h)
		return err
	})
	b.mu.Lock()
	if l.trouble == nil {
		b.said[h.Key()] = listed
	}
	listed, l.heard = b.said[h.Key()]
	b.mu.Unlock()
	if bridge.Passing(l.trouble) && !errors.Is(l.trouble, host.ErrTakenDown) {
		last := f.lastReports(h)
		listed, l.off = slices.Concat(listed, last), last != nil
	}
	if l.off {
		l.trouble = errOff(h, "").WithHint("if it is off, start it again to reach what is not home")
	}
	l.add(listed)
	return l
}

// listed returns the ids of the jobs that the hosts have, in the order of [Overview.Jobs].
func (s *survey) listed() []string {
	var statuses []Status
	for _, v := range viewsOf(s.listings) {
		statuses = append(statuses, v.status())
	}
	rank := func(status Status) int {
		switch {
		case status.State.Active():
			return 0
		case status.forLaptop && status.Unfetched > 0:
			return 1
		}
		return 2
	}
	slices.SortStableFunc(statuses, func(a, b Status) int { return rank(a) - rank(b) })
	ids := make([]string, len(statuses))
	for i, status := range statuses {
		ids[i] = status.ID
	}
	return ids
}

// unheard returns the ids of this machine's other jobs on hosts that have never answered, the latest first.
func (s *survey) unheard() (ids []string) {
	var silent []string
	for _, l := range s.listings {
		if !l.heard {
			silent = append(silent, nameOf(l.host))
		}
	}
	if silent == nil {
		return nil
	}
	changed := map[string]time.Time{}
	for _, id := range s.farm.storedIDs("plans") {
		t, _ := s.farm.ticket(id) // One that cannot be read is of no known host.
		info, err := os.Stat(s.farm.Config.State("plans", id+".json"))
		if t == nil || err != nil || (t.Closed && t.Ending == nil) {
			continue
		}
		isListed := slices.ContainsFunc(s.listings, func(l *listing) bool { return l.reports[id] != nil })
		if !isListed && slices.ContainsFunc(t.Hosts, func(name string) bool { return slices.Contains(silent, name) }) {
			ids, changed[id] = append(ids, id), info.ModTime()
		}
	}
	slices.SortFunc(ids, func(a, b string) int { return changed[b].Compare(changed[a]) })
	return ids
}

func (s *survey) listingOf(h *host.Host) *listing {
	if i := slices.IndexFunc(s.listings, func(l *listing) bool { return l.host.Key() == h.Key() }); i >= 0 {
		return s.listings[i]
	}
	return &listing{host: h, trouble: bridge.Errorf(bridge.Unavailable, "%s is not asked from here", h.Settings.Name)}
}

// partsOf returns the job's part on each host that has it, or that is called one of names and should have it.
func (s *survey) partsOf(id string, names []string) (parts []*part) {
	for _, l := range s.listings {
		if l.reports[id] != nil || slices.Contains(names, nameOf(l.host)) {
			parts = append(parts, l.part(id))
		}
	}
	return parts
}

// detail checks a job against the disk, as [Farm.List] does. It is nil for a job that is not on the board.
func (s *survey) detail(ctx context.Context, id string) (*Detail, []*part, error) {
	t, j, err := s.farm.ticketAndPlan(id)
	if err != nil || !slices.Contains(s.ids, id) {
		return nil, nil, err
	}
	if t == nil || j == nil {
		detail, parts, err := s.foreignDetail(ctx, id)
		if detail != nil && t != nil { // It is of the first release, and fetching adopts it.
			detail.Project = t.Project
		}
		return detail, parts, err
	}
	known, err := s.farm.trackKnown(ctx, t, j)
	if err != nil {
		return nil, nil, err
	}
	for i, p := range known.parts {
		known.parts[i] = s.listingOf(p.host).part(id)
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
func (s *survey) foreignDetail(ctx context.Context, id string) (*Detail, []*part, error) {
	listed := s.partsOf(id, nil)
	if len(listed) == 0 {
		return nil, nil, nil
	}
	v := &view{header: listed[0].report.Header}
	// The submitter's names may not be this machine's, so they only explain a host that is missing.
	v.parts = slices.DeleteFunc(s.partsOf(id, v.header.Hosts), func(p *part) bool {
		return p.gone || (p.report == nil && len(listed) >= len(v.header.Hosts))
	})
	j, err := s.board.planFrom(ctx, id, listed)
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
	err := b.guard(ctx, parts[i].host, func(ctx context.Context) (err error) {
		j, err = askPlan(ctx, parts[i].host, id)
		return err
	})
	if err != nil {
		return &job.Job{}, err
	}
	b.plans.Add(id, j)
	return j, nil
}

// errUnknown does not call a job gone while a host that may have it is away.
func (s *survey) errUnknown(id string) error {
	for _, l := range s.listings {
		if !l.heard {
			return l.trouble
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
