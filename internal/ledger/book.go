package ledger

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	fastjson "github.com/segmentio/encoding/json"

	"snail/bridge"
	"snail/internal/config"
	"snail/transfer"
)

const (
	formatVersion = 1
	// So many renders of one name are remembered, which tells an old copy on a host from a user's file.
	maxHistory = 8
)

// A book is the part of the ledger that is about one folder. On disk it is a log of JSON lines: a heading, and then
// one batch for each delivery. A line counts once it has its line end, so a crash loses no earlier one.
type book struct {
	path, folder string
	// history has each name's entries, the latest last.
	history map[string][]entry

	// heading is the first line of the log that has been read, as far as offset.
	heading []byte
	offset  int64
	entries int // in the log, and kept those that are in history
	kept    int
}

type heading struct {
	Version int    `json:"version"`
	Folder  string `json:"folder"`
	// Edition is new each time that the log is rewritten. A file's identity would not do, since inodes are reused.
	Edition string `json:"edition"`
}

type batch struct {
	Origin Origin  `json:"origin"`
	Files  []entry `json:"files"`
}

type entry struct {
	Name   string      `json:"name"`
	ID     transfer.ID `json:"id"`
	Size   int64       `json:"size"`
	Stamp  string      `json:"stamp,omitempty"`
	origin *Origin
}

func newBook(directory, folder string) *book {
	name := fmt.Sprintf("%.12x.jsonl", sha256.Sum256([]byte(folder)))
	return &book{path: filepath.Join(directory, name), folder: folder, history: map[string][]entry{}}
}

// refresh reads what has been added since the last time, by any process.
func (b *book) refresh() error {
	file, err := os.Open(b.path)
	if errors.Is(err, fs.ErrNotExist) {
		b.reset()
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	start := make([]byte, len(b.heading))
	if _, err := file.ReadAt(start, 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !bytes.Equal(start, b.heading) || info.Size() < b.offset {
		b.reset()
	}
	added, err := io.ReadAll(io.NewSectionReader(file, b.offset, info.Size()-b.offset))
	if err != nil {
		return err
	}
	for line := range bytes.Lines(added[:bytes.LastIndexByte(added, '\n')+1]) {
		if err := b.replay(line); err != nil {
			return err
		}
		b.offset += int64(len(line))
	}
	return nil
}

func (b *book) reset() {
	b.history, b.heading, b.offset, b.entries, b.kept = map[string][]entry{}, nil, 0, 0, 0
}

func (b *book) replay(line []byte) error {
	var read struct {
		heading
		batch
	}
	err := fastjson.Unmarshal(line, &read)
	if read.Version > formatVersion {
		return bridge.Errorf(bridge.Unsupported, "%s was written by a newer snail", b.path).WithHint("update snail")
	}
	if err != nil || (b.offset == 0 && read.Version == 0) {
		return bridge.Errorf(bridge.Corrupt, "%s, this machine's record of the frames in %s, is damaged", b.path, b.folder).
			WithHint("move that file away; the frames in that folder then count as your own files")
	}
	if b.offset == 0 {
		b.heading = bytes.Clone(line)
	}
	for _, e := range read.Files {
		e.origin = &read.Origin
		b.remember(e)
	}
	return nil
}

func (b *book) remember(e entry) {
	before := len(b.history[e.Name])
	history := slices.DeleteFunc(b.history[e.Name], func(old entry) bool {
		return old.ID == e.ID && old.origin.Job == e.origin.Job
	})
	history = append(history[max(0, len(history)+1-maxHistory):], e)
	b.history[e.Name] = history
	b.entries++
	b.kept += len(history) - before
}

// append adds one batch. With durable, it is on the disk when this returns.
func (b *book) append(origin Origin, entries []entry, durable bool) error {
	lock, err := config.LockFile(b.path + ".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := b.refresh(); err != nil {
		return err
	}
	if b.offset == 0 || b.entries > 3*b.kept+1000 {
		if err := b.rewrite(); err != nil {
			return err
		}
	}
	line, err := json.Marshal(batch{origin, entries})
	if err != nil {
		return err
	}
	file, err := os.OpenFile(b.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	// Whatever lies past offset is a line that a crash cut short.
	err = file.Truncate(b.offset)
	if err == nil {
		_, err = file.WriteAt(append(line, '\n'), b.offset)
	}
	if err == nil && durable {
		err = file.Sync()
	}
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	b.offset += int64(len(line)) + 1
	for _, e := range entries {
		e.origin = &origin
		b.remember(e)
	}
	return nil
}

// rewrite replaces the log with one that holds only what is remembered, each name's entries in their order.
func (b *book) rewrite() error {
	var text bytes.Buffer
	lines := json.NewEncoder(&text)
	err := lines.Encode(heading{formatVersion, b.folder, rand.Text()})
	for age := range maxHistory {
		batches := map[Origin][]entry{}
		for _, history := range b.history {
			if age < len(history) {
				batches[*history[age].origin] = append(batches[*history[age].origin], history[age])
			}
		}
		for origin, entries := range batches {
			err = errors.Join(err, lines.Encode(batch{origin, entries}))
		}
	}
	if err != nil {
		return err
	}
	if err := config.WriteWhole(b.path, text.Bytes(), 0o600); err != nil {
		return err
	}
	b.reset()
	return b.refresh()
}

// sync puts the log on the disk, if there is one.
func (b *book) sync() error {
	if b.offset == 0 {
		return nil
	}
	file, err := os.OpenFile(b.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
