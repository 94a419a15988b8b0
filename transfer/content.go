package transfer

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// An ID names a file's content. It is the SHA-256 of a file of up to 1 MiB, or else that of its blocks' sums.
type ID = digest

// A Content is what a file holds, with the stamp that it has on each side for as long as it holds that.
type Content struct {
	ID        ID
	Near, Far string
}

// An Expectation pins one file of a transfer down by content.
type Expectation struct {
	// ID, if set, is what the source must hold. Anything else fails as Corrupt and replaces nothing.
	ID ID
	// Replaces, if set, is a copy at the destination that may be replaced although it was never synced.
	Replaces Content
	// FarStamp, if set, is what the host has just given as the file's stamp. A pull that has one for each of its
	// paths asks for the files without listing them first, which saves a round trip.
	FarStamp string
}

// Stamp returns a text that changes whenever the file does.
func Stamp(info fs.FileInfo) string { return string(stampOf(info)) }

// TryWriting reports why no file can be made in a folder that exists, or is nil. A watcher passes over what it makes.
func TryWriting(folder string) error {
	path := filepath.Join(folder, ScratchName(""))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

// Identify reads a file on this machine, and returns its content with the near stamp.
func Identify(path string) (Content, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|openNoWait, 0)
	if err != nil {
		return Content{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Content{}, err
	}
	before := stampOf(info)
	var sums []byte
	for range before.blocks() {
		block := sha256.New()
		if _, err := io.CopyN(block, file, blockSize); err != nil && !errors.Is(err, io.EOF) {
			return Content{}, err
		}
		sums = block.Sum(sums)
	}
	return Content{ID: contentID(sums), Near: string(before)}, unchanged(file, before)
}

// A Synced is a file as a record has it.
type Synced struct {
	Content
	Size     int64
	Modified time.Time
}

// ReadRecord returns the files that a record has as last synced, by their names on the host.
func ReadRecord(ctx context.Context, path string) (map[string]Synced, error) {
	r, err := openRecord(ctx, path, func(string) {})
	if err != nil {
		return nil, err
	}
	files := map[string]Synced{}
	for name, entry := range r.entries {
		if entry.near.isFile() {
			files[name] = Synced{entry.content(), entry.near.size(), entry.near.modified()}
		}
	}
	return files, r.close()
}

func (s synced) content() Content { return Content{s.id, string(s.near), string(s.far)} }

// expectedListing returns the host's files as the transfer was told of them, or nil if they have to be listed.
// It does so once: a stamp that is no longer true fails its file, and the next round looks.
func (r *run) expectedListing() tree {
	if r.push || r.Delete || r.listed {
		return nil
	}
	r.listed = true
	listed := tree{}
	for _, name := range r.near.scope() {
		listed[name] = stamp(r.Expect[name].FarStamp)
		if !listed[name].valid() || !listed[name].isFile() {
			return nil
		}
	}
	return listed
}

// lastSynced is a file's entry in the record, or what the transfer expects in its place.
func (r *run) lastSynced(name string) synced {
	entry := r.record.get(name)
	if replaces := r.Expect[name].Replaces; replaces.ID != (ID{}) && !r.hasCopied(name) {
		entry.id, entry.near, entry.far = replaces.ID, stamp(replaces.Near), stamp(replaces.Far)
	}
	return entry
}

func (r *run) hasCopied(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.copied[name]
}

// contents says what the files that the transfer has expectations of now hold on both sides.
func (r *run) contents() map[string]Content {
	contents := make(map[string]Content, len(r.Expect))
	for name, expected := range r.Expect {
		entry := r.record.get(name)
		switch {
		case r.failed[name] != nil || !entry.far.isFile():
		case expected.ID != (ID{}) && expected.ID != entry.id:
			r.fail(name, errUnexpected())
		default:
			contents[name] = entry.content()
		}
	}
	return contents
}
