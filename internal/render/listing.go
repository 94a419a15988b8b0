package render

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"snail/bridge"
	"snail/internal/host"
)

// A listing is what one host says of all its jobs. [Farm.List] and [Board] both make their statuses from these.
type listing struct {
	host *host.Host
	// reports are by job. With trouble, or with off, they are the host's earlier ones.
	reports map[string]*report
	trouble error
	// heard says that it has listed its jobs at some time, and off that it is silent because it was to power off.
	heard, off bool
}

// add takes copies, since telling a host of a job's end changes its report. A job's last report counts.
func (l *listing) add(reports []*report) {
	for _, r := range reports {
		l.reports[r.Header.Job] = new(*r)
	}
}

// part is the host's part in a job that it should have.
func (l *listing) part(id string) *part {
	p := &part{host: l.host}
	switch r := l.reports[id]; {
	case r != nil && l.off:
		p.setLastReport(r)
	case r != nil:
		p.setReport(r)
		p.trouble = l.trouble
	case l.trouble != nil:
		p.trouble, p.off = l.trouble, l.off
	default:
		p.trouble, p.gone = errGone(l.host), true
	}
	return p
}

// viewsOf joins the parts of each job that some hosts have. The latest job comes first.
func viewsOf(listings []*listing) []*view {
	views := map[string]*view{}
	for _, l := range listings {
		for id, r := range l.reports {
			views[id] = cmp.Or(views[id], &view{header: r.Header})
			views[id].parts = append(views[id].parts, l.part(id))
		}
	}
	return slices.SortedFunc(maps.Values(views), func(a, b *view) int {
		return cmp.Or(
			cmp.Compare(b.header.Order, a.header.Order),
			cmp.Compare(b.parts[0].report.Created, a.parts[0].report.Created),
			cmp.Compare(a.header.Job, b.header.Job),
		)
	})
}

// reportsOf asks a host for all of its jobs.
func (f *Farm) reportsOf(ctx context.Context, h *host.Host) (listed []*report, err error) {
	var reply struct{ Damaged []bridge.Error }
	if err := (call{command: "job_list", result: &reply, receive: &listed}).on(ctx, h); err != nil {
		return nil, err
	}
	for _, damaged := range reply.Damaged {
		f.notice("on %s, %s; %s", h.Settings.Name, damaged.Message, damaged.Hint)
	}
	for _, r := range listed {
		if err := cmp.Or(r, &report{}).check(h); err != nil {
			return nil, err
		}
	}
	return listed, nil
}
