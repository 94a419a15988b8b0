package host

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/internal/ledger"
	"snail/transfer"
)

func TestOnlyRendersAreLookedUpInTheTwin(t *testing.T) {
	a := arbiter{ledger: ledger.Open(t.TempDir()), project: t.TempDir()}
	var files []transfer.Difference
	for _, name := range []string{"texture.png", "frame.png", "among renders.png"} {
		require.NoError(t, os.WriteFile(filepath.Join(a.project, name), []byte(name), 0o600))
		files = append(files, transfer.Difference{Path: transfer.Path{Near: name, Far: name}})
	}
	files[2].FarRenders = true
	frame := filepath.Join(a.project, "frame.png")
	content, err := transfer.Identify(frame)
	require.NoError(t, err)
	require.NoError(
		t,
		a.ledger.Record(ledger.Origin{Job: "a"}, []ledger.File{{Path: frame, ID: content.ID, Stamp: content.Near}}),
	)

	for push, want := range map[bool][]string{true: {"frame.png"}, false: {"frame.png", "among renders.png"}} {
		pairs, err := a.lookHere(push, files)
		require.NoError(t, err)
		var names []string
		for _, p := range pairs {
			names = append(names, p.name)
		}
		assert.Equal(t, want, names)

		// The arbiter has no host, so it could not answer this by asking one.
		rulings, err := a.arbitrate(t.Context(), push, files[:1])
		require.NoError(t, err)
		assert.Empty(t, rulings)
	}
}
