package transfer

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/bits"
	"sync"
)

const (
	// The base is indexed by a fingerprint of this many bytes at regular steps.
	anchorLen = 32
	// A copy shorter than this costs more than its bytes.
	minCopy = 16
	// How far past a difference to look for the files to agree again in step, before asking the index.
	inStepReach = 256
)

// A differ finds fine-grained deltas against a base that is at hand. Saving a .blend rewrites
// pointers all through it, which defeats matching by slices but leaves the bytes between them in step.
// Its ops method may be called concurrently.
type differ struct {
	base io.ReaderAt
	size int64

	indexing sync.Once
	step     int64
	anchors  []uint64 // by the top bits of a fingerprint: 32 more bits of it, and its step plus one
	shift    int
	closer   io.Closer
}

func (d *differ) close() {
	if d != nil {
		d.closer.Close()
	}
}

func fingerprint(b []byte) uint64 {
	const k = 0x9E3779B97F4A7C15
	word := binary.LittleEndian.Uint64
	h := word(b) * k
	h ^= bits.RotateLeft64(word(b[8:])*k, 17)
	h ^= bits.RotateLeft64(word(b[16:])*k, 33)
	h ^= bits.RotateLeft64(word(b[24:])*k, 49)
	return (h ^ h>>32) * k
}

func (d *differ) index() {
	d.step = max(256, d.size>>21)
	width := bits.Len64(uint64(d.size/d.step)) + 1
	d.anchors, d.shift = make([]uint64, 1<<width), 64-width
	source := &window{file: d.base, size: blockSize}
	for i := int64(0); ; i++ {
		data := source.from(i*d.step, anchorLen)
		if len(data) < anchorLen {
			return
		}
		h := fingerprint(data)
		switch slot := &d.anchors[h>>d.shift]; {
		case *slot == 0 || *slot>>32 != h&0xffffffff:
			*slot = h<<32 | uint64(i+1)
		default:
			// Content that occurs twice says nothing about where in the base we are.
			*slot = h << 32
		}
	}
}

// find returns where the base holds the bytes that data starts with, if those are an anchor.
func (d *differ) find(data []byte) (int64, bool) {
	h := fingerprint(data)
	slot := d.anchors[h>>d.shift]
	return (int64(uint32(slot)) - 1) * d.step, slot>>32 == h&0xffffffff && uint32(slot) != 0
}

// ops describes block, which starts at start in its file, or returns nil if that is no shorter than the block.
func (d *differ) ops(block []byte, start int64) []op {
	var ops []op
	base := &window{file: d.base, size: 128 << 10}
	shift, done := start, 0 // block[i] is expected at shift+i in the base
	for at := 0; at+minCopy <= len(block); {
		length := commonLen(base, shift+int64(at), block[at:])
		if length < minCopy {
			var found bool
			at, shift, found = d.resume(base, block, at, done, shift)
			if !found {
				break
			}
			length = commonLen(base, shift+int64(at), block[at:])
			if length < minCopy {
				at += anchorLen
				continue
			}
		}
		ops = append(ops, op{new: at - done, offset: shift + int64(at), length: length})
		at += length
		done = at
	}
	if done < len(block) {
		ops = append(ops, op{new: len(block) - done})
	}
	if newBytes(ops, len(block))+len(ops)*opSize >= len(block) {
		return nil
	}
	return ops
}

// resume finds the next place from at where block and the base agree, and the shift there.
func (d *differ) resume(base *window, block []byte, at, done int, shift int64) (int, int64, bool) {
	ahead := base.from(shift+int64(at), inStepReach)
	for i, run := 0, 0; i < min(len(ahead), len(block)-at, inStepReach); i++ {
		run++
		if ahead[i] != block[at+i] {
			run = 0
		} else if run == minCopy {
			return at + i + 1 - run, shift, true
		}
	}
	d.indexing.Do(d.index)
	for i := at; i+anchorLen <= len(block); i++ {
		offset, ok := d.find(block[i:])
		if ok && commonLen(base, offset, block[i:i+anchorLen]) == anchorLen {
			return i - agreementBefore(base, offset, block[done:i]), offset - int64(i), true
		}
	}
	return 0, 0, false
}

// agreementBefore is how far back from the end of data it agrees with the base before offset, allowing for short gaps.
func agreementBefore(base *window, offset int64, data []byte) (length int) {
	reach := int(min(int64(len(data)), offset, 32<<10))
	before := base.from(offset-int64(reach), reach)
	if len(before) < reach {
		return 0
	}
	run := 0
	for back := 1; back <= reach && back-length <= inStepReach; back++ {
		run++
		if before[reach-back] != data[len(data)-back] {
			run = 0
		} else if run >= minCopy || run == back {
			length = back
		}
	}
	return length
}

// commonLen is how many of data's first bytes the base has at offset.
func commonLen(base *window, offset int64, data []byte) int {
	n := 0
	for n < len(data) {
		have := base.from(offset+int64(n), 1)
		have = have[:min(len(have), len(data)-n, 1024)]
		if len(have) == 0 {
			break
		}
		if !bytes.Equal(have, data[n:n+len(have)]) {
			for i := 0; have[i] == data[n]; i++ {
				n++
			}
			break
		}
		n += len(have)
	}
	return n
}
