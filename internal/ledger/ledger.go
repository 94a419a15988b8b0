// Package ledger remembers which job each rendered file on this machine came from.
//
// Start with [Ledger.Look], which says what is at some destinations now, and [Judge], which says whether a job may
// write there. A file is known by its content: it counts as a job's only while the disk still holds those bytes.
package ledger

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"snail/transfer"
)

// A Ledger may be used concurrently, and beside other processes that use the same one.
type Ledger struct {
	directory string

	mu    sync.Mutex
	books map[string]*book // by the real path of the folder that each is about
}

// A File is one that a job delivers.
type File struct {
	Path string
	ID   transfer.ID
	Size int64
	// Stamp is the one that the file has at Path. It is empty for a file that is about to arrive.
	Stamp string
}

// Open returns the ledger that is kept in directory. Nothing is read yet.
func Open(directory string) *Ledger { return &Ledger{directory: directory, books: map[string]*book{}} }

// RealFolder follows the links in the path of a folder, whose last parts need not exist yet.
func RealFolder(folder string) string {
	if real, err := filepath.EvalSymlinks(folder); err == nil {
		return real
	}
	above := filepath.Dir(folder)
	if above == folder {
		return folder
	}
	return filepath.Join(RealFolder(above), filepath.Base(folder))
}

// byBook groups the indexes of some paths by the book of their folder, and brings each of those books up to date.
func (l *Ledger) byBook(count int, path func(i int) string) (map[*book][]int, error) {
	books, groups := map[string]*book{}, map[*book][]int{}
	for i := range count {
		folder := filepath.Dir(path(i))
		if books[folder] == nil {
			real := RealFolder(folder)
			if l.books[real] == nil {
				l.books[real] = newBook(l.directory, real)
			}
			books[folder] = l.books[real]
			if err := books[folder].refresh(); err != nil {
				return nil, err
			}
		}
		groups[books[folder]] = append(groups[books[folder]], i)
	}
	return groups, nil
}

// Look says what is on the disk at each path now. It reads a file only if that looks like a job's and may have changed.
func (l *Ledger) Look(paths []string) ([]Occupant, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	groups, err := l.byBook(len(paths), func(i int) string { return paths[i] })
	if err != nil {
		return nil, err
	}
	occupants := make([]Occupant, len(paths))
	for b, indexes := range groups {
		restamped := map[*Origin][]entry{}
		for _, i := range indexes {
			name := filepath.Base(paths[i])
			found, match, err := occupant(paths[i], b.history[name])
			if err != nil {
				return nil, err
			}
			occupants[i] = found
			if found.Untouched && match.Stamp != found.Stamp {
				match.Stamp = found.Stamp
				restamped[match.origin] = append(restamped[match.origin], match)
			}
		}
		for origin, entries := range restamped {
			_ = b.append(*origin, entries, false) // It only saves reading them again.
		}
	}
	return occupants, nil
}

// occupant compares the file at path with its history, and also returns the entry that it matches.
func occupant(path string, history []entry) (Occupant, entry, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return Occupant{}, entry{}, nil
	} else if err != nil {
		return Occupant{}, entry{}, err
	}
	found := Occupant{Exists: true, Irregular: !info.Mode().IsRegular(), Stamp: transfer.Stamp(info), Size: info.Size()}
	if found.Irregular {
		return found, entry{}, nil
	}
	plausible := false
	for _, e := range history {
		if e.Stamp == found.Stamp {
			found.ID = e.ID
		}
		if e.Stamp != "" {
			found.Origin = e.origin
		}
		plausible = plausible || e.Size == info.Size()
	}
	if plausible && found.ID == (transfer.ID{}) {
		// A file that cannot be read, or is being written, is not known to be a job's.
		if content, err := transfer.Identify(path); err == nil {
			found.ID, found.Stamp = content.ID, content.Near
		}
	}
	var match entry
	for _, e := range history {
		if e.ID == found.ID && (match.origin == nil || outranks(*e.origin, *match.origin)) {
			match = e
		}
	}
	if match.origin != nil {
		found.Origin, found.Untouched = match.origin, true
	} else {
		found.Truncated = isTruncated(path, found.Size)
	}
	return found, match, nil
}

// outranks says whose a file is that two jobs rendered alike: that of the later one whose scene is known.
func outranks(a, b Origin) bool {
	if (a.File == "") != (b.File == "") {
		return a.File != ""
	}
	return !b.After(a)
}

// Import records the files of several jobs that are here already, and returns when that is on the disk.
func (l *Ledger) Import(deliveries map[Origin][]File) error {
	for origin, files := range deliveries {
		if err := l.Record(origin, files); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, b := range l.books {
		if err := b.sync(); err != nil {
			return err
		}
	}
	return nil
}

// Announce puts on disk that a job's files are about to take their names. Whatever happens next, Look knows them.
func (l *Ledger) Announce(origin Origin, files []File) error { return l.write(origin, files, true) }

// Record notes the stamps of a job's files that have taken their names, which saves Look from reading them.
func (l *Ledger) Record(origin Origin, files []File) error { return l.write(origin, files, false) }

func (l *Ledger) write(origin Origin, files []File, durable bool) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	groups, err := l.byBook(len(files), func(i int) string { return files[i].Path })
	if err != nil {
		return err
	}
	for b, indexes := range groups {
		entries := make([]entry, len(indexes))
		for n, i := range indexes {
			entries[n] = entry{
				Name:  filepath.Base(files[i].Path),
				ID:    files[i].ID,
				Size:  files[i].Size,
				Stamp: files[i].Stamp,
			}
		}
		if err := b.append(origin, entries, durable); err != nil {
			return err
		}
	}
	return nil
}

// A Render is one content that a job has had for a path.
type Render struct {
	ID     transfer.ID
	Origin Origin
}

// History returns the latest few renders of each path, whether or not they are still there.
func (l *Ledger) History(paths []string) ([][]Render, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	groups, err := l.byBook(len(paths), func(i int) string { return paths[i] })
	renders := make([][]Render, len(paths))
	for b, indexes := range groups {
		for _, i := range indexes {
			for _, e := range b.history[filepath.Base(paths[i])] {
				renders[i] = append(renders[i], Render{e.ID, *e.origin})
			}
		}
	}
	return renders, err
}
