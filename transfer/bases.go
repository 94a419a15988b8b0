package transfer

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"
)

const (
	maxBasesBytes = 4 << 30
	baseLife      = 30 * 24 * time.Hour
	retiredLife   = 10 * time.Minute
)

// bases is a folder of the .blend files last sent, each named by its content. It is only a cache:
// whatever goes wrong with it costs bytes on the wire, since the host verifies every block it builds.
type bases string

func (b bases) path(id digest) string { return filepath.Join(string(b), id.String()) }

func (b bases) has(id digest) bool {
	_, err := os.Stat(b.path(id))
	return b != "" && err == nil
}

// differ returns nil if there is no copy of that content.
func (b bases) differ(id digest) *differ {
	if b == "" {
		return nil
	}
	file, err := os.Open(b.path(id))
	if err != nil {
		return nil
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil
	}
	return &differ{base: file, size: info.Size(), closer: file}
}

// retire makes a copy the first to go. Another host may still have that version.
func (b bases) retire(id digest) {
	if b != "" {
		_ = os.Chtimes(b.path(id), time.Time{}, time.Now().Add(retiredLife-baseLife))
	}
}

// prune removes expired copies, and the oldest of the others while they take too much room.
func (b bases) prune() {
	entries, _ := os.ReadDir(string(b))
	var copies []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			copies = append(copies, info)
		}
	}
	slices.SortFunc(copies, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, info := range copies {
		total += info.Size()
		if total > maxBasesBytes || time.Since(info.ModTime()) > baseLife {
			_ = os.Remove(filepath.Join(string(b), info.Name()))
		}
	}
}

// A baseWriter takes a copy of a file as its blocks are read. A nil one does nothing.
type baseWriter struct {
	bases   bases
	file    *os.File
	damaged atomic.Bool
}

// writer returns nil if a copy of that size would crowd out the others or the disk.
func (b bases) writer(size int64) *baseWriter {
	if b == "" || size > maxBasesBytes/2 || os.MkdirAll(string(b), 0o700) != nil ||
		FreeBytes(string(b)) < size+maxBasesBytes/2 {
		return nil
	}
	file, err := os.CreateTemp(string(b), "new-")
	if err != nil {
		return nil
	}
	return &baseWriter{bases: b, file: file}
}

func (w *baseWriter) write(block []byte, offset int64) {
	if w != nil {
		if _, err := w.file.WriteAt(block, offset); err != nil {
			w.damaged.Store(true)
		}
	}
}

func (w *baseWriter) commit(id digest) {
	if w == nil {
		return
	}
	if err := w.file.Close(); err == nil && !w.damaged.Load() {
		_ = os.Rename(w.file.Name(), w.bases.path(id))
	}
}

// discard drops a copy that was not committed.
func (w *baseWriter) discard() {
	if w != nil {
		w.file.Close()
		_ = os.Remove(w.file.Name())
	}
}
