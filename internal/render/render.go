// Package render runs render jobs on one host or several, and brings their frames home.
//
// Start with [Farm.Submit], which fixes a scene's inputs, plans the job and queues it, and [Farm.Follow], which fetches
// frames as they finish. The decisions are made in the packages plan, schedule and ledger; this one does the I/O.
// The hosts are not trusted: needs.go decides what they may be sent, and delivery.go what they may send.
package render

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/ledger"
)

// A Farm is the hosts as one user sees them. The callbacks may be nil, and may be called from any goroutine.
type Farm struct {
	Config *config.Config
	// Chosen is where jobs go and are looked for: a host's name, or several with commas between them.
	Chosen string
	// Anywhere also looks for jobs on the other hosts where this project has frames to come.
	Anywhere bool
	// Host returns the host of this name, which is empty for the default one. The caller keeps it open, and closes it.
	Host func(name string) (*host.Host, error)
	// Notice is told what the user should know on the way.
	Notice func(bridge.Hint)
	// Sending is told how many bytes of a job's inputs have landed.
	Sending func(done, total int64)
	// Rendering is told a followed job's status whenever it changes.
	Rendering func(Status)
	// Foreground keeps the daemon from the jobs that are submitted, until this process ends.
	Foreground bool
	// Detached says that nobody is going to wait for the jobs that are submitted.
	Detached bool
	// Background says that this is the daemon, whose outcomes no user sees.
	Background bool

	// attended holds on to what keeps the daemon from jobs.
	attended sync.Map
	opening  sync.Once
	ledger   *ledger.Ledger
}

// On returns a farm of just one host.
func On(c *config.Config, h *host.Host) *Farm {
	return &Farm{Config: c, Chosen: h.Settings.Name, Host: func(name string) (*host.Host, error) {
		if name != h.Settings.Name && name != "" {
			return nil, bridge.Errorf(bridge.NotFound, "%s is not asked from here", name)
		}
		return h, nil
	}}
}

func (f *Farm) notice(format string, args ...any) {
	if f.Notice != nil {
		f.Notice(bridge.Hintf(format, args...))
	}
}

// openLedger returns the ledger, with whatever an earlier release recorded of this project's frames in it.
func (f *Farm) openLedger(ctx context.Context, project *config.Project) (*ledger.Ledger, error) {
	f.opening.Do(func() { f.ledger = ledger.Open(f.Config.State("ledger")) })
	return f.ledger, f.migrateFrameRecord(ctx, project)
}

// hosts opens the named hosts, or else the chosen ones, each once.
func (f *Farm) hosts(names []string) ([]*host.Host, error) {
	if len(names) == 0 {
		names = strings.Split(f.Chosen, ",")
	}
	var hosts []*host.Host
	for _, name := range names {
		name = strings.TrimSpace(name)
		if name == "" && len(names) > 1 {
			continue
		}
		h, err := f.Host(name)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(hosts, func(other *host.Host) bool { return other.Key() == h.Key() }) {
			hosts = append(hosts, h)
		}
	}
	if len(hosts) == 0 {
		return nil, bridge.Errorf(bridge.BadRequest, "the list of hosts is empty").
			WithHint("write it as %s", bridge.Option("host", "a,b,c"))
	}
	return hosts, nil
}

// each runs use for some hosts at once. One that fails does not stop the others.
func each(ctx context.Context, hosts []*host.Host, use func(ctx context.Context, i int, h *host.Host) error) error {
	if len(hosts) == 1 {
		return use(ctx, 0, hosts[0])
	}
	errs := make([]error, len(hosts))
	var all sync.WaitGroup
	for i, h := range hosts {
		all.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, 2*lostAfter)
			defer cancel()
			if err := use(ctx, i, h); err != nil {
				errs[i] = fmt.Errorf("%s: %w", h.Settings.Name, err)
			}
		})
	}
	all.Wait()
	return errors.Join(errs...)
}
