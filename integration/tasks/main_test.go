// Package tasks has what an artist asks of an AI client, done through the official MCP client with Python off.
// Each task must fit a small budget of calls and tokens, and is checked by reading the result back.
package tasks

import (
	"cmp"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

const (
	maxCalls  = 10
	maxTokens = 5000
)

// tokenizer is OpenAI's o200k_base, which is public. Other makers' counts differ somewhat.
var tokenizer = sync.OnceValues(func() (*tiktoken.Tiktoken, error) {
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	return tiktoken.GetEncoding("o200k_base")
})

// A task counts the calls of one piece of work, and the tokens of their parameters and of their replies' text.
type task struct {
	// client is for checks afterwards, which do not count.
	client *rig.MCP

	t             *testing.T
	calls, tokens int
	// picture is the last one that a reply showed.
	picture image.Image
}

// begin starts a client with the default tool list. The test fails if the task goes over its budget.
func begin(t *testing.T, r *rig.Rig) *task {
	work := &task{client: r.MCP("artist"), t: t}
	t.Cleanup(func() {
		t.Logf("%d calls, %d tokens", work.calls, work.tokens)
		assert.LessOrEqual(t, work.calls, maxCalls, "calls")
		assert.LessOrEqual(t, work.tokens, maxTokens, "tokens")
	})
	return work
}

// call calls a tool, which must succeed.
func (w *task) call(tool, params string) rig.Object {
	w.t.Helper()
	value, result := w.client.Try(tool, params)
	require.False(w.t, result.IsError, "%s %s: %v", tool, params, value)
	w.calls++
	w.count(tool + params)
	for i, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			w.count(content.Text)
		case *mcp.ImageContent:
			w.look(content, i)
		}
	}
	return value
}

// find asks find_tool in an artist's words, as a client must for a tool that is not in its list.
// The reply must name each of the commands.
func (w *task) find(intent string, commands ...string) {
	w.t.Helper()
	found, _ := w.call("find_tool", fmt.Sprintf(`{"intent": %q}`, intent))["tools"].([]any)
	var names []string
	for _, hit := range found {
		names = append(names, hit.(map[string]any)["command"].(string))
	}
	assert.Subset(w.t, names, commands, "find_tool: %s", intent)
}

func (w *task) count(text string) {
	encoding, err := tokenizer()
	require.NoError(w.t, err)
	w.tokens += len(encoding.EncodeOrdinary(text))
}

// look decodes a picture. SNAIL_TEST_KEEP names a folder that keeps it.
func (w *task) look(content *mcp.ImageContent, index int) {
	picture, format, err := image.Decode(strings.NewReader(string(content.Data)))
	require.NoError(w.t, err)
	w.picture = picture
	name := fmt.Sprintf("%s-%d-%d.%s", w.t.Name(), w.calls, index, format)
	rig.Write(w.t, filepath.Join(cmp.Or(os.Getenv("SNAIL_TEST_KEEP"), w.t.TempDir()), name), content.Data)
}
