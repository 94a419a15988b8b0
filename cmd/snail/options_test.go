package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/internal/render/job"
)

// An option is declared once. Its flag, and the tool's parameter of its path, must set the same field.
func TestEachOptionsFlagAndParameterAgree(t *testing.T) {
	for _, field := range new(job.Options).Fields() {
		if field.Flag == "" || field.Flag == sizeFlag {
			continue
		}
		text, value := "7", `7`
		switch field.Value.Interface().(type) {
		case bool, *bool:
			text, value = "true", `true`
		case string, *string:
			value = `"7"`
		case []string:
			value = `["7"]`
		}
		var byFlag job.Options
		flags := pflag.NewFlagSet("render", pflag.ContinueOnError)
		declareOptions(flags, &byFlag)
		require.NoError(t, flags.Parse([]string{"--" + field.Flag + "=" + text}))

		params := `{"` + strings.ReplaceAll(field.Path, ".", `": {"`) + `": ` + value
		params += strings.Repeat("}", 1+strings.Count(field.Path, "."))
		byTool, err := job.DecodeOptions("render_job", json.RawMessage(params))
		require.NoError(t, err)
		assert.Equal(t, byTool, byFlag, field.Path)
		assert.NotZero(t, byTool, field.Path)
	}
}

func TestEachFlagsHelpReadsAsAPhrase(t *testing.T) {
	for _, field := range new(job.Options).Fields() {
		assert.NotRegexp(t, `\.$|^blender`, flagHelp(field), field.Path)
	}
}
