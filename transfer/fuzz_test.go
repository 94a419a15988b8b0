//go:build unix

package transfer

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/adler32"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"snail/bridge"
)

// spliced reads script as edits of base: each five bytes copy a stretch of it, and add a few new bytes.
func spliced(base, script []byte) (wanted []byte) {
	for step := range slices.Chunk(script[:min(len(script)/5, 200)*5], 5) {
		from := int(binary.LittleEndian.Uint16(step)) % (len(base) + 1)
		to := min(len(base), from+int(binary.LittleEndian.Uint16(step[2:]))%4096)
		wanted = append(append(wanted, base[from:to]...), noise(int(step[4]), uint64(len(wanted)))...)
	}
	return wanted
}

// decodeDelta follows docs/protocol.md, as the host does.
func decodeDelta(wire []byte, ops int, base []byte) (block []byte) {
	fresh, position := wire[ops*opSize:], int64(0)
	for o := range slices.Chunk(wire[:ops*opSize], opSize) {
		added, copied := int64(binary.LittleEndian.Uint32(o)), int64(binary.LittleEndian.Uint32(o[12:]))
		block, fresh = append(block, fresh[:added]...), fresh[added:]
		if position += added + int64(binary.LittleEndian.Uint64(o[4:])); copied > 0 {
			block = append(block, base[position:][:copied]...)
		}
		position += copied
	}
	return block
}

// Every way to find a delta rebuilds the file, in memory and from the wire.
func FuzzDeltas(f *testing.F) {
	f.Add([]byte{}, []byte("\x00\x00\xff\x0f\x09\x00\x20\xff\x0f\x00"), uint16(0))
	f.Add(make([]byte, 3000), []byte("\x00\x00\xff\x0f\x01\x10\x00\xff\x0f\xff\x00\x10\x00\x08\x00"), uint16(700))
	f.Fuzz(func(t *testing.T, start, script []byte, split uint16) {
		base := slices.Concat(start, noise(20_000, 0), start)
		wanted := spliced(base, script)
		at := min(int(split), len(wanted))
		block := wanted[at:]
		sign := func(content []byte) signature {
			s := signature{slice: 64}
			for slice := range slices.Chunk(content[:len(content)/s.slice*s.slice], s.slice) {
				s.sums = binary.LittleEndian.AppendUint64(s.sums, sliceKey(adler32.Checksum(slice), slice))
			}
			return s
		}
		for way, ops := range map[string][]op{
			"fine":   (&differ{base: bytes.NewReader(base), size: int64(len(base))}).ops(block, int64(at)),
			"pushed": opsFor(sign(base).asBase(t.Context(), bytes.NewReader(wanted)), int64(at), len(block)),
			"pulled": opsFor(sign(wanted).asWanted(t.Context(), bytes.NewReader(base)), int64(at), len(block)),
		} {
			if ops == nil {
				continue
			}
			var fresh []byte
			for _, span := range newSpans(ops) {
				fresh = append(fresh, block[span[0]:span[1]]...)
			}
			built := make([]byte, len(block))
			require.NoError(t, patch(built, ops, fresh, bytes.NewReader(base)), way)
			require.True(t, bytes.Equal(block, built), way)
			require.True(t, bytes.Equal(block, decodeDelta(append(appendOps(nil, ops), fresh...), len(ops), base)), way)
			require.Error(t, patch(built, ops, append(fresh, 0), bytes.NewReader(base)), way)
		}
	})
}

// A pack unpacks to what went in, and no bytes unpack to more than the limit.
func FuzzPacks(f *testing.F) {
	f.Add([]byte("\x00\x00\x80\x3f\x01\x00\x80\x3f"), uint16(5000), uint16(3))
	f.Add(deflate(make([]byte, 1<<20), fast), uint16(1), uint16(60_000))
	f.Add([]byte{}, uint16(0), uint16(0))
	f.Fuzz(func(t *testing.T, data []byte, repeats, number uint16) {
		if plain, err := inflate(data, int(number)); err == nil {
			require.LessOrEqual(t, len(plain), int(number))
		}
		plain := bytes.Repeat(data, min(int(repeats), 100_000/(len(data)+1)))
		for i := 0; i < len(plain); i += len(data) {
			plain[i] = byte(i / len(data))
		}
		at := min(int(number), len(plain))
		packed, stride := pack([][]byte{plain[:at], plain[at:]}, fast)
		if packed == nil {
			return
		}
		require.Less(t, len(packed), len(plain))
		got, err := inflate(packed, len(plain))
		require.NoError(t, err)
		require.True(t, bytes.Equal(shuffle(plain, max(stride, 1)), got))
		_, err = inflate(packed[:len(packed)-1], len(plain))
		require.Error(t, err)
	})
}

