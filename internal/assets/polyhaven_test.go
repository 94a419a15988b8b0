package assets

import (
	"crypto/md5"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/bridge"
)

// A site answers as Poly Haven's API does, from pages. One that starts with "->" redirects.
type site struct {
	*httptest.Server
	mu    sync.Mutex
	pages map[string]string
	asked []string
}

func newSite(t *testing.T) *site {
	s := &site{pages: map[string]string{}}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.asked = append(s.asked, r.URL.RequestURI())
		page, known := s.pages[r.URL.Path]
		switch target, redirects := strings.CutPrefix(page, "->"); {
		case !known:
			http.NotFound(w, r)
		case redirects:
			http.Redirect(w, r, target, http.StatusFound)
		default:
			fmt.Fprint(w, page)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *site) serve(path, page string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pages[path] = page
	return s.URL + path
}

func (s *site) takeAsked() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	asked := s.asked
	s.asked = nil
	return asked
}

// fileAt describes a file without the closing brace.
func fileAt(link, content string) string {
	return fmt.Sprintf(`{"url": %q, "md5": "%x", "size": %d`, link, md5.Sum([]byte(content)), len(content))
}

func TestPolyHavenIsSearchedHereAndItsFilesAreKeptWithTheirCredit(t *testing.T) {
	s := newSite(t)
	l := newLaptop(t, s.URL)
	dusk := fmt.Sprintf(`{"type": 0, "tags": ["sunset"], "category": "Coast & Water/Beaches", "download_count": 9,
		"authors": {"A Studio": "All"}, "thumbnail_url": %q}`, s.serve("/dusk.png", smallPNG(t)))
	s.serve(
		"/assets",
		`{"dusk": `+dusk+`, "bay": {"type": 0, "tags": ["sunset"]}, "../up": {"type": 0, "tags": ["sunset"]},
		"odd": {"type": 0, "tags": 3}, "new": {"type": 7, "tags": ["sunset"]}}`,
	)
	s.serve("/info/dusk", dusk)
	s.serve("/files/dusk", `{"hdri": {"1k": {"hdr": `+fileAt(s.serve("/dusk.hdr", redPanorama), redPanorama)+`}}}}`)

	l.search(Query{Words: "sunset"})
	assert.Empty(t, s.takeAsked())
	for _, asked := range [][]string{{"/assets", "/dusk.png"}, nil} {
		ids, found := l.search(Query{Words: "sunsets", Source: "polyhaven"})
		assert.Equal(t, []string{"polyhaven/dusk", "polyhaven/bay"}, ids)
		assert.NotNil(t, found.Sheet)
		assert.Equal(t, asked, s.takeAsked())
	}

	_, _, err := l.fetch(Request{ID: "polyhaven/dusk"})
	assert.Contains(t, bridge.Explain(err).Hint.String(), "resolutions 1k")
	request, name := Request{ID: "polyhaven/dusk", Resolution: "1K"}, "assets/polyhaven/dusk/1k/dusk_1k.hdr"
	for _, downloads := range []bool{true, false} {
		_, _, err = l.fetch(request)
		require.NoError(t, err)
		assert.Equal(t, downloads, strings.Contains(fmt.Sprint(s.takeAsked()), "/dusk.hdr"))
	}
	_, again, err := l.fetch(Request{ID: "project/" + name})
	require.NoError(t, err)
	assert.Equal(t, credit{"https://polyhaven.com/a/dusk", "A Studio", "CC0-1.0"}, again.credit)

	l.write("shot/"+name, "retouched")
	a, _, err := l.fetch(request)
	require.NoError(t, err)
	assert.Equal(t, []any{"retouched", []string{name}}, []any{l.read("shot/" + name), a.store.kept})
}

func TestPolyHavensServerIsNotTrusted(t *testing.T) {
	s, other := newSite(t), newSite(t)
	l := newLaptop(t, s.URL)
	s.serve("/info/vase", `{"type": 2}`)
	good := fileAt(s.serve("/good", "whole"), "whole")
	including := func(name string) string { return fmt.Sprintf(`%s, "include": {%q: %s}}`, good, name, good) }
	for file, kind := range map[string]bridge.Type{
		fileAt(s.serve("/other", "wholE"), "whole"):                    bridge.Corrupt,
		fileAt(s.serve("/short", "who"), "whole"):                      bridge.Corrupt,
		fileAt(s.serve("/long", "whole and more"), "whole"):            bridge.Corrupt,
		fileAt(s.URL+"/absent", "whole"):                               bridge.NotFound,
		fileAt(other.serve("/a", "whole"), "whole"):                    bridge.Forbidden,
		fileAt(s.serve("/away", "->"+other.URL+"/a"), "whole"):         bridge.Forbidden,
		fileAt("file://"+l.path("shot/notes.txt"), "whole"):            bridge.Forbidden,
		fmt.Sprintf(`{"url": "%s/good", "size": 5`, s.URL):             bridge.Forbidden,
		strings.Replace(good, `"size": 5`, `"size": 5000000000000`, 1): bridge.TooLarge,
		including("../../../../a.png"):                                 bridge.Forbidden,
		including(l.path("a.png")):                                     bridge.Forbidden,
		including(`textures\..\..\a.png`):                              bridge.Forbidden,
		including("setup.py"):                                          bridge.Forbidden,
		including("source.json"):                                       bridge.Forbidden,
	} {
		s.serve("/files/vase", `{"gltf": {"2k": {"gltf": `+file+`}}}}`)
		_, _, err := l.fetch(Request{ID: "polyhaven/vase"})
		assert.True(t, bridge.Is(err, kind), "%s: %v", file, err)
	}
	left, err := os.ReadDir(l.path("shot/assets/polyhaven/vase/2k"))
	require.NoError(t, err)
	require.Len(t, left, 1)
	assert.Equal(t, creditFile, left[0].Name())
	assert.Empty(t, other.takeAsked())

	s.takeAsked()
	_, _, err = l.fetch(Request{ID: "polyhaven/../files/vase"})
	assert.True(t, bridge.Is(err, bridge.NotFound))
	assert.Empty(t, s.takeAsked())
	s.serve("/assets", "<html>Sign in to this network</html>")
	_, err = l.Search(t.Context(), Query{Source: "polyhaven"})
	assert.True(t, bridge.Is(err, bridge.Corrupt))
}
