package ledger

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"snail/bridge"
	"snail/transfer"
)

// A laptop has a ledger's directory, and a folder of frames.
type laptop struct {
	t                 require.TestingT
	directory, frames string
}

func newLaptop(t *testing.T) laptop { return laptop{t, t.TempDir(), t.TempDir()} }

func (l laptop) open() *Ledger           { return Open(l.directory) }
func (l laptop) path(name string) string { return filepath.Join(l.frames, name) }
func (l laptop) log() string             { return newBook(l.directory, RealFolder(l.frames)).path }

func (l laptop) readLog() []byte {
	text, err := os.ReadFile(l.log())
	require.NoError(l.t, err)
	return text
}

func (l laptop) file(name, content string) File {
	return File{Path: l.path(name), ID: sha256.Sum256([]byte(content)), Size: int64(len(content))}
}

func stampAt(path string) string {
	info, err := os.Lstat(path)
	if err != nil {
		return ""
	}
	return transfer.Stamp(info)
}

// write changes a file in place. It goes on until the file system's clock has ticked, which no person is quicker than.
func (l laptop) write(name, content string) {
	require.NoError(l.t, os.WriteFile(l.path(name), []byte(content), 0o600))
	for first := stampAt(l.path(name)); stampAt(l.path(name)) == first; {
		require.NoError(l.t, os.WriteFile(l.path(name), []byte(content), 0o600))
	}
}

// deliver takes the first so many of a delivery's three steps.
func (l laptop) deliver(ledger *Ledger, job Origin, name, content string, steps int) {
	file := l.file(name, content)
	require.NoError(l.t, ledger.Announce(job, []File{file}))
	if steps > 1 {
		l.write(name, content)
	}
	if steps > 2 {
		file.Stamp = stampAt(file.Path)
		require.NoError(l.t, ledger.Record(job, []File{file}))
	}
}

func (l laptop) look(ledger *Ledger, name string) Occupant {
	found, err := ledger.Look([]string{l.path(name)})
	require.NoError(l.t, err)
	return found[0]
}

// owner is the job whose untouched file this is, if it is any's.
func (l laptop) owner(ledger *Ledger, name string) string {
	if found := l.look(ledger, name); found.Untouched {
		return found.Origin.Job
	}
	return ""
}

// compact repeats one entry until the log is rewritten.
func (l laptop) compact(ledger *Ledger) {
	repeats := make([]File, 1100)
	for i := range repeats {
		repeats[i] = l.file("repeated.png", "x")
	}
	require.NoError(l.t, ledger.Record(jobOf(0, "a.blend"), repeats))
	long := len(l.readLog())
	require.NoError(l.t, ledger.Record(jobOf(0, "a.blend"), repeats[:1]))
	require.Less(l.t, len(l.readLog()), long/4)
}

func TestAFileIsAJobsOnlyWhileItHoldsItsBytes(t *testing.T) {
	l := newLaptop(t)
	ledger, job := l.open(), jobOf(1, "a.blend")
	assert.Equal(t, Free, Judge(job, l.look(ledger, "1.png")))
	l.write("1.png", "mine!")
	assert.Equal(t, UsersFile, Judge(job, l.look(ledger, "1.png")))
	assert.Equal(t, Occupant{}, l.look(ledger, "1.png/below.png"))

	l.deliver(ledger, job, "1.png", "frame", 3)
	assert.Equal(t, Delivered, Judge(job, l.look(ledger, "1.png")))
	for _, content := range []string{"FRAME", "fra", ""} {
		l.write("1.png", content)
		assert.Equal(t, Edited, Judge(job, l.look(ledger, "1.png")), content)
		l.write("1.png", "frame")
		assert.Equal(t, Delivered, Judge(job, l.look(ledger, "1.png")), "it was restored")
	}
	require.NoError(t, os.Remove(l.path("1.png")))
	assert.Equal(t, Free, Judge(job, l.look(ledger, "1.png")))
	require.NoError(t, os.Mkdir(l.path("1.png"), 0o700))
	assert.Equal(t, NotAFile, Judge(job, l.look(ledger, "1.png")))
}

