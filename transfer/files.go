package transfer

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"time"

	"snail/bridge"
)

const (
	// BlockSize divides the offset of every [Writer.Write].
	BlockSize = blockSize
	// One exchange moves this much, or so many small files.
	streamBlocks = 4
	streamPieces = 256
)

// Files reaches single files in a folder on the host, for a caller that has no folder of its own to sync.
// Names have slashes, and never lead through a link.
type Files struct {
	Streams *Streams
	Place   Place
}

// An Entry is what a listing found at a name.
type Entry struct {
	Name  string
	stamp stamp
}

// NewEntry describes a file that is about to be written.
func NewEntry(name string, size int64, modified time.Time, executable bool) Entry {
	kind := "f"
	if executable {
		kind = "x"
	}
	return Entry{name, stamp(fmt.Sprintf("%s %d %d 0 0", kind, size, modified.UnixNano()))}
}

func (e Entry) IsFile() bool        { return e.stamp.isFile() }
func (e Entry) IsFolder() bool      { return e.stamp == folder }
func (e Entry) Executable() bool    { return e.stamp.executable() }
func (e Entry) Size() int64         { return e.stamp.size() }
func (e Entry) Modified() time.Time { return e.stamp.modified() }

// Version changes whenever the file does.
func (e Entry) Version() string { return string(e.stamp) }

// ScratchName returns a new name beside name, for a file that is not whole yet.
// No transfer sends such a file, and a scan removes an old one.
func ScratchName(name string) string { return partialName(rand.Text(), name) }

// do repeats an exchange that the link dropped.
func (f Files) do(ctx context.Context, exchange func() error) error {
	defer f.Streams.use()()
	dropped := func(err error) bool { return bridge.Is(err, bridge.Dropped) }
	return bridge.Retry(ctx, bridge.Attempts(maxTries, 0), dropped, exchange)
}

func (f Files) remote() *remote { return &remote{streams: f.Streams, place: f.Place} }

// List returns what is at and below name, in order, and the free bytes there.
// If a file or link is in the way to name, it returns that. Partial files are included.
func (f Files) List(ctx context.Context, name string) (entries []Entry, free int64, err error) {
	var found tree
	var where place
	err = f.do(ctx, func() (err error) {
		found, where, err = f.remote().tree(ctx, []string{name}, nil, false, false)
		return err
	})
	for name, s := range found {
		if !validName(name) || !s.valid() {
			return nil, 0, errGarbled()
		}
		entries = append(entries, Entry{name, s})
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries, where.Free, err
}

// MakeFolders makes those that are missing.
func (f Files) MakeFolders(ctx context.Context, names []string) error {
	changes := make([]change, len(names))
	for i, name := range names {
		changes[i] = change{Do: mkdir, Name: escaped(name)}
	}
	return f.do(ctx, func() error {
		outcomes, err := f.remote().apply(ctx, changes)
		return firstError(outcomes, err, func(i int) escaped { return changes[i].Name })
	})
}

func firstError(outcomes []outcome, err error, name func(int) escaped) error {
	if i := slices.IndexFunc(outcomes, func(o outcome) bool { return o.Error != nil }); i >= 0 {
		return fmt.Errorf("%s: %w", name(i), outcomes[i].Error)
	}
	return err
}

// Open returns a reader of a listed file, for one goroutine. It verifies each block, and fails with Changed if the file does.
func (f Files) Open(ctx context.Context, e Entry) *io.SectionReader {
	return io.NewSectionReader(&reader{ctx: ctx, files: f, entry: e}, 0, e.Size())
}

type reader struct {
	ctx   context.Context
	files Files
	entry Entry
	// blocks are those read last, from block first on.
	first  int
	blocks []outcome
}

func (r *reader) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		block := int(at / blockSize)
		if block < r.first || block >= r.first+len(r.blocks) {
			if err := r.fetch(block); err != nil {
				return n, err
			}
		}
		n += copy(p[n:], r.blocks[block-r.first].data[at%blockSize:])
	}
	return n, nil
}

func (r *reader) fetch(first int) error {
	var pieces []*piece
	for i := first; i < min(first+streamBlocks, r.entry.stamp.blocks()); i++ {
		pieces = append(pieces, &piece{Name: escaped(r.entry.Name), Stamp: r.entry.stamp, Block: i})
	}
	return r.files.do(r.ctx, func() error {
		outcomes, err := r.files.remote().read(r.ctx, pieces)
		if err := firstError(outcomes, err, func(i int) escaped { return pieces[i].Name }); err != nil {
			return err
		}
		for i, o := range outcomes {
			if len(o.data) != r.entry.stamp.blockLen(first+i) || sha256.Sum256(o.data) != o.Sum {
				return bridge.Errorf(bridge.Corrupt, "a block of %s differs from its source", r.entry.Name)
			}
		}
		r.first, r.blocks = first, outcomes
		return nil
	})
}

// A Writer sends files, for one goroutine at a time. Small ones share an exchange.
type Writer struct {
	files   Files
	far     *remote
	pending []*piece
	bytes   int
}

// NewWriter sends nothing yet.
func (f Files) NewWriter() *Writer {
	w := &Writer{files: f, far: f.remote()}
	w.far.attempt.Store(new(rand.Text()))
	return w
}

// Incoming is a file being written. It takes its name once its last block is sent, if what is there is still Replaces.
type Incoming struct {
	Entry
	// Replaces is the zero Entry for a new file.
	Replaces Entry
	sums     []byte
}

// Write sends content as the file's bytes from offset on. All before offset must have been written, and
// content must end at a block or at the end of the file. What it read has landed once [Writer.Flush] returns.
func (w *Writer) Write(ctx context.Context, in *Incoming, offset int64, content *io.SectionReader) error {
	first := int(offset / blockSize)
	in.sums = in.sums[:first*sha256.Size]
	for i := first; i == first || int64(i)*blockSize < offset+content.Size(); i++ {
		p := &piece{Name: escaped(in.Name), Stamp: in.stamp, Replaces: in.Replaces.stamp, Block: i}
		p.data = make([]byte, in.stamp.blockLen(i))
		if _, err := io.ReadFull(content, p.data); err != nil {
			w.pending, w.bytes = nil, 0
			return err
		}
		p.Sum = sha256.Sum256(p.data)
		in.sums = append(in.sums, p.Sum[:]...)
		if i == in.stamp.blocks()-1 {
			p.ID = contentID(in.sums)
		}
		w.pending = append(w.pending, p)
		w.bytes += len(p.data)
		if w.bytes >= streamBlocks*blockSize || len(w.pending) >= streamPieces {
			if err := w.Flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// Flush sends what is waiting.
func (w *Writer) Flush(ctx context.Context) error {
	pieces := w.pending
	w.pending, w.bytes = nil, 0
	if len(pieces) == 0 {
		return nil
	}
	ready, err := w.far.prepare(ctx, pieces)
	if err != nil {
		return err
	}
	return w.files.do(ctx, func() error {
		outcomes, err := ready.write(ctx)
		for i, o := range outcomes {
			if o.Error == nil && o.Stamp == "" && pieces[i].ID != (digest{}) {
				outcomes[i].Error = bridge.Errorf(bridge.Changed, "its earlier blocks were lost or overwritten").
					WithHint("send it again, when nobody else is")
			}
		}
		return firstError(outcomes, err, func(i int) escaped { return pieces[i].Name })
	})
}
