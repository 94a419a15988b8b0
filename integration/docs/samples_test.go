package docs

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
	"snail/internal/config"
)

func TestEveryYAMLSampleLoads(t *testing.T) {
	loaded := 0
	for _, p := range pages(t) {
		for _, sample := range p.blocksIn("yaml") {
			data := t.TempDir()
			rig.Write(t, filepath.Join(data, "hosts.yaml"), sample)
			c, err := config.Load(config.Flags{}, []string{rig.Prefix + "DATA_DIRECTORY=" + data})
			if loaded++; assert.NoError(t, err, p.name) {
				assert.NotEmpty(t, c.Names(), p.name)
			}
		}
	}
	assert.Positive(t, loaded)
}

func TestJSONSamplesParseAndTheirStepsRun(t *testing.T) {
	t.Parallel()
	m, ran := rig.Local(t).MCP("test"), 0
	for _, p := range pages(t) {
		for _, sample := range p.blocksIn("json") {
			for values := json.NewDecoder(strings.NewReader(sample)); values.More(); {
				var value rig.Object
				require.NoError(t, values.Decode(&value), p.name)
				if value["steps"] != nil {
					ran += m.Call("run_tools", sample).Int("ran")
				}
			}
		}
	}
	assert.Positive(t, ran)
}

// The page's files go into a copy of the add-on, where its own test command runs.
func TestTheAddedCommandWorks(t *testing.T) {
	t.Parallel()
	p, checkout := readPage(t, "docs/adding-a-command.md"), t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(checkout, "addon"), os.DirFS(filepath.Join(root, "addon"))))
	for _, sample := range p.blocksIn("python") {
		first, source, _ := strings.Cut(sample, "\n")
		rig.Write(t, filepath.Join(checkout, strings.TrimPrefix(first, "# ")), source)
	}
	words := strings.Fields(p.blocksIn("sh")[0])
	require.Equal(t, "blender", words[0])
	// Writing the catalog is what go generate does; it shares this Blender to save a start.
	generate := "import sys; sys.path.insert(0, 'addon'); from snail_bridge import catalog; catalog.write('new.json')"
	end := len(words) - 2
	cmd := exec.Command(
		rig.Blender(t),
		append(words[1:end:end], "--python-expr", generate, words[end], words[end+1])...)
	cmd.Dir, cmd.Env = checkout, []string{"PATH=" + rig.Path(t), "HOME=" + checkout, rig.NoDaemon}
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "Ran 2 tests")
	assert.Contains(t, rig.Read(t, filepath.Join(checkout, "new.json")), `"blender_set_light_power"`)
}
