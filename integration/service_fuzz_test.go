package integration

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// The add-on runs in another process, so Go's fuzzer has no coverage to steer by. These tests mutate at random.
var (
	mutations    = flag.Int("mutations", 1500, "how many mutated inputs the add-on gets")
	mutationSeed = flag.Uint64("mutation-seed", 1, "chooses them")
)

// A specimen is a sound request. Those of file commands have a manifest and data.
type specimen struct {
	command, params, manifest string
	data                      []byte
}

const (
	baseContent    = "0123456789abcdefghij"
	patchedContent = "new56789"
)

func compressed(plain []byte) []byte {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(plain) // Writing to memory cannot fail.
	w.Close()
	return packed.Bytes()
}

func specimens() []specimen {
	// Three new bytes, a move of two in the base, and five bytes from there.
	delta := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64([]byte{3, 0, 0, 0}, 2), 5)
	put := func(how, piece string, size int) string {
		return fmt.Sprintf(`{"attempt": "a", %s "pieces": [{"name": "put/x", "stamp": "f %d 1 1 1", "sum": "%x", %s}]}`,
			how, size, sha256.Sum256([]byte(patchedContent)), piece)
	}
	const whole, base = `"block": 0, "length": 8`, `{"name": "base", "stamp": "f 20 1 1 1", "block": 0, "spans": [[1, 4]]}`
	known := `[""` + strings.Repeat(`, ""`, 63) + `]`
	return []specimen{
		{command: "ping", params: `{}`},
		{command: "hello", params: `{"nonce": "n"}`},
		{command: "cancel", params: `{"id": "3"}`},
		{
			command: "attach",
			params:  `{"name": "w", "about": {"instance": "i", "document": {"file": "", "unsaved": false}}}`,
		},
		{command: "journal", params: `{"agent": "a", "target": "Cube", "since": 1, "limit": 5}`},
		{command: "storage", params: `{"action": "list", "path": "files/shot", "limit": 5, "offset": 0}`},
		{command: "storage", params: `{"action": "clean", "path": "files/shot/put", "older_than_days": 0}`},
		{command: "batch_status", params: `{"id": "b", "log_lines": 1}`},
		{command: "render_job_cancel", params: `{"id": "3fa9c2d1"}`},
		{command: "job_report", params: `{"id": "3fa9c2d1", "cursor": {"seen": 1}, "revision": 0, "skip": "AQ=="}`},
		{command: "job_assign", params: `{"id": "3fa9c2d1", "add": "AQ==", "drop": ""}`},
		{command: "job_prune", params: `{"ids": ["3fa9c2d1"], "older_than_days": 0, "force": false}`},
		{command: "job_discard", params: `{"id": "3fa9c2d1", "batch": false}`},
		{command: "object_info", params: `{"name": "Cube"}`},
		{command: "run", params: `{"steps": [{"command": "list_objects", "params": {"limit": 2}}]}`},
		{command: "file_tree", manifest: `{"scope": ["", "put"], "claim": true, "level": 1, "known": ` + known + `}`},
		{
			command:  "file_tree",
			manifest: `{"area": "files", "folder": "shot", "scope": ["put"], "known": ` + known + `}`,
		},
		{command: "file_sums", manifest: `{"attempt": "a", "partial": false, "pieces": [` + base + `]}`},
		{command: "file_sign", manifest: `{"name": "base", "slice": 2048}`},
		{command: "file_get", manifest: `{"level": 4, "pieces": [` + base + `]}`},
		{"file_put", "", put("", whole, 8), []byte(patchedContent)},
		{"file_put", "", put("", whole+`, "id": "00"`, 2<<20), []byte(patchedContent)},
		{"file_put", "", put(`"zlib": true, "stride": 4,`, whole, 8), compressed([]byte("n6e7w859"))},
		{"file_put", "", put("", `"block": 0, "length": 19, "ops": 1, "base": "base"`, 8), append(delta, "new"...)},
		{command: "file_apply", manifest: `{"changes": [{"do": "mkdir", "name": "put/d", "stamp": "d"},
			{"do": "touch", "name": "base", "stamp": "x 20 5 5 5", "replaces": "f 20 1 1 1"},
			{"do": "move", "name": "base", "to": "put/b", "stamp": "f 20 5 5 5", "replaces": "f 20 1 1 1"},
			{"do": "rename", "name": "put/d", "to": "put/e", "replaces": "d"},
			{"do": "remove", "name": "put/e", "replaces": "d"}]}`},
	}
}

