package integration

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

func noise(size int, seed byte) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content)
	return content
}

func random(t *testing.T, path string, size int, seed byte) { rig.Write(t, path, noise(size, seed)) }

// describe maps each name in a folder to its kind, and for a file its content, time and executable bit.
func describe(t *testing.T, folder string) map[string]string {
	found := map[string]string{}
	var walk func(name string)
	walk = func(name string) {
		path := filepath.Join(folder, name)
		info, err := os.Lstat(path)
		require.NoError(t, err)
		if found[name] = info.Mode().Type().String(); info.Mode().IsRegular() {
			found[name] = fmt.Sprintf(
				"%x %d %v",
				sha256.Sum256([]byte(rig.Read(t, path))),
				info.ModTime().UnixNano(),
				info.Mode()&0o100,
			)
		} else if info.IsDir() {
			entries, err := os.ReadDir(path)
			require.NoError(t, err)
			for _, entry := range entries {
				walk(filepath.Join(name, entry.Name()))
			}
		}
	}
	walk(".")
	return found
}

func sameTree(t *testing.T, want, got string) {
	t.Helper()
	require.Equal(t, describe(t, want), describe(t, got))
}

// A way is one direction of transfer, so that each behaviour is tested in both.
type way struct {
	*rig.Rig
	t            *testing.T
	verb, back   string
	source, dest string
}

func bothWays(t *testing.T, test func(t *testing.T, w way)) {
	t.Parallel()
	for _, verb := range []string{"push", "pull"} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			r := rig.Remote(t)
			r.Run("transfer", "push")
			require.NoError(t, os.MkdirAll(r.Twin, 0o755))
			w := way{r, t, "push", "pull", r.Project, r.Twin}
			if verb == "pull" {
				w = way{r, t, "pull", "push", r.Twin, r.Project}
			}
			test(t, w)
		})
	}
}

func (w way) from(name string) string { return filepath.Join(w.source, name) }
func (w way) to(name string) string   { return filepath.Join(w.dest, name) }

func (w way) start(args ...string) *rig.Process {
	return w.Start(append([]string{"transfer", w.verb, "--json"}, args...)...)
}

func (w way) copy(args ...string) rig.Object {
	w.t.Helper()
	return w.start(args...).Expect(0).JSON()
}

// cost copies, and returns the bytes that crossed the relay.
func (w way) cost(args ...string) int {
	w.t.Helper()
	up, down := w.Relay.Bytes()
	w.copy(args...)
	upAfter, downAfter := w.Relay.Bytes()
	return int(upAfter - up + downAfter - down)
}

// failures maps each path of a partly failed transfer to its error type.
func (w way) failures(args ...string) map[string]any {
	w.t.Helper()
	failed := map[string]any{}
	for _, f := range w.start(args...).Expect(1).JSON()["failed"].([]any) {
		failed[f.(map[string]any)["path"].(string)] = f.(map[string]any)["type"]
	}
	return failed
}

