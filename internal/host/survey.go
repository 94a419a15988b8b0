package host

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"snail/bridge"
	"snail/internal/config"
)

// A Summary is one configured machine at a glance.
type Summary struct {
	Name    string `json:"name"`
	SSH     string `json:"ssh,omitempty"`
	Default bool   `json:"default"`
	// State is running, stopped (the machine answers but no service of this laptop's does) or unreachable.
	State    string        `json:"state"`
	Blenders []Blender     `json:"blenders,omitempty"`
	Running  []string      `json:"running,omitempty"`
	Error    *bridge.Error `json:"error,omitempty"`
}

// Used names the hosts whose service was started or found in the last 30 days, configured or not.
func Used(c *config.Config) (names []string) {
	entries, _ := os.ReadDir(c.State("hosts"))
	for _, entry := range entries {
		var e endpoint
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) < 30*24*time.Hour &&
			config.ReadState(c.State("hosts", entry.Name()), endpointVersion, &e) == nil && e.Name != "" {
			names = append(names, e.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Known lists the configured machines, the chosen ones and others, each once. It looks at none of them.
func Known(c *config.Config, others ...string) (known []Summary) {
	var names []string
	chosen := strings.Split(c.Chosen(), ",")
	for _, name := range slices.Concat(c.Names(), chosen, others) {
		if !hasName(names, name) {
			names = append(names, name)
			known = append(known, Summary{Name: name, Default: hasName(chosen, name)})
		}
	}
	return known
}

// Survey looks at the machines that [Known] lists, at once. It sets nothing up and asks for no password.
func Survey(ctx context.Context, c *config.Config, others ...string) []Summary {
	ctx, cancel := context.WithTimeout(ctx, 8*time.Second)
	defer cancel()
	summaries := Known(c, others...)
	var all sync.WaitGroup
	for i := range summaries {
		all.Go(func() {
			s := &summaries[i]
			s.State = "unreachable"
			if err := s.look(ctx, c); errors.Is(err, errStopped) {
				s.State = "stopped"
			} else if err != nil {
				s.Error = bridge.Explain(err)
			}
		})
	}
	all.Wait()
	return summaries
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool {
		return strings.EqualFold(cmp.Or(other, config.Local), cmp.Or(name, config.Local))
	})
}

func (s *Summary) look(ctx context.Context, c *config.Config) error {
	h, err := Open(c, s.Name, Options{})
	if err != nil {
		return err
	}
	defer h.Close()
	s.Name, s.SSH = h.Settings.Name, h.Settings.SSH
	status, err := h.runningStatus(ctx, knownOnly)
	if err == nil {
		s.State, s.Blenders, s.Running = "running", status.Blenders, status.Service.Running
	}
	return err
}
