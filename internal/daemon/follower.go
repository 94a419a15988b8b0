package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/render"
	"snail/tunnel"
)

const (
	// The pause after an attempt doubles from the first to the last.
	firstPause, longestPause = time.Second, 15 * time.Second
	// A job is given up when no host of it has answered for this long. Time asleep does not count.
	longestSilence = 72 * time.Hour
	// settingsTick is how often a follower looks at hosts.yaml, and at what stands in its hosts' way.
	settingsTick = 2 * time.Second
)

var (
	errUnsettled   = errors.New("more is to come of the job")
	errNewSettings = errors.New("hosts.yaml has changed")
	errObstacle    = errors.New("no host can be reached without the user")
	errSilence     = errors.New("none of its hosts has answered for three days")
)

// A follower sees one job to its end with [render.Farm.Follow], as `snail jobs wait` would, and tells the user.
type follower struct {
	id     string
	folder folder
	caller *tunnel.Caller
	log    *slog.Logger
	// report is told how far the job is, and whether any of its hosts answers.
	report func(detail string, answered bool)

	handover handover
	heardAt  atomic.Pointer[time.Time]
	// scene names the job in a notification.
	scene atomic.Pointer[string]
}

// run returns when the job is done with, when ctx ends, or with the obstacle that only the user can remove.
func (f *follower) run(ctx context.Context) (obstacle error) {
	var err error
	f.handover, err = f.folder.loadJob(f.id)
	if err != nil {
		return err
	}
	began := time.Now()
	f.heardAt.Store(&began)
	f.scene.Store(new("job " + f.id))
	pauses := bridge.Doubling(firstPause, longestPause)
	obstacle = bridge.Retry(ctx, pauses, bridge.Matching(errUnsettled), func() error { return f.attempt(ctx) })
	switch {
	case obstacle == nil:
		f.folder.removeJob(f.id)
		return nil
	case ctx.Err() != nil:
		return nil
	case f.heardAt.Load().After(began):
		f.handover.ToldStuck = false // Whatever stood in the way before had been removed.
	}
	f.tellOnce(&f.handover.ToldStuck, stuck(*f.scene.Load(), obstacle))
	return obstacle
}

// attempt follows the job once. It returns nil if the job is done with, errUnsettled if another attempt may help, and
// otherwise the obstacle.
func (f *follower) attempt(ctx context.Context) error {
	known, c, err := f.load()
	switch {
	case err != nil && (known == nil || !known.Closed):
		return err
	case err != nil || known == nil:
		return nil
	}
	// A job that a command has seen to its end is no news. Only its hosts may still have to be told.
	open := !known.Closed
	f.handover.ToldEnd = f.handover.ToldEnd || known.Closed
	hosts, err := f.open(c, known.Hosts)
	defer hosts.close()
	if err != nil {
		return err
	}

	watched, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	reach := f.handover.Reach
	go func() { interrupt(f.watch(watched, reach, known.Project, hosts)) }()
	farm := &render.Farm{Config: c, Background: true, Host: hosts.named, Rendering: f.noteStatus}
	farm.Notice = func(notice bridge.Hint) { f.log.Info(word(notice)) }
	outcome, err := farm.Follow(watched, f.id, render.Following{Wait: open, Fetch: open, OnlyMine: true})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if outcome != nil {
		f.scene.Store(new(outcome.SceneName()))
	}
	if _, _, moved := f.load(); moved != nil && err != nil {
		return moved
	}

	lasting := err != nil && watched.Err() == nil && !bridge.Passing(err)
	allFetched := outcome != nil && err == nil && (outcome.Unfetched == 0 || known.Closed)
	ended := outcome != nil && !outcome.State.Active() && (allFetched || lasting)
	switch obstacles := hosts.obstacles(); {
	case ended:
		f.tellOnce(&f.handover.ToldEnd, ending(outcome, known.Project, err))
		f.report("telling its hosts which frames are home", false)
		// A host that was out of reach at the end keeps its frames, and stays on, until it is told.
		if !outcome.Settled() && !lasting && len(obstacles) == 0 && !f.silent() {
			return errUnsettled
		}
	case lasting:
		f.giveUp(err)
	case f.silent():
		f.giveUp(errSilence)
	case len(obstacles) < len(hosts):
		if errors.Is(err, render.ErrOff) {
			f.tellOnce(&f.handover.ToldStuck, stuck(*f.scene.Load(), err))
		}
		f.report(fmt.Sprint("trying again: ", cmp.Or(context.Cause(watched), err)), false)
		return errUnsettled
	default:
		if i := slices.IndexFunc(obstacles, mayBeRemoved); i >= 0 && open {
			return obstacles[i]
		}
		f.giveUp(obstacles[0])
	}
	return nil
}