func TestEveryKindOfFileArrives(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		names := []string{
			"a b",
			"-rf",
			"tab\tnew\nline",
			"100%25",
			"$(x)`y`'\"",
			`back\slash`,
			"caf\u00e9",
			"cafe\u0301",
			"latin\xe9",
			"日本語/🐌",
			"Wood.png",
			"wood.png",
			"nul.txt",
			"take1.",
			"12:30",
			strings.Repeat("n", 255),
			strings.Repeat("deep/", 40) + "x",
			"\x1b[31m",
		}
		for i, name := range names {
			random(t, w.from(name), i, byte(i))
		}
		for i, size := range []int{1<<20 - 1, 1 << 20, 1<<20 + 1, 3 << 20} {
			random(t, w.from(fmt.Sprint("size", size)), size, byte(i))
		}
		for i := range 700 {
			rig.Write(t, w.from(fmt.Sprintf("many/%d/%d.obj", i%7, i)), strings.Repeat(fmt.Sprintln("v", i), 500))
		}
		require.NoError(t, os.MkdirAll(w.from("empty/inside"), 0o755))
		require.NoError(t, os.Chmod(w.from("a b"), 0o755))
		require.NoError(t, os.Chtimes(w.from("-rf"), time.Time{}, time.Unix(1e9, 123456789)))

		dry := w.Run("transfer", w.verb, "--dry-run").Stdout.String()
		assert.Contains(t, dry, "many/6/699.obj")
		assert.NotContains(t, dry, "\x1b")
		assert.Len(t, describe(t, w.dest), 1)

		done := w.copy()
		assert.Len(t, done["copied"], len(names)+704)
		assert.Equal(t, "cafe\u0301", done.Get("notes.0.path"))
		sameTree(t, w.source, w.dest)
		again := w.copy()
		assert.Equal(t, len(names)+704, again.Int("unchanged"))
		assert.Less(t, again.Int("wire_bytes"), 2500, "an unchanged tree is not even listed")

		// Only the time and the executable bit change.
		require.NoError(t, os.Chmod(w.from("a b"), 0o644))
		require.NoError(t, os.Chtimes(w.from("size3145728"), time.Time{}, time.Unix(2e9, 0)))
		assert.Empty(t, w.copy()["copied"])
		sameTree(t, w.source, w.dest)
	})
}

func TestAnEditThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		for i := range 5 {
			rig.Write(t, w.from("a"), fmt.Sprint("version ", i))
			require.NoError(t, os.Chtimes(w.from("a"), time.Time{}, time.Unix(1e9, 0)))
			w.copy()
			require.Equal(t, fmt.Sprint("version ", i), rig.Read(t, w.to("a")))
			require.NoError(t, os.Chmod(w.to("a"), 0o600))
		}
		rig.Write(t, w.from("a"), "private")
		w.copy()
		info, err := os.Stat(w.to("a"))
		require.NoError(t, err)
		assert.Equal(t, fs.FileMode(0o600), info.Mode(), "a replaced file keeps its permissions")
	})
}

func TestConflictsKeepBothAndFinishTheRest(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		for _, name := range []string{"both", "there", "here", "gone", "gone but changed", "folder/gone", "kind"} {
			rig.Write(t, w.from(name), "first")
		}
		w.copy()
		for _, name := range []string{"both", "here", "new", "equal"} {
			rig.Write(t, w.from(name), "source")
		}
		for _, name := range []string{"both", "there", "new", "gone but changed", "only there"} {
			rig.Write(t, w.to(name), "theirs")
		}
		rig.Write(t, w.to("equal"), "source")
		rig.Write(t, w.to(".env"), "theirs")
		for _, name := range []string{"gone", "gone but changed", "folder", "kind"} {
			require.NoError(t, os.RemoveAll(w.from(name)))
		}
		rig.Write(t, w.from("kind/now a folder"), "source")

		conflicts := map[string]any{"both": "Conflict", "new": "Conflict", "kind": "Conflict"}
		assert.Equal(t, conflicts, w.failures())
		assert.Equal(
			t,
			"source theirs first",
			rig.Read(t, w.to("here"))+" "+rig.Read(t, w.to("both"))+" "+rig.Read(t, w.to("gone")),
		)

		conflicts["gone but changed"], conflicts["only there"] = "Conflict", "Conflict"
		assert.Equal(t, conflicts, w.failures("--delete", "--dry-run"))
		assert.FileExists(t, w.to("gone"))
		delete(conflicts, "kind")
		assert.Equal(t, conflicts, w.failures("--delete"))
		assert.NoFileExists(t, w.to("gone"))
		assert.NoDirExists(t, w.to("folder"))
		assert.FileExists(t, w.to("kind/now a folder"))

		w.copy("--delete", "--overwrite")
		require.NoError(t, os.Remove(w.to(".env")), "an excluded file is never deleted")
		sameTree(t, w.source, w.dest)
	})
}

