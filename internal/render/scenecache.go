package render

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"

	"snail/bridge"
	"snail/transfer"
)

// The cache of scenes has a folder for each .blend, with an uncompressed copy of it. Compression spreads a small edit
// over the whole file, so it is the copy that is sent. A copy never changes: another version gets another name.

const (
	maxSceneBytes = 64 << 30
	copyLife      = 7 * 24 * time.Hour
	// A copy leaves this much of the disk free.
	spareBytes = 64 << 20
)

// copyTo returns the name of the file's copy in the folder cache, and a lock that keeps the copy there.
// The copy takes the place of earlier ones of the scene, which is a path.
func (b *blend) copyTo(cache, scene string) (name string, lock io.Closer, err error) {
	folderName := fmt.Sprintf("%.12x", sha256.Sum256([]byte(scene)))
	folder, stamp := filepath.Join(cache, folderName), transfer.Stamp(b.info)
	// A file dated this very moment could be written again without its date changing.
	if time.Since(b.info.ModTime()).Abs() < 2*time.Second {
		stamp += rand.Text()
	}
	target := filepath.Join(folder, fmt.Sprintf("%.8x.blend", sha256.Sum256([]byte(stamp))))
	pruneOlder(cache, copyLife)
	inUse, err := holdFolder(folder, target)
	if err != nil {
		return "", nil, err
	}
	if !isFile(target) {
		err = b.writeCopy(target)
	}
	if err != nil {
		inUse.Close()
		return "", nil, err
	}
	return path.Join(folderName, filepath.Base(target)), inUse, nil
}

// holdFolder takes a shared lock on a scene's folder. If nobody else has one, it first removes all copies but one.
func holdFolder(folder, keep string) (*flock.Flock, error) {
	if err := errors.Join(os.MkdirAll(folder, 0o700), os.Chtimes(folder, time.Time{}, time.Now())); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	if alone, _ := lock.TryLock(); alone {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if other := filepath.Join(folder, entry.Name()); other != keep && other != lock.Path() {
				_ = os.Remove(other) // It is tried again the next time.
			}
		}
		lock.Close()
	}
	return lock, lock.RLock()
}

func (b *blend) writeCopy(target string) error {
	out, err := os.CreateTemp(filepath.Dir(target), "part")
	if err != nil {
		return err
	}
	defer os.Remove(out.Name()) //nolint:errcheck // It is gone after the rename.
	buffered := bufio.NewWriterSize(out, 1<<20)
	err = b.copyBlocks(buffered, transfer.FreeBytes(filepath.Dir(target))-spareBytes)
	err = errors.Join(err, buffered.Flush(), out.Close())
	if now, statErr := b.file.Stat(); statErr == nil && !isSameWrite(b.info, now) {
		return bridge.Errorf(bridge.Changed, "%s changed while it was being read", b.file.Name())
	}
	if err != nil {
		return err
	}
	return os.Rename(out.Name(), target)
}

// isSameWrite holds for a file that Blender has meanwhile renamed to .blend1, which leaves its content alone.
func isSameWrite(before, now fs.FileInfo) bool {
	return before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}

var blockCode = regexp.MustCompile(`^[A-Z][A-Z0-9](?:[A-Z0-9]{2}|\x00\x00)|^\x00\x00[A-Z]{2}`)

// copyBlocks copies block by block, so that a small file that is no .blend inside cannot unpack to fill the disk.
func (b *blend) copyBlocks(out io.Writer, room int64) error {
	head, length := make([]byte, b.headSize), int64(b.headerSize)
	for written := int64(0); ; {
		written += length + int64(len(head))
		if err := b.checkRoom(written, room); err != nil {
			return err
		}
		if _, err := io.CopyN(out, b, length); err != nil {
			return b.explain(err)
		}
		if _, err := io.ReadFull(b, head); err != nil {
			return b.explain(err)
		}
		if _, err := out.Write(head); err != nil || string(head[:4]) == "ENDB" {
			return err
		}
		length = b.lengthIn(head)
		if length < 0 || length > maxSceneBytes || (string(head[:4]) != "DATA" && !blockCode.Match(head[:4])) {
			return b.explain(errors.New("a block is malformed"))
		}
	}
}

// checkEnd finds an uncompressed file that is cut short. Only one that does not end in its last block is read through.
func (b *blend) checkEnd() error {
	last := make([]byte, 4)
	if _, err := b.file.ReadAt(last, b.info.Size()-int64(b.headSize)); err == nil && string(last) == "ENDB" {
		return nil
	}
	return b.copyBlocks(io.Discard, maxSceneBytes)
}

func (b *blend) checkRoom(size, room int64) error {
	if size > maxSceneBytes {
		return bridge.Errorf(bridge.TooLarge, "%s unpacks to over %d GB", b.file.Name(), maxSceneBytes>>30)
	}
	if size > room {
		free, spare := humanize.Bytes(uint64(max(0, room+spareBytes))), humanize.Bytes(spareBytes)
		return bridge.Errorf(
			bridge.DiskFull,
			"the disk of this machine has %s free, too little for a copy of %s and %s to spare",
			free,
			b.file.Name(),
			spare,
		).
			WithHint("free some space on the disk of snail's data directory")
	}
	return nil
}

// explain takes any error that is not a disk's for one in the file's content.
func (b *blend) explain(err error) error {
	if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk {
		return err
	}
	return bridge.Errorf(bridge.Corrupt, "%s is damaged or cut short: %w", b.file.Name(), err).
		WithHint("wait until it is saved or copied in full, or go back to its .blend1")
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// pruneOlder clears a cache. What cannot be removed is tried again the next time.
func pruneOlder(folder string, life time.Duration) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > life {
			_ = os.RemoveAll(filepath.Join(folder, entry.Name()))
		}
	}
}
