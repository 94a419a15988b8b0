package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASceneThatWasSavedOnTheHostIsPointedOut(t *testing.T) {
	s := newStudio(t, "plain")
	assert.Contains(t, s.Fail("NotFound", "render", "scene")["hint"], `"scene.blend"`)
	s.Run("transfer", "push")
	assert.Empty(t, s.render("scene.blend", "--frames", "1")["findings"])

	s.Call("open_file", `{"path": "scene.blend"}`)
	s.Call("add_primitive", `{"kind": "cone"}`)
	s.Call("save_file")
	assert.Contains(t, s.Run("render", "scene.blend", "--frames", "1").Stderr.String(), "box has a newer scene.blend")
	s.Run("transfer", "pull")
	assert.Empty(t, s.render("scene.blend", "--frames", "1")["findings"])
}

func TestASceneMayNeedThousandsOfFiles(t *testing.T) {
	s := newStudio(t, "slides")
	assert.Contains(t, s.Fail("NotFound", "render", "scene.blend")["message"], "0.png is missing")
}