func TestAChangeOnlyAtTheDestinationIsListedAndNoFailure(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		const name = "tex/-wood.png"
		sent, edited := time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC), time.Date(2021, 6, 7, 8, 9, 10, 0, time.UTC)
		w.Env = append(w.Env, "TZ=UTC")
		rig.Write(t, w.from(name), "first")
		w.copy()
		require.NoError(t, os.Chtimes(w.from(name), sent, sent), "a new date is no change")
		rig.Write(t, w.to(name), "retouched")
		require.NoError(t, os.Chtimes(w.to(name), edited, edited))
		machine := map[string]string{"push": "box", "pull": "this machine"}[w.verb]

		assert.Equal(t, []any{map[string]any{
			"path": name, "changed_on": machine,
			"source_modified": "2020-01-02T03:04:05Z", "destination_modified": "2021-06-07T08:09:10Z",
			"hint": "`snail transfer " + w.back + " tex/-wood.png` takes that change; --overwrite undoes it",
		}}, w.copy("--dry-run")["changed_at_destination"])

		tools := map[string]string{"push": "blender_upload", "pull": "blender_download"}
		reply := w.MCP("test").Call(tools[w.verb], `{}`)
		assert.Regexp(t, tools[w.back]+` with \w+_path: "tex/-wood.png" .* overwrite: true`,
			reply.Get("changed_at_destination.0.hint"))

		watch := w.Start("transfer", w.verb, "--watch")
		rig.Eventually(t, "it watches", func() bool { return strings.Contains(watch.Stderr.String(), "watching") })
		rig.Write(t, w.from("other"), "x")
		rig.Eventually(t, "it goes on", func() bool { return strings.Contains(watch.Stdout.String(), "ed 1 file") })
		require.NoError(t, watch.Cmd.Process.Signal(os.Interrupt))
		assert.Equal(t, 1, strings.Count(watch.Expect(0).Stdout.String(), name+" changed only"), "it is said once")

		// The command that is shown works in the folder that it is shown in.
		w.Project = filepath.Join(w.Project, "tex")
		said := w.Run("transfer", w.verb).Stdout.String()
		assert.Contains(t, said, machine+": it is dated 2021-06-07 08:09:10, and the other copy 2020-01-02 03:04:05")
		w.Run(strings.Fields(strings.Split(said, "`")[1])[1:]...)
		assert.Equal(t, "retouched", rig.Read(t, w.from(name)))
		assert.Nil(t, w.copy()["changed_at_destination"])
	})
}

func TestAConflictIsOneInTheOtherDirectionToo(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		random(t, w.from("synced"), 10, 1)
		w.copy()
		for _, name := range []string{"synced", "new"} {
			random(t, w.from(name), 20, 2)
			random(t, w.to(name), 30, 3)
		}
		source, dest := describe(t, w.source), describe(t, w.dest)
		back := way{w.Rig, t, w.back, w.verb, w.dest, w.source}
		// A push reads ahead while it waits for the host's listing, so give it time to.
		w.Relay.Delay(60 * time.Millisecond)
		for _, turn := range []way{w, back, w} {
			assert.Equal(t, map[string]any{"synced": "Conflict", "new": "Conflict"}, turn.failures())
		}
		assert.Equal(t, source, describe(t, w.source))
		assert.Equal(t, dest, describe(t, w.dest))
	})
}

