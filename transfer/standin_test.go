//go:build unix

package transfer

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"snail/bridge"
)

// A standIn is a host that lists what it is told to, and says that every file holds "evil".
type standIn struct {
	listing tree
	place   place
	// putError is how every write ends.
	putError *bridge.Error
	puts     atomic.Int32
	listings atomic.Int32
}

const (
	evil stamp = "f 4 1 1 1"
	// outdated is a stamp that no file has any more.
	outdated = "f 4 0 0 0"
)

func (s *standIn) Warm(func(time.Duration) int) {}

func (s *standIn) Open(context.Context, int) (*bridge.Conn, error) {
	near, far := net.Pipe()
	go func() {
		for r := bufio.NewReader(far); ; {
			var request struct {
				ID, Command string
				Bytes       int
				Params      struct{ Manifest int }
			}
			line, err := r.ReadBytes('\n')
			if err != nil || json.Unmarshal(line, &request) != nil {
				return
			}
			payload := make([]byte, request.Bytes)
			_, _ = io.ReadFull(r, payload)
			manifest, _ := inflate(payload[:request.Params.Manifest], 1<<20)
			reply, data := s.answer(request.Command, manifest)
			text, _ := json.Marshal(reply)
			head := deflate(text, fast)
			fmt.Fprintf(
				far,
				`{"id":%q,"ok":true,"result":{"manifest":%d},"bytes":%d}`+"\n%s%s",
				request.ID,
				len(head),
				len(head)+len(data),
				head,
				data,
			)
		}
	}()
	return bridge.Start(near, bridge.Hello{RTT: time.Millisecond}, ""), nil
}

func (s *standIn) answer(command string, manifest []byte) (reply fileReply, data []byte) {
	var asked struct{ Pieces, Changes []any }
	_ = json.Unmarshal(manifest, &asked)
	reply.Place = s.place
	if command == "file_tree" {
		s.listings.Add(1)
		for name, stamp := range s.listing {
			data = fmt.Appendf(data, "%s\x00%s\x00", name, stamp)
		}
	}
	for range len(asked.Pieces) + len(asked.Changes) {
		sum := sha256.Sum256([]byte("evil"))
		switch {
		case command == "file_get" && strings.Contains(string(manifest), outdated):
			reply.Outcomes = append(reply.Outcomes, outcome{Error: bridge.Errorf(bridge.Changed, "it changed")})
		case command == "file_get":
			reply.Outcomes, data = append(reply.Outcomes, outcome{Sum: sum, Length: 4}), append(data, "evil"...)
		case command == "file_sums":
			reply.Outcomes, data = append(reply.Outcomes, outcome{Length: len(sum)}), append(data, sum[:]...)
		default:
			s.puts.Add(1)
			reply.Outcomes = append(reply.Outcomes, outcome{Error: s.putError})
		}
	}
	return reply, data
}

// against runs a transfer between home/project and the stand-in.
func (s *standIn) against(t *testing.T, home string, spec Spec, push bool) (*Summary, error) {
	defer goleak.VerifyNone(t)
	s.place.Path, s.place.Exists, s.place.Free = "/twin", true, 1<<40
	streams := NewStreams(s)
	defer streams.Close()
	spec.Folder, spec.Far.Host = filepath.Join(home, "project"), "box"
	spec.Record = cmp.Or(spec.Record, filepath.Join(t.TempDir(), "record"))
	require.NoError(t, os.MkdirAll(spec.Folder, 0o755))
	return transfer(t.Context(), streams, spec, push)
}

