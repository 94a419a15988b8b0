package render

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/bridge"
)

func TestAMisnamedSceneGetsTheLikelyOne(t *testing.T) {
	project := t.TempDir()
	require.NoError(t, os.CopyFS(project, fstest.MapFS{"shots/sh010/sh010.blend": {}}))
	require.NoError(t, requireScene(project, "shots/sh010/sh010.blend"))
	for file, hint := range map[string]string{
		"shots/sh010/sh01.blend": `did you mean "shots/sh010/sh010.blend"?`,
		"sh010.blend":            `did you mean "shots/sh010/sh010.blend"?`,
		"sh010":                  `did you mean "shots/sh010/sh010.blend"?`,
		"shots/sh010":            `such as "shots/sh010/sh010.blend"`,
		"gpu1":                   "a machine goes in host",
		"titles.blend":           "if it was saved on the host",
	} {
		assert.Contains(t, bridge.Explain(requireScene(project, file)).Hint.String(), hint, file)
	}
}
