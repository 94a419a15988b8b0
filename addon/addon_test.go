//go:build unix

package addon_test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/addon"
	"snail/integration/rig"
)

// The tests in the tests folder run inside every Blender.
func TestCommandsInBlender(t *testing.T) {
	t.Parallel()
	builds := []rig.Build{rig.Executable}
	for _, version := range addon.TestedBlenders() {
		builds = append(builds, rig.Build(version))
	}
	for _, build := range builds {
		t.Run(string(build), func(t *testing.T) {
			t.Parallel()
			output := build.Script(t, "import runpy; runpy.run_path('tests/run.py')")
			ran := regexp.MustCompile(`Ran \d+ tests.*`).FindString(output)
			require.NotEmpty(t, ran)
			t.Log(ran)
		})
	}
}

// The runner in Blender excuses the commands that need the service or a window, so a test elsewhere must call each.
func TestExcusedCommandsAreTestedElsewhere(t *testing.T) {
	var tests string
	for _, pattern := range []string{"*_test.go", "*/*_test.go", "ts/*.mjs"} {
		paths, err := filepath.Glob("../integration/" + pattern)
		require.NoError(t, err)
		for _, path := range paths {
			tests += rig.Read(t, path)
		}
	}
	for name := range strings.FieldsSeq(rig.Read(t, "tests/elsewhere.txt")) {
		command := addon.Find(name)
		require.NotEmpty(t, command.Name, "%s is no command", name)
		assert.True(
			t,
			strings.Contains(tests, `"`+name+`"`) || strings.Contains(tests, `"`+command.Tool+`"`),
			"no test calls %s",
			name,
		)
	}
}

func TestTheCatalogIsCurrent(t *testing.T) {
	t.Parallel()
	fresh := filepath.Join(t.TempDir(), "catalog.json")
	rig.Script(
		t,
		"import sys; sys.path.insert(0, '.'); from snail_bridge import catalog; catalog.write(sys.argv[-1])",
		fresh,
	)
	require.True(t, rig.Read(t, fresh) == rig.Read(t, "catalog.json"), "run `go generate ./addon`")
}

func TestEveryToolAndParameterIsDescribed(t *testing.T) {
	for _, command := range addon.Catalog() {
		var schema struct {
			Properties map[string]struct{ Description string }
		}
		require.NoError(t, json.Unmarshal(command.Params, &schema))
		assert.NotEmpty(t, command.Description, command.Name)
		for name, parameter := range schema.Properties {
			assert.Regexp(t, `^[a-z][a-z0-9_]*$`, name)
			assert.True(t, parameter.Description != "" || command.Skill == "", "%s.%s", command.Name, name)
		}
	}
}
