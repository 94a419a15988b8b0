// Package panel does the work behind the render panel in an artist's own Blender.
//
// The add-on starts one snail for each render, with a saved copy of the open scene. That snail prints a [View] as a
// line of JSON whenever there is news, and the add-on draws the latest. The add-on writes "start" or "cancel" when a
// button is pressed, and its end of the pipe closes when Blender does. Start with [New].
package panel

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"snail/bridge"
	"snail/internal/render"
)

// Version is raised when an add-on of the previous number could no longer use these views and orders.
const Version = 1

const cancelLimit = time.Minute

type order string

// The add-on writes the first two. gone stands for the end of its orders.
const (
	start  order = "start"
	cancel order = "cancel"
	gone   order = ""
)

// A Panel is one render as Blender shows it. Call [Panel.Check], [Panel.AwaitStart], [Panel.Submit] and
// [Panel.Follow] in turn, and [Panel.Fail] with any error. [Panel.Notice] may be called from any goroutine.
type Panel struct {
	orders <-chan order
	// cancelled and abandoned say that such an order came while the job was being queued.
	cancelled, abandoned bool
	// warnings stay on show for as long as the job does.
	warnings []Line

	mu      sync.Mutex
	views   io.Writer
	view    View
	notice  []Line
	printed []byte
}

// New returns a panel that reads orders until they end, which may be never.
func New(orders io.Reader, views io.Writer) *Panel {
	received := make(chan order)
	go func() {
		lines := bufio.NewScanner(orders)
		for lines.Scan() {
			if o := order(lines.Text()); o == start || o == cancel {
				received <- o
			}
		}
		received <- gone
	}()
	return &Panel{orders: received, views: views}
}

// show prints a view if it differs from the last. A notice lasts as long as the headline that it came under.
func (p *Panel) show(view View) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if view.Headline != p.view.Headline {
		p.notice = nil
	}
	p.view = view
	p.print()
}

// Notice shows what snail has to say on the way.
func (p *Panel) Notice(notice bridge.Hint) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.view.State == Working {
		p.notice = []Line{{Kind: Info, Text: word(notice)}}
		p.print()
	}
}

func (p *Panel) print() {
	view := p.view
	view.Lines = slices.Concat(view.Lines, p.notice)
	line, _ := json.Marshal(view) // It is plain data.
	if !slices.Equal(line, p.printed) {
		p.printed = line
		_, _ = p.views.Write(append(line, '\n')) // The job does not depend on being seen.
	}
}

// during runs work, and gives obey each order that comes meanwhile. If obey returns true, work is stopped.
func (p *Panel) during(ctx context.Context, work func(context.Context) error, obey func(order) (stop bool)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	for {
		select {
		case err := <-done:
			return err
		case o := <-p.orders:
			if obey(o) {
				stop()
			}
		}
	}
}

// working shows a headline, and under it how far the sending of files has come.
func (p *Panel) working(f *render.Farm, headline string) {
	p.show(View{State: Working, Kind: Busy, Headline: headline})
	f.Sending = func(done, total int64) { p.show(sendingView(headline, done, total)) }
}

// Check shows the plan, and reports whether it can be started. unsaved names the images whose edits are in no file.
func (p *Panel) Check(ctx context.Context, f *render.Farm, request render.Request, unsaved []string) (bool, error) {
	savedAt := time.Now()
	p.working(f, "Checking the scene")
	var run *render.DryRun
	stopped := false
	err := p.during(ctx, func(ctx context.Context) (err error) {
		run, err = f.DryRun(ctx, request)
		return err
	}, func(o order) bool {
		stopped = stopped || o != start
		return stopped
	})
	if err != nil || stopped {
		return false, cmp.Or(err, context.Canceled)
	}
	warnings := unsavedImages(unsaved)
	p.warnings = slices.DeleteFunc(slices.Clone(warnings), func(line Line) bool { return line.Kind == Advice })
	view := planView(run, warnings, savedAt)
	if view.State == Ready && request.Options.PowerOff != "" {
		powerOff := Line{Kind: Warning, Text: run.Host + " will be powered off afterwards"}
		view.Lines = slices.Insert(view.Lines, 0, powerOff)
	}
	p.show(view)
	return view.State == Ready, nil
}

// AwaitStart reports whether the artist has pressed Start.
func (p *Panel) AwaitStart(ctx context.Context) bool {
	select {
	case o := <-p.orders:
		return o == start
	case <-ctx.Done():
		return false
	}
}

// Submit queues the job, also if Blender is closed meanwhile.
func (p *Panel) Submit(ctx context.Context, f *render.Farm, request render.Request) (s *render.Submitted, err error) {
	p.working(f, "Queueing the job")
	err = p.during(ctx, func(ctx context.Context) (err error) {
		s, err = f.Submit(ctx, request)
		return err
	}, func(o order) bool {
		p.cancelled, p.abandoned = p.cancelled || o == cancel, p.abandoned || o == gone
		return p.cancelled
	})
	return s, err
}

// Follow shows a job and fetches its frames, until it ends or Blender is closed. isStill has its picture opened.
func (p *Panel) Follow(ctx context.Context, f *render.Farm, job render.Status, isStill bool) error {
	if job.ID == "" {
		p.show(View{State: Ended, Kind: Done, Headline: nothingMissing})
		return nil
	}
	p.show(progressView(job, p.warnings))
	if p.cancelled {
		p.cancel(ctx, f, job.ID)
	}
	project, err := f.Config.Project()
	if err != nil || p.abandoned {
		return err
	}
	f.Rendering = func(s render.Status) {
		if s.State.Active() {
			p.show(progressView(s, p.warnings))
		}
	}
	var outcome *render.Outcome
	err = p.during(ctx, func(ctx context.Context) (err error) {
		outcome, err = f.Follow(ctx, job.ID, render.Following{Wait: true, Fetch: true})
		return err
	}, func(o order) bool {
		if o == cancel {
			p.cancel(ctx, f, job.ID)
		}
		return o == gone
	})
	if outcome == nil || outcome.State.Active() {
		p.show(lostView(job, err))
		return nil
	}
	view, first := endView(outcome.Status, err, p.warnings), outcome.Output
	if !filepath.IsAbs(first) {
		first = filepath.Join(project.Folder, first)
	}
	if outcome.Fetched > 0 {
		view.Folder = filepath.Dir(first)
	}
	if isStill && outcome.Verified {
		view.Picture = first
	}
	p.show(view)
	return nil
}

func (p *Panel) cancel(ctx context.Context, f *render.Farm, id string) {
	p.Notice(bridge.Hintf("cancelling the job"))
	ctx, stop := context.WithTimeout(ctx, cancelLimit)
	defer stop()
	if _, err := f.Cancel(ctx, id); err != nil {
		p.Notice(bridge.Hintf("the job may go on, since a host was not told to cancel it: %s", err))
	}
}

// Fail shows why there is no job.
func (p *Panel) Fail(err error) { p.show(failureView(err)) }
