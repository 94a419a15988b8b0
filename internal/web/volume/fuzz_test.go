package volume

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"snail/bridge"
)

func FuzzPaths(f *testing.F) {
	for _, seed := range []string{"files/a/b.png", "files/", "files//", "jobs/../state/token", `files/a\..\b`, "state/token"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Parse(text)
		if err != nil {
			require.NotEmpty(t, bridge.Explain(err).Hint)
			return
		}
		require.Contains(t, Areas, p.Area)
		require.Equal(t, strings.TrimRight(text, "/"), p.String())
		require.True(t, fs.ValidPath(p.String()) && !strings.ContainsAny(p.Name, "\\\x00"))
	})
}

func tarOf(t testing.TB, headers ...tar.Header) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, h := range headers {
		require.NoError(t, w.WriteHeader(&h))
		_, err := w.Write(bytes.Repeat([]byte("x"), int(h.Size)))
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return archive.Bytes()
}

// mendChecksums lets a changed header past the tar reader's first check.
func mendChecksums(archive []byte) {
	for block := range slices.Chunk(archive, 512) {
		if len(block) == 512 && bytes.HasPrefix(block[257:], []byte("ustar")) {
			copy(block[148:], "        ")
			sum := 0
			for _, b := range block {
				sum += int(b)
			}
			copy(block[148:], fmt.Sprintf("%06o\x00", sum))
		}
	}
}

// An archive is refused as the sender's mistake, or else unpacks inside its folder to what tar itself would give.
func FuzzArchives(f *testing.F) {
	f.Add(tarOf(f, tar.Header{Name: "./", Typeflag: tar.TypeDir}, tar.Header{Name: "./a/b", Size: 3}))
	f.Add(tarOf(f, tar.Header{Name: "a", Size: 600}, tar.Header{Name: "b", Linkname: "a", Typeflag: tar.TypeLink}))
	f.Add(
		tarOf(f, tar.Header{Name: "up", Linkname: "..", Typeflag: tar.TypeSymlink}, tar.Header{Name: "up/x", Size: 1}),
	)
	f.Add(tarOf(f, tar.Header{Name: strings.Repeat("é/", 60) + "x", Size: 1, Format: tar.FormatPAX}))
	f.Add(
		tarOf(f, tar.Header{Name: strings.Repeat("a", 120), Size: 1, Format: tar.FormatGNU}, tar.Header{Name: "../x"}),
	)
	f.Fuzz(func(t *testing.T, archive []byte) {
		archive = slices.Clone(archive)
		mendChecksums(archive)
		c, err := scan(io.NewSectionReader(bytes.NewReader(archive), 0, int64(len(archive))))
		if err != nil {
			require.True(t, bridge.Is(err, bridge.BadRequest) || bridge.Is(err, bridge.TooLarge), err)
			return
		}
		require.LessOrEqual(t, c.bytes, maxGrowth*int64(len(archive)))
		contents, reader := map[int64][]byte{}, bytes.NewReader(archive)
		for members := tar.NewReader(reader); ; {
			if _, err := members.Next(); err != nil {
				break
			}
			offset := reader.Size() - int64(reader.Len())
			contents[offset], _ = io.ReadAll(members)
		}
		for name, m := range c.files {
			require.True(t, fs.ValidPath(name) && name != "." && !c.folders[name], name)
			require.True(t, path.Dir(name) == "." || c.folders[path.Dir(name)], name)
			require.LessOrEqual(t, m.offset+m.Size, int64(len(archive)), name)
			require.True(t, bytes.Equal(contents[m.offset], archive[m.offset:][:m.Size]), name)
		}
		for name := range c.folders {
			require.True(t, fs.ValidPath(name) && name != ".", name)
		}
	})
}