// A name that passes stays in its folder, survives the wire and the record, and never merges with another unseen.
func FuzzNames(f *testing.F) {
	f.Add("a/b.png", "A/B.PNG")
	f.Add("caf\u00e9", "cafe\u0301")
	f.Add("\u03c3", "\u03c2")
	f.Add("../x", "a//b")
	f.Add("100% \xff\t\n\"", "nul.txt")
	f.Fuzz(func(t *testing.T, name, other string) {
		if !validName(name) || !validName(other) {
			return
		}
		require.True(t, filepath.IsLocal(name))
		require.Equal(t, name, filepath.Clean(name))
		wire, err := escaped(name).MarshalText()
		require.NoError(t, err)
		back, err := url.PathUnescape(string(wire))
		require.NoError(t, err)
		require.Equal(t, name, back)
		partial := partialName("salt", name)
		require.True(t, IsPartial(partial) && parent(partial) == parent(name), partial)

		var line bytes.Buffer
		w, entry := bufio.NewWriter(&line), synced{id: digest{1}, near: evil, far: folder}
		writeEntry(w, name, entry)
		require.NoError(t, w.Flush())
		r := &record{entries: map[string]synced{}}
		require.True(t, r.replay(line.String()))
		require.Equal(t, map[string]synced{name: entry}, r.entries)

		impossible, _ := checkNames(tree{name: evil, other: evil}, place{Folds: true})
		if name != other && strings.EqualFold(name, other) && !strings.Contains(name, "/") {
			require.NotEmpty(t, impossible)
		}
	})
}

// A parrot is a host that gives one manifest and one run of data in answer to each command.
type parrot map[string][2][]byte

func (p parrot) Warm(func(time.Duration) int) {}

func (p parrot) Open(context.Context, int) (*bridge.Conn, error) {
	near, far := net.Pipe()
	go func() {
		for r := bufio.NewReader(far); ; {
			var request struct {
				ID, Command string
				Bytes       int64
			}
			if line, err := r.ReadBytes('\n'); err != nil || json.Unmarshal(line, &request) != nil {
				return
			}
			_, _ = io.CopyN(io.Discard, r, request.Bytes)
			answer, known := p[request.Command]
			if !known {
				answer = p[""]
			}
			head := deflate(answer[0], fast)
			fmt.Fprintf(far, `{"id":%q,"ok":true,"result":{"manifest":%d},"bytes":%d}`+"\n%s%s",
				request.ID, len(head), len(head)+len(answer[1]), head, answer[1])
		}
	}()
	return bridge.Start(near, bridge.Hello{RTT: time.Millisecond}, ""), nil
}

// Whatever a host answers, a transfer ends, and leaves alone all that is outside the project or was never synced.
func FuzzAHostsAnswers(f *testing.F) {
	outcomes := fmt.Appendf(
		nil,
		`{"outcomes":[{"sum":"%x","length":4,"stamp":"f 4 1 1 1"}]}`,
		sha256.Sum256([]byte("evil")),
	)
	for _, listing := range []string{
		"new|f 4 1 1 1|", "mine|f 4 1 1 1|", "d|d|d/new|x 4 1 1 1|", "../outside|f 4 1 1 1|", "link/outside|f 4 1 1 1|",
		"big|f 3000000 1 1 1|", ".snail-0123456789abcdef.part|f 4 1 1 1|", ".git/config|f 4 1 1 1|",
	} {
		f.Add(listing, outcomes, []byte("evil"), false)
		f.Add(listing, outcomes, []byte("evil"), true)
	}
	f.Fuzz(func(t *testing.T, listing string, manifest, data []byte, push bool) {
		home := t.TempDir()
		kept := []string{"outside", "project/.git/config", "project/mine"}
		writeFiles(t, home, "mine", kept...)
		project := filepath.Join(home, "project")
		require.NoError(t, os.Symlink("..", filepath.Join(project, "link")))
		place := []byte(`{"place":{"path":"/twin","exists":true,"free":1000000000}}`)
		streams := NewStreams(
			parrot{"file_tree": {place, []byte(strings.ReplaceAll(listing, "|", "\x00"))}, "": {manifest, data}},
		)
		defer streams.Close()
		// Garbled answers are retried for two seconds, which would leave no time for other inputs.
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		spec := Spec{Folder: project, Record: filepath.Join(t.TempDir(), "record"), Delete: true}
		spec.Notice = func(string) { cancel() }
		if _, err := transfer(ctx, streams, spec, push); err != nil {
			require.NotEmpty(t, bridge.Explain(err).Hint)
		}
		for _, name := range kept {
			content, err := os.ReadFile(filepath.Join(home, name))
			require.NoError(t, err)
			require.Equal(t, "mine", string(content), name)
		}
		around, err := fs.Glob(os.DirFS(home), "*")
		require.NoError(t, err)
		require.Equal(t, []string{"outside", "project"}, around)
	})
}
