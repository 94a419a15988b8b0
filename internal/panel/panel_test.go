package panel

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/render"
)

func newConfig(t *testing.T) *config.Config {
	c, err := config.Load(config.Flags{}, []string{config.Prefix + "DATA_DIRECTORY=" + t.TempDir()})
	require.NoError(t, err)
	return c
}

func TestAHintsOptionsBecomeButtons(t *testing.T) {
	hint := bridge.Hintf("use %s, %s, %s or %s; or %s, %s; run %s",
		bridge.Option("overwrite"), bridge.Option("overrides.denoise", false), bridge.Option("project", "/a b"),
		bridge.Option("output"), bridge.Option("script", "/evil.py"), bridge.Option("power_off"),
		bridge.Command("up", "b"))
	assert.Equal(t, []Fix{
		{"Replace Those Files", "--overwrite"}, {"Do Not Denoise", "--denoise=false"}, {"Use a b", "--project=/a b"},
	}, fixesIn(hint))
	assert.Equal(t, `use "Replace Those Files", "Do Not Denoise", "Use a b" or --output under Flags; `+
		`or --script /evil.py under Flags, "Power Off Afterwards"; run `+"`snail up b`", word(hint))
}

func TestOnlyAVerifiedJobIsDone(t *testing.T) {
	job := render.Status{ID: "1", State: render.Finished, Total: 3, Fetched: 2}
	view := endView(job, bridge.Errorf(bridge.Conflict, "0003.png was changed"), nil)
	assert.Equal(t, []any{Warning, "Finished: 2 of 3 frames home"}, []any{view.Kind, view.Headline})
	assert.Contains(t, view.Lines, Line{Kind: Failure, Text: "0003.png was changed"})
	job.Fetched, job.Verified = 3, true
	assert.Equal(t, Done, endView(job, nil, nil).Kind)
	job.State = render.Failed
	assert.Equal(t, Failure, endView(job, nil, nil).Kind)
}

func TestOnlyThePanelsOwnCopyIsRemoved(t *testing.T) {
	c := newConfig(t)
	own, artists := c.State("panel", "a", "scene.blend"), filepath.Join(t.TempDir(), "scene.blend")
	for _, scene := range []string{own, artists} {
		require.NoError(t, config.WriteWhole(scene, nil, 0o600))
		RemoveCopy(c, scene)
	}
	assert.NoFileExists(t, own)
	assert.FileExists(t, artists)
}
