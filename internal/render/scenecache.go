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
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gofrs/flock"

	"snail/bridge"
	"snail/internal/blend"
	"snail/internal/config"
	"snail/internal/render/job"
	"snail/transfer"
)

// The cache of scenes has a folder for each .blend, with an uncompressed copy of it. Compression spreads a small edit
// over the whole file, so it is the copy that is sent. A copy never changes: another version gets another name.

const (
	copyLife = 7 * 24 * time.Hour
	// A copy leaves this much of the disk free.
	spareBytes = 64 << 20
)

// copyScene returns the name of the file's copy in the folder cache, and a lock that keeps the copy there.
// The copy takes the place of earlier ones of the scene, which is a path.
func copyScene(b *blend.File, cache, scene string) (name string, lock io.Closer, err error) {
	folderName := fmt.Sprintf("%.12x", sha256.Sum256([]byte(scene)))
	folder, stamp := filepath.Join(cache, folderName), transfer.Stamp(b.Info)
	// A file dated this very moment could be written again without its date changing.
	if time.Since(b.Info.ModTime()).Abs() < 2*time.Second {
		stamp += rand.Text()
	}
	target := filepath.Join(folder, fmt.Sprintf("%.8x.blend", sha256.Sum256([]byte(stamp))))
	if filepath.Dir(b.Disk.Name()) == folder { // A retry reads the copy itself.
		target = b.Disk.Name()
	}
	config.RemoveOlder(cache, copyLife)
	inUse, err := holdFolder(folder, target)
	if err != nil {
		return "", nil, err
	}
	if !isFile(target) {
		err = writeCopy(b, target)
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

func writeCopy(b *blend.File, target string) error {
	out, err := os.CreateTemp(filepath.Dir(target), "part")
	if err != nil {
		return err
	}
	defer os.Remove(out.Name()) //nolint:errcheck // It is gone after the rename.
	buffered := bufio.NewWriterSize(out, 1<<20)
	err = copyBlocks(b, buffered, transfer.FreeBytes(filepath.Dir(target))-spareBytes)
	err = errors.Join(err, buffered.Flush(), out.Close())
	if now, statErr := b.Disk.Stat(); statErr == nil && !isSameWrite(b.Info, now) {
		return bridge.Errorf(bridge.Changed, "%s changed while it was being read", b.Disk.Name())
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

// copyBlocks copies block by block, so that a small file that is no .blend inside cannot unpack to fill the disk.
func copyBlocks(b *blend.File, out io.Writer, room int64) error {
	if _, err := out.Write(b.Header); err != nil {
		return err
	}
	for size := int64(len(b.Header)); ; {
		block, err := b.Next()
		if err != nil {
			return err
		}
		size += int64(len(block.Head)) + block.Length
		if err := checkRoom(b, size, room); err != nil {
			return err
		}
		if _, err := out.Write(block.Head); err != nil || block.Code == blend.End {
			return err
		}
		if _, err := io.CopyN(out, b, block.Length); err != nil {
			return b.Explain(err)
		}
	}
}

// checkEnd finds an uncompressed file that is cut short. Only one that does not end in its last block is read through.
func checkEnd(b *blend.File) error {
	if b.EndsWhole() {
		return nil
	}
	return copyBlocks(b, io.Discard, blend.MaxBytes)
}

func checkRoom(b *blend.File, size, room int64) error {
	if size > blend.MaxBytes {
		return bridge.Errorf(bridge.TooLarge, "%s unpacks to over %d GB", b.Disk.Name(), blend.MaxBytes>>30)
	}
	if size > room {
		free, spare := humanize.Bytes(uint64(max(0, room+spareBytes))), humanize.Bytes(spareBytes)
		const tooLittle = "the disk of this machine has %s free, too little for a copy of %s and %s to spare"
		return bridge.Errorf(bridge.DiskFull, tooLittle, free, b.Disk.Name(), spare).
			WithHint("free some space on the disk of snail's data directory")
	}
	return nil
}

func isBlendName(name string) bool { return job.HasExtension(name, []string{".blend"}) }

func isBlend(name string) bool {
	b, err := blend.Open(name)
	if err == nil {
		b.Close()
	}
	return err == nil
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}
