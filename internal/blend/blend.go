// Package blend reads .blend files without Blender, so nothing in a file can run.
//
// Start with [Open], whose [File.Next] gives the blocks of a file, or with [Assets].
package blend

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"snail/bridge"
)

// A .blend is a header and then blocks, each with a head that has its code and its length.
// The header is BLENDER-v405 up to 4.x, and BLENDER17-01v0500 from 5.0.
var (
	header    = regexp.MustCompile(`^BLENDER(?:([-_])([vV])([0-9]{3})|[0-9]{2}-[0-9]{2}v([0-9]{4}))`)
	blockCode = regexp.MustCompile(`^[A-Z][A-Z0-9](?:[A-Z0-9]{2}|\x00\x00)|^\x00\x00[A-Z]{2}`)
)

// Blender starts a file with one of these blocks, none of which is large.
var firstBlocks = []string{"REND", "TEST", "GLOB"}

const (
	// MaxBytes is the size of the largest file that snail reads, once it is unpacked.
	MaxBytes = 64 << 30
	// End is the code of a file's last block.
	End = "ENDB"

	maxFirstBlock = 64 << 20
	// The head of a block since 5.0 has its fields in another order.
	largeHeadSize = 32
)

// A File is an open .blend, read as if it were not compressed. [File.Read] gives the body of the current block.
type File struct {
	// Disk is the file itself, and Info what it was like when it was opened.
	Disk *os.File
	Info os.FileInfo
	// Header is what comes before the first block.
	Header []byte
	// SavedBy is Blender's major version times 100 plus its minor one.
	SavedBy int

	content     *bufio.Reader
	decoder     io.Closer // nil if the file is not compressed
	order       binary.ByteOrder
	pointerSize int
	head        []byte
	unread      int64
}

// A Block is a datablock, a part of one, or a record of the file's own.
type Block struct {
	// Head is the block's head as it is stored. It is good until the next block is read.
	Head   []byte
	Code   string
	Length int64

	// address is what pointers to the block hold, and structNumber the place of its struct in the file's table.
	address      uint64
	structNumber int
}

// Open refuses a file that does not start as a .blend does.
func Open(name string) (*File, error) {
	notBlend := bridge.Errorf(bridge.BadRequest, "%s is not a .blend file", name).
		WithHint("name a file that Blender saved; one from Git LFS or a cloud drive may only be a placeholder")
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, notBlend
	}
	disk, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	f := &File{Disk: disk, content: bufio.NewReaderSize(disk, 1<<16)}
	if f.Info, err = disk.Stat(); err != nil {
		f.Close()
		return nil, err
	}
	if f.decompress() != nil || !f.readHeader() {
		f.Close()
		return nil, notBlend
	}
	return f, nil
}

func (f *File) decompress() error {
	var decoder io.ReadCloser
	switch magic, _ := f.content.Peek(4); {
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		stream, err := zstd.NewReader(f.content)
		if err != nil {
			return err
		}
		decoder = stream.IOReadCloser()
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		stream, err := gzip.NewReader(f.content)
		if err != nil {
			return err
		}
		decoder = stream
	default:
		return nil
	}
	f.content, f.decoder = bufio.NewReaderSize(decoder, 1<<20), decoder
	return nil
}

// readHeader learns the file's version and layout, and reports whether it starts as a .blend does.
func (f *File) readHeader() bool {
	start, _ := f.content.Peek(64) // Too little does not match.
	match := header.FindStringSubmatch(string(start))
	if match == nil {
		return false
	}
	f.Header = []byte(match[0])
	f.SavedBy, _ = strconv.Atoi(cmp.Or(match[3], match[4])) // They are digits.
	f.order = binary.LittleEndian
	if match[2] == "V" {
		f.order = binary.BigEndian
	}
	switch match[1] {
	case "_":
		f.pointerSize, f.head = 4, make([]byte, 20)
	case "-":
		f.pointerSize, f.head = 8, make([]byte, 24)
	default:
		f.pointerSize, f.head = 8, make([]byte, largeHeadSize)
	}
	if copy(f.head, start[len(f.Header):]) < len(f.head) {
		return false
	}
	_, _ = f.content.Discard(len(f.Header)) // It has been peeked at.
	first := f.parseHead()
	return slices.Contains(firstBlocks, first.Code) && first.Length <= maxFirstBlock
}

func (f *File) parseHead() Block {
	block := Block{Head: f.head, Code: string(f.head[:4]), address: f.pointer(f.head[8:])}
	if len(f.head) == largeHeadSize {
		block.structNumber = int(f.order.Uint32(f.head[4:]))
		block.Length = int64(f.order.Uint64(f.head[16:]))
	} else {
		block.structNumber = int(f.order.Uint32(f.head[8+f.pointerSize:]))
		block.Length = int64(int32(f.order.Uint32(f.head[4:])))
	}
	return block
}

func (f *File) pointer(stored []byte) uint64 {
	if f.pointerSize == 4 {
		return uint64(f.order.Uint32(stored))
	}
	return f.order.Uint64(stored)
}

// Next passes over what is left of the current block, and returns the next one.
func (f *File) Next() (Block, error) {
	if err := f.skipBody(); err != nil {
		return Block{}, f.Explain(err)
	}
	if _, err := io.ReadFull(f.content, f.head); err != nil {
		return Block{}, f.Explain(err)
	}
	block := f.parseHead()
	if block.Code == End {
		block.Length = 0
	}
	if block.Length < 0 || block.Length > MaxBytes || (block.Code != "DATA" && !blockCode.MatchString(block.Code)) {
		return Block{}, f.Explain(errors.New("a block is malformed"))
	}
	f.unread = block.Length
	return block, nil
}

func (f *File) skipBody() error {
	beyondBuffer := f.unread - int64(f.content.Buffered())
	if f.Compressed() || beyondBuffer <= 0 {
		_, err := f.content.Discard(int(f.unread))
		return err
	}
	_, err := f.Disk.Seek(beyondBuffer, io.SeekCurrent)
	f.content.Reset(f.Disk)
	return err
}

func (f *File) Read(p []byte) (int, error) {
	if f.unread == 0 {
		return 0, io.EOF
	}
	n, err := f.content.Read(p[:min(int64(len(p)), f.unread)])
	f.unread -= int64(n)
	return n, err
}

// Compressed reports whether the file is compressed on disk.
func (f *File) Compressed() bool { return f.decoder != nil }

// EndsWhole reports whether an uncompressed file's last bytes are its last block.
func (f *File) EndsWhole() bool {
	last := make([]byte, len(End))
	_, err := f.Disk.ReadAt(last, f.Info.Size()-int64(len(f.head)))
	return err == nil && string(last) == End
}

// Explain takes any error that is not a disk's for one in the file's content.
func (f *File) Explain(err error) error {
	if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk {
		return err
	}
	return bridge.Errorf(bridge.Corrupt, "%s is damaged or cut short: %w", f.Disk.Name(), err).
		WithHint("wait until it is saved or copied in full, or go back to its .blend1")
}

// Close closes the file.
func (f *File) Close() error {
	if f.decoder != nil {
		f.decoder.Close()
	}
	return f.Disk.Close()
}