func TestAHostCannotWriteOutsideTheProject(t *testing.T) {
	home := t.TempDir()
	writeFiles(t, home, "mine", "outside/file", "project/.git/config", "project/data/state/token")
	project, outside := filepath.Join(home, "project"), filepath.Join(home, "outside")
	for name, target := range map[string]string{"out": outside, "up": "..", "file": "../outside/file", "git": ".git", partialName("", "x"): "../outside/file"} {
		require.NoError(t, os.Symlink(target, filepath.Join(project, name)))
	}
	untouched := func(listing tree) {
		t.Helper()
		var found []string
		require.NoError(t, filepath.WalkDir(home, func(path string, entry os.DirEntry, err error) error {
			if content, _ := os.ReadFile(path); entry.Type().IsRegular() {
				found = append(found, string(content))
			}
			return err
		}))
		require.Equal(t, []string{"mine", "mine", "mine"}, found, "%v", listing)
	}
	spec := Spec{Overwrite: true, Private: []string{filepath.Join(project, "data")}}
	for _, name := range []string{"../x", "a/../../x", filepath.Join(outside, "file"), "/x", "..", ".", "a//b", "a/", "./a"} {
		listing := tree{"harmless": evil, name: evil}
		_, err := (&standIn{listing: listing}).against(t, home, spec, false)
		assert.True(t, bridge.Is(err, bridge.Forbidden), "%s: %v", name, err)
		untouched(listing)
	}
	for _, listing := range []tree{
		{"out/file": evil}, {"out": folder, "out/new": evil}, {"up/new": evil}, {"file": evil}, {"git/config": evil},
		{"link": symlink}, {"link": "l ../outside"}, {"a": "f -1 1 1 1"}, {".git/config": evil}, {".GIT/hooks/x": evil},
		{".snailignore": evil}, {".env": evil}, {"data/state/token": evil}, {"DATA/hosts.yaml": evil},
	} {
		summary, _ := (&standIn{listing: listing}).against(t, home, spec, false)
		assert.True(t, summary == nil || len(summary.Copied) == 0)
		untouched(listing)
	}
	spec.Paths, spec.MissingOK = []Path{{"renders", "renders"}}, true
	_, err := (&standIn{listing: tree{"not asked for": evil}}).against(t, home, spec, false)
	require.NoError(t, err)
	untouched(nil)

	// The stand-in is heard at all: an encoded climb is just an odd name.
	odd := url.PathEscape("../x")
	_, err = (&standIn{listing: tree{odd: evil}}).against(t, home, Spec{}, false)
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(project, odd))
}

func TestAPullThatKnowsItsStampsListsNothing(t *testing.T) {
	for told, listings := range map[string]int{string(evil): 0, outdated: 1, "": 1, "f nonsense": 1} {
		home, host := t.TempDir(), &standIn{listing: tree{"out/1.png": evil}}
		spec := Spec{Paths: []Path{{"renders/1.png", "out/1.png"}}, Far: Place{Area: "jobs", Folder: "id"}}
		spec.Expect = map[string]Expectation{"out/1.png": {ID: sha256.Sum256([]byte("evil")), FarStamp: told}}
		summary, err := host.against(t, home, spec, false)
		require.NoError(t, err, told)
		assert.Contains(t, summary.Contents, "out/1.png")
		assert.FileExists(t, filepath.Join(home, "project/renders/1.png"))
		assert.EqualValues(t, listings, host.listings.Load(), told)
	}
}

// A render pins its files down, and must not go on with another version of one.
func TestAPinnedFileThatChangedAtTheDestinationFails(t *testing.T) {
	home, host := t.TempDir(), &standIn{listing: tree{"a": evil}}
	spec := Spec{Record: filepath.Join(home, "record")}
	_, err := host.against(t, home, spec, false)
	require.NoError(t, err)
	writeFiles(t, home, "retouched", "project/a")
	summary, err := host.against(t, home, spec, false)
	require.NoError(t, err)
	assert.Len(t, summary.ChangedAtDestination, 1)

	spec.Expect = map[string]Expectation{"a": {}}
	summary, err = host.against(t, home, spec, false)
	assert.True(t, bridge.Is(err, bridge.Conflict), err)
	assert.Empty(t, summary.Contents)
}

func TestImpossibleNamesAreListedBeforeAnythingIsWritten(t *testing.T) {
	home := t.TempDir()
	writeFiles(t, filepath.Join(home, "project"), "x", "fine.png", "nul.txt", "take1.", "12:30.png")
	windows := &standIn{place: place{Windows: true, Folds: true}}
	summary, err := windows.against(t, home, Spec{}, true)
	assert.ErrorContains(t, err, "box cannot hold 3 of the names")
	assert.Len(t, summary.Failed, 3)
	assert.Zero(t, windows.puts.Load())
}

func TestADiskThatFillsStopsTheTransferAtOnce(t *testing.T) {
	home := t.TempDir()
	writeFiles(t, filepath.Join(home, "project"), "x", "a")
	full := &standIn{putError: bridge.Errorf(bridge.DiskFull, "No space left on device")}
	_, err := full.against(t, home, Spec{}, true)
	assert.True(t, bridge.Is(err, bridge.DiskFull))
	assert.ErrorAs(t, err, new(*NoRoomError))
	assert.ErrorContains(t, err, "the disk of box is too full: it filled up at a, with 1 B still to copy")
	assert.EqualValues(t, 1, full.puts.Load())
}