func TestTheLatestFewRendersOfANameAreRemembered(t *testing.T) {
	l := newLaptop(t)
	ledger := l.open()
	var want []Render
	for order := range maxHistory + 1 {
		content := fmt.Sprint("version ", order)
		l.deliver(ledger, jobOf(order, "a.blend"), "1.png", content, 3)
		want = append(want, Render{l.file("1.png", content).ID, jobOf(order, "a.blend")})
	}
	l.compact(ledger)
	history, err := l.open().History([]string{l.path("1.png"), l.path("2.png")})
	require.NoError(t, err)
	assert.Equal(t, [][]Render{want[1:], nil}, history)
	l.write("1.png", "version 1")
	assert.Equal(t, "job1", l.owner(ledger, "1.png"))
}

func TestAFileThatJobsRenderedAlikeIsTheLatestKnownOnes(t *testing.T) {
	l := newLaptop(t)
	ledger := l.open()
	for _, job := range []Origin{jobOf(2, "a.blend"), jobOf(3, ""), jobOf(1, "a.blend")} {
		l.deliver(ledger, job, "1.png", "black", 3)
	}
	assert.Equal(t, "job2", l.owner(ledger, "1.png"))
}

func TestImportedFilesAreKnownToTheNextProcess(t *testing.T) {
	l := newLaptop(t)
	l.write("1.png", "one")
	l.write("2.png", "two")
	require.NoError(t, l.open().Import(map[Origin][]File{
		jobOf(1, "a.blend"): {l.file("1.png", "one")},
		jobOf(2, "a.blend"): {l.file("2.png", "two")},
	}))
	assert.Equal(t, "job1", l.owner(l.open(), "1.png"))
	assert.Equal(t, "job2", l.owner(l.open(), "2.png"))
}

func TestLookKnowsWhoseFileItIsWhateverHasHappened(t *testing.T) {
	tempDir := t.TempDir
	rapid.Check(t, func(t *rapid.T) {
		l := laptop{t, tempDir(), tempDir()}
		ledgers, owners := []*Ledger{l.open(), l.open()}, map[string]string{"1.png": "", "2.png": ""}
		for order := range rapid.IntRange(1, maxHistory).Draw(t, "events") {
			process, name := rapid.IntRange(0, 1).Draw(t, "process"), rapid.StringMatching(`[12]\.png`).Draw(t, "name")
			switch steps := rapid.IntRange(0, 3).Draw(t, "steps before a crash"); steps {
			case 0:
				l.write(name, "retouched")
				owners[name] = ""
			case 1:
				l.deliver(ledgers[process], jobOf(order, "a.blend"), name, fmt.Sprint("version ", order), steps)
			default:
				l.deliver(ledgers[process], jobOf(order, "a.blend"), name, fmt.Sprint("version ", order), steps)
				owners[name] = fmt.Sprint("job", order)
			}
			switch rapid.IntRange(0, 9).Draw(t, "then") {
			case 0, 1, 2:
				ledgers[process] = l.open()
			case 3:
				l.compact(ledgers[process])
			case 4, 5:
				require.Equal(t, owners[name], l.owner(ledgers[1-process], name))
			}
		}
		for _, ledger := range append(ledgers, l.open()) {
			for name, want := range owners {
				require.Equal(t, want, l.owner(ledger, name))
			}
		}
	})
}

func TestALineThatIsCutAnywhereLosesNoEarlierOne(t *testing.T) {
	l := newLaptop(t)
	l.deliver(l.open(), jobOf(1, "a.blend"), "1.png", "one", 3)
	before := len(l.readLog())
	l.deliver(l.open(), jobOf(2, "a long name of a file.blend"), "2.png", "two", 2)
	whole := l.readLog()
	l.write("3.png", "three")
	third := l.file("3.png", "three")
	third.Stamp = stampAt(third.Path)
	for length := before; length < len(whole); length++ {
		require.NoError(t, os.WriteFile(l.log(), whole[:length], 0o600))
		require.Empty(t, l.owner(l.open(), "2.png"))
		require.NoError(t, l.open().Record(jobOf(3, "a.blend"), []File{third}))
		ledger := l.open()
		require.Equal(t, "job1", l.owner(ledger, "1.png"))
		require.Equal(t, "job3", l.owner(ledger, "3.png"))
	}
}

