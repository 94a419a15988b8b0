package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// syncTen syncs a project of ten files: eight in big/, one in small/ and a scene.
func (w way) syncTen() {
	for i := range 8 {
		rig.Write(w.t, w.from(fmt.Sprint("big/", i)), fmt.Sprint("frame ", i))
	}
	rig.Write(w.t, w.from("small/a"), "a")
	rig.Write(w.t, w.from("scene"), "scene")
	w.copy()
}

func (w way) remove(names ...string) {
	for _, name := range names {
		require.NoError(w.t, os.RemoveAll(w.from(name)))
	}
}

// refusal runs a transfer that must be refused whole.
func (w way) refusal(args ...string) rig.Object {
	w.t.Helper()
	return w.Fail("Conflict", append([]string{"transfer", w.verb}, args...)...)
}

func (w way) tool() string {
	if w.verb == "push" {
		return "blender_upload"
	}
	return "blender_download"
}

func (w way) watch(args ...string) *rig.Process {
	p := w.start(append(args, "--watch")...)
	awaitText(w.t, &p.Stderr, "watching")
	return p
}

func awaitText(t *testing.T, output *rig.Buffer, text string) {
	t.Helper()
	rig.Eventually(t, "it says "+text, func() bool { return strings.Contains(output.String(), text) })
}

func TestAnEmptySourceDeletesNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		w.syncTen()
		before := describe(t, w.dest)
		// A purge leaves folders and litter behind.
		w.remove("big", "small/a", "scene")
		rig.Write(t, w.from(".DS_Store"), "litter")

		for _, more := range [][]string{{}, {"--overwrite", "--delete-most"}, {"--dry-run"}, {"--watch"}, {"small"}} {
			refusal := w.refusal(append(more, "--delete")...)
			assert.Contains(t, refusal["message"], "holds no files", more)
			assert.Contains(t, refusal["hint"], "snail transfer "+w.back)
		}
		refusal := w.MCP("test").Fail("Conflict", w.tool(), `{"delete": true, "delete_most": true}`)
		assert.Contains(t, refusal["message"], "holds no files")
		assert.Equal(t, before, describe(t, w.dest))

		w.Run("transfer", w.back)
		require.NoError(t, os.Remove(w.from(".DS_Store")))
		assert.Equal(t, before, describe(t, w.source))
	})
}

func TestAWatchOutlastsAnEmptiedSource(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		rig.Write(t, w.from("all/a"), "a")
		rig.Write(t, w.from("all/b"), "b")
		p, aside := w.watch("--delete", "--delete-most"), filepath.Join(t.TempDir(), "all")
		require.NoError(t, os.Rename(w.from("all"), aside))
		awaitText(t, &p.Stderr, "holds no files")
		assert.Equal(t, "ab", rig.Read(t, w.to("all/a"))+rig.Read(t, w.to("all/b")))

		require.NoError(t, os.Rename(aside, w.from("all")))
		rig.Write(t, w.from("all/c"), "c")
		rig.Eventually(t, "it carries on", func() bool { return exists(w.to("all/c")) })
	})
}

func TestDeletingMostOfAProjectNeedsAFurtherYes(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		w.syncTen()
		before := describe(t, w.dest)
		w.remove("big")
		rig.Write(t, w.from("new"), "a new file does not make up for them")

		for _, more := range [][]string{{}, {"big"}, {"--overwrite"}, {"--watch"}} {
			refusal := w.refusal(append(more, "--delete")...)
			assert.Contains(t, refusal["message"], "8 of the 10", more)
			assert.Contains(t, refusal["hint"], "--delete-most")
		}
		planned := w.copy("--delete", "--dry-run")
		assert.Len(t, planned["deleted"], 8+1)
		assert.Contains(t, planned.Get("notes.0.reason"), "8 of the 10")
		m := w.MCP("test")
		assert.Contains(t, m.Fail("Conflict", w.tool(), `{"delete": true}`)["hint"], "delete_most: true")
		assert.Equal(t, 1, w.answerPrompt(""))
		assert.Equal(t, before, describe(t, w.dest))

		for _, agree := range []func(){
			func() { assert.Equal(t, 0, w.answerPrompt("y")) },
			func() { w.copy("--delete", "--delete-most") },
			func() { m.Call(w.tool(), `{"delete": true, "delete_most": true}`) },
		} {
			agree()
			assert.NoDirExists(t, w.to("big"))
			sameTree(t, w.source, w.dest)
			w.syncTen()
			w.remove("big")
		}
	})
}

// answerPrompt deletes at a terminal, and returns the exit status.
func (w way) answerPrompt(answer string) int {
	cmd := w.Command("transfer", w.verb, "--delete")
	terminal, err := pty.Start(cmd)
	require.NoError(w.t, err)
	defer terminal.Close()
	var screen rig.Buffer
	go func() { _, _ = terminal.WriteTo(&screen) }()
	awaitText(w.t, &screen, "[y/N]")
	fmt.Fprintln(terminal, answer)
	_ = cmd.Wait() // The status tells.
	return cmd.ProcessState.ExitCode()
}

func TestARenameOrASmallDeletionNeedsNoFurtherYes(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		w.syncTen()
		require.NoError(t, os.Rename(w.from("big"), w.from("second")))
		w.copy("--delete")
		sameTree(t, w.source, w.dest)

		// The new name may have been synced before the old one is deleted.
		w.syncTen()
		require.NoError(t, os.Rename(w.from("big"), w.from("third")))
		w.copy()
		w.remove("second")
		w.copy("--delete", "big")
		w.copy("--delete")
		sameTree(t, w.source, w.dest)

		// This is all of what is named, but little of the project.
		w.remove("small")
		w.copy("--delete", "small")
		sameTree(t, w.source, w.dest)
	})
}

func TestAWatchDoesNotFollowASlowPurge(t *testing.T) {
	bothWays(t, func(t *testing.T, w way) {
		w.syncTen()
		p := w.watch("--delete")
		require.NoError(t, os.Rename(w.from("big"), w.from("renamed")))
		rig.Eventually(t, "the rename arrives", func() bool { return !exists(w.to("big")) })
		for i := range 5 {
			name := fmt.Sprint("renamed/", i)
			w.remove(name)
			rig.Eventually(t, name+" goes", func() bool { return !exists(w.to(name)) })
		}
		w.remove("renamed/5")
		awaitText(t, &p.Stderr, "there were 10 earlier")
		assert.FileExists(t, w.to("renamed/5"))
	})
}
