package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"

	"snail/addon"
)

func TestOnlyABuildOfTheTagHasTheBareNumber(t *testing.T) {
	number := addon.Version()
	assert.Regexp(t, `^\d+\.\d+\.\d+(-[\w.]+)?$`, number)
	checkout := []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789ab"}}
	for module, want := range map[string]string{
		"v" + number:                         number,
		"v" + number + "+dirty":              number + "+dev.0123456",
		"v0.0.0-20270102100000-0123456789ab": number + "+dev.0123456",
	} {
		got := describe(&debug.BuildInfo{Main: debug.Module{Version: module}, Settings: checkout})
		assert.Equal(t, want, got.Version)
		assert.Equal(t, "0123456789ab", got.Commit)
	}
	assert.Equal(t, number+"+dev", describe(&debug.BuildInfo{Main: debug.Module{Version: "(devel)"}}).Version)
}
