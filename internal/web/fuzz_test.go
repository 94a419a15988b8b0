package web

import (
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"snail/internal/config"
	"snail/internal/keys"
)

// A link opens the request that it was made for, and no change to its text opens any other.
func FuzzLinks(f *testing.F) {
	f.Add("/raw/files/a b.png", "gpu1", uint16(0), uint8(0), "")
	f.Add("/raw/files/a?b#c%2F", "", uint16(5), uint8(1), "x")
	f.Add("/raw/files/\xff\"", "a&overwrite=1", uint16(999), uint8(0), "&overwrite=1")
	f.Add("/raw/files/a", "gpu1", uint16(13), uint8(0), "host=gpu2&")
	known := []keys.Key{keys.New("a", "1", nil), keys.New("b", "2", nil)}
	s := &server{signer: signer("secret"), settings: config.HTTP{LinkLife: time.Hour}}
	f.Fuzz(func(t *testing.T, path, host string, at uint16, cut uint8, insert string) {
		path, query := "/raw/"+path, url.Values{"host": {host}}
		opens := func(method, text string) (purpose []string, key keys.Key, err error) {
			u, err := url.ParseRequestURI(text)
			if err == nil {
				purpose = linkPurpose(method, u.Path, u.Query())
				key, err = s.signer.holder(known, u.Query().Get("link"), purpose...)
			}
			return purpose, key, err
		}
		text := s.link(known[1], "PUT", path, query)
		_, key, err := opens("PUT", text)
		require.NoError(t, err, text)
		require.Equal(t, "b", key.Name)
		_, _, err = opens("DELETE", text)
		require.Error(t, err)

		from := min(int(at), len(text))
		altered := text[:from] + insert + text[min(from+int(cut), len(text)):]
		if purpose, key, err := opens("PUT", altered); err == nil {
			require.True(t, key.Name == "b" && slices.Equal(purpose, []string{"link", "PUT", path, host, ""}), altered)
		}
	})
}
