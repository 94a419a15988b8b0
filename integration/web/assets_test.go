package web

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"snail/integration/rig"
)

func TestVisitorsUseTheServersAssetLibraries(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	const triangle = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
	rig.Write(t, filepath.Join(r.Home, "studio", "sail.obj"), triangle)
	rig.Write(t, filepath.Join(r.Project, "private.obj"), triangle)
	rig.Write(t, filepath.Join(r.Data, "hosts.yaml"), "asset_libraries: {studio: ~/studio}")
	s := serve(r, "--skills", "io")
	reader, sail := s.key("reader", "read"), map[string]any{"id": "studio/sail.obj"}

	found := s.tool(reader, "search_assets", map[string]any{})
	assert.Equal(t, []any{map[string]any{"id": "studio/sail.obj", "kind": "model"}}, found["assets"], "%v", found)
	assert.Equal(t, "sail", s.tool(token, "add_asset", sail).Get("added.object"))
	assert.Equal(t, triangle, rig.Read(t, filepath.Join(r.Data, "files", "assets", "studio", "sail.obj")))
	assert.NoDirExists(t, filepath.Join(r.Project, "assets"))
}
