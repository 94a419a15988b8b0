//go:build linux

package soak

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"golang.org/x/sys/unix"
	"snail/integration/rig"
)

const laptop, host = 0, 1

var verbs = [2]string{laptop: "push", host: "pull"}

// A version is a file's SHA-256. The zero value stands for no file.
type version [sha256.Size]byte

// A file is one name in the project and its twin.
type file struct {
	name    string
	size    int
	writers []int
	written map[version]bool
	// other is the name that it is renamed to and from, in a folder that only one side writes.
	other *file
	// precious is the version that each side's user wrote last, until a user replaces or removes it on either side.
	precious [2]version
}

// files are written by users on both sides while they are pushed and pulled in every way.
type files struct {
	*soak
	roots   [2]string
	staging string
	all     []*file
	server  *server
	users   *rand.Rand
	movers  [2]*rand.Rand
}

// Only the watchers carry the folders watched-*, so what they miss stays missing. Everybody carries contested.
var (
	oneOff  = [2]string{laptop: "up", host: "down"}
	watched = [2]string{laptop: "watched-up", host: "watched-down"}
)

const contested = "contested"

// One block or many, with a delta or without, and with a kept base or without.
var sizes = map[string]int{"note.txt": 300, "map.png": 40 << 10, "mesh.bin": 400 << 10, "set.blend": 2500 << 10}

func newFiles(s *soak, m *server) *files {
	f := &files{soak: s, roots: [2]string{s.Project, s.Twin}, staging: s.T.TempDir(), server: m}
	f.users, f.movers = dice("users"), [2]*rand.Rand{dice("cli mover"), dice("mcp mover")}
	add := func(folder string, writers ...int) {
		for _, root := range f.roots {
			require.NoError(s.T, os.MkdirAll(filepath.Join(root, folder), 0o755))
		}
		for name, size := range sizes {
			named := func(name string) *file {
				each := &file{
					name:    folder + "/" + name,
					size:    size,
					writers: writers,
					written: map[version]bool{{}: true},
				}
				f.all = append(f.all, each)
				return each
			}
			if each := named(name); len(writers) == 1 {
				each.other = named("moved/" + name)
				each.other.other = each
			}
		}
	}
	add(contested, laptop, host)
	for side := range f.roots {
		add(oneOff[side], side)
		add(watched[side], side)
	}
	// As many files again never change, so that no deletion takes most of the project.
	for i := range f.all {
		rig.Write(s.T, filepath.Join(s.Project, "steady", fmt.Sprint(i)), fmt.Sprint(i))
	}
	s.Run("transfer", "push", "steady")
	slices.SortFunc(f.all, func(a, b *file) int { return strings.Compare(a.name, b.name) })
	var watchers sync.WaitGroup
	for side := range f.roots {
		watchers.Go(func() { f.watch(s.T.Context(), side) })
	}
	s.T.Cleanup(watchers.Wait)
	return f
}

func (f *files) actors() []func() { return []func(){f.use, f.moveByCLI, f.moveByMCP} }

// watch keeps a watcher running. One that has said that it is watching ends only when it is killed.
func (f *files) watch(ctx context.Context, from int) {
	for ctx.Err() == nil {
		var said trace
		cmd := f.command(ctx, "transfer", verbs[from], "--watch", "--delete", watched[from], contested)
		cmd.Stderr, cmd.Cancel = &said, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		if !f.exposed(cmd) && ctx.Err() == nil {
			if strings.Contains(said.String(), "watching for changes") || cmd.ProcessState.ExitCode() != 1 {
				f.fail("%s --watch ended by itself: %s", verbs[from], &said)
			}
			f.note("%s --watch did not start: %s", verbs[from], &said)
			time.Sleep(200 * time.Millisecond)
		}
	}
}

func (f *files) moveByCLI() {
	rng := f.movers[0]
	from := rng.IntN(2)
	f.moved(
		"cli",
		from,
		f.cli("transfer", verbs[from], oneOff[from], contested, fmt.Sprint("--delete=", rng.IntN(2) == 0)),
	)
	pause(rng, 2*time.Second)
}

func (f *files) moveByMCP() {
	rng := f.movers[1]
	from := rng.IntN(2)
	tool, key := "blender_upload", "local_path"
	if from == host {
		tool, key = "blender_download", "remote_path"
	}
	params := fmt.Sprintf(`{%q: %q, "delete": %t}`, key, pick(rng, oneOff[from], contested), rng.IntN(2) == 0)
	f.moved("mcp", from, f.server.call(tool, params))
	pause(rng, time.Second)
}

// moved checks a transfer's failures. Only a file that both sides write may be a conflict,
// or have changed at the destination.
func (f *files) moved(client string, from int, o outcome) {
	f.count(fmt.Sprintf("files: %s by %s", verbs[from], client))
	failed, _ := o.Get("failed").([]any)
	if failed == nil {
		failed, _ = o.Get("error.details.summary.failed").([]any)
	}
	if len(failed) == 0 {
		f.expect(o)
	}
	changed, _ := o.Get("changed_at_destination").([]any)
	for _, each := range changed {
		if path := fmt.Sprint(each.(map[string]any)["path"]); !strings.HasPrefix(path, contested) {
			f.fail("%s is said to have changed at the destination, where nobody writes it", path)
		}
	}
	for _, each := range failed {
		each := each.(map[string]any)
		o.kind, o.message = fmt.Sprint(each["type"]), fmt.Sprint(each["path"], ": ", each["message"])
		if strings.HasPrefix(o.message, contested) {
			f.expect(o, "Changed", "NotFound", "Conflict")
		} else {
			f.expect(o, "Changed", "NotFound")
		}
	}
}

