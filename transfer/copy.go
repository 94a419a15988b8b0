package transfer

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"snail/bridge"
)

const (
	// A chunk is closed when it holds this much that must be sent, or this much in all, or this many pieces.
	chunkSent   = blockSize
	chunkBlocks = 7 * blockSize
	chunkPieces = 500
	// Enough chunks are under way to fill the widest window, and no more bytes than this are held for them.
	maxChunks = 128
	maxHeld   = 48 << 20
)

// A piece is one block of one file, on its way.
type piece struct {
	Name     escaped `json:"name"`
	Stamp    stamp   `json:"stamp"` // the source's
	Replaces stamp   `json:"replaces,omitempty"`
	// Block is -1 in a piece that only asks for the file to be given its name.
	Block int    `json:"block"`
	Sum   digest `json:"sum,omitzero"`
	// ID comes with the last piece read of a file of several blocks.
	ID     digest  `json:"id,omitzero"`
	Base   escaped `json:"base,omitempty"`
	Ops    int     `json:"ops,omitempty"`
	Length int     `json:"length"`
	// Spans, in a request to read, are the only parts wanted.
	Spans [][2]int `json:"spans,omitzero"`

	file *file
	ops  []op   // how the block is built from data and Base; nil if data is all of it
	data []byte // the bytes that are not in Base
}

// An outcome is what became of one piece or change.
type outcome struct {
	Error  *bridge.Error `json:"error"`
	Stamp  stamp         `json:"stamp"`
	Sum    digest        `json:"sum"`
	Length int           `json:"length"`
	data   []byte
}

// A file is a send in progress.
type file struct {
	send
	// diff, if set, finds a block's ops once it has been read; keep, if set, takes a copy of it.
	diff *differ
	keep *baseWriter

	mu               sync.Mutex
	sums             []byte
	unread, unlanded int
	published        bool
	failed           bool
}

func (f *file) piece(block int) *piece {
	return &piece{Name: escaped(f.name), Stamp: f.stamp, Replaces: f.replaces, Block: block, file: f}
}

// A copier copies the files of one plan. It reads ahead from the start, but publishes nothing until finish is called.
type copier struct {
	run      *run
	sends    []send
	src, dst store
	released chan struct{}
	cancel   context.CancelFunc
	group    *errgroup.Group
	chunks   chan []*piece
	held     *semaphore.Weighted
	total    int64
	done     atomic.Int64

	mu    sync.Mutex
	large []*file // those that hold something to release
}

