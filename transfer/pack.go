package transfer

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/zlib"
)

// An effort is how much processor time a byte saved on the link is worth.
type effort int

const (
	none effort = iota
	fast
	hard
)

// farLevel is the zlib level for the host, whose compressor is several times slower than this one.
func (e effort) farLevel() int { return [...]int{none: 0, fast: 1, hard: 4}[e] }

// A deflater writes zlib, because that is what every Blender's Python can read.
type deflater struct {
	writer *zlib.Writer
	packed bytes.Buffer
}

var deflaters [hard + 1]sync.Pool

func deflate(plain []byte, e effort) []byte {
	d, ok := deflaters[e].Get().(*deflater)
	if !ok {
		d = new(deflater)
		d.writer, _ = zlib.NewWriterLevel(&d.packed, [...]int{fast: 1, hard: 7}[e])
	}
	defer deflaters[e].Put(d)
	d.packed.Reset()
	d.writer.Reset(&d.packed)
	_, _ = d.writer.Write(plain) // Writing to memory cannot fail.
	d.writer.Close()
	return bytes.Clone(d.packed.Bytes())
}

func inflate(packed []byte, limit int) ([]byte, error) {
	r, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	plain := bytes.NewBuffer(make([]byte, 0, min(limit, 4*len(packed))+bytes.MinRead))
	_, err = plain.ReadFrom(io.LimitReader(r, int64(limit)+1))
	if plain.Len() > limit {
		return nil, errors.New("it unpacks to more than was asked for")
	}
	return plain.Bytes(), err
}

// strides are the record sizes of Blender's arrays: floats and ints, pairs, vectors, and vectors with flags.
var strides = []int{4, 8, 12, 16}

// shuffle groups every stride-th byte, which brings together the parts of numbers that change slowly.
func shuffle(plain []byte, stride int) []byte {
	grouped, n := make([]byte, len(plain)), 0
	for first := range stride {
		for i := first; i < len(plain); i += stride {
			grouped[n] = plain[i]
			n++
		}
	}
	return grouped
}

// pack compresses parts, or returns nil if samples of them do not shrink.
func pack(parts [][]byte, e effort) (packed []byte, stride int) {
	if e == none {
		return nil, 0
	}
	plain := parts[0]
	if len(parts) > 1 {
		plain = bytes.Join(parts, nil)
	}
	const samples, sampleLen = 4, 48 * 100 // Every stride divides 48, so the samples stay in phase.
	sample := plain
	if gap := len(plain) / samples / 48 * 48; gap > sampleLen {
		sample = nil
		for i := range samples {
			sample = append(sample, plain[i*gap+gap/96*48:][:min(sampleLen, gap/96*48)]...)
		}
	}
	best := len(deflate(sample, fast))
	for _, candidate := range strides {
		if size := len(deflate(shuffle(sample, candidate), fast)); size < best*9/10 {
			best, stride = size, candidate
		}
		if best > len(sample)*97/100 {
			return nil, 0
		}
	}
	if stride > 0 {
		plain = shuffle(plain, stride)
	}
	if len(plain) < blockSize/4 {
		e = hard // A few bytes fewer can save a round trip of TCP's slow start.
	}
	packed = deflate(plain, e)
	if len(packed) >= len(plain) {
		return nil, 0
	}
	return packed, stride
}
