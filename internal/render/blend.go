package render

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"snail/bridge"
	"snail/internal/render/job"
)

// A .blend is a header and then blocks, each with a head that has its code and its length.
// The header is BLENDER-v405 up to 4.x, and BLENDER17-01v0500 from 5.0.
var blendHeader = regexp.MustCompile(`^BLENDER(?:([-_])([vV])([0-9]{3})|[0-9]{2}-[0-9]{2}v([0-9]{4}))`)

// Blender starts a file with one of these blocks, none of which is large.
var firstBlocks = []string{"REND", "TEST", "GLOB"}

const maxFirstBlock = 64 << 20

// A blend is an open .blend file, read as if it were not compressed.
type blend struct {
	*bufio.Reader
	file    *os.File
	info    os.FileInfo
	decoder io.Closer // nil if the file is not compressed
	savedBy version

	headerSize, headSize int
	lengthIn             func(head []byte) int64
}

func isBlendName(name string) bool { return job.HasExtension(name, []string{".blend"}) }

func isBlend(name string) bool {
	b, err := openBlend(name)
	if err == nil {
		b.close()
	}
	return err == nil
}

func openBlend(name string) (*blend, error) {
	notBlend := bridge.Errorf(bridge.BadRequest, "%s is not a .blend file", name).
		WithHint("name a file that Blender saved; one from Git LFS or a cloud drive may only be a placeholder")
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, notBlend
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	b := &blend{Reader: bufio.NewReaderSize(file, 1<<16), file: file}
	if b.info, err = file.Stat(); err != nil {
		b.close()
		return nil, err
	}
	if b.decompress() != nil || !b.readHeader() {
		b.close()
		return nil, notBlend
	}
	return b, nil
}

func (b *blend) decompress() error {
	var decoder io.ReadCloser
	switch magic, _ := b.Peek(4); {
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		stream, err := zstd.NewReader(b.Reader)
		if err != nil {
			return err
		}
		decoder = stream.IOReadCloser()
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		stream, err := gzip.NewReader(b.Reader)
		if err != nil {
			return err
		}
		decoder = stream
	default:
		return nil
	}
	b.Reader, b.decoder = bufio.NewReaderSize(decoder, 1<<20), decoder
	return nil
}

// readHeader learns the file's version and layout, and reports whether it starts as a .blend does. It consumes nothing.
func (b *blend) readHeader() bool {
	start, _ := b.Peek(64) // Too little does not match.
	match := blendHeader.FindStringSubmatch(string(start))
	if match == nil {
		return false
	}
	number, _ := strconv.Atoi(cmp.Or(match[3], match[4])) // They are digits.
	b.savedBy, b.headerSize = version(number), len(match[0])
	var order binary.ByteOrder = binary.LittleEndian
	if match[2] == "V" {
		order = binary.BigEndian
	}
	b.lengthIn = func(head []byte) int64 { return int64(int32(order.Uint32(head[4:]))) }
	switch match[1] {
	case "_":
		b.headSize = 20
	case "-":
		b.headSize = 24
	default:
		b.headSize, b.lengthIn = 32, func(head []byte) int64 { return int64(order.Uint64(head[16:])) }
	}
	head := start[b.headerSize:]
	return len(head) >= b.headSize && slices.Contains(firstBlocks, string(head[:4])) &&
		b.lengthIn(head) <= maxFirstBlock
}

func (b *blend) close() {
	if b.decoder != nil {
		b.decoder.Close()
	}
	b.file.Close()
}
