package render

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/bridge"
	"snail/internal/blend"
)

// block is one block of a file with this header, with a head that claims a length.
func block(header, code string, claimed int, body []byte) []byte {
	head := []byte(code)
	switch {
	case len(header) > 12:
		head = binary.LittleEndian.AppendUint64(append(head, make([]byte, 12)...), uint64(claimed))
		head = append(head, make([]byte, 8)...)
	case header[7] == '_':
		head = append(binary.BigEndian.AppendUint32(head, uint32(claimed)), make([]byte, 12)...)
	default:
		head = append(binary.LittleEndian.AppendUint32(head, uint32(claimed)), make([]byte, 16)...)
	}
	return append(head, body...)
}

func blendOf(header string, size int) []byte {
	return slices.Concat([]byte(header), block(header, "REND", 4, []byte("tiny")),
		block(header, "OB\x00\x00", size, bytes.Repeat([]byte("s"), size)), block(header, "ENDB", 0, nil))
}

// copyOf copies the file at path into cache, and returns the copy's path and what lets go of it.
func copyOf(path, cache string) (copied string, release func(), err error) {
	b, err := blend.Open(path)
	if err != nil {
		return "", nil, err
	}
	defer b.Close()
	name, lock, err := copyScene(b, cache, b.Disk.Name())
	return filepath.Join(cache, name), func() { lock.Close() }, err
}

func bytesIn(t *testing.T, folder string) (total int64) {
	require.NoError(t, filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return err
	}))
	return total
}

func TestHeadersAndCompression(t *testing.T) {
	for header, want := range map[string]string{"BLENDER-v304": "3.4", "BLENDER_V279": "2.79", "BLENDER17-01v0501": "5.1"} {
		plain := blendOf(header, 5000)
		// Blender writes several frames, and a skippable one that holds its seek table.
		frames := slices.Concat(
			zstd.EncodeTo(nil, plain[:9]), zstd.EncodeTo(nil, plain[9:]), []byte("\x5e\x2a\x4d\x18\x01\x00\x00\x00x"))
		for _, content := range [][]byte{plain, compressors(t)["gzip"](plain), frames} {
			path := write(t, filepath.Join(t.TempDir(), "a.blend"), content)
			copied, release, err := copyOf(path, t.TempDir())
			require.NoError(t, err, header)
			release()
			unpacked, err := os.ReadFile(copied)
			require.NoError(t, err)
			assert.Equal(t, plain, unpacked)
			savedBy, _, err := readBlend(t, content)
			require.NoError(t, err)
			assert.Equal(t, want, savedBy.String())
		}
	}
}

func TestASmallFileCannotUnpackToFillTheDisk(t *testing.T) {
	const header = "BLENDER-v405"
	zeros, first := make([]byte, 8<<20), block(header, "REND", 4, []byte("tiny"))
	for kind, plain := range map[bridge.Type][]byte{
		bridge.BadRequest: slices.Concat([]byte(header), zeros),
		bridge.Corrupt:    slices.Concat([]byte(header), first, zeros),
	} {
		cache := t.TempDir()
		_, _, err := copyOf(write(t, filepath.Join(t.TempDir(), "a.blend"), zstd.EncodeTo(nil, plain)), cache)
		assert.True(t, bridge.Is(err, kind), "%s: %v", kind, err)
		assert.Zero(t, bytesIn(t, cache))
	}

	b, err := blend.Open(write(t, filepath.Join(t.TempDir(), "a.blend"), zstd.EncodeTo(nil, blendOf(header, 1<<20))))
	require.NoError(t, err)
	defer b.Close()
	var out strings.Builder
	assert.True(t, bridge.Is(copyBlocks(b, &out, 1<<19), bridge.DiskFull))
	assert.Less(t, out.Len(), 100, "the block that does not fit is refused at its head")
}

func TestACopyStaysWhileAJobIsSendingIt(t *testing.T) {
	cache, path := t.TempDir(), filepath.Join(t.TempDir(), "a.blend")
	version := func(size int) (string, func()) {
		copied, release, err := copyOf(write(t, path, blendOf("BLENDER-v405", size)), cache)
		require.NoError(t, err)
		return copied, release
	}
	first, releaseFirst := version(100)
	second, releaseSecond := version(200)
	held, err := os.ReadFile(first)
	require.NoError(t, err)
	assert.Equal(t, blendOf("BLENDER-v405", 100), held)

	releaseFirst()
	releaseSecond()
	third, releaseThird := version(300)
	defer releaseThird()
	assert.NoFileExists(t, first)
	assert.NoFileExists(t, second)
	assert.FileExists(t, third)
}
