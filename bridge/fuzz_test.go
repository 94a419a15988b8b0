package bridge

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

// Whatever a listener sends, each frame is an error, progress or a result, and takes exactly its own bytes.
func FuzzReplies(f *testing.F) {
	for _, seed := range []string{
		`{"id":"1","ok":true,"result":{"name":"Cube"},"blender":"headless","instance":"9f"}` + "\n",
		`{"id":"1","progress":{"done":1}}` + "\n" + `{"id":"1","ok":true,"bytes":3}` + "\na\nb",
		`{"id":"2","ok":false,"error":{"type":"Busy","message":"m","hint":"h","details":{"n":1}}}` + "\n",
		`{"id":"1","ok":true,"bytes":67108864}` + "\n", `{"id":"1","ok":true,"bytes":-1}` + "\n",
		`{"ok":false,"error":null,"progress":null}` + "\n", "null\n", "SSH-2.0-OpenSSH_9.2\r\n",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r := bufio.NewReaderSize(bytes.NewReader(stream), 16)
		for rest := stream; ; {
			frame, err := readReply(r)
			if err != nil {
				break
			}
			_, rest, _ = bytes.Cut(rest, []byte("\n"))
			require.True(t, bytes.Equal(rest[:frame.Bytes], frame.payload))
			rest = rest[frame.Bytes:]
			if _, err := frame.outcome(); err != nil && frame.Progress == nil {
				require.NotEmpty(t, Explain(err).Hint)
			}
		}
		runtime.ReadMemStats(&after)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(maxPayload+1<<20+200*len(stream)))

		_, err := greet(struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(stream), io.Discard}, "token")
		require.Error(t, err, "only the token's holder can answer hello")
	})
}

// No text in a request can end its line early or change the count of the bytes that follow.
func FuzzRequests(f *testing.F) {
	f.Add("ping", "me@laptop", []byte(`{"kind": "cube"}`), []byte("raw\n"))
	f.Add("a\nb", `","bytes":9,"x":"`, []byte("{\n\"a\":\r\n1}"), []byte{})
	f.Add("\xff", "\u2028", []byte(`{},"bytes":1`), []byte{0})
	f.Fuzz(func(t *testing.T, command, agent string, params, payload []byte) {
		request := Request{Command: command, Agent: agent, Params: json.RawMessage(params)}
		request.Payload = [][]byte{payload[:len(payload)/2], payload[len(payload)/2:]}
		parts, err := encodeRequest(requestFrame{ID: "7", Request: request})
		if err != nil {
			require.True(t, Is(err, BadRequest) && !json.Valid(params), err)
			return
		}
		line, rest, _ := bytes.Cut(bytes.Join(parts, nil), []byte("\n"))
		var got struct {
			ID, Command string
			Bytes       int
		}
		require.NoError(t, json.Unmarshal(line, &got))
		require.Equal(t, []any{"7", string([]rune(command)), len(payload)}, []any{got.ID, got.Command, got.Bytes})
		require.True(t, bytes.Equal(payload, rest))
	})
}