func TestSomeThingsStayWhereTheyAre(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		outside := t.TempDir()
		rig.Write(t, filepath.Join(outside, "secret"), "s")
		for _, name := range []string{".git/hooks/x", "sub/.GIT/config", ".env.local", "id_ed25519", "a.blend1", "sub/.DS_Store", "cache/x", "b.TMP", "keep.tmp", "b.blend1", "in/x", "scene.blend"} {
			rig.Write(t, w.from(name), "x")
		}
		rig.Write(t, w.from(".snailignore"), "!.env.local\n")
		const rules = "\ufeff# mine\r\ncache/ \r\n\r\n*.tmp\r\n!keep.tmp\r\n!b.blend1\r\n"
		rig.Write(t, filepath.Join(w.Project, ".snailignore"), rules)
		require.NoError(t, os.Symlink(outside, w.from("out")))
		require.NoError(t, os.Symlink(filepath.Join(outside, "secret"), w.from("link")))
		require.NoError(t, syscall.Mkfifo(w.from("pipe"), 0o644))
		require.NoError(t, os.Symlink(outside, w.to("in")))

		done := w.start().Expect(1).JSON()
		assert.Equal(t, []any{"b.blend1", "keep.tmp", "scene.blend"}, done["copied"])
		assert.Len(t, done["skipped"], 12)
		assert.Equal(t, "in", done.Get("failed.0.path"))
		assert.Equal(t, rules, rig.Read(t, filepath.Join(w.Project, ".snailignore")))
		assert.Empty(t, w.copy("out/secret", ".git/hooks/x")["copied"])
		assert.Len(t, w.failures("in/x"), 1)
		assert.Len(t, describe(t, outside), 2)
		assert.NoFileExists(t, w.to("out/secret"))

		w.Fail("BadRequest", "transfer", w.verb, "../secret")
		w.Fail("BadRequest", "transfer", w.verb, outside)
		w.Fail("NotFound", "transfer", w.verb, "nothing")
	})
}

func TestAPrivateKeyStaysHomeUnderAnyName(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	rig.Write(t, filepath.Join(r.Project, "runpod"), rig.Read(t, r.Server.KeyFile))
	assert.Regexp(t, `skipped +runpod \(a private key\)`, r.Run("transfer", "push").Stdout.String())
	assert.NoFileExists(t, filepath.Join(r.Twin, "runpod"))
	r.Project = r.Home
	r.Fail("BadRequest", "transfer", "push")
}

func TestOnlyWhatIsNewCrossesTheLink(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		plate, scene := noise(8<<20, 1), noise(6<<20, 2)
		rig.Write(t, w.from("plate.mov"), plate)
		rig.Write(t, w.from("scene.blend"), scene)
		assert.Greater(t, w.cost(), 14<<20)
		const little = 150 << 10

		require.NoError(t, os.Mkdir(w.from("moved"), 0o755))
		require.NoError(t, os.Rename(w.from("plate.mov"), w.from("moved/renamed.mov")))
		assert.Less(t, w.cost("--delete"), little, "a rename")
		rig.Write(
			t,
			w.from("moved/renamed.mov"),
			string(plate[:3e6])+"inserted"+string(plate[3e6:7e6])+string(plate[7.1e6:])+"end",
		)
		assert.Less(t, w.cost(), little, "an insertion and a cut")
		rig.Write(t, w.from("save as.blend"), "new header"+string(scene))
		assert.Less(t, w.cost(), little, "Save As")
		sameTree(t, w.source, w.dest)

		if w.verb == "push" {
			for at := 0; at < len(scene); at += 1500 { // as Blender's pointers do
				scene[at]++
			}
			rig.Write(t, w.from("scene.blend"), scene)
			assert.Less(t, w.cost(), little, "changes all through a scene")

			// A damaged copy of the last version costs bytes, never correctness.
			bases, _ := filepath.Glob(filepath.Join(w.Home, ".snail/state/bases/*"))
			require.NotEmpty(t, bases)
			for _, base := range bases {
				random(t, base, 6<<20, 3)
			}
			random(t, w.from("scene.blend"), 6<<20, 3)
			w.copy()
		}
		w.Relay.Delay(20 * time.Millisecond)
		rig.Write(t, w.from("mesh.obj"), strings.Repeat("v 0.5 0.25 1.0\n", 300_000))
		assert.Less(t, w.cost(), little, "text")
		sameTree(t, w.source, w.dest)
	})
}

