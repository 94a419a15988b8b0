package render

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// These tests are about bad input: it is refused with the machine and the next step, and nothing is left behind.

// compressedZeros is a small file that unpacks to this start and 512 MB of nothing.
func compressedZeros(t *testing.T, start string) []byte {
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	megabyte := encoder.EncodeAll(make([]byte, 1<<20), nil)
	return append(encoder.EncodeAll([]byte(start), nil), bytes.Repeat(megabyte, 512)...)
}

func bytesIn(t *testing.T, folder string) (total int64) {
	require.NoError(t, filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
		return nil
	}))
	return total
}

func TestBadInputLeavesNothingBehind(t *testing.T) {
	s := newShoot(t)
	s.run("no .blend", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		whole := rig.Read(t, s.path("scene.blend"))
		decoder, err := zstd.NewReader(nil)
		require.NoError(t, err)
		unpacked, err := decoder.DecodeAll([]byte(whole), nil)
		require.NoError(t, err)
		stored := func() int64 { return bytesIn(t, s.Home+"/.snail") + bytesIn(t, s.Data+"/jobs") }
		for name, content := range map[string]string{
			"empty":         "",
			"pointer":       "version https://git-lfs.github.com/spec/v1\n",
			"zeros":         string(compressedZeros(t, "")),
			"header":        string(compressedZeros(t, string(unpacked[:17]))),
			"start":         string(compressedZeros(t, string(unpacked[:2000]))),
			"half":          whole[:len(whole)/2],
			"half unpacked": string(unpacked[:len(unpacked)/2]),
		} {
			rig.Write(t, s.path(name+".blend"), content)
			traces, before := s.traces(), stored()
			failure := s.Start("render", name+".blend", "--json").Expect(1).JSON().Object("error")
			assert.Contains(t, failure["message"], name+".blend")
			assert.NotEmpty(t, failure["hint"], name)
			assert.Equal(t, traces, s.traces(), name)
			assert.Less(t, stored()-before, int64(10_000), name)
		}
	})
	s.run("colliding outputs", func(t *testing.T, s *shoot) {
		s.save("red-twice", "twice.blend")
		assert.Contains(t, s.refused("Conflict", "twice.blend"), "passes/Image0001.png")
		s.save("red", "scene.blend")
		rig.Write(t, s.path("renders"), "a file")
		assert.Contains(t, s.refused("Conflict", "scene.blend"), "on this machine")
		require.NoError(t, os.MkdirAll(s.path("out/0002.png"), 0o755))
		assert.Contains(t, s.refused("Conflict", "scene.blend", "-o", "out/", "--overwrite"), "is a folder")
	})
	s.run("no room", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		said := s.refused("DiskFull", "scene.blend", "--size", "60000x60000", "-f", "1-100000")
		assert.Contains(t, said, "the disk of box")

		// All machines share one disk here. Each of two hosts has room for its half, and the laptop not for both.
		var disk syscall.Statfs_t
		require.NoError(t, syscall.Statfs(s.Project, &disk))
		const leastBytesInAFrame = 20000 * 20000 * 4 / 10
		frames := fmt.Sprint("1-", disk.Bavail*uint64(disk.Bsize)*3/2/leastBytesInAFrame)
		s.addSecond()
		said = s.refused("DiskFull", "scene.blend", "--size", "20000x20000", "-f", frames, "--host", "box,second")
		assert.Contains(t, said, "the disk of this machine")

		remove := s.signOn(s.Server, "full")
		p := s.Start("render", "scene.blend", "--allow-scripts").Expect(1)
		assert.Regexp(t, `(?s)snail: .*disk .*box.* is full.*\nhint: .*snail (storage|jobs prune)`, p.Stderr.String())
		assert.Len(t, s.begun(), 1, "a full disk was tried again")
		remove()
		s.render("scene.blend")
		s.expect("renders", three("", "red"))
	})
}

func TestDamagedStateIsNamedAndItsHintWorks(t *testing.T) {
	s := newShoot(t)
	state := filepath.Join(s.Home, ".snail/state")
	for name, folder := range map[string]string{"ticket": "jobs", "plan": "plans"} {
		s.run(name, func(t *testing.T, s *shoot) {
			s.save("red", "scene.blend")
			id := s.detach()
			s.awaitEnd(id)
			file := filepath.Join(state, folder, id+".json")
			require.NoError(t, os.Truncate(file, 40))
			said := s.refused("Corrupt", "scene.blend")
			assert.Regexp(t, "(?s)this machine, "+file+" is damaged.*move that file away", said)
			s.Fail("Corrupt", "jobs", "prune", id)
			require.NoError(t, os.Remove(file))
			assert.Contains(t, s.said("jobs", "wait"), verified)
			s.expect("renders", three("", "red"))
		})
	}
	s.run("ledger", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		id := s.render("scene.blend")["id"].(string)
		var book string
		for _, name := range filesIn(t, state+"/ledger") {
			if path := filepath.Join(state, "ledger", name); strings.Contains(rig.Read(t, path), id) {
				book = path
			}
		}
		rig.Write(t, book, "garbage\n")
		said := s.refused("Corrupt", "scene.blend")
		assert.Regexp(t, "(?s)"+book+", this machine's record.*move that file away", said)
		s.Fail("Corrupt", "jobs", "prune", id)
		require.NoError(t, os.Remove(book))
		assert.Contains(t, s.said("jobs", "fetch", id), verified)
		s.save("blue", "scene.blend")
		s.render("scene.blend")
		s.expect("renders", three("", "blue"))
	})
	s.run("on the host", func(t *testing.T, s *shoot) {
		s.save("red", "scene.blend")
		id := s.detach()
		s.awaitEnd(id)
		s.Run("down", "--force")
		folder := filepath.Join(s.Data, "jobs", id)
		require.NoError(t, os.Truncate(filepath.Join(folder, "job.json"), 40))
		failure := s.Fail("Corrupt", "jobs", "wait", id)
		assert.Regexp(t, "box.*job.json|job.json.*box", failure["message"])
		assert.Contains(t, s.said("jobs"), id)
		s.Start("jobs", "prune").Wait()
		s.Fail("InUse", "storage", "clean", "jobs/"+id)
		s.expect(folder+"/out/renders", three("", "red"))

		s.save("blue", "scene.blend")
		s.render("scene.blend")
		s.expect("renders", three("", "blue"))
		s.Run("jobs", "prune", id, "--force")
		assert.NoDirExists(t, folder)
		s.Run("jobs", "wait")
	})
}
