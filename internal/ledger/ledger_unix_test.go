//go:build unix

package ledger

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFolderIsTheSameThroughALink(t *testing.T) {
	direct := newLaptop(t)
	linked := direct
	linked.frames = filepath.Join(t.TempDir(), "renders")
	require.NoError(t, os.Symlink(direct.frames, linked.frames))
	assert.Equal(t, filepath.Join(RealFolder(direct.frames), "not", "yet"), RealFolder(linked.path("not/yet")))

	ledger := direct.open()
	linked.deliver(ledger, jobOf(1, "a.blend"), "1.png", "one", 3)
	assert.Equal(t, "job1", direct.owner(ledger, "1.png"))
	assert.Equal(t, "job1", direct.owner(direct.open(), "1.png"))
}

func TestALinkToARenderIsNoFile(t *testing.T) {
	l := newLaptop(t)
	ledger, job := l.open(), jobOf(1, "a.blend")
	l.deliver(ledger, job, "1.png", "one", 3)
	require.NoError(t, os.Rename(l.path("1.png"), l.path("moved.png")))
	require.NoError(t, os.Symlink("moved.png", l.path("1.png")))
	assert.Equal(t, NotAFile, Judge(job, l.look(ledger, "1.png")))
}

func TestAChangeThatKeepsSizeAndTimeIsNoticed(t *testing.T) {
	l := newLaptop(t)
	ledger, job := l.open(), jobOf(1, "a.blend")
	l.deliver(ledger, job, "1.png", "one", 3)
	before, err := os.Stat(l.path("1.png"))
	require.NoError(t, err)
	l.write("1.png", "ONE")
	require.NoError(t, os.Chtimes(l.path("1.png"), before.ModTime(), before.ModTime()))
	assert.Equal(t, Edited, Judge(job, l.look(ledger, "1.png")))
}
