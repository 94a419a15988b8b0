//go:build linux

package soak

import (
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// The kinds of process on the host, by the add-on's module that each runs.
const (
	service  = "service.main"
	headless = "blender.headless"
	worker   = "worker.main"
)

// onHost lists the processes that run this soak's own copy of the add-on, in a module that starts with prefix.
func (s *soak) onHost(prefix string) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		argv, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline") // It may have just ended.
		if err == nil && strings.Contains(string(argv), s.Data+"/addon/") &&
			strings.Contains(string(argv), "snail_bridge."+prefix) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// A saboteur deals its faults like cards, so that even a short run has every kind.
type saboteur struct {
	*soak
	rng         *rand.Rand
	cuts, kills []func(time.Duration)
}

func newSaboteur(s *soak) *saboteur { return &saboteur{soak: s, rng: dice("saboteur")} }

func (s *saboteur) strike(round time.Duration) {
	// Bursts find what one fault hides from the next, and lulls let the slowest work finish.
	pause(s.rng, min(round/8, pick(s.rng, time.Second/2, 2*time.Second, 4*time.Second, 12*time.Second)))
	if s.deadly && s.rng.IntN(3) > 0 {
		s.deal(&s.kills, round, s.killing(headless), s.killing(worker), s.killing(service), s.killSnail, s.killSnail)
	} else {
		s.deal(&s.cuts, round, s.reset, s.reset, s.refuse, s.silence, s.silenceThenReset)
	}
}

func (s *saboteur) deal(hand *[]func(time.Duration), round time.Duration, deck ...func(time.Duration)) {
	if len(*hand) == 0 {
		s.rng.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		*hand = deck
	}
	(*hand)[0](round)
	*hand = (*hand)[1:]
}

func (s *saboteur) record(fault string) {
	s.count("faults: " + fault)
	s.note("FAULT: %s", fault)
}

func (s *saboteur) reset(time.Duration) {
	s.record("link reset")
	s.Relay.Reset()
	// A slow link keeps requests on their way for the next fault to hit.
	s.Relay.Delay(pick(s.rng, 0, 4*time.Millisecond, 30*time.Millisecond))
}

func (s *saboteur) refuse(time.Duration) {
	s.record("link down")
	s.Relay.Cut()
	pause(s.rng, time.Second)
	s.Relay.Mend()
}

// silence sometimes lasts until snail gives the connection up.
func (s *saboteur) silence(round time.Duration) {
	s.record("link silent")
	s.Relay.Stall()
	pause(s.rng, min(round/5, pick(s.rng, time.Second, 3*time.Second, 25*time.Second)))
	s.Relay.Mend()
}

// silenceThenReset loses whatever was on its way, in both directions.
func (s *saboteur) silenceThenReset(time.Duration) {
	s.record("link silent, then reset")
	s.Relay.Stall()
	pause(s.rng, time.Second)
	s.Relay.Reset()
}

func (s *saboteur) killing(module string) func(time.Duration) {
	return func(time.Duration) {
		if pids := s.onHost(module); len(pids) > 0 {
			s.record("killed " + module)
			_ = syscall.Kill(pick(s.rng, pids...), syscall.SIGKILL) // It may have just ended.
		}
	}
}

func (s *saboteur) killSnail(time.Duration) {
	s.mu.Lock()
	victims := slices.Collect(maps.Keys(s.victims))
	s.mu.Unlock()
	if len(victims) > 0 {
		s.record("killed snail")
		_ = pick(s.rng, victims...).Kill() // It may have just ended.
	}
}
