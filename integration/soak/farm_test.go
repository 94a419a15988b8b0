//go:build linux

package soak

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"snail/integration/rig"
	"snail/integration/sshd"
)

// A farm is the hosts that share the shots' jobs, and the faults that befall them.
type farm struct {
	*soak
	rng   *rand.Rand
	hosts []*saboteur
	// laptop is the one that uses them.
	laptop *rig.Rig
	// faults rises as a fault begins and again as it ends, so it is odd during one.
	faults      atomic.Int64
	cuts, kills []fault
	// stopped are the workers that were sent SIGSTOP. Nothing continues them.
	stopped []int
}

func newFarm(s *soak) *farm {
	f := &farm{soak: s, rng: dice("farm"), laptop: rig.Local(s.T)}
	for _, name := range []string{"farm1", "farm2", "farm3"} {
		server := sshd.Start(s.T, sshd.Env("PATH", rig.Path(s.T)))
		m := machine{name: name, data: filepath.Join(server.Home, ".snail"), relay: sshd.NewRelay(s.T, server.Addr)}
		server.AddHost(s.T, f.laptop.Home, name, m.relay.Addr)
		s.T.Cleanup(func() {
			rig.StopService(s.T, m.data)
			m.killAll() // The workers of a service that was killed are not the next one's children.
		})
		f.hosts = append(f.hosts, newSaboteur(s, m))
	}
	return f
}

func joinNames(hosts []*saboteur) string {
	var names []string
	for _, h := range hosts {
		names = append(names, h.name)
	}
	return strings.Join(names, ",")
}

// names is the value of --host for all hosts, and some that for one or more.
func (f *farm) names() string { return joinNames(f.hosts) }

func (f *farm) some(rng *rand.Rand) string {
	hosts := slices.Clone(f.hosts)
	rng.Shuffle(len(hosts), func(i, j int) { hosts[i], hosts[j] = hosts[j], hosts[i] })
	return joinNames(hosts[:pick(rng, 1, 2, 2, 3)])
}

// strike aims at a host that is rendering, if one begins to in time.
func (f *farm) strike(round time.Duration) {
	pause(f.rng, min(round/4, pick(f.rng, time.Second, 5*time.Second, 20*time.Second)))
	target := pick(f.rng, f.hosts...)
	if f.rng.IntN(3) > 0 {
		for end := time.Now().Add(min(round/4, 10*time.Second)); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
			if busy := slices.IndexFunc(f.hosts, func(h *saboteur) bool { return h.renderers() != nil }); busy >= 0 {
				target = f.hosts[busy]
				break
			}
		}
	}
	f.faults.Add(1)
	defer f.faults.Add(1)
	if f.deadly && f.rng.IntN(3) > 0 {
		deal(f.rng, &f.kills, killing(worker), killing(service), (*saboteur).killHost,
			f.stopWorker, f.killFollower)(target, round)
	} else {
		deal(f.rng, &f.cuts, cuts...)(target, round)
	}
}

func (f *farm) stopWorker(h *saboteur, _ time.Duration) {
	for _, pid := range h.renderers() {
		h.record("stopped a worker")
		_ = syscall.Kill(pid, syscall.SIGSTOP) // It may have just ended.
		f.stopped = append(f.stopped, pid)
	}
}

func (f *farm) killFollower(h *saboteur, _ time.Duration) {
	pause(f.rng, 300*time.Millisecond)
	for _, snail := range f.exposedNow() {
		if folder, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", snail.Pid)); folder == f.laptop.Project {
			h.record("killed snail")
			_ = snail.Kill() // It may have just ended.
		}
	}
}

func (f *farm) settle() {
	f.await(func() string {
		if f.stopped = slices.DeleteFunc(f.stopped, func(pid int) bool { return !rig.Alive(pid) }); len(f.stopped) > 0 {
			return fmt.Sprint("nothing has ended the stopped workers ", f.stopped)
		}
		return ""
	})
}
