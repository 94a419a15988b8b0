package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

func TestRenamedFilesAreMovedNotCopied(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		for name, content := range map[string]string{"a": "one", "deep/b": "two", "twin": "one", "edited": "six"} {
			rig.Write(t, w.from("old/"+name), content)
		}
		w.cost()
		before, err := os.Stat(filepath.Join(w.dest, "old/deep/b"))
		require.NoError(t, err)

		require.NoError(t, os.Rename(w.from("old"), w.from("new")))
		require.NoError(t, os.Rename(w.from("new/twin"), w.from("other name")))
		require.NoError(t, os.Chmod(w.from("new/a"), 0o755))
		rig.Write(t, w.from("new/edited"), "ten")
		planned := w.Run("transfer", w.verb, "--delete", "--json", "--dry-run").JSON()
		done := w.Run("transfer", w.verb, "--delete", "--json").JSON()

		sameTree(t, w.source, w.dest)
		assert.Equal(t, []any{"new/a", "new/deep/b", "new/edited", "other name"}, done["copied"])
		assert.Equal(t, done["copied"], planned["copied"])
		assert.Equal(t, done["deleted"], planned["deleted"])
		after, err := os.Stat(filepath.Join(w.dest, "new/deep/b"))
		require.NoError(t, err)
		assert.True(t, os.SameFile(before, after))

		rig.Write(t, w.from("new/deep/b"), "a moved file counts as synced")
		w.cost()
		sameTree(t, w.source, w.dest)
	})
}

func TestThousandsOfFilesAreDeleted(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		rig.Write(t, w.from("stays"), "here")
		for i := range 2100 {
			rig.Write(t, w.from(fmt.Sprintf("many/%d/%d", i%3, i)), "")
		}
		w.copy()
		require.NoError(t, os.RemoveAll(w.from("many")))
		assert.Len(t, w.copy("--delete", "--delete-most")["deleted"], 2100+4)
		sameTree(t, w.source, w.dest)
	})
}
