package host

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"snail/internal/config"
)

// A Pool opens each host once, whatever it is called. Its methods may be called concurrently.
type Pool struct {
	config  *config.Config
	options func(name string) Options

	mu    sync.Mutex
	hosts map[string]*Host
}

// NewPool returns an empty pool. options is asked about each host as that is opened.
func NewPool(c *config.Config, options func(name string) Options) *Pool {
	return &Pool{config: c, options: options, hosts: map[string]*Host{}}
}

// Open is [Open] for a host that the pool closes.
func (p *Pool) Open(name string) (*Host, error) {
	settings, err := p.config.Host(name)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if h := p.hosts[settings.Name]; h != nil {
		return h, nil
	}
	h, err := Open(p.config, name, p.options(name))
	if err == nil {
		p.hosts[settings.Name] = h
	}
	return h, err
}

// Names lists the hosts that have been opened, sorted.
func (p *Pool) Names() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.hosts))
}

// Close ends the connections to all of them.
func (p *Pool) Close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, h := range p.hosts {
		err = errors.Join(err, h.Close())
	}
	return err
}
