package transfer

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"snail/bridge"
)

const (
	recordMagic   = "snail sync "
	recordVersion = 1
	maxOffers     = 4
)

// synced is what both sides held when a path was last in step. While a side
// still has its stamp, its content is known without reading it.
type synced struct {
	id        digest
	near, far stamp
	offers    []offer
}

// An offer is content that was sent and may have landed without an answer. It speaks only
// for the side it was sent to: on the side it came from, it may be the only copy of an edit.
type offer struct {
	id     digest
	pushed bool
}

// A record is the sync state of one project and twin. On disk it is a log, so that a killed snail loses nothing:
//
//	snail sync 1
//	@	"id of the twin"
//	=	"name"	id	near stamp	far stamp
//	>	"name"	id of an offer to the host
//	<	"name"	id of an offer from the host
//	-	"name"
type record struct {
	path string
	lock *flock.Flock

	mu      sync.Mutex
	twinID  string
	entries map[string]synced
	lines   int
	file    *os.File
	log     *bufio.Writer
}

// openRecord waits until no other transfer is using the record at path.
func openRecord(ctx context.Context, path string, notice func(string)) (*record, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	r := &record{path: path, lock: flock.New(path + ".lock"), entries: map[string]synced{}}
	waiting := time.AfterFunc(time.Second, func() { notice("waiting for another transfer of this project to end") })
	_, err := r.lock.TryLockContext(ctx, 20*time.Millisecond)
	waiting.Stop()
	if err == nil {
		err = r.load()
	}
	if err != nil {
		r.lock.Close()
		return nil, fmt.Errorf("opening the sync state: %w", err)
	}
	return r, nil
}

// unstoredRecord is one that is never stored.
func unstoredRecord() *record {
	return &record{entries: map[string]synced{}, log: bufio.NewWriter(io.Discard)}
}

func (r *record) load() error {
	content, err := os.ReadFile(r.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	header, body, _ := strings.Cut(string(content), "\n")
	version, _ := strconv.Atoi(strings.TrimPrefix(header, recordMagic))
	if version > recordVersion {
		return bridge.Errorf(bridge.Unsupported, "%s was written by a newer snail", r.path).WithHint("update snail")
	}
	intact := version == recordVersion
	for line := range strings.Lines(body) {
		// Forgetting a damaged line is safe: its file is compared by content, and at worst reported as a conflict.
		understood := r.replay(line)
		intact = intact && understood
		r.lines++
	}
	if !intact {
		if err := r.rewrite(); err != nil {
			return err
		}
	}
	r.file, err = os.OpenFile(r.path, os.O_WRONLY|os.O_APPEND, 0)
	r.log = bufio.NewWriterSize(r.file, 64<<10)
	return err
}

func (r *record) replay(line string) bool {
	line, whole := strings.CutSuffix(line, "\n")
	fields := strings.Split(line, "\t")
	if !whole || len(fields) < 2 {
		return false
	}
	var id digest
	name, err := strconv.Unquote(fields[1])
	if err != nil || (len(fields) > 2 && id.UnmarshalText([]byte(fields[2])) != nil) {
		return false
	}
	switch {
	case fields[0] == "=" && len(fields) == 5:
		r.entries[name] = synced{id: id, near: stamp(fields[3]), far: stamp(fields[4])}
	case (fields[0] == ">" || fields[0] == "<") && len(fields) == 3:
		r.addOffer(name, offer{id, fields[0] == ">"})
	case fields[0] == "@" && len(fields) == 2:
		r.setTwinID(name)
	case fields[0] == "-" && len(fields) == 2:
		delete(r.entries, name)
	default:
		return false
	}
	return true
}

func (r *record) addOffer(name string, o offer) {
	entry := r.entries[name]
	if !slices.Contains(entry.offers, o) {
		entry.offers = append(entry.offers[max(0, len(entry.offers)-maxOffers+1):], o)
		r.entries[name] = entry
	}
}

// adopt ties the record to the twin with this id, and reports whether that made it forget another's entries.
// A file in a new twin does not descend from the one last synced, so it must not replace that one unasked.
func (r *record) adopt(twinID string) (forgot bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if twinID == r.twinID {
		return false
	}
	r.lines++
	writeTwinID(r.log, twinID)
	return r.setTwinID(twinID)
}

func (r *record) setTwinID(twinID string) (forgot bool) {
	forgot = r.twinID != "" && r.twinID != twinID
	if forgot {
		clear(r.entries)
	}
	r.twinID = twinID
	return forgot
}

func (r *record) get(name string) synced {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.entries[name]
}

func (r *record) set(name string, entry synced) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries[name] = entry
	r.lines += writeEntry(r.log, name, entry)
}