// use is a user's next step. Removing one copy of a contested file ends its conflict.
func (f *files) use() {
	each := pick(f.users, f.all...)
	if f.users.IntN(2) == 0 {
		each = f.all[f.users.IntN(4)]
	}
	side := pick(f.users, each.writers...)
	f.check(each)
	f.ok(os.MkdirAll(filepath.Dir(f.path(each, side)), 0o755))
	switch roll := f.users.IntN(3); {
	case roll > 0 && each.other == nil && exists(f.path(each, side)) && !exists(f.path(each, 1-side)):
		// snail may be about to delete it, which has the same instant as in aboutToPublish, and no sign of it.
	case roll > 0:
		f.replace(each, side, f.edited(each, side))
	case each.other == nil:
		f.replace(each, side, nil)
	case each.other.precious[side] != version{}:
		f.ok(os.Rename(f.path(each.other, side), f.path(each, side)))
		each.precious[side], each.other.precious[side] = each.other.precious[side], version{}
		each.written[each.precious[side]] = true
		f.count("files: renames")
	}
	pause(f.users, 500*time.Millisecond)
}

func (f *files) path(each *file, side int) string { return filepath.Join(f.roots[side], each.name) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// edited is the file with a stretch overwritten, inserted or cut out, or else all new.
func (f *files) edited(each *file, side int) []byte {
	old, _ := os.ReadFile(f.path(each, side)) // There may be none.
	if len(old) < each.size/2 || len(old) > each.size*2 || f.users.IntN(8) == 0 {
		return noise(f.users, each.size)
	}
	patch := noise(f.users, 16+f.users.IntN(each.size/16))
	at := f.users.IntN(len(old) - 2*len(patch))
	return slices.Concat(old[:at], patch, old[at+f.users.IntN(3)*len(patch):])
}

// Saved files are dated before this, which tells a partial file that is about to take its name.
var longAgo = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)

// replace saves content, or removes the file if that is nil, in one step that also shows what was there.
func (f *files) replace(each *file, side int, content []byte) {
	path, aside, saved := f.path(each, side), filepath.Join(f.staging, "aside"), version{}
	if content != nil {
		saved = sha256.Sum256(content)
		each.written[saved] = true
		// Times repeat, so that an edit must be noticed by more than its size and time.
		when := longAgo.Add(-time.Duration(1+f.users.IntN(3)) * time.Hour)
		f.ok(errors.Join(os.WriteFile(aside, content, 0o644), os.Chtimes(aside, when, when)))
	}
	for aboutToPublish(filepath.Dir(path)) {
		time.Sleep(time.Millisecond)
	}
	var err error
	if content == nil {
		err = os.Rename(path, aside)
	} else if err = unix.Renameat2(unix.AT_FDCWD, aside, unix.AT_FDCWD, path, unix.RENAME_NOREPLACE); err != nil {
		err = unix.Renameat2(unix.AT_FDCWD, aside, unix.AT_FDCWD, path, unix.RENAME_EXCHANGE)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		f.ok(err)
	}
	gone := f.inspect(each, side, aside)
	f.ok(os.RemoveAll(aside))
	if each.precious[side] = saved; each.precious[1-side] == gone {
		each.precious[1-side] = version{}
	}
	f.count("files: saves and removals")
}

// aboutToPublish reports whether snail is between its last look at a file and the rename over it.
// No system call joins the two, so a save in that instant is outside what snail promises.
func aboutToPublish(folder string) bool {
	partials, _ := filepath.Glob(filepath.Join(folder, ".snail-*.part"))
	return slices.ContainsFunc(partials, func(partial string) bool {
		var info unix.Stat_t
		return unix.Stat(partial, &info) == nil && info.Mtim.Sec < longAgo.Unix() &&
			time.Since(time.Unix(info.Ctim.Unix())) < 5*time.Second
	})
}

// inspect checks what one side has, or had, under a file's name.
func (f *files) inspect(each *file, side int, path string) (found version) {
	if content, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) && f.ok(err) {
		found = sha256.Sum256(content)
	}
	if !each.written[found] {
		f.fail("%s has content that nobody wrote", f.path(each, side))
	} else if want := each.precious[side]; want != found && want != (version{}) {
		f.fail("%s had a user's version %.4x, which gave way to %.4x unasked", f.path(each, side), want[:], found[:])
	}
	return found
}

// check reports whether both sides are the same.
func (f *files) check(each *file) bool {
	return f.inspect(each, laptop, f.path(each, laptop)) == f.inspect(each, host, f.path(each, host))
}

func (f *files) settle() {
	for from := range f.roots {
		f.await(func() string {
			if o := f.cli("transfer", verbs[from], oneOff[from], "--delete"); !f.expect(o) {
				return o.message
			}
			return ""
		})
	}
	for _, each := range f.all {
		f.await(func() string {
			if f.check(each) || len(each.writers) == 2 {
				return ""
			}
			return each.name + " has not arrived"
		})
	}
}
