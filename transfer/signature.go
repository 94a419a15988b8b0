package transfer

import (
	"context"
	"encoding/binary"
	"hash/adler32"
	"hash/crc32"
	"io"
	"math/bits"

	"snail/bridge"
)

// A signature describes a file on the host by the Adler-32 and CRC-32 of each of its slices.
// Python computes those quickly but cannot search, so in both directions the search happens here.
// A false match is caught by the block's SHA-256.
type signature struct {
	slice int
	sums  []byte // eight bytes a slice
}

// sliceFor balances the signature's size against what a small edit costs.
func sliceFor(size int64) int {
	return 1 << min(max(bits.Len64(uint64(size))/2+1, 11), 18)
}

func (s signature) count() int       { return len(s.sums) / 8 }
func (s signature) key(i int) uint64 { return binary.LittleEndian.Uint64(s.sums[8*i:]) }

func sliceKey(weak uint32, slice []byte) uint64 {
	return uint64(weak) | uint64(crc32.ChecksumIEEE(slice))<<32
}

// matchBySignature finds the ranges of a file that its base at the destination already holds.
func (r *run) matchBySignature(ctx context.Context, s send) ([]match, error) {
	nearName, farName := oriented(r, s.name, s.base)
	_, farStamp := oriented(r, s.stamp, s.baseStamp)
	sig, err := r.far.sign(ctx, farName, sliceFor(farStamp.size()))
	if bridge.Is(err, bridge.Dropped) {
		return nil, err
	}
	c := cursor{project: r.near.root}
	defer c.close()
	file, openErr := r.near.open(&c, escaped(nearName))
	if openErr != nil {
		return nil, nil // Without a delta the file is sent whole, which reports whatever is wrong with it.
	}
	defer file.Close()
	sig.sums = sig.sums[:min(len(sig.sums), int(farStamp.size()/int64(sig.slice))*8)]
	if r.push {
		return sig.asBase(ctx, file), ctx.Err()
	}
	return sig.asWanted(ctx, file), ctx.Err()
}

// asBase treats the signed file as the base of wanted.
func (s signature) asBase(ctx context.Context, wanted io.ReaderAt) (matches []match) {
	s.search(ctx, wanted, func(at int64, slice int) {
		matches = appendMatch(matches, match{at: at, offset: int64(slice) * int64(s.slice), length: int64(s.slice)})
	})
	return matches
}

// asWanted treats the signed file as the one to build from base.
func (s signature) asWanted(ctx context.Context, base io.ReaderAt) (matches []match) {
	found := map[uint64]int64{}
	s.search(ctx, base, func(at int64, slice int) { found[s.key(slice)] = at })
	for i := range s.count() {
		if offset, ok := found[s.key(i)]; ok {
			matches = appendMatch(matches, match{at: int64(i) * int64(s.slice), offset: offset, length: int64(s.slice)})
		}
	}
	return matches
}

// search reports, in order and without overlap, where file holds slices of the signed file.
func (s signature) search(ctx context.Context, file io.ReaderAt, hit func(at int64, slice int)) {
	const adlerMod, filterBits = 65521, 22
	index, filter := make(map[uint64]int, s.count()), make([]uint64, 1<<filterBits/64)
	slot := func(weak uint32) uint32 { return weak * 2654435761 >> (32 - filterBits) }
	for i := s.count() - 1; i >= 0; i-- {
		index[s.key(i)] = i
		filter[slot(uint32(s.key(i)))/64] |= 1 << (slot(uint32(s.key(i))) % 64)
	}
	var leaving [256]uint32 // what a byte that leaves the window takes from the second sum
	for c := range leaving {
		leaving[c] = adlerMod - (uint32(s.slice%adlerMod)*uint32(c)+1)%adlerMod
	}
	source, next, misses := &window{file: file, size: 4*s.slice + blockSize}, 0, 0
	for at := int64(0); ctx.Err() == nil && s.count() > 0; {
		// If the two files share this stretch, a slice starts within one slice's length of here.
		data := source.from(at, 2*s.slice)
		data = data[:min(len(data), 2*s.slice)]
		if len(data) < s.slice {
			return
		}
		if next < s.count() && crc32.ChecksumIEEE(data[:s.slice]) == uint32(s.key(next)>>32) && misses == 0 {
			hit(at, next) // The usual case needs only the checksum that processors do in hardware.
			at, next = at+int64(s.slice), next+1
			continue
		}
		weak := adler32.Checksum(data[:s.slice])
		a, b, i, slice, ok := weak&0xffff, weak>>16, 0, 0, false
		for ; ; i++ {
			if weak := b<<16 | a; filter[slot(weak)/64]&(1<<(slot(weak)%64)) != 0 {
				slice, ok = index[sliceKey(weak, data[i:i+s.slice])]
				if ok {
					break
				}
			}
			if i+s.slice == len(data) {
				break
			}
			a = (a + adlerMod - uint32(data[i]) + uint32(data[i+s.slice])) % adlerMod
			b = (b + a + leaving[data[i]]) % adlerMod
		}
		if ok {
			hit(at+int64(i), slice)
			at, next, misses = at+int64(i+s.slice), slice+1, 0
			continue
		}
		// The longer nothing matches, the more is skipped, so unrelated files cost little.
		misses++
		at += int64(i+1) + int64(min(misses/16, 32)*s.slice)
	}
}

// A window reads a file through one buffer, for callers that mostly move forward.
type window struct {
	file  io.ReaderAt
	size  int
	start int64
	data  []byte
}

// from returns the bytes from offset on: at least n of them, unless the file ends or cannot be read.
func (w *window) from(offset int64, n int) []byte {
	if offset < 0 {
		return nil
	}
	if offset < w.start || offset+int64(n) > w.start+int64(len(w.data)) {
		if w.data == nil {
			w.data = make([]byte, w.size)
		}
		count, _ := w.file.ReadAt(w.data[:w.size], offset)
		w.start, w.data = offset, w.data[:count]
	}
	return w.data[offset-w.start:]
}
