//go:build linux

package soak

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"snail/transfer"
)

// figures are what each long-lived process and each machine holds at rest, after each round.
type figures struct {
	*soak
	box     machine
	farm    *farm
	servers []*server
	heads   []string
	rounds  []map[string]figure
	// baseline is the first round after the last kill.
	baseline map[string]figure
}

// A figure may rise by its slack. That covers caches that fill, and connections that are opened only on demand.
type figure struct{ value, slack int }

// take adds a round's figures. After the last, each must come back to where the first calm round left it.
func (f *figures) take(last bool) {
	time.Sleep(time.Second) // The scheduler reports twice in that time.
	now := f.read()
	if last {
		f.await(func() string {
			now = f.read()
			for name, was := range f.baseline {
				if now[name].value > was.value+was.slack {
					return fmt.Sprintf("%s has grown from %d to %d", name, was.value, now[name].value)
				}
			}
			return ""
		})
	}
	if f.T.Failed() {
		f.T.Logf("the host has %q\nthe laptop has %q", entriesIn(f.Data), entriesIn(f.Home))
	}
	head := "kills"
	if !f.deadly {
		if head = "cuts"; f.baseline == nil {
			f.baseline = now
		}
	}
	f.heads, f.rounds = append(f.heads, head), append(f.rounds, now)
}

func (f *figures) read() map[string]figure {
	all := map[string]figure{}
	for _, m := range f.servers {
		readProcess(all, "mcp "+m.name, m.cmd.Process.Pid)
		all["mcp "+m.name+": goroutines"] = figure{m.log.goroutines(), 60}
	}
	f.mu.Lock()
	for process := range f.victims {
		argv, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", process.Pid)) // It may have just ended.
		if words := strings.Split(string(argv), "\x00"); slices.Contains(words, "--watch") {
			readProcess(all, words[2]+" --watch", process.Pid)
		}
	}
	f.mu.Unlock()
	for name, module := range map[string]string{"service": service, "Blender": headless} {
		for _, pid := range f.box.processes(module) {
			readProcess(all, name, pid)
		}
	}
	for _, h := range f.farm.hosts {
		for _, pid := range h.processes(service) {
			readProcess(all, h.name+" service", pid)
		}
	}
	all["host: processes"] = figure{len(f.box.processes("")), 1}
	all["host: SSH connections"] = figure{f.Relay.Open(), 8}
	// Its caches fill as each shot is first sent to each host.
	all["the farm's laptop: files and folders"] = figure{len(entriesIn(f.farm.laptop.Home)), 30}
	for name, folder := range map[string]string{"host": f.Data, "laptop": f.Home} {
		entries := entriesIn(folder)
		whole := slices.DeleteFunc(
			slices.Clone(entries),
			transfer.IsPartial,
		)
		all[name+": files and folders"] = figure{len(whole), 12}
		all[name+": partial files"] = figure{len(entries) - len(whole), 5}
	}
	return all
}

var lasting = []string{"jobs", "plans", "ledger", "bases", "cache"}

// entriesIn leaves out the users' files, the add-on's code, and the stores that are meant to last: the tickets and
// plans of jobs, the ledger, the bases of deltas, and the frames for reuse.
func entriesIn(folder string) (names []string) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, _ fs.DirEntry, _ error) error { // Files come and go.
		if store, isState := strings.CutPrefix(
			name,
			".snail/state/",
		); name == "addon" ||
			(isState && slices.Contains(lasting, store)) {
			return fs.SkipDir
		}
		if base := path.Base(name); sizes[base] == 0 && base != "moved" {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func readProcess(into map[string]figure, name string, pid int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // It may have just ended.
	field := func(key string) (value int) {
		if found := regexp.MustCompile(key + `:\s*(\d+)`).FindSubmatch(status); found != nil {
			value, _ = strconv.Atoi(string(found[1]))
		}
		return value
	}
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	into[name+": memory, MB"] = figure{(field("RssAnon") + field("RssShmem")) >> 10, 48}
	into[name+": descriptors"] = figure{len(descriptors), 16}
	into[name+": threads"] = figure{field("Threads"), 24}
}

func (f *figures) String() string {
	if len(f.rounds) == 0 {
		return ""
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "at rest, after a round of\t%s\n", strings.Join(f.heads, "\t"))
	for _, name := range slices.Sorted(maps.Keys(f.rounds[len(f.rounds)-1])) {
		fmt.Fprint(table, name)
		for _, round := range f.rounds {
			fmt.Fprintf(table, "\t%d", round[name].value)
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // Writing to memory cannot fail.
	return text.String()
}
