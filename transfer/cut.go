package transfer

import (
	"context"
	"crypto/sha256"

	"golang.org/x/sync/errgroup"
)

// cut turns files into chunks. Large files are prepared a few at a time, since that may take round trips.
func (m *copier) cut(ctx context.Context, partials tree) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(8)
	shared := &cutter{out: m.chunks}
	for _, s := range m.sends {
		if m.run.sendWhole[s.name] {
			s.base, s.clone = "", false
		}
		f := &file{send: s, sums: make([]byte, s.stamp.blocks()*sha256.Size)}
		resumable := m.run.resumable(s, partials)
		if resumable || (s.base != "" && !s.clone) {
			g.Go(func() error {
				own := &cutter{out: m.chunks}
				if err := m.cutFile(ctx, f, resumable, own); err != nil {
					return err
				}
				return own.flush(ctx)
			})
		} else if err := m.cutFile(ctx, f, false, shared); err != nil {
			break // Only the end of ctx stops it, and flush reports that.
		}
	}
	g.Go(func() error { return shared.flush(ctx) })
	return g.Wait()
}

// resumable reports whether an earlier attempt left something worth comparing. A fine delta is cheaper than that.
func (r *run) resumable(s send, partials tree) bool {
	return s.stamp.blocks() > 1 && partials[r.partialOf(s.name)] != "" &&
		(!r.push || s.base == "" || r.sendWhole[s.name] || !r.bases.has(s.baseID))
}

func (r *run) partialOf(name string) string {
	if r.push {
		return partialName("", name)
	}
	return r.near.partialOf(name)
}

func (m *copier) cutFile(ctx context.Context, f *file, resumable bool, c *cutter) error {
	missing, err := m.missingBlocks(ctx, f, resumable)
	if err != nil {
		return err
	}
	f.unread, f.unlanded = len(missing), len(missing)
	if len(missing) == 0 {
		return c.add(ctx, f.piece(-1), 0, 0)
	}
	copies, err := m.prepareDelta(ctx, f, len(missing) == f.stamp.blocks())
	if err != nil {
		return err
	}
	for _, block := range missing {
		p, length := f.piece(block), f.stamp.blockLen(block)
		p.ops = opsFor(copies, int64(block)*blockSize, length)
		sent := newBytes(p.ops, length)
		if f.diff != nil {
			sent = 0 // Unknown until it is read, and usually next to nothing.
		}
		if err := c.add(ctx, p, sent, length); err != nil {
			return err
		}
	}
	return nil
}

// missingBlocks lists the blocks to send, which leaves out those that an earlier attempt landed.
func (m *copier) missingBlocks(ctx context.Context, f *file, resumable bool) ([]int, error) {
	var want, have []outcome
	if resumable {
		var g errgroup.Group
		g.Go(func() (err error) { want, err = m.src.sums(ctx, []*piece{f.piece(0)}, false); return err })
		g.Go(func() (err error) { have, err = m.dst.sums(ctx, []*piece{f.piece(0)}, true); return err })
		if err := g.Wait(); err != nil {
			return nil, err
		}
		copy(f.sums, want[0].data)
		resumable = len(want[0].data) == len(f.sums)
	}
	var missing []int
	for i := range f.stamp.blocks() {
		start, end := i*sha256.Size, (i+1)*sha256.Size
		if resumable && end <= len(have[0].data) && digest(have[0].data[start:end]) == digest(f.sums[start:end]) {
			m.advance(int64(f.stamp.blockLen(i)))
		} else {
			missing = append(missing, i)
		}
	}
	return missing, nil
}

// prepareDelta finds what the destination already has of f: as ranges now, or through f.diff as blocks are read.
func (m *copier) prepareDelta(ctx context.Context, f *file, whole bool) ([]match, error) {
	r := m.run
	if f.clone {
		return []match{{length: f.stamp.size()}}, nil
	}
	if r.push && isScene(f.name) && f.stamp.size() >= minDelta {
		m.mu.Lock()
		m.large = append(m.large, f)
		m.mu.Unlock()
		if f.base != "" {
			f.diff = r.bases.differ(f.baseID)
		}
		if whole {
			f.keep = r.bases.writer(f.stamp.size())
		}
	}
	if f.base == "" || f.diff != nil {
		return nil, nil
	}
	copies, err := r.matchBySignature(ctx, f.send)
	r.streams.expect(f.stamp.size() - matched(copies))
	return copies, err
}

func (f *file) release() {
	f.diff.close()
	f.keep.discard()
}

// A cutter gathers pieces into chunks.
type cutter struct {
	out         chan<- []*piece
	pieces      []*piece
	sent, whole int
}

func (c *cutter) add(ctx context.Context, p *piece, sent, whole int) error {
	if c.sent+sent > chunkSent+chunkSent/2 || c.sent >= chunkSent || c.whole+whole > chunkBlocks ||
		len(c.pieces) == chunkPieces {
		if err := c.flush(ctx); err != nil {
			return err
		}
	}
	c.pieces = append(c.pieces, p)
	c.sent += sent
	c.whole += whole
	return nil
}

func (c *cutter) flush(ctx context.Context) error {
	if len(c.pieces) > 0 {
		select {
		case c.out <- c.pieces:
			*c = cutter{out: c.out}
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
