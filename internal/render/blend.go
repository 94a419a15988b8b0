package render

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"snail/bridge"
)

const (
	maxSceneBytes = 64 << 30
	unpackedLife  = 7 * 24 * time.Hour
)

// The header is BLENDER-v405 up to 4.x, and BLENDER17-01v0500 from 5.0.
var blendHeader = regexp.MustCompile(`^BLENDER(?:[-_][vV]([0-9]{3})|[0-9]{2}-[0-9]{2}[vV]([0-9]{4}))`)

// A blend is an open .blend file, read as if it were not compressed.
type blend struct {
	*bufio.Reader
	file       *os.File
	decoder    io.Closer // nil if the file is not compressed
	savedBy    version
	sourceInfo os.FileInfo
}

func openBlend(name string) (*blend, error) {
	notBlend := bridge.Errorf(bridge.BadRequest, "%s is not a .blend file", name).
		WithHint("name a file that Blender saved; one from Git LFS or a cloud drive may only be a placeholder")
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, notBlend
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	b := &blend{Reader: bufio.NewReaderSize(file, 1<<16), file: file, sourceInfo: info}
	var decoder io.ReadCloser
	if magic, _ := b.Peek(4); bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")) {
		var stream *zstd.Decoder
		if stream, err = zstd.NewReader(b.Reader); err == nil {
			decoder = stream.IOReadCloser()
		}
	} else if bytes.HasPrefix(magic, []byte("\x1f\x8b")) {
		decoder, err = gzip.NewReader(b.Reader)
	}
	if err == nil && decoder != nil {
		b.Reader, b.decoder = bufio.NewReaderSize(decoder, 1<<20), decoder
	}
	head, _ := b.Peek(17) // Too little does not match.
	match := blendHeader.FindStringSubmatch(string(head))
	if match == nil {
		b.close()
		return nil, notBlend
	}
	b.savedBy = version(numberOr(cmp.Or(match[1], match[2]), 0))
	return b, nil
}

func (b *blend) close() {
	if b.decoder != nil {
		b.decoder.Close()
	}
	b.file.Close()
}

// unpack returns the name, in the folder cache, of a decompressed copy. Compression spreads a small edit over the
// whole file, so it is this copy that is sent, and the host renders it as it is.
func (b *blend) unpack(cache string) (string, error) {
	name := path.Join(fmt.Sprintf("%.12x", sha256.Sum256([]byte(b.file.Name()))), "scene.blend")
	target := filepath.Join(cache, name)
	note, source := filepath.Join(filepath.Dir(target), "source"), identity(b.sourceInfo)
	if known, _ := os.ReadFile(note); string(known) == source && isFile(target) {
		return name, os.Chtimes(filepath.Dir(target), time.Time{}, time.Now())
	}
	pruneOlder(cache, unpackedLife)
	if err := errors.Join(os.RemoveAll(filepath.Dir(target)), os.MkdirAll(filepath.Dir(target), 0o700)); err != nil {
		return "", err
	}
	out, err := os.Create(target)
	if err != nil {
		return "", err
	}
	_, err = io.CopyN(out, b, maxSceneBytes)
	switch closed, disk := out.Close(), new(os.PathError); {
	case err == nil:
		err = bridge.Errorf(bridge.TooLarge, "%s unpacks to over %d GB", b.file.Name(), maxSceneBytes>>30)
	case errors.Is(err, io.EOF):
		err = closed
	case !errors.As(err, &disk):
		err = bridge.Errorf(bridge.Corrupt, "%s is damaged or cut short: %w", b.file.Name(), err).
			WithHint("wait until it is saved or copied in full, or go back to its .blend1")
	}
	if err != nil {
		return "", errors.Join(err, os.Remove(target))
	}
	// A file dated this very moment could be written again without its date changing.
	if time.Since(b.sourceInfo.ModTime()).Abs() < 2*time.Second {
		return name, nil
	}
	return name, os.WriteFile(note, []byte(source), 0o600)
}

func identity(info os.FileInfo) string { return fmt.Sprint(info.Size(), info.ModTime().UnixNano()) }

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