func (r *record) offer(name string, o offer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.addOffer(name, o)
	r.lines++
	writeOffer(r.log, name, o)
}

func (r *record) forget(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.entries, name)
	r.lines++
	fmt.Fprintf(r.log, "-\t%q\n", name)
}

// farTree is what the host held when last seen, of the names that keep accepts.
func (r *record) farTree(keep func(name string) bool) tree {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := make(tree, len(r.entries))
	for name, entry := range r.entries {
		if entry.far != "" && keep(name) {
			t[name] = entry.far
		}
	}
	return t
}

// contents returns the content of each file that was on both sides when last seen, of the names that keep accepts.
func (r *record) contents(keep func(name string) bool) []digest {
	r.mu.Lock()
	defer r.mu.Unlock()
	var ids []digest
	for name, entry := range r.entries {
		if entry.near.isFile() && entry.far.isFile() && keep(name) {
			ids = append(ids, entry.id)
		}
	}
	return ids
}

// prune notes what has gone from the host, and forgets what has gone from both sides.
func (r *record) prune(covers func(name string) bool, near, far tree) {
	r.mu.Lock()
	var gone []string
	for name := range r.entries {
		if far[name] == "" && covers(name) {
			gone = append(gone, name)
		}
	}
	r.mu.Unlock()
	for _, name := range gone {
		if entry := r.get(name); near[name] == "" {
			r.forget(name)
		} else if entry.far != "" {
			entry.far = ""
			r.set(name, entry)
		}
	}
}

// flush writes what was noted so far.
func (r *record) flush() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.log.Flush(); err != nil {
		return fmt.Errorf("writing the sync state: %w", err)
	}
	return nil
}

func (r *record) close() error {
	if r.file == nil {
		return nil
	}
	defer r.lock.Close()
	if err := errors.Join(r.flush(), r.file.Close()); err != nil || r.lines < len(r.entries)*3/2+1000 {
		return err
	}
	return r.rewrite()
}

func (r *record) rewrite() error {
	file, err := os.OpenFile(r.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 64<<10)
	fmt.Fprintf(w, "%s%d\n", recordMagic, recordVersion)
	writeTwinID(w, r.twinID)
	r.lines = 1
	for name, entry := range r.entries {
		r.lines += writeEntry(w, name, entry)
	}
	if err := errors.Join(w.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), r.path)
}

// writeEntry returns how many lines it wrote.
func writeEntry(w *bufio.Writer, name string, entry synced) int {
	fmt.Fprintf(w, "=\t%q\t%s\t%s\t%s\n", name, entry.id, entry.near, entry.far)
	for _, o := range entry.offers {
		writeOffer(w, name, o)
	}
	return 1 + len(entry.offers)
}

func writeTwinID(w *bufio.Writer, twinID string) { fmt.Fprintf(w, "@\t%q\n", twinID) }

func writeOffer(w *bufio.Writer, name string, o offer) {
	mark := "<"
	if o.pushed {
		mark = ">"
	}
	fmt.Fprintf(w, "%s\t%q\t%s\n", mark, name, o.id)
}