// A file system may give a new log the very inode that an earlier one had. Writing over the old one stands for that.
func TestAProcessNoticesThatTheLogWasRewritten(t *testing.T) {
	l := newLaptop(t)
	waiting, busy := l.open(), l.open()
	l.deliver(waiting, jobOf(1, "a.blend"), "1.png", "one", 3)
	inode := l.log() + ".kept"
	require.NoError(t, os.Link(l.log(), inode))
	for order := 2; order < 6; order++ {
		l.deliver(busy, jobOf(order, "b.blend"), "2.png", fmt.Sprint(order), 3)
	}
	l.compact(busy)
	require.NoError(t, os.WriteFile(inode, l.readLog(), 0o600))
	require.NoError(t, os.Rename(inode, l.log()))
	assert.Equal(t, "job1", l.owner(waiting, "1.png"))
	assert.Equal(t, "job5", l.owner(waiting, "2.png"))
}

func TestALogThatCannotBeReadIsLeftAsItIs(t *testing.T) {
	for name, c := range map[string]struct {
		from, to, hint string
		kind           bridge.Type
	}{
		"a damaged entry":  {`"files":[`, `"files":`, "move that file away", bridge.Corrupt},
		"a damaged hash":   {`"id":"`, `"id":"?`, "move that file away", bridge.Corrupt},
		"no heading":       {`"version":1`, `"v":1`, "move that file away", bridge.Corrupt},
		"a newer version":  {`"version":1`, `"version":2`, "update snail", bridge.Unsupported},
		"of another shape": {`"version":1`, `"version":2,"files":7`, "update snail", bridge.Unsupported},
	} {
		l, job := newLaptop(t), jobOf(1, "a.blend")
		l.deliver(l.open(), job, "1.png", "one", 3)
		text := bytes.Replace(l.readLog(), []byte(c.from), []byte(c.to), 1)
		require.NoError(t, os.WriteFile(l.log(), text, 0o600))

		ledger := l.open()
		_, looking := ledger.Look([]string{l.path("1.png")})
		for _, err := range []error{looking, ledger.Announce(job, []File{l.file("2.png", "two")})} {
			require.True(t, bridge.Is(err, c.kind), "%s: %v", name, err)
			assert.ErrorContains(t, err, l.log())
			assert.Contains(t, bridge.Explain(err).Hint.String(), c.hint)
		}
		assert.Equal(t, text, l.readLog())
		_, err := ledger.Look([]string{l.path("another folder/1.png")})
		assert.NoError(t, err)

		require.NoError(t, os.Remove(l.log()))
		assert.Equal(t, UsersFile, Judge(job, l.look(ledger, "1.png")))
		l.deliver(ledger, job, "2.png", "two", 3)
		assert.Equal(t, "job1", l.owner(l.open(), "2.png"))
	}
}

const writes = 60

// TestMain also serves as another process, which records its own frames and has the log rewritten as it goes.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "record" {
		_ = flag.Set("rapid.seed", "1") // The command line may give another.
		os.Exit(m.Run())
	}
	l, writer := laptop{directory: os.Args[2], frames: os.Args[3]}, os.Args[4]
	ledger := l.open()
	for i := range writes {
		files := []File{l.file(fmt.Sprint(writer, i), "frame")}
		for range 100 {
			files = append(files, l.file("repeated.png", "x"))
		}
		if err := ledger.Record(jobOf(1, writer), files); err != nil {
			panic(err)
		}
	}
}

func TestProcessesThatWriteAtOnceLoseNothing(t *testing.T) {
	l := newLaptop(t)
	var g errgroup.Group
	var paths []string
	for _, writer := range []string{"a", "b", "c"} {
		for i := range writes {
			paths = append(paths, l.path(fmt.Sprint(writer, i)))
		}
		g.Go(func() error {
			output, err := exec.CommandContext(t.Context(), os.Args[0], "record", l.directory, l.frames, writer).
				CombinedOutput()
			assert.Empty(t, string(output))
			return err
		})
	}
	require.NoError(t, g.Wait())
	history, err := l.open().History(paths)
	require.NoError(t, err)
	for i, renders := range history {
		require.Len(t, renders, 1, paths[i])
	}
}
