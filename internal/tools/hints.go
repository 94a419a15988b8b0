package tools

import (
	"encoding/json"
	"regexp"
	"strings"
)

// Hints are written once, in the command line's words. These tables give the same advice in the tools' words.
// What no tool can do, such as --project or `snail up`, stays as it is, for the client to pass on to its user.
var (
	renderParameters = map[string]string{
		"--allow-scripts": "allow_scripts: true",
		"--camera":        "cameras",
		"--denoise=false": "overrides.denoise: false",
		"--device cpu":    `overrides.device: "CPU"`,
		"--engine cycles": `overrides.engine: "CYCLES"`,
		"--engine":        "overrides.engine",
		"--layer":         "layers",
		"--output":        "output",
		"--size":          "overrides.width and overrides.height",
		"--video=false":   "overrides.video: false",
	}
	toolWords = map[string]string{
		"--delete":             "delete: true",
		"--overwrite":          "overwrite: true",
		"`snail call --help`":  "find_tool",
		"`snail jobs`":         "blender_render_job_status",
		"`snail storage`":      "blender_storage",
		"`snail storage list`": "blender_storage",
	}

	hintField = regexp.MustCompile(`"hint":"(?:[^"\\]|\\.)*"`)
	// A flag inside a quoted command is part of that command, and so is one that is to be added "to that".
	cliWords = regexp.MustCompile("`[^`]*`|--accept [a-z]+|--[a-z-]+(?:=[a-z]+| cpu| cycles| to that)?")
	jobLog   = regexp.MustCompile("^`snail jobs status \\S+ --log ([0-9]+)`$")
	pullOne  = regexp.MustCompile("^`snail transfer pull( [^-].*)?`$")
)

// inToolWords rewrites every hint in a compact JSON result, however deep: findings and failed steps have them too.
func inToolWords(result []byte) []byte {
	const key = `"hint":`
	return hintField.ReplaceAllFunc(result, func(field []byte) []byte {
		var hint string
		if json.Unmarshal(field[len(key):], &hint) != nil || toolHint(hint) == hint {
			return field
		}
		encoded, _ := json.Marshal(toolHint(hint)) // A string always encodes.
		return append([]byte(key), encoded...)
	})
}

func toolHint(hint string) string {
	whose := ""
	hint = cliWords.ReplaceAllStringFunc(hint, func(words string) string {
		parameter := renderParameters[words]
		if check, ok := strings.CutPrefix(words, "--accept "); ok {
			parameter = `accept: ["` + check + `"]`
		}
		switch {
		case parameter != "":
			whose = " (see blender_render_job's parameters)"
			return parameter
		case toolWords[words] != "":
			return toolWords[words]
		case pullOne.MatchString(words):
			return "blender_download"
		}
		return jobLog.ReplaceAllString(words, "blender_render_job_status with log_lines: $1")
	})
	return hint + whose
}