// partial returns the one partial file in a folder, and how much of it has been written.
func partial(folder string) (path string, written int64) {
	paths, _ := filepath.Glob(filepath.Join(folder, ".snail-*.part"))
	if len(paths) != 1 {
		return "", 0
	}
	info, err := os.Stat(paths[0])
	if err != nil {
		return "", 0
	}
	return paths[0], info.Sys().(*syscall.Stat_t).Blocks * 512
}

func (w way) startSlowly(until int64) *rig.Process {
	w.Relay.Limit(8<<20, 8<<20)
	p := w.start()
	rig.Eventually(w.t, "enough has arrived", func() bool { _, written := partial(w.dest); return written >= until })
	return p
}

func TestAnInterruptedFileResumes(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		const size = 32 << 20
		random(t, w.from("big"), size, 1)
		rig.Kill(t, w.startSlowly(20<<20).Cmd.Process.Pid)
		w.Relay.Reset()
		w.Relay.Limit(0, 0)
		assert.NoFileExists(t, w.to("big"))
		path, _ := partial(w.dest)
		damaged, err := os.OpenFile(path, os.O_WRONLY, 0)
		require.NoError(t, err)
		_, err = damaged.WriteAt([]byte("damage"), 1000)
		require.NoError(t, err)
		damaged.Close()
		assert.Less(t, w.cost(), size/2)
		sameTree(t, w.source, w.dest)

		// A cut link and a killed service do not even end the command.
		require.NoError(t, os.Remove(w.from("big")))
		require.NoError(t, os.Remove(w.to("big")))
		w.copy()
		random(t, w.from("big"), size, 2)
		up, down := w.Relay.Bytes()
		p := w.startSlowly(12 << 20)
		w.Relay.Reset()
		rig.Eventually(t, "it has resumed", func() bool { _, written := partial(w.dest); return written >= 20<<20 })
		rig.Kill(t, rig.ServicePID(w.Data))
		p.Expect(0)
		upAfter, downAfter := w.Relay.Bytes()
		assert.Less(t, int(upAfter-up+downAfter-down), size*7/4)
		sameTree(t, w.source, w.dest)
	})
}

func TestAFileThatChangesOnTheWayIsNeverAMix(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		const size = 64 << 20 // more than is read ahead
		random(t, w.from("big"), size, 1)
		rig.Write(t, w.from("other"), "x")
		p := w.startSlowly(1 << 20)
		w.Relay.Stall()
		file, err := os.OpenFile(w.from("big"), os.O_WRONLY, 0)
		require.NoError(t, err)
		_, err = file.Write(noise(size, 2))
		require.NoError(t, err)
		file.Close()
		w.Relay.Limit(0, 0)
		w.Relay.Mend()
		p.Expect(0)
		sameTree(t, w.source, w.dest)
	})
}

func TestAFullDiskIsNamedAndTheOldFileKept(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		rig.Write(t, w.from("a.png"), "old")
		w.copy()
		// Sparse files that add up to more than the disk has.
		var disk syscall.Statfs_t
		require.NoError(t, syscall.Statfs(w.dest, &disk))
		for i := range disk.Bavail*uint64(disk.Bsize)>>39 + 1 {
			rig.Write(t, w.from(fmt.Sprint(i)), "")
			require.NoError(t, os.Truncate(w.from(fmt.Sprint(i)), 1<<39))
		}
		rig.Write(t, w.from("a.png"), "newer")
		machine := map[string]string{"push": "box", "pull": "this machine"}[w.verb]
		assert.Regexp(
			t,
			"the disk of "+machine+` is too full: [\d.]+ \w+ more is needed`,
			w.Fail("DiskFull", "transfer", w.verb)["message"],
		)
		assert.Equal(t, "old", rig.Read(t, w.to("a.png")))
	})
}

