//go:build linux

package soak

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"snail/integration/sshd"
)

// The kinds of process on the host, by the add-on's module that each runs.
const (
	service  = "service.main"
	headless = "blender.headless"
	worker   = "worker.main"
)

// A machine is one host, and the link to it.
type machine struct {
	name, data string
	relay      *sshd.Relay
}

// processes lists those that run this machine's own copy of the add-on, in a module that starts with prefix.
func (m machine) processes(prefix string) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		argv, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline") // It may have just ended.
		if err == nil && strings.Contains(string(argv), m.data+"/addon/") &&
			strings.Contains(string(argv), "snail_bridge."+prefix) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// renderers lists the workers that have begun on a job's frames, which they show by holding a lock in its folder.
func (m machine) renderers() (pids []int) {
	if locks, _ := filepath.Glob(m.data + "/jobs/*/workers/*.lock"); locks == nil {
		return nil
	}
	for _, pid := range m.processes(worker) {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		if slices.ContainsFunc(descriptors, func(descriptor string) bool {
			path, _ := os.Readlink(descriptor) // It may have just been closed.
			return strings.HasPrefix(path, m.data+"/jobs/") && strings.HasSuffix(path, ".lock")
		}) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (m machine) killAll() {
	for _, pid := range m.processes("") {
		_ = syscall.Kill(pid, syscall.SIGKILL) // It may have just ended.
	}
}

// A saboteur brings faults on one machine.
type saboteur struct {
	*soak
	machine
	rng         *rand.Rand
	cuts, kills []fault
}

// A fault is given the length of the round, and returns when it is over.
type fault = func(*saboteur, time.Duration)

var cuts = []fault{
	(*saboteur).reset, (*saboteur).reset, (*saboteur).refuse, (*saboteur).silence, (*saboteur).silenceThenReset,
}

func newSaboteur(s *soak, m machine) *saboteur {
	return &saboteur{soak: s, machine: m, rng: dice("saboteur " + m.name)}
}

func (s *saboteur) strike(round time.Duration) {
	// Bursts find what one fault hides from the next, and lulls let the slowest work finish.
	pause(s.rng, min(round/8, pick(s.rng, time.Second/2, 2*time.Second, 4*time.Second, 12*time.Second)))
	if s.deadly && s.rng.IntN(3) > 0 {
		deal(s.rng, &s.kills, killing(headless), killing(worker), killing(service),
			(*saboteur).killSnail, (*saboteur).killSnail)(s, round)
	} else {
		deal(s.rng, &s.cuts, cuts...)(s, round)
	}
}

// deal takes faults like cards, so that even a short run has every kind.
func deal(rng *rand.Rand, hand *[]fault, deck ...fault) fault {
	if len(*hand) == 0 {
		for _, i := range rng.Perm(len(deck)) {
			*hand = append(*hand, deck[i])
		}
	}
	next := (*hand)[0]
	*hand = (*hand)[1:]
	return next
}

func (s *saboteur) record(fault string) {
	s.count(fmt.Sprintf("faults: %s, %s", strings.TrimRight(s.name, "123"), fault))
	s.note("FAULT: %s, %s", s.name, fault)
}

func (s *saboteur) reset(time.Duration) {
	s.record("link reset")
	s.relay.Reset()
	// A slow link keeps requests on their way for the next fault to hit.
	s.relay.Delay(pick(s.rng, 0, 4*time.Millisecond, 30*time.Millisecond))
}

func (s *saboteur) refuse(time.Duration) {
	s.record("link down")
	s.relay.Cut()
	pause(s.rng, time.Second)
	s.relay.Mend()
}

// silence sometimes lasts until snail gives the connection up.
func (s *saboteur) silence(round time.Duration) {
	s.record("link silent")
	s.relay.Stall()
	pause(s.rng, min(round/5, pick(s.rng, time.Second, 3*time.Second, 25*time.Second)))
	s.relay.Mend()
}

// silenceThenReset loses whatever was on its way, in both directions.
func (s *saboteur) silenceThenReset(time.Duration) {
	s.record("link silent, then reset")
	s.relay.Stall()
	pause(s.rng, time.Second)
	s.relay.Reset()
}

func killing(module string) fault {
	return func(s *saboteur, _ time.Duration) {
		if pids := s.processes(module); len(pids) > 0 {
			s.record("killed " + module)
			_ = syscall.Kill(pick(s.rng, pids...), syscall.SIGKILL) // It may have just ended.
		}
	}
}

// killHost is a power cut.
func (s *saboteur) killHost(round time.Duration) {
	s.record("killed everything")
	s.relay.Cut()
	s.killAll()
	pause(s.rng, min(round/5, pick(s.rng, time.Second, 25*time.Second)))
	s.relay.Mend()
}

func (s *saboteur) killSnail(time.Duration) {
	if victims := s.exposedNow(); len(victims) > 0 {
		s.record("killed snail")
		_ = pick(s.rng, victims...).Kill() // It may have just ended.
	}
}
