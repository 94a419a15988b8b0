package polyhaven

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// No request is made here.
func TestOnlyLinksToPolyHavensOwnSitesAreFollowed(t *testing.T) {
	c, err := New(API, "test")
	require.NoError(t, err)
	for link, followed := range map[string]bool{
		API + "/assets":                          true,
		"https://dl.polyhaven.org/file/a.hdr":    true,
		"https://cdn.polyhaven.com/a.png?w=256":  true,
		"http://dl.polyhaven.org/a":              false,
		"https://dl.polyhaven.org:8443/a":        false,
		"https://dl.polyhaven.org.example.com/a": false,
		"https://dl.polyhaven.org@example.com/a": false,
		"https://example.com/.polyhaven.org":     false,
		"":                                       false,
	} {
		parsed, err := url.Parse(link)
		require.NoError(t, err)
		assert.Equal(t, followed, c.checkLink(parsed) == nil, link)
	}
}