func (r *run) startCopier(ctx context.Context, sends []send, source *view, partials tree) *copier {
	m := &copier{
		run:      r,
		sends:    sends,
		released: make(chan struct{}),
		chunks:   make(chan []*piece),
		held:     semaphore.NewWeighted(maxHeld),
	}
	m.src, m.dst = r.stores()
	r.far.attempt.Store(new(rand.Text()))
	ctx, m.cancel = context.WithCancel(ctx)
	m.group, ctx = errgroup.WithContext(ctx)
	names, expected := make([]string, len(sends)), int64(0)
	for i, s := range sends {
		names[i] = s.name
		m.total += s.stamp.size()
		if s.base == "" {
			expected += s.stamp.size()
		}
	}
	r.streams.expect(expected)
	m.group.Go(func() error {
		defer close(m.chunks)
		if err := awaitTick(ctx, source, names); err != nil {
			return err
		}
		return m.cut(ctx, partials)
	})
	for range min(maxChunks, int(m.total/blockSize)+len(sends)) {
		m.group.Go(func() error {
			for chunk := range m.chunks {
				if err := m.copyChunk(ctx, chunk); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return m
}

// finish lets the copier write, and waits until it is done.
func (m *copier) finish() error {
	close(m.released)
	m.advance(0)
	return m.group.Wait()
}

// stop ends the copier's work, if there is a copier, and releases what it holds.
func (m *copier) stop() {
	if m == nil {
		return
	}
	m.cancel()
	_ = m.group.Wait() // Either finish has reported it, or the work is no longer wanted.
	for _, f := range m.large {
		f.release()
	}
	m.large = nil
	m.run.near.closePartials()
}

func (m *copier) advance(bytes int64) {
	done := m.done.Add(bytes)
	select {
	case <-m.released:
		if m.run.Progress != nil && m.total > 0 {
			m.run.Progress(done, m.total)
		}
	default:
	}
}

// copyChunk takes one chunk from the source to the destination.
func (m *copier) copyChunk(ctx context.Context, chunk []*piece) (err error) {
	var held int64
	for _, p := range chunk {
		if p.Block >= 0 {
			held += int64(newBytes(p.ops, p.Stamp.blockLen(p.Block)))
		}
	}
	if err := m.held.Acquire(ctx, held); err != nil {
		return err
	}
	defer func() { m.held.Release(held) }()
	if chunk[0].Block >= 0 {
		chunk, err = m.read(ctx, chunk)
	}
	for err == nil && len(chunk) > 0 {
		var ready preparedChunk
		if ready, err = m.prepare(ctx, chunk); err != nil {
			return err
		}
		m.held.Release(max(0, held-int64(ready.bytes)))
		held = min(held, int64(ready.bytes))
		chunk, err = m.write(ctx, chunk, ready)
	}
	return err
}

// read fills in the pieces of files that are still sound, and returns those.
func (m *copier) read(ctx context.Context, chunk []*piece) ([]*piece, error) {
	var wanted, sound []*piece
	for _, p := range chunk {
		p.file.mu.Lock()
		if !p.file.failed {
			wanted = append(wanted, p)
		}
		p.file.mu.Unlock()
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	outcomes, err := m.src.read(ctx, wanted)
	if err != nil {
		return nil, err
	}
	for i, p := range wanted {
		f := p.file
		if outcomes[i].Error != nil {
			m.fail(ctx, f, outcomes[i].Error)
			continue
		}
		p.Sum, p.data, p.Spans = outcomes[i].Sum, outcomes[i].data, nil
		if err := m.noteRead(p); err != nil {
			m.fail(ctx, f, err)
			continue
		}
		sound = append(sound, p)
	}
	return sound, m.run.record.flush()
}

// noteRead counts a piece as read. With a file's last piece its content is known, and must be what the transfer expects.
func (m *copier) noteRead(p *piece) error {
	f := p.file
	f.mu.Lock()
	defer f.mu.Unlock()
	copy(f.sums[p.Block*sha256.Size:], p.Sum[:])
	f.unread--
	if f.unread > 0 {
		return nil
	}
	id := contentID(f.sums)
	if expected := m.run.Expect[f.name].ID; expected != (ID{}) && expected != id {
		return errUnexpected()
	}
	m.run.record.offer(f.name, offer{id, m.run.push})
	if f.stamp.blocks() > 1 {
		p.ID = id
	}
	f.keep.commit(id)
	f.diff.close()
	return nil
}

func errUnexpected() error { return bridge.Errorf(bridge.Corrupt, "it no longer holds what it did") }

func (m *copier) prepare(ctx context.Context, chunk []*piece) (preparedChunk, error) {
	for _, p := range chunk {
		if p.Block < 0 {
			p.ID = contentID(p.file.sums)
		} else if p.ops != nil {
			p.Base = escaped(p.file.base)
		}
	}
	return m.dst.prepare(ctx, chunk)
}

// mayGoEarly reports whether a piece may be written before the plan is confirmed. A scene's delta is tiny, but the
// host has the whole file to rebuild, and can start on that as long as the piece that would publish it is held back.
func (p *piece) mayGoEarly() bool {
	return p.file.diff != nil && p.ID == digest{} && p.Stamp.blocks() > 1
}

// write lands a chunk, and returns the requests to publish any file that is now whole but has no name yet.
func (m *copier) write(ctx context.Context, chunk []*piece, ready preparedChunk) (next []*piece, err error) {
	early := ready.bytes < minWeight && !slices.ContainsFunc(chunk, func(p *piece) bool { return !p.mayGoEarly() })
	if !early && !m.confirmed(ctx) {
		return nil, ctx.Err()
	}
	outcomes, err := ready.write(ctx)
	if err != nil {
		return nil, err
	}
	for i, p := range chunk {
		f, done := p.file, outcomes[i]
		if done.Error == nil && done.Stamp == "" && (p.Block < 0 || f.stamp.blocks() == 1) {
			done.Error = bridge.Errorf(bridge.Corrupt, "it was not confirmed")
		}
		if done.Error != nil {
			if done.Error.Type == bridge.DiskFull {
				return nil, m.run.diskFull(fmt.Sprintf("it filled up at %s, with %s still to copy",
					f.name, humanize.Bytes(uint64(m.total-m.done.Load()))))
			}
			m.fail(ctx, f, done.Error)
			continue
		}
		m.run.landed.Add(1)
		if p.Block >= 0 {
			m.advance(int64(f.stamp.blockLen(p.Block)))
		}
		f.mu.Lock()
		f.unlanded--
		if done.Stamp != "" {
			f.published = true
			m.run.published(f.send, contentID(f.sums), done.Stamp)
		} else if f.unlanded == 0 && !f.published {
			next = append(next, f.piece(-1))
		}
		f.mu.Unlock()
	}
	return next, m.run.record.flush()
}

// fail gives up on one file. It counts only once the plan is known to be the real one.
func (m *copier) fail(ctx context.Context, f *file, err error) {
	f.mu.Lock()
	f.failed = true
	f.mu.Unlock()
	if m.confirmed(ctx) {
		m.run.fail(f.name, err)
	}
}

// confirmed waits until the plan is known to be the real one, and reports false if ctx ends first.
func (m *copier) confirmed(ctx context.Context) bool {
	select {
	case <-m.released:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func (r *run) published(s send, id digest, landed stamp) {
	r.note(s.name, id, s.stamp, landed)
	if s.baseID != id && s.base == s.name {
		r.bases.retire(s.baseID)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.copied[s.name] = true
	r.summary.Bytes += s.stamp.size()
}