// A mutator makes requests that are nearly right. The paths in them lead no further than the test's own folders.
type mutator struct {
	*rand.Rand
	token string
	odd   []any
}

func newMutator(r *rig.Rig, token string) *mutator {
	m := &mutator{Rand: rand.New(rand.NewPCG(*mutationSeed, 0)), token: token}
	for _, text := range []string{
		`null`, `true`, `0`, `-1`, `-2`, `1`, `1.5`, `4294967296`, `1000000000000000`, `1e30`, `1e999`, strings.Repeat("9", 5000),
		`""`, `" "`, `"."`, `"²"`, `"\u0000"`, `"%00"`, `"%ff"`, `"\ud800"`, `"` + strings.Repeat("n", 300) + `"`, `"f"`, `"f 1 x"`,
		`"f 8 99999999999999999999999 1 1"`, `[]`, `[[]]`, `[null]`, `{}`, `[{}]`, strings.Repeat("[", 900) + strings.Repeat("]", 900),
		`".."`, `"../../outside"`, `"..%2F..%2Foutside"`, `"x/../.."`, `"link/secret"`, `"files/shot/link/secret"`,
		strconv.Quote(filepath.Join(r.Data, "outside", "secret")),
	} {
		m.odd = append(m.odd, json.RawMessage(text))
	}
	return m
}

// value replaces, drops or repeats one thing somewhere in decoded JSON.
func (m *mutator) value(v any) any {
	switch v := v.(type) {
	case map[string]any:
		if keys := slices.Sorted(maps.Keys(v)); len(keys) > 0 && m.IntN(12) > 0 {
			key := keys[m.IntN(len(keys))]
			if v[key] = m.value(v[key]); m.IntN(10) == 0 {
				delete(v, key)
			}
			return v
		}
	case []any:
		if len(v) > 0 && m.IntN(8) > 0 {
			i := m.IntN(len(v))
			if m.IntN(10) == 0 {
				return append(v, v[i])
			}
			v[i] = m.value(v[i])
			return v
		}
	}
	return m.odd[m.IntN(len(m.odd))]
}

func (m *mutator) bytes(data []byte) []byte {
	if len(data) == 0 {
		return data
	}
	data, at := slices.Clone(data), m.IntN(len(data))
	switch m.IntN(4) {
	case 0:
		return data[:at]
	case 1:
		return slices.Insert(data, at, "\n\x00\xff\"{[,"[m.IntN(7)])
	}
	data[at] ^= 1 << m.IntN(8)
	return data
}

func decoded(text string) (value any) {
	_ = json.Unmarshal([]byte(text), &value) // An empty text is nil.
	return value
}

// The part of a request that is mutated. Most often it is a value in the parameters or the manifest.
const (
	lastValue = iota + 3
	dataBytes
	manifestBytes
	envelopeValue
	streamBytes
	nothing
)

// request returns the bytes to send, a description, and whether the framing is sound, so that one answer is owed.
func (m *mutator) request(s specimen, part int) (stream []byte, about string, framed bool) {
	params, manifest, payload := decoded(s.params), decoded(s.manifest), []byte{}
	switch {
	case part <= lastValue && manifest != nil:
		manifest = m.value(manifest)
	case part <= lastValue:
		params = m.value(params)
	case part == dataBytes:
		s.data = m.bytes(s.data)
	}
	plain, _ := json.Marshal(manifest)
	if s.manifest != "" {
		if part == manifestBytes {
			plain = m.bytes(plain)
		}
		head := compressed(plain)
		params, payload = map[string]any{"manifest": len(head)}, slices.Concat(head, s.data)
	}
	var frame any = map[string]any{
		"id":         "7",
		"command":    s.command,
		"token":      m.token,
		"params":     params,
		"bytes":      len(payload),
		"deadline_s": 600,
		"agent":      "fuzzer",
		"python":     "off",
		"settled":    1,
		"project":    map[string]any{"id": "p", "name": "shot", "chosen": true},
	}
	if part == envelopeValue {
		frame = m.value(frame)
	}
	line, _ := json.Marshal(frame)
	if stream = slices.Concat(line, []byte("\n"), payload); part == streamBytes {
		stream = m.bytes(stream)
	}
	return stream, fmt.Sprintf(
		"%.700q\nmanifest %.700s, data %q",
		stream[:min(len(line), len(stream))],
		plain,
		s.data,
	), part < envelopeValue || part == nothing
}

