package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"snail/transfer"
)

// parse checks a command line as far as can be done without running it.
func parse(args ...string) error {
	cmd, rest, err := (&app{out: newOutput()}).root().Find(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return cmd.FlagErrorFunc()(cmd, err)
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
		"render a.blend --format mp4":    "give --video",
		"render a.blend --frame 2":       "did you mean --frames?",
		"jobs --hots gpu1":               "did you mean --host?",
		"up a b":                         "at most one HOST",
		"call blender_upload":            "`snail transfer push`",
		"call ping --timeout soon":       "such as 90s",
		"jobs prune --older-than 2w":     "a number of days",
		"call":                           "needs COMMAND",
		"call add_light type SUN":        "one JSON object",
	} {
		assert.ErrorContains(t, parse(strings.Fields(line)...), want, line)
	}
}

func TestBackupsDoNotCrowdOutOtherSkippedFiles(t *testing.T) {
	skipped := []transfer.Remark{{Path: "a.blend1", Reason: "a backup"}, {Path: "link", Reason: "a link"}}
	assert.Equal(t, []string{"a.blend1 (a backup)", "link (a link)"}, foldSkipped(skipped, false))
	for _, name := range []string{"b.blend1", "c.blend1", "d.blend1"} {
		skipped = append(skipped, transfer.Remark{Path: name, Reason: "a backup"})
	}
	assert.Equal(t, []string{"a.blend1 and 3 more (a backup)", "link (a link)"}, foldSkipped(skipped, false))
	assert.Len(t, foldSkipped(skipped, true), 5)
}

func TestTimesAreReadAsPeopleWriteThem(t *testing.T) {
	var wait duration
	var age days
	assert.NoError(t, wait.Set("30"))
	assert.NoError(t, age.Set("2d"))
	assert.EqualValues(t, 30*time.Second, wait)
	assert.EqualValues(t, 2, age)
	assert.Error(t, age.Set("-1"))
}