func mayBeRemoved(obstacle error) bool { return !errors.Is(obstacle, host.ErrTakenDown) }

// load reads the job's ticket, which is nil if it was never queued, and the settings for its project.
func (f *follower) load() (*render.Known, *config.Config, error) {
	c, err := f.handover.Load(f.folder.dataDirectory, "")
	if err != nil {
		return nil, nil, err
	}
	known, err := (&render.Farm{Config: c}).Known(f.id)
	if known == nil {
		return nil, nil, err
	}
	c, err = f.handover.Load(f.folder.dataDirectory, known.Project)
	if err == nil {
		c.Daemon = ownClient{f.folder}
		_, err = c.Project() // Its disk may be unplugged.
	}
	return known, c, err
}

// watch returns why the following has to be broken off.
func (f *follower) watch(ctx context.Context, reach config.Reach, project string, hosts hosts) error {
	for bridge.Pause(ctx, settingsTick) == nil {
		now, err := reach.Load(f.folder.dataDirectory, project)
		switch {
		case len(hosts.obstacles()) == len(hosts):
			return errObstacle
		case f.silent():
			return errSilence
		case err == nil && hosts.differIn(now):
			return errNewSettings
		}
	}
	return nil
}

func (f *follower) noteStatus(s render.Status) {
	f.scene.Store(new(s.SceneName()))
	detail := fmt.Sprintf("%s, %s: %d of %d frames home", s.SceneName(), s.State, s.Fetched, s.Total)
	if s.Reason != "" {
		detail += "; " + s.Reason
	}
	answers := func(part render.Status) bool { return !part.Lost }
	answered := (s.Parts == nil && answers(s)) || slices.ContainsFunc(s.Parts, answers)
	if answered {
		f.heardAt.Store(new(time.Now()))
	}
	f.report(detail, answered)
}

func (f *follower) silent() bool { return time.Since(*f.heardAt.Load()) > longestSilence }

func (f *follower) giveUp(why error) {
	f.tellOnce(&f.handover.ToldEnd, abandoned(*f.scene.Load(), f.id, why))
}

// tellOnce shows a notification unless told is set, or the user already knows how the job ended.
func (f *follower) tellOnce(told *bool, n notification) {
	if *told || f.handover.ToldEnd || !f.folder.hasJob(f.id) {
		return
	}
	*told = true
	f.log.Info(n.title, "detail", n.body)
	if err := errors.Join(f.folder.saveJob(f.id, f.handover), n.show(f.caller)); err != nil {
		f.log.Warn("the notification may not have been shown", "error", err)
	}
}

// hosts are those of one job, by the names in its ticket.
type hosts map[string]*host.Host

func (f *follower) open(c *config.Config, names []string) (hosts, error) {
	options := host.Options{
		Interactive: true,
		Background:  &tunnel.Caller{Environ: f.caller.Environ, Dir: f.handover.Dir},
	}
	options.Notice = func(notice bridge.Hint) { f.log.Info(word(notice)) }
	opened := hosts{}
	for _, name := range names {
		h, err := host.Open(c, name, options)
		if err != nil {
			return opened, err
		}
		opened[name] = h
	}
	return opened, nil
}

func (all hosts) named(name string) (*host.Host, error) {
	if all[name] == nil {
		return nil, bridge.Errorf(bridge.NotFound, "%s is none of the job's hosts", name)
	}
	return all[name], nil
}

func (all hosts) obstacles() (found []error) {
	for _, h := range all {
		if obstacle := h.Obstacle(); obstacle != nil {
			found = append(found, obstacle)
		}
	}
	return found
}

func (all hosts) differIn(c *config.Config) bool {
	for name, h := range all {
		if now, err := c.Host(name); err == nil && !reflect.DeepEqual(now, h.Settings) {
			return true
		}
	}
	return false
}

func (all hosts) close() {
	for _, h := range all {
		h.Close()
	}
}

// ownClient is the daemon as its own followers see it. They borrow logins as any command does.
type ownClient struct{ folder folder }

func (c ownClient) Keeper(ctx context.Context) (net.Conn, error) {
	return dial(ctx, c.folder.socket(), forKeeper)
}
func (ownClient) Attend(string) func() { return func() {} }
func (ownClient) Has(string) bool      { return false }
func (ownClient) Dismiss(string)       {}
