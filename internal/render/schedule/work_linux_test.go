package schedule

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Go's coverage counters tell how many statements the scheduler runs, which no load on the machine changes.
func TestWorkGrowsLinearlyWithFrames(t *testing.T) {
	program, profile := filepath.Join(t.TempDir(), "counted"), filepath.Join(t.TempDir(), "profile")
	run := func(name string, args ...string) {
		output, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	run("go", "test", "-c", "-vet=off", "-covermode=count", "-o", program)
	statementsPerFrame := func(frames int) float64 {
		only := fmt.Sprintf("-test.bench=Schedule/^%d$", frames)
		run(program, "-test.run=^$", only, "-test.benchtime=1x", "-test.coverprofile="+profile)
		text, err := os.ReadFile(profile)
		require.NoError(t, err)
		_, blocks, _ := strings.Cut(string(text), "\n")
		statements := 0
		for block := range strings.Lines(blocks) {
			var size, runs int
			_, err := fmt.Sscan(block, new(string), &size, &runs)
			require.NoError(t, err)
			statements += size * runs
		}
		// The job is scheduled once as it is recorded, and once more as it is replayed.
		return float64(statements) / 2 / float64(frames)
	}
	few, many := statementsPerFrame(1000), statementsPerFrame(100_000)
	t.Logf("a frame takes %.0f statements of 1,000 and %.0f of 100,000", few, many)
	assert.Greater(t, few, 10.0)
	assert.Less(t, many, 1.2*few)
}
