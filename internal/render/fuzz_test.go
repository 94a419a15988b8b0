package render

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"snail/bridge"
	"snail/internal/blend"
)

func compressors(t testing.TB) map[string]func([]byte) []byte {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	return map[string]func([]byte) []byte{
		"zstd": func(plain []byte) []byte { return encoder.EncodeAll(plain, nil) },
		"gzip": func(plain []byte) []byte {
			var packed bytes.Buffer
			w := gzip.NewWriter(&packed)
			_, _ = w.Write(plain) // Writing to memory cannot fail.
			w.Close()
			return packed.Bytes()
		},
	}
}

// readBlend returns what would be sent for a file of this content.
func readBlend(t *testing.T, content []byte) (version, []byte, error) {
	name := filepath.Join(t.TempDir(), "scene.blend")
	require.NoError(t, os.WriteFile(name, content, 0o600))
	b, err := blend.Open(name)
	if err != nil {
		require.True(t, bridge.Is(err, bridge.BadRequest), err)
		return 0, nil, err
	}
	defer b.Close()
	var plain bytes.Buffer
	err = copyBlocks(b, &plain, 16<<20)
	return version(b.SavedBy), plain.Bytes(), err
}

// Only a file with Blender's header is taken, it reads the same however it is compressed, and one cut short is noticed.
func FuzzBlendFiles(f *testing.F) {
	ways := compressors(f)
	for _, seed := range []string{
		string(blendOf("BLENDER-v304", 40)), string(blendOf("BLENDER17-01v0500", 40)), "BLENDER_V279", "version https://git-lfs",
	} {
		f.Add([]byte(seed), uint8(3))
		for _, compress := range ways {
			f.Add(compress([]byte(seed)), uint8(0))
		}
	}
	f.Fuzz(func(t *testing.T, content []byte, cut uint8) {
		savedBy, plain, err := readBlend(t, content)
		if err != nil {
			return
		}
		require.True(t, bytes.HasPrefix(plain, []byte("BLENDER")))
		for way, compress := range ways {
			packed := compress(plain)
			sameVersion, same, err := readBlend(t, packed)
			require.NoError(t, err, way)
			require.True(t, sameVersion == savedBy && bytes.Equal(plain, same), way)
			_, _, err = readBlend(t, compress(plain[:max(0, len(plain)-1-int(cut))]))
			require.Error(t, err, way)
			// A cut may take only the compressor's checksum.
			_, rest, err := readBlend(t, packed[:max(0, len(packed)-1-int(cut))])
			require.True(t, err != nil || bytes.Equal(plain, rest), way)
		}
	})
}
