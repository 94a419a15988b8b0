package transfer

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path"
	"time"

	"snail/bridge"
)

func (l *local) wrap(_ context.Context, pieces []*piece) (parcel, error) {
	ready := parcel{write: func(ctx context.Context) ([]outcome, error) { return l.write(ctx, pieces) }}
	for _, p := range pieces {
		ready.bytes += len(p.data)
	}
	return ready, nil
}

func (l *local) write(ctx context.Context, pieces []*piece) ([]outcome, error) {
	outcomes := make([]outcome, len(pieces))
	whole := map[int]string{} // the partials that are complete, by piece
	err := compute(ctx, func() {
		for i, p := range pieces {
			partial, err := l.store(p)
			if outcomes[i] = failure(err); err == nil && partial != "" {
				whole[i] = partial
			}
		}
	})
	synced := err
	if err == nil {
		synced = l.syncFiles(whole)
	}
	for i, partial := range whole {
		landed, err := stamp(""), synced
		if err == nil {
			landed, err = l.publish(partial, pieces[i])
		}
		if outcomes[i] = failure(err); err == nil {
			outcomes[i].Stamp = landed
		} else if pieces[i].Block >= 0 {
			_ = l.root.Remove(partial) // The next transfer clears it if this fails too.
		}
	}
	return outcomes, err
}

// store verifies and writes one piece. If its file is complete now, it returns the partial's path.
func (l *local) store(p *piece) (complete string, err error) {
	if p.Block < 0 {
		file, err := l.gathering(p.Name)
		if err != nil {
			return "", err
		}
		l.mu.Lock()
		delete(l.partials, string(p.Name))
		l.mu.Unlock()
		return l.partialPath(p.Name), errors.Join(file.Truncate(p.Stamp.size()), file.Close())
	}
	block, err := l.verified(p)
	if err != nil {
		return "", err
	}
	if p.Stamp.blocks() > 1 {
		file, err := l.gathering(p.Name)
		if err != nil {
			return "", err
		}
		_, err = file.WriteAt(block, int64(p.Block)*blockSize)
		startWriteback(file, int64(p.Block)*blockSize, int64(len(block)))
		return "", err
	}
	// A file of one block has nothing to resume, so any name will do.
	partial := partialName(rand.Text(), l.path(p.Name))
	file, err := l.create(partial, os.O_EXCL)
	if err != nil {
		return "", err
	}
	_, err = file.Write(block)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = l.root.Remove(partial)
	}
	return partial, err
}

func (l *local) verified(p *piece) ([]byte, error) {
	block := p.data
	if p.ops != nil {
		base, err := l.open(string(p.Base))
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

func (l *local) create(near string, flag int) (*os.File, error) {
	file, err := l.root.OpenFile(near, os.O_RDWR|os.O_CREATE|flag, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		if err := l.root.MkdirAll(path.Dir(near), 0o777); err != nil {
			return nil, err
		}
		return l.root.OpenFile(near, os.O_RDWR|os.O_CREATE|flag, 0o666)
	}
	return file, err
}

// gathering returns the open partial of a large file. It stays open until the file is complete,
// so a partial that somebody deletes meanwhile cannot come back with holes and be published.
func (l *local) gathering(name escaped) (*os.File, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	file := l.partials[string(name)]
	if file == nil {
		var err error
		if file, err = l.create(l.partialPath(name), 0); err != nil {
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
func (l *local) syncFiles(paths map[int]string) error {
	together := canSyncFileSystem && len(paths) > 8
	done := map[string]bool{} // Each folder could be on another file system.
	for _, near := range paths {
		if together && done[parent(near)] {
			continue
		}
		done[parent(near)] = true
		file, err := l.root.OpenFile(near, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		if together {
			err = syncFileSystem(file)
		} else {
			err = file.Sync()
		}
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (l *local) publish(partial string, p *piece) (stamp, error) {
	near, like := l.path(p.Name), ""
	if p.Replaces != "" {
		like = near
	}
	if err := l.setTimesAndMode(partial, p.Stamp, like); err != nil {
		return "", err
	}
	ours := l.stampAt(partial)
	if l.stampAt(near) != p.Replaces {
		return "", errChanged()
	}
	err := l.root.Rename(partial, near)
	// On Windows a virus scanner may hold either file for a moment.
	for tries := 0; isHeldOpen(err) && tries < 40; tries++ {
		time.Sleep(50 * time.Millisecond)
		err = l.root.Rename(partial, near)
	}
	return l.stampAt(near).ifStill(ours), err
}

// setTimesAndMode gives a file its source's time and executable bit, and otherwise the permissions of the file like.
func (l *local) setTimesAndMode(near string, source stamp, like string) error {
	if like == "" && source.executable() {
		like = near
	}
	if like != "" {
		info, err := l.root.Lstat(like)
		if err != nil {
			return err
		}
		mode := info.Mode().Perm() & 0o666
		if source.executable() {
			mode |= mode & 0o444 >> 2
		}
		if err := l.root.Chmod(near, mode); err != nil {
			return err
		}
	}
	return l.root.Chtimes(near, time.Time{}, time.Unix(0, source.mtime()))
}

func (l *local) stampAt(near string) stamp {
	info, err := l.root.Lstat(near)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return ""
	case err != nil:
		return unreadable
	}
	return stampOf(info)
}

func (l *local) apply(ctx context.Context, changes []change) ([]outcome, error) {
	outcomes := make([]outcome, len(changes))
	for i, c := range changes {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		near, err := l.change(c)
		if outcomes[i] = failure(err); err == nil {
			outcomes[i].Stamp = l.stampAt(near)
		}
		if c.Do == touch || c.Do == move {
			outcomes[i].Stamp = outcomes[i].Stamp.ifStill(c.Replaces.datedLike(c.Stamp))
		}
	}
	return outcomes, nil
}

// change returns the path that the changed thing has afterwards.
func (l *local) change(c change) (string, error) {
	near := l.path(c.Name)
	switch {
	case near == "":
		return ".", nil
	case c.Do == mkdir:
		return near, l.root.MkdirAll(near, 0o777)
	case l.stampAt(near) != c.Replaces:
		return near, errChanged()
	case c.Do == touch:
		return near, l.setTimesAndMode(near, c.Stamp, near)
	case c.Do == rename:
		return l.path(c.To), l.root.Rename(near, l.path(c.To))
	case c.Do == move:
		return l.path(c.To), l.move(near, l.path(c.To), c.Stamp)
	}
	// A folder that still holds something, such as an excluded file, stays.
	if err := l.root.Remove(near); c.Replaces != folder {
		return near, err
	}
	return near, nil
}

func (l *local) move(from, to string, source stamp) error {
	if l.stampAt(to) != "" {
		return errChanged()
	}
	err := l.root.Rename(from, to)
	if errors.Is(err, fs.ErrNotExist) && l.root.MkdirAll(path.Dir(to), 0o777) == nil {
		err = l.root.Rename(from, to)
	}
	if err != nil {
		return err
	}
	return l.setTimesAndMode(to, source, to)
}
