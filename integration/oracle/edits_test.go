package oracle

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

var (
	seed  = flag.Int("seed", 1, "of the random edits")
	edits = flag.Int("edits", 300, "how many random edits to make")
)

func TestNoEditLeavesAStaleFrame(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	for crashes := 0; ; crashes++ {
		blender := rig.Build("5.2").Python(t, "--python", "edits.py", fmt.Sprint(*seed), fmt.Sprint(*edits), folder)
		output, err := blender.CombinedOutput()
		if err == nil {
			break
		}
		exit, _ := errors.AsType[*exec.ExitError](err)
		require.True(t, exit != nil && !exit.Exited(), "%v\n%s", err, output)
		require.Less(t, crashes, 1+*edits/20, "too many edits crash Blender")
		latest, _ := os.ReadFile(filepath.Join(folder, "latest")) // There is none before the first edit.
		t.Logf("Blender crashed at or after %s", latest)
	}

	ways := map[string]int{}
	for line := range strings.Lines(rig.Read(t, filepath.Join(folder, "report.jsonl"))) {
		var outcome struct {
			Edit  string
			Ways  []string
			Stale []int
		}
		require.NoError(t, json.Unmarshal([]byte(line), &outcome))
		assert.Empty(t, outcome.Stale, "%s: %v", outcome.Edit, outcome.Ways)
		for _, way := range outcome.Ways {
			ways[way]++
		}
	}
	t.Log("frames:", ways)
	for _, way := range []string{"rendered", "held", "reused", "kept"} {
		assert.Greater(t, ways[way], *edits/10, "too few frames were %s for that to be tested", way)
	}
}
