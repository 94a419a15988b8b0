package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// parse checks a command line as far as can be done without running it.
func parse(args ...string) error {
	cmd, rest, err := (&app{out: newOutput()}).root().Find(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

func TestUsualMistakesAreExplained(t *testing.T) {
	for line, want := range map[string]string{
		"push":                           "transfer",
		"status":                         "jobs",
		"jobs wiat":                      `did you mean "wait"?`,
		"jobs gpu1":                      "a machine is named with --host",
		"transfer psh":                   `did you mean "push"?`,
		"render a.blend --denoise false": "--denoise=false",
		"call":                           "needs COMMAND",
		"call add_light type SUN":        "one JSON object",
	} {
		assert.ErrorContains(t, parse(strings.Fields(line)...), want, line)
	}
}

func TestCommandsInAHintKeepTheHost(t *testing.T) {
	for hint, want := range map[string]string{
		"drop them with `snail down --discard`": "drop them with `snail down --discard --host box`",
		"`snail jobs` or `snail storage`":       "`snail jobs --host box` or `snail storage --host box`",
		"run `snail up other` once":             "run `snail up other` once",
		"see `snail jobs --help`":               "see `snail jobs --help`",
		"`snail clients add` makes one":         "`snail clients add` makes one",
	} {
		assert.Equal(t, want, aimedAt("box", hint))
		assert.Equal(t, hint, aimedAt("", hint))
	}
}