func TestWatchFollowsChanges(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		rig.Write(t, w.from("old"), "x")
		p := w.start("--watch", "--delete")
		arrives := func(name, content string) {
			rig.Write(t, w.from(name), content)
			rig.Eventually(
				t,
				name+" arrives",
				func() bool { got, _ := os.ReadFile(w.to(name)); return string(got) == content },
			)
		}
		rig.Eventually(t, "it watches", func() bool { return strings.Contains(p.Stderr.String(), "watching") })
		arrives("a", "one")
		arrives("new/deep/b", "one")
		w.Relay.Reset()
		arrives("new/deep/b", "two")
		require.NoError(t, os.Rename(w.from("new"), w.from("renamed")))
		require.NoError(t, os.Remove(w.from("old")))
		rig.Eventually(t, "both have gone", func() bool { return !exists(w.to("old")) && !exists(w.to("new")) })
		arrives("renamed/deep/b", "three")
		rig.Eventually(t, "it has reported", func() bool { return strings.HasSuffix(p.Stdout.String(), "}\n") })
		require.NoError(t, p.Cmd.Process.Signal(os.Interrupt))
		p.Expect(0)
		sameTree(t, w.source, w.dest)
	})
}

func TestAVanishedTwinDoesNotEmptyTheProject(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	rig.Write(t, filepath.Join(r.Project, "a"), "a")
	r.Run("transfer", "push")
	p := r.Start("transfer", "pull", "--watch", "--delete")
	rig.Eventually(t, "it watches", func() bool { return strings.Contains(p.Stderr.String(), "watching") })
	require.NoError(t, os.Rename(r.Twin, r.Twin+" moved"))
	rig.Eventually(t, "it says so", func() bool { return strings.Contains(p.Stderr.String(), "does not exist") })
	assert.FileExists(t, filepath.Join(r.Project, "a"))
}

func TestAFileMadeInPlaceOfACleanedOneReplacesNothing(t *testing.T) {
	t.Parallel()
	r := rig.Local(t)
	rig.Write(t, filepath.Join(r.Project, "shot.blend"), "the only copy")
	r.Run("transfer", "push")
	r.Run("storage", "clean", "files/shot/shot.blend")
	r.Call("open_project")
	r.Start("transfer", "pull").Expect(1)
	assert.Equal(t, "the only copy", rig.Read(t, filepath.Join(r.Project, "shot.blend")))
}

// Whatever two people do and in whatever order they sync, a version goes only after both sides have had it.
func TestNoOrderOfEditsAndTransfersLosesAVersion(t *testing.T) {
	t.Parallel()
	r, rng := rig.Local(t), rand.New(rand.NewPCG(4, 4))
	r.Run("transfer", "push")
	folders, shared := []string{r.Project, r.Twin}, map[string]bool{"": true}
	names, replaced := []string{"a", "b", "sub/c"}, 0
	content := func(side int, name string) string {
		text, _ := os.ReadFile(filepath.Join(folders[side], name))
		return string(text)
	}
	for step := range 300 {
		side, name := rng.IntN(2), names[rng.IntN(len(names))]
		switch rng.IntN(7) {
		case 0, 1:
			rig.Write(t, filepath.Join(folders[side], name), fmt.Sprintf("version %03d", step))
		case 2:
			require.NoError(t, os.RemoveAll(filepath.Join(folders[side], name)))
		default:
			before := map[string]string{}
			for _, name := range names {
				before[name] = content(1-side, name)
			}
			r.Start("transfer", []string{"push", "pull"}[side], fmt.Sprint("--delete=", rng.IntN(3) == 0)).Wait()
			for _, name := range names {
				if now := content(1-side, name); now != before[name] {
					require.True(t, shared[before[name]], "step %d lost %s of %s", step, before[name], name)
					replaced++
				}
				if content(0, name) == content(1, name) {
					shared[content(0, name)] = true
				}
			}
		}
	}
	assert.Greater(t, replaced, 30)
}

