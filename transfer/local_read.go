package transfer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"

	"snail/bridge"
)

// processors keeps hashing and compressing from competing with themselves, so chunks finish in order.
var processors = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

// freeBlocks holds whole blocks that have been delivered. Fresh memory costs as much as reading the file.
var freeBlocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// compute runs work when a processor is free.
func compute(ctx context.Context, work func()) error {
	if processors.Acquire(ctx, 1) == nil {
		defer processors.Release(1)
		work()
	}
	return ctx.Err()
}

func errChanged() error { return bridge.Errorf(bridge.Changed, "it changed during the transfer") }

// or returns o if err is nil, and otherwise the outcome of that failure.
func (o outcome) or(err error) outcome {
	switch {
	case err == nil:
		return o
	case isDiskFull(err):
		return outcome{Error: bridge.Errorf(bridge.DiskFull, "%w", err)}
	}
	return outcome{Error: bridge.Explain(err)}
}

func (l *local) open(c *cursor, name escaped) (*os.File, error) {
	at, err := c.at(l.path(name), false)
	if err != nil {
		return nil, err
	}
	return at.open()
}

// unchanged checks, after a read, that the file is still the one that was planned.
func unchanged(file *os.File, planned stamp) error {
	info, err := file.Stat()
	if err == nil && stampOf(info) != planned {
		return errChanged()
	}
	return err
}

func (l *local) sums(ctx context.Context, files []*piece, partial bool) ([]outcome, error) {
	outcomes := make([]outcome, len(files))
	return outcomes, compute(ctx, func() {
		c, buffer := cursor{project: l.root}, make([]byte, blockSize)
		defer c.close()
		for i, p := range files {
			sums, err := l.blockSums(ctx, &c, p, partial, buffer)
			outcomes[i] = outcome{data: sums}.or(err)
		}
	})
}

func (l *local) blockSums(ctx context.Context, c *cursor, p *piece, partial bool, buffer []byte) ([]byte, error) {
	if partial {
		file, err := l.openPartial(c, p.Name)
		if err != nil {
			return nil, err
		}
		return sumBlocks(ctx, file, p.Stamp, buffer)
	}
	file, err := l.open(c, p.Name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sums, err := sumBlocks(ctx, file, p.Stamp, buffer)
	return sums, cmp.Or(err, unchanged(file, p.Stamp))
}

// sumBlocks returns the SHA-256 of each block of a file with stamp s, as far as the file has them whole.
func sumBlocks(ctx context.Context, file *os.File, s stamp, buffer []byte) (sums []byte, err error) {
	for i := 0; i < s.blocks() && ctx.Err() == nil; i++ {
		block := buffer[:s.blockLen(i)]
		if _, err := file.ReadAt(block, int64(i)*blockSize); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		sum := sha256.Sum256(block)
		sums = append(sums, sum[:]...)
	}
	return sums, ctx.Err()
}

func (l *local) read(ctx context.Context, pieces []*piece) ([]outcome, error) {
	outcomes := make([]outcome, len(pieces))
	return outcomes, compute(ctx, func() {
		c := cursor{project: l.root}
		defer c.close()
		var spare []byte // a block of which only the new bytes were kept
		for i, p := range pieces {
			length := p.Stamp.blockLen(p.Block)
			if cap(spare) < length && length == blockSize {
				spare = freeBlocks.Get().(*[blockSize]byte)[:]
			} else if cap(spare) < length {
				spare = make([]byte, length)
			}
			block := spare[:length]
			if err := l.readBlock(&c, p, block); err != nil {
				outcomes[i] = outcome{}.or(err)
				continue
			}
			outcomes[i].Sum = sha256.Sum256(block)
			p.file.keep.write(block, int64(p.Block)*blockSize)
			if p.file.diff != nil {
				p.ops = p.file.diff.ops(block, int64(p.Block)*blockSize)
			}
			if p.ops == nil {
				outcomes[i].data, spare = block, nil
			}
			for _, span := range newSpans(p.ops) {
				outcomes[i].data = append(outcomes[i].data, block[span[0]:span[1]]...)
			}
		}
	})
}

func (l *local) readBlock(c *cursor, p *piece, block []byte) error {
	file, err := l.open(c, p.Name)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.ReadAt(block, int64(p.Block)*blockSize); errors.Is(err, io.EOF) {
		return errChanged()
	} else if err != nil {
		return err
	}
	return unchanged(file, p.Stamp)
}
