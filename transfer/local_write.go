package transfer

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"os"
	"slices"
	"time"

	"snail/bridge"
)

func (l *local) prepare(_ context.Context, pieces []*piece) (preparedChunk, error) {
	ready := preparedChunk{write: func(ctx context.Context) ([]outcome, error) { return l.write(ctx, pieces) }}
	for _, p := range pieces {
		ready.bytes += len(p.data)
	}
	return ready, nil
}

func (l *local) write(ctx context.Context, pieces []*piece) ([]outcome, error) {
	c := cursor{project: l.root}
	defer c.close()
	outcomes := make([]outcome, len(pieces))
	partials := make([]string, len(pieces)) // those that are complete
	err := compute(ctx, func() {
		for i, p := range pieces {
			partial, err := l.store(&c, p)
			outcomes[i] = outcome{}.or(err)
			if err == nil {
				partials[i] = partial
			}
		}
	})
	synced := err
	if err == nil {
		synced = l.syncFiles(slices.DeleteFunc(slices.Clone(partials), func(name string) bool { return name == "" }))
	}
	for i, partial := range partials {
		if partial == "" {
			continue
		}
		landed, err := stamp(""), synced
		if err == nil {
			landed, err = l.publish(ctx, &c, partial, pieces[i])
		}
		outcomes[i] = outcome{Stamp: landed}.or(err)
		if err != nil && pieces[i].Block >= 0 {
			_ = l.root.Remove(partial) // The next transfer clears it if this fails too.
		}
	}
	return outcomes, err
}

// store verifies and writes one piece. If its file is complete now, it returns the partial's path.
func (l *local) store(c *cursor, p *piece) (complete string, err error) {
	if p.Block < 0 {
		file, err := l.openPartial(c, p.Name)
		if err != nil {
			return "", err
		}
		l.mu.Lock()
		delete(l.partials, string(p.Name))
		l.mu.Unlock()
		return l.partialPath(p.Name), errors.Join(file.Truncate(p.Stamp.size()), file.Close())
	}
	block, err := l.verified(c, p)
	if err != nil {
		return "", err
	}
	if p.Stamp.blocks() > 1 {
		file, err := l.openPartial(c, p.Name)
		if err != nil {
			return "", err
		}
		_, err = file.WriteAt(block, int64(p.Block)*blockSize)
		startWriteback(file, int64(p.Block)*blockSize, int64(len(block)))
		return "", err
	}
	// A file of one block has nothing to resume, so any name will do.
	partial := partialName(rand.Text(), l.path(p.Name))
	file, err := create(c, partial, os.O_EXCL)
	if err != nil {
		return "", err
	}
	_, err = file.Write(block)
	err = errors.Join(err, file.Close())
	if err != nil {
		_ = l.root.Remove(partial)
	}
	return partial, err
}

func (l *local) verified(c *cursor, p *piece) ([]byte, error) {
	block := p.data
	if p.ops != nil {
		base, err := l.open(c, p.Base)
		if err != nil {
			return nil, bridge.Errorf(bridge.Corrupt, "the base of a delta is gone: %w", err)
		}
		defer base.Close()
		block = make([]byte, p.Stamp.blockLen(p.Block))
		if err := patch(block, p.ops, p.data, base); err != nil {
			return nil, err
		}
	}
	if len(block) != p.Stamp.blockLen(p.Block) || sha256.Sum256(block) != p.Sum {
		return nil, bridge.Errorf(bridge.Corrupt, "a block differs from its source")
	}
	return block, nil
}

func create(c *cursor, near string, flag int) (*os.File, error) {
	at, err := c.at(near, true)
	if err != nil {
		return nil, err
	}
	return at.folder.OpenFile(at.name, os.O_RDWR|os.O_CREATE|flag, 0o666)
}

// openPartial returns the open partial of a large file. It stays open until the file is complete,
// so a partial that somebody deletes meanwhile cannot come back with holes and be published.
func (l *local) openPartial(c *cursor, name escaped) (*os.File, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	file := l.partials[string(name)]
	if file == nil {
		var err error
		if file, err = create(c, l.partialPath(name), 0); err != nil {
			return nil, err
		}
		l.partials[string(name)] = file
	}
	return file, nil
}

func (l *local) closePartials() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, file := range l.partials {
		file.Close()
		delete(l.partials, name)
	}
}

// syncFiles puts files on disk. One sync of their file system is many times faster than one for each small file.
func (l *local) syncFiles(paths []string) error {
	together := canSyncFileSystem && len(paths) > 8
	synced := map[uint64]bool{} // Each folder could be on another file system.
	for i, near := range paths {
		if together && i > 0 && parent(near) == parent(paths[i-1]) {
			continue
		}
		file, err := l.root.OpenFile(near, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		if together {
			err = syncFileSystem(file, synced)
		} else {
			err = file.Sync()
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (l *local) publish(ctx context.Context, c *cursor, partial string, p *piece) (stamp, error) {
	to, err := c.at(l.path(p.Name), false)
	if err != nil {
		return "", err
	}
	from, like := to.beside(partial), ""
	if p.Replaces != "" {
		like = to.name
	}
	if err := from.setTimeAndMode(p.Stamp, like); err != nil {
		return "", err
	}
	ours := from.stamp()
	if to.stamp() != p.Replaces {
		return "", errChanged()
	}
	// On Windows a virus scanner may hold either file for a moment.
	err = bridge.Retry(ctx, bridge.Attempts(40, 50*time.Millisecond), isHeldOpen, func() error {
		return to.folder.Rename(from.name, to.name)
	})
	return to.stamp().ifStill(ours), err
}
