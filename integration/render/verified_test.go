package render

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// These tests are about what snail says of where frames are, and about never dropping the only copy of one.

const verified = "all are verified here"

// flipByte damages a file in place, and leaves its size and its time as they were.
func flipByte(t *testing.T, path string) {
	before, err := os.Stat(path)
	require.NoError(t, err)
	content := []byte(rig.Read(t, path))
	content[len(content)/2] ^= 0xff
	rig.Write(t, path, content)
	require.NoError(t, os.Chtimes(path, before.ModTime(), before.ModTime()))
}

func TestVerifiedIsSaidOnlyWhenTrue(t *testing.T) {
	s := newShoot(t)
	s.save("red", "scene.blend")
	id := s.detach()
	s.awaitEnd(id)
	assert.NotContains(t, s.said("jobs", "status", id), verified)
	assert.Contains(t, s.obey(s.Fail("InUse", "down")["hint"]).Stdout.String(), verified)

	// Each of these is the first command to look since the damage.
	for _, dropping := range [][]string{{"jobs", "prune", id}, {"storage", "clean", "jobs/" + id}, {"down"}} {
		require.NoError(t, os.Remove(s.path("renders/0001.png")))
		s.Fail("InUse", dropping...)
		assert.Contains(t, s.said("jobs", "fetch", id), verified)
	}

	require.NoError(t, os.Remove(s.path("renders/0001.png")))
	require.NoError(t, os.Truncate(s.path("renders/0002.png"), 100))
	flipByte(t, s.path("renders/0003.png"))
	assert.Empty(t, s.Run("jobs", "prune", "--json").JSON()["removed"])
	assert.Contains(t, s.said("jobs", "status", id), "3 rendered, 0 fetched")
	assert.NotContains(t, s.Start("jobs", "fetch", id).Expect(1).Stdout.String(), verified)
	assert.Contains(t, s.said("jobs", "fetch", "--overwrite"), verified)
	s.expect("renders", three("", "red"))

	other := s.otherLaptop()
	assert.NotContains(t, other.said("jobs", "status", id), verified)
	other.Fail("InUse", "jobs", "prune", id)
	assert.Contains(t, other.said("jobs", "wait", "--host", "box"), verified)
	other.expect("renders", three("", "red"))

	require.NoError(t, os.RemoveAll(s.path("renders")))
	s.Run("down", "--force")
	assert.Contains(t, s.said("jobs", "fetch", id), verified)
	s.Run("jobs", "prune", id)
	s.expect("renders", three("", "red"))
}

func TestAResultThatIsDamagedOnTheHostNeverComesHome(t *testing.T) {
	s := newShoot(t)
	s.save("red", "scene.blend")
	id := s.detach()
	s.awaitEnd(id)
	out := filepath.Join(s.Data, "jobs", id, "out/renders")
	flipByte(t, filepath.Join(out, "0001.png"))
	require.NoError(t, os.Remove(filepath.Join(out, "0002.png")))

	for _, command := range []string{"fetch", "wait"} {
		p := s.Start("jobs", command, id)
		assert.Equal(t, 1, p.Wait(), command)
		assert.Contains(t, p.Stderr.String(), "renders/0001.png is damaged or gone on box")
		assert.NotContains(t, p.Stdout.String(), verified)
		s.expect("renders", listing{"0003.png": "red 3"})
	}
	assert.NotContains(t, s.said("jobs", "status", id), "exist only on the host")
	s.render("scene.blend", "-f", "1-2")
	s.expect("renders", three("", "red"))
	s.Run("jobs", "wait")
	s.Run("down")
}