func TestProjectsOfOneNameStayApart(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	project := func(name, content string) string {
		folder := filepath.Join(r.Home, name, "shot")
		require.NoError(t, os.MkdirAll(filepath.Join(r.Home, name, "shot"), 0o755))
		if content != "" {
			rig.Write(t, filepath.Join(folder, "sub/a"), content)
		}
		return folder
	}
	first, second, clone := project("1", "first"), project("2", "second"), project("3", "")
	r.Run("transfer", "push", "--project", first)
	r.Fail("NotFound", "transfer", "pull", "--project", second)
	apart := r.Run("transfer", "push", "--project", second, "--overwrite", "--json").JSON()["far_folder"].(string)
	sameTree(t, first, r.Twin)
	sameTree(t, second, apart)

	r.Run("transfer", "pull", "--project", clone)
	sameTree(t, first, clone)
	chosen := project("4", "")
	r.Run("transfer", "pull", "--project", chosen, "--twin", filepath.Base(apart))
	sameTree(t, second, chosen)

	// From a folder inside it, the known project is found, and paths start there.
	r.Project = filepath.Join(chosen, "sub")
	rig.Write(t, filepath.Join(r.Project, "b"), "b")
	assert.Equal(t, []any{"sub/b"}, r.Run("transfer", "push", "b", "--json").JSON()["copied"])
	assert.FileExists(t, filepath.Join(apart, "sub/b"))
}

func TestANewTwinReplacesNothing(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	name := filepath.Base(r.Twin) + ".blend"
	scene := filepath.Join(r.Project, name)
	rig.Write(t, scene, "a week of work")
	r.Run("transfer", "push")
	r.Run("storage", "clean", "files/"+filepath.Base(r.Twin))
	r.Run("call", "open_project")
	w := way{Rig: r, t: t, verb: "pull"}
	assert.Equal(t, map[string]any{name: "Conflict"}, w.failures())
	assert.Equal(t, "a week of work", rig.Read(t, scene))

	// Nor does another twin, chosen later.
	r.Run("transfer", "push", "--overwrite")
	rig.Write(t, filepath.Join(filepath.Dir(r.Twin), "other", name), "something else")
	assert.Equal(t, map[string]any{name: "Conflict"}, w.failures("--twin", "other"))
}

func TestStorage(t *testing.T) {
	t.Parallel()
	r := rig.Remote(t)
	assert.Contains(t, r.Start("storage", "clean").Expect(2).Stderr.String(), "needs PATH")
	assert.Contains(t, r.Start("storage", "clean", "files/my", "shot").Expect(2).Stderr.String(), "in quotes")
	random(t, filepath.Join(r.Project, "renders/1.png"), 1000, 1)
	r.Run("transfer", "push")
	r.Call("save_file", `{"path": "open.blend"}`)
	outside := t.TempDir()
	rig.Write(t, filepath.Join(outside, "x"), "x")
	require.NoError(t, os.Symlink(outside, filepath.Join(r.Twin, "out")))

	assert.Regexp(t, `files +\S+ kB +2 `, r.Run("storage").Stdout.String())
	assert.Equal(t, 1000, r.Run("storage", "list", "files/shot/renders", "--json").JSON().Int("entries.0.size_bytes"))
	for path, kind := range map[string]string{
		"files/shot": "InUse", "files/shot/open.blend": "InUse", "files": "BadRequest", "state/token": "BadRequest",
		"files/../state": "BadRequest", "files/shot/out/x": "BadRequest", "files/nope": "NotFound",
	} {
		r.Fail(kind, "storage", "clean", path)
	}
	assert.Zero(t, r.Run("storage", "clean", "files/shot", "--older-than", "1", "--json").JSON().Int("removed_count"))
	cleaned := r.Run("storage", "clean", "files/shot", "--older-than", "0", "--json").JSON()
	assert.Equal(t, []any{2., "files/shot/open.blend"}, []any{cleaned["removed_count"], cleaned.Get("kept.0.path")})
	assert.FileExists(t, filepath.Join(outside, "x"))
	r.Run("transfer", "push")
	assert.FileExists(t, filepath.Join(r.Twin, "renders/1.png"))
}
