package cmdline

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"snail/bridge"
)

func TestActionsAreWordedAsTheyAreTyped(t *testing.T) {
	for want, action := range map[string]bridge.Action{
		"--allow-scripts": bridge.Option("allow_scripts"),
		"--camera":        bridge.Option("cameras"),
		"--denoise=false": bridge.Option("overrides.denoise", false),
		"--device cpu":    bridge.Option("overrides.device", "cpu"),

		"`snail call --help`":                        bridge.Command("call help"),
		"`snail clients add`":                        bridge.Command("clients add"),
		"`snail down --discard --host box`":          bridge.Command("down").With(bridge.Option("discard")),
		"`snail jobs --host other`":                  bridge.Command("jobs").With(bridge.Option("host", "other")),
		"`snail jobs status 3f --log 50 --host box`": bridge.Command("jobs log", "3f"),
		"`snail up other`":                           bridge.Command("up", "other"),

		"`snail call render_settings '{\"denoise\":false,\"width\":\"...\"}' --host box`": bridge.
			Command("call", "render_settings").With(bridge.Option("denoise", false), bridge.Option("width")),

		"`snail transfer pull 'it'\\''s $a.blend' --host box`": bridge.Command("transfer pull", "it's $a.blend"),
	} {
		assert.Equal(t, want, Word(action, "box"))
	}
}

func TestOnlyOneNamedHostIsAdded(t *testing.T) {
	hint := bridge.Hintf("%s, not `snail storage`", bridge.Command("jobs"))
	assert.Equal(t, "`snail jobs --host box`, not `snail storage`", Wording("box")(hint))
	assert.Equal(t, "`snail jobs`, not `snail storage`", Wording("")(hint))
	assert.Equal(t, "`snail jobs`, not `snail storage`", Wording("a,b")(hint))
}
