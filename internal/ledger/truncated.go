package ledger

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"image"
	_ "image/jpeg" // For image.Decode.
	_ "image/png"
	"io"
	"os"
)

const (
	pngEnd  = "IEND\xaeB`\x82"
	jpegEnd = "\xff\xd9"
)

// isTruncated reports whether a file is surely no whole picture: an empty placeholder, or a PNG, JPEG or OpenEXR file that
// was cut short. It may then be replaced, so one that cannot be read or judged is none.
func isTruncated(path string, size int64) bool {
	if size < 16 {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, tail := make([]byte, 8), make([]byte, 8)
	if _, err := file.ReadAt(head, 0); err != nil {
		return false
	}
	if _, err := file.ReadAt(tail, size-8); err != nil {
		return false
	}
	switch {
	case bytes.HasPrefix(head, []byte("v/1\x01")):
		return exrIsCut(file, size, head[5]&0x10 != 0, head[5]&0x02 != 0)
	case string(tail) == pngEnd || bytes.HasSuffix(tail, []byte(jpegEnd)):
		return false
	case bytes.HasPrefix(head, []byte("\x89PNG")) || bytes.HasPrefix(head, []byte("\xff\xd8")):
		_, _, err := image.Decode(file) // Some programs write more after a picture's end.
		return err != nil
	}
	return false
}

// exrIsCut reports whether the table of chunks, which is filled in last, has a gap or leads past the file's end.
func exrIsCut(file *os.File, size int64, multipart, tiled bool) bool {
	content := io.NewSectionReader(file, 8, size-8)
	header := bufio.NewReader(content)
	for skipEXRHeader(header) > 0 && multipart {
	}
	read, _ := content.Seek(0, io.SeekCurrent) // It only does sums.
	at := 8 + read - int64(header.Buffered())
	if at >= size {
		return true
	}
	first, last := size, int64(0)
	for ; at < first; at += 8 {
		var offset int64
		if binary.Read(header, binary.LittleEndian, &offset) != nil || offset <= 0 {
			return true
		}
		first, last = min(first, offset), max(last, offset)
	}
	// A chunk has its part's number, one coordinate or a tile's four, and then its length.
	lengthAt := last + 4
	if multipart {
		lengthAt += 4
	}
	if tiled {
		lengthAt += 12
	}
	var length uint32
	err := binary.Read(io.NewSectionReader(file, lengthAt, 4), binary.LittleEndian, &length)
	return err != nil || lengthAt+4+int64(length) > size
}

// skipEXRHeader reads past the attributes of one part, and counts them.
func skipEXRHeader(header *bufio.Reader) (attributes int) {
	for ; ; attributes++ {
		name, err := header.ReadSlice(0)
		if err != nil || len(name) == 1 {
			return attributes
		}
		var length int32
		_, _ = header.ReadSlice(0) // Its type. After an error here or below, the next read fails too.
		_ = binary.Read(header, binary.LittleEndian, &length)
		_, _ = header.Discard(int(length))
	}
}
