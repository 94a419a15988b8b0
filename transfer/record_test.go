package transfer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"snail/bridge"
)

func TestARecordReadsBackWhatWasNotedEvenIfTorn(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		path := filepath.Join(folder, "record")
		require.NoError(t, os.RemoveAll(path))
		r, err := openRecord(t.Context(), path, nil)
		require.NoError(t, err)
		names := rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, 8), 1, 4).Draw(t, "names")
		for range rapid.IntRange(0, 30).Draw(t, "notes") {
			name, id := string(rapid.SampledFrom(names).Draw(t, "name")), digest{rapid.Byte().Draw(t, "id")}
			switch rapid.IntRange(0, 3).Draw(t, "kind") {
			case 0:
				r.set(name, synced{id: id, near: "f 1 2 3 4", far: "x 1 2 5 6"})
			case 1:
				r.offer(name, offer{id, rapid.Bool().Draw(t, "pushed")})
			case 2:
				r.forget(name)
			case 3:
				r.adopt(name)
			}
		}
		fmt.Fprint(r.log, rapid.SampledFrom([]string{"", "=\t\"torn", "\x00\x00\x00"}).Draw(t, "tail"))
		require.NoError(t, r.close())
		for range 2 {
			again, err := openRecord(t.Context(), path, nil)
			require.NoError(t, err)
			require.Equal(t, r.entries, again.entries)
			require.Equal(t, r.twinID, again.twinID)
			require.NoError(t, again.close())
		}
	})
}

func TestRecordVersions(t *testing.T) {
	folder := t.TempDir()
	writeFiles(t, folder, "snail sync 1\n=\t\"a\\tb\"\t"+strings.Repeat("01", 32)+"\tf 1 2 3 4\tf 1 2 5 6\n", "one")
	r, err := openRecord(t.Context(), filepath.Join(folder, "one"), nil)
	require.NoError(t, err)
	assert.Equal(t, stamp("f 1 2 5 6"), r.get("a\tb").far)
	require.NoError(t, r.close())

	writeFiles(t, folder, "snail sync 2\n", "two")
	_, err = openRecord(t.Context(), filepath.Join(folder, "two"), nil)
	assert.True(t, bridge.Is(err, bridge.Unsupported))
}

func TestAStalePartialFileExpires(t *testing.T) {
	project, written := t.TempDir(), time.Now()
	partial := partialName("", "big")
	writeFiles(t, project, "half", partial)
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(written.Add(partialLife - time.Hour)))
		assert.Empty(t, syncedFiles(t, project))
		assert.FileExists(t, filepath.Join(project, partial))
		time.Sleep(2 * time.Hour)
		assert.Empty(t, syncedFiles(t, project))
		assert.NoFileExists(t, filepath.Join(project, partial))
	})
}
