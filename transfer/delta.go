package transfer

import (
	"encoding/binary"
	"io"
	"sort"

	"snail/bridge"
)

// An op builds part of a block: so many new bytes, then length bytes from offset in the base file.
type op struct {
	new    int
	offset int64
	length int
}

// A match says that the wanted file holds, from at, the length bytes that the base holds from offset.
type match struct {
	at, offset, length int64
}

// appendMatch adds m, which starts after the others, joining it to the last one if it continues it.
func appendMatch(matches []match, m match) []match {
	if len(matches) > 0 {
		last := &matches[len(matches)-1]
		if last.at+last.length == m.at && last.offset+last.length == m.offset {
			last.length += m.length
			return matches
		}
	}
	return append(matches, m)
}

func matched(matches []match) (total int64) {
	for _, m := range matches {
		total += m.length
	}
	return total
}

// opsFor returns the ops for the length bytes from start, or nil if the base has none of them.
func opsFor(matches []match, start int64, length int) []op {
	var ops []op
	at, end := start, start+int64(length)
	first := sort.Search(len(matches), func(i int) bool { return matches[i].at+matches[i].length > start })
	for _, m := range matches[first:] {
		if m.at >= end {
			break
		}
		from, to := max(m.at, start), min(m.at+m.length, end)
		ops = append(ops, op{new: int(from - at), offset: m.offset + from - m.at, length: int(to - from)})
		at = to
	}
	if ops != nil && at < end {
		ops = append(ops, op{new: int(end - at)})
	}
	return ops
}

// newBytes is how much of a block of this length has to be sent.
func newBytes(ops []op, length int) int {
	for _, o := range ops {
		length -= o.length
	}
	return length
}

// newSpans lists where in the block those bytes are.
func newSpans(ops []op) [][2]int {
	spans, at := [][2]int{}, 0
	for _, o := range ops {
		if o.new > 0 {
			spans = append(spans, [2]int{at, at + o.new})
		}
		at += o.new + o.length
	}
	return spans
}

const opSize = 16

// appendOps encodes ops for the wire. Each offset is given as a move from where
// the base would be if the new bytes had replaced as many, which is mostly zero.
func appendOps(wire []byte, ops []op) []byte {
	var position int64
	for _, o := range ops {
		position += int64(o.new)
		if o.length == 0 {
			o.offset = position
		}
		wire = binary.LittleEndian.AppendUint32(wire, uint32(o.new))
		wire = binary.LittleEndian.AppendUint64(wire, uint64(o.offset-position))
		wire = binary.LittleEndian.AppendUint32(wire, uint32(o.length))
		position = o.offset + int64(o.length)
	}
	return wire
}

// patch builds a block from ops, the new bytes and the base.
func patch(block []byte, ops []op, fresh []byte, base io.ReaderAt) error {
	if newBytes(ops, len(block)) != len(fresh) {
		return bridge.Errorf(bridge.Corrupt, "a delta has the wrong length")
	}
	for _, o := range ops {
		copy(block, fresh[:o.new])
		block, fresh = block[o.new:], fresh[o.new:]
		if n, _ := base.ReadAt(block[:o.length], o.offset); n < o.length {
			return bridge.Errorf(bridge.Corrupt, "a delta does not fit its base")
		}
		block = block[o.length:]
	}
	return nil
}
