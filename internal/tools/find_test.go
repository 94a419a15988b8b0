package tools

import (
	"log/slog"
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
	client := server.NewClient("test", nil)
	t.Cleanup(func() {
		client.Close()
		server.Close()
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

	none := search(findParams{Intent: "order a pizza"})
	assert.Empty(t, none.Tools)
	assert.Contains(t, none.Hint, "no tool fits")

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
