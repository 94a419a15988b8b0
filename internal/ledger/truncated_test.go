package ledger

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// exr is an OpenEXR file's outline: one attribute, the table of two chunks, and those.
func exr() []byte {
	file := []byte("v/1\x01\x02\x00\x00\x00" + "compression\x00compression\x00\x01\x00\x00\x00\x00" + "\x00")
	const chunk = "\x00\x00\x00\x00" + "\x06\x00\x00\x00" + "pixels"
	first := uint64(len(file) + 16)
	file = binary.LittleEndian.AppendUint64(file, first)
	file = binary.LittleEndian.AppendUint64(file, first+uint64(len(chunk)))
	return append(file, chunk+chunk...)
}

func TestEveryCutOfAPictureIsTruncatedAndNoWholeFileIs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "frame")
	judge := func(content []byte) bool {
		require.NoError(t, os.WriteFile(path, content, 0o600))
		return isTruncated(path, int64(len(content)))
	}
	var asPNG, asJPEG bytes.Buffer
	picture := image.NewGray(image.Rect(0, 0, 9, 9))
	require.NoError(t, png.Encode(&asPNG, picture))
	require.NoError(t, jpeg.Encode(&asJPEG, picture, nil))
	for name, whole := range map[string][]byte{"PNG": asPNG.Bytes(), "JPEG": asJPEG.Bytes(), "EXR": exr()} {
		for length := range len(whole) {
			assert.True(t, judge(whole[:length]), "%d of the %d bytes of the %s", length, len(whole), name)
		}
		assert.False(t, judge(whole), name)
		assert.False(t, judge(append(whole, "what another program has added"...)), name)
	}
	assert.False(t, judge([]byte("a format that snail cannot judge")))
}