// answers sends a stream on a connection of its own, and returns every reply.
func answers(t *testing.T, address string, stream []byte, about string) (replies []rig.Object) {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	_, err = conn.Write(stream)
	require.NoError(t, err)
	require.NoError(t, conn.(*net.TCPConn).CloseWrite())
	for r := bufio.NewReader(conn); ; {
		line, err := r.ReadBytes('\n')
		if len(line) == 0 && err == io.EOF {
			return replies
		}
		require.NoError(t, err, about)
		var reply rig.Object
		require.NoError(t, json.Unmarshal(line, &reply), about)
		_, err = r.Discard(reply.Int("bytes"))
		require.NoError(t, err, about)
		if reply["progress"] == nil {
			replies = append(replies, reply)
		}
	}
}

func peakMB(t *testing.T, pid int) int {
	peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(rig.Read(t, fmt.Sprintf("/proc/%d/status", pid)))
	kB, _ := strconv.Atoi(peak[1])
	return kB >> 10
}

func TestTheServiceOutlastsMutatedRequests(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	r.Call("scene_info")
	pid, address, all := rig.ServicePID(r.Data), fmt.Sprint("127.0.0.1:", servicePort(t, r)), specimens()
	m := newMutator(r, strings.TrimSpace(rig.Read(t, filepath.Join(r.Data, "state/token"))))
	outside, log := filepath.Join(r.Data, "outside"), filepath.Join(r.Data, "state/service.log")
	rig.Write(t, filepath.Join(outside, "secret"), "secret")
	rig.Write(t, filepath.Join(r.Twin, "base"), baseContent)
	require.NoError(t, os.Symlink(outside, filepath.Join(r.Twin, "link")))
	threads, descriptors, memory := countIn(t, pid, "task"), countIn(t, pid, "fd"), peakMB(t, pid)
	around, err := filepath.Glob(filepath.Join(r.Data, "*"))
	require.NoError(t, err)

	landed, logged := 0, len(rig.Read(t, log))
	for i := range *mutations {
		stream, about, framed := m.request(all[i%len(all)], m.IntN(nothing+1))
		replies := answers(t, address, stream, about)
		if framed {
			require.Len(t, replies, 1, about)
		}
		for _, reply := range replies {
			require.True(t, reply["ok"] == true || reply.Get("error.message") != nil, "%v\n%s", reply, about)
		}
		said := rig.Read(t, log)
		assert.NotContains(t, said[logged:], "Traceback", about)
		logged = len(said)
		// Whatever took a name has the content whose sum came with it, and no partial file outgrows its file.
		require.NoError(
			t,
			filepath.WalkDir(filepath.Dir(r.Twin), func(path string, entry fs.DirEntry, err error) error {
				if err != nil || !entry.Type().IsRegular() || path == filepath.Join(r.Twin, "base") {
					return err
				}
				if info, err := entry.Info(); err == nil && strings.HasSuffix(path, ".part") {
					assert.LessOrEqual(t, info.Size(), int64(2<<20), about)
				} else if landed++; !assert.Equal(t, patchedContent, rig.Read(t, path), about) {
					return fs.SkipAll
				}
				return os.Remove(path)
			}),
		)
	}
	assert.Positive(t, landed, "some requests must get far enough to write")
	assert.Equal(t, pid, r.Call("ping").Int("service.pid"))
	assert.Equal(t, 3, r.Call("scene_info").Int("object_count"))
	now, _ := filepath.Glob(filepath.Join(r.Data, "*"))
	beyond, _ := filepath.Glob(filepath.Join(outside, "*"))
	assert.Equal(t, []any{around, 1, "secret"}, []any{now, len(beyond), rig.Read(t, filepath.Join(outside, "secret"))})
	assert.Less(t, peakMB(t, pid), memory+32)
	rig.Eventually(t, "every thread and socket has gone", func() bool {
		return countIn(t, pid, "task") <= threads && countIn(t, pid, "fd") <= descriptors
	})
}
