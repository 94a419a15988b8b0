package tools

import (
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/internal/config"
)

func newFinder(t *testing.T) func(findParams) findResult {
	t.Setenv("HOME", t.TempDir())
	settings, err := config.Load(config.Flags{}, nil)
	require.NoError(t, err)
	server, err := New(settings, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	client := server.NewClient(Visitor{Agent: "test"})
	t.Cleanup(func() {
		client.Close()
		server.Hosts.Close()
	})
	return func(p findParams) findResult {
		got, err := find(t.Context(), client, p)
		require.NoError(t, err)
		return got.value.(findResult)
	}
}

func TestTheWordsAreOfTools(t *testing.T) {
	s := &Server{tools: allTools()}
	for name := range readVocabulary().Tools {
		assert.NotNil(t, s.toolNamed(name), name)
	}
}

// Each line of a file is a request, a tab, and the commands that fit it. A model wrote and labelled them from the tool
// reference alone. Do not read kept_back.tsv while you change the words or the ranking, or its score means nothing.
func TestAFittingToolIsAmongTheFirstThree(t *testing.T) {
	search := newFinder(t)
	for _, name := range []string{"tuning", "kept_back"} {
		content, err := os.ReadFile("testdata/" + name + ".tsv")
		require.NoError(t, err)
		requests, fitted, longest := 0, 0, 0
		for line := range strings.Lines(string(content)) {
			request, fitting, _ := strings.Cut(line, "\t")
			result := search(findParams{Intent: request})
			first := result.Tools[:min(len(result.Tools), 3)]
			requests++
			longest = max(longest, len(encode(result)))
			if slices.ContainsFunc(
				first,
				func(h hit) bool { return slices.Contains(strings.Fields(fitting), h.Command) },
			) {
				fitted++
			} else if name == "tuning" {
				t.Logf("%s: wanted %v, got %v", request, strings.Fields(fitting), commands(first))
			}
		}
		t.Logf("%s: %d of %d, in at most %d bytes", name, fitted, requests, longest)
		assert.GreaterOrEqual(t, fitted*100, requests*90, name)
		assert.GreaterOrEqual(t, requests, 100, name)
		assert.LessOrEqual(t, longest, 2000, name)
	}
}

func commands(hits []hit) (names []string) {
	for _, h := range hits {
		names = append(names, h.Command)
	}
	return names
}

func TestFindingTools(t *testing.T) {
	search := newFinder(t)
	for request, command := range map[string]string{
		"too grainy":    "set_cycles",
		"make it rain":  "add_particles",
		"wood material": "procedural_texture",
	} {
		assert.Contains(t, commands(search(findParams{Intent: request, Limit: 3}).Tools), command)
	}

	assert.Empty(t, search(findParams{Intent: "pizza"}).Tools)
	assert.Contains(t, search(findParams{Intent: "order a pizza"}).Hint, "no tool clearly fits")
	assert.NotContains(t, search(findParams{Intent: "make it rain"}).Hint, "no tool")

	named := search(findParams{Intent: " blender_mesh_bevel "})
	require.Len(t, named.Tools, 1)
	assert.Contains(t, named.Tools[0].Explained[0], "name* (string)")

	// Whichever tools come up, the reply is short, and it says how to call the first.
	for _, each := range allTools() {
		result := search(findParams{Intent: each.summary()})
		assert.LessOrEqual(t, len(encode(result)), 2000, each.Name)
		assert.Contains(t, commands(result.Tools), each.Name)
		if first := result.Tools[0]; first.Command == each.Name && len(Parameters(each.Command)) > 0 {
			assert.True(t, first.Listed != "" || first.Params != "" || first.Explained != nil, each.Name)
		}
	}
}
