//go:build linux

package soak

import (
	"encoding/binary"
	"flag"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"snail/integration/rig"
)

var (
	length = flag.Duration("length", 30*time.Second, "how long the faults go on")
	seed   = flag.Uint64("seed", 1, "chooses the work and the faults; their timing still differs from run to run")

	onlyShots = flag.Bool("shots", false, "only render the shots, which then get through many more jobs")
)

// Work that takes longer than this has hung. It is generous, so that a busy machine raises no alarm.
const patience = 5 * time.Minute

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// A soak is one laptop and its own host, and what has happened to them.
type soak struct {
	*rig.Rig
	began time.Time
	// deadly says that this round kills processes. Otherwise it only cuts links, which must cost nothing.
	deadly bool

	mu      sync.Mutex
	counts  map[string]int
	recent  []string
	victims map[*os.Process]bool
}

// A model is one kind of work, with what must be true of it.
type model interface {
	// actors are each called again and again during a round, all at the same time.
	actors() []func()
	// settle finishes the work on a sound link, and checks that nothing is missing.
	settle()
}

// TestSoak has deadly rounds first. In those that follow every process lives, so that a leak can build up.
func TestSoak(t *testing.T) {
	s := &soak{Rig: rig.Remote(t), began: time.Now(), counts: map[string]int{}, victims: map[*os.Process]bool{}}
	s.Run("up")
	stdio, web := s.serveStdio(), s.serveHTTP()
	box, farm := machine{name: "box", data: s.Data, relay: s.Relay}, newFarm(s)
	models := []model{newShots(s, farm)}
	if !*onlyShots {
		models = append(models, newScene(s, stdio, web), newFiles(s, stdio), newJobs(s, stdio), newUploads(s, web))
	}
	saboteur, figures := newSaboteur(s, box), &figures{soak: s, box: box, farm: farm, servers: []*server{stdio, web}}
	defer func() { t.Logf("seed %d, %s of faults\n\n%s\n%s", *seed, *length, s.tally(), figures) }()

	settle := func() {
		for _, m := range models {
			m.settle()
		}
		farm.settle()
	}
	settle()
	deadly, calm := 1, 2
	if *length >= 5*time.Minute {
		deadly, calm = 5, 5
	}
	for round := 0; round < deadly+calm && !t.Failed(); round++ {
		s.deadly = round < deadly
		span := *length / 2 / time.Duration(calm)
		if s.deadly {
			span = *length / 2 / time.Duration(deadly)
		}
		actors := []func(){func() { saboteur.strike(span) }, func() { farm.strike(span) }}
		for _, m := range models {
			actors = append(actors, m.actors()...)
		}
		s.repeat(actors, span)
		settle()
		figures.take(round == deadly+calm-1)
	}
}

func (s *soak) repeat(actors []func(), span time.Duration) {
	end := time.Now().Add(span)
	var all sync.WaitGroup
	for _, act := range actors {
		all.Go(func() {
			for time.Now().Before(end) && !s.T.Failed() {
				act()
			}
		})
	}
	all.Wait()
}

// dice gives each actor numbers of its own, so that its choices do not depend on the others' timing.
func dice(actor string) *rand.Rand {
	name := fnv.New64()
	name.Write([]byte(actor))
	return rand.New(rand.NewPCG(*seed, name.Sum64()))
}

func pick[T any](rng *rand.Rand, among ...T) T { return among[rng.IntN(len(among))] }

func noise(rng *rand.Rand, size int) []byte {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], rng.Uint64())
	content := make([]byte, size)
	_, _ = rand.NewChaCha8(key).Read(content) // It cannot fail.
	return content
}

func pause(rng *rand.Rand, most time.Duration) { time.Sleep(time.Duration(rng.Int64N(int64(most)))) }

// await waits until there is no problem left, and otherwise reports the last one.
func (s *soak) await(problem func() string) {
	for deadline := time.Now().Add(patience); !s.T.Failed(); time.Sleep(50 * time.Millisecond) {
		if left := problem(); left == "" {
			return
		} else if time.Now().After(deadline) {
			s.fail("after %s, %s", patience, left)
		}
	}
}

func (s *soak) count(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what]++
}

// note keeps an event, to be shown if something fails soon after.
func (s *soak) note(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	event := fmt.Sprintf("%8.2f s  %.400s", time.Since(s.began).Seconds(), fmt.Sprintf(format, args...))
	s.recent = append(s.recent[max(0, len(s.recent)-40):], event)
}

// fail may be called from any goroutine. The actors stop after what they are doing.
func (s *soak) fail(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.T.Errorf("at %.2f s: %s\nbefore that:\n%s",
		time.Since(s.began).Seconds(), fmt.Sprintf(format, args...), strings.Join(s.recent, "\n"))
	s.recent = nil
}

// ok reports whether the soak's own work on a file or a process succeeded.
func (s *soak) ok(err error) bool {
	if err != nil {
		s.fail("%v", err)
	}
	return err == nil
}

func (s *soak) tally() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var table strings.Builder
	for _, what := range slices.Sorted(maps.Keys(s.counts)) {
		fmt.Fprintf(&table, "%7d  %s\n", s.counts[what], what)
	}
	return table.String()
}
