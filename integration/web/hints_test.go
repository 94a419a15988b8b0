package web

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"snail/integration/rig"
)

func TestHintsOverHTTPAreWorded(t *testing.T) {
	t.Parallel()
	s := serve(rig.Local(t))

	refused := s.do(http.MethodGet, "/raw/files/a", bearer("no such key"), "")
	assert.Equal(t, "whoever runs the server makes keys with `snail clients add`", refused.json(t).Get("error.hint"))

	page := s.do(http.MethodGet, "/", http.Header{"Origin": {"https://other.example"}}, "")
	assert.Contains(t, page.text, "start it with --public-url</p>")

	failed := s.tool(token, "open_file", map[string]any{"path": "none.blend"})
	assert.Equal(t, "send it first, with blender_upload", failed.Get("error.hint"))
}
