package transfer

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"snail/bridge"
)

// local is the project on this machine. It goes by the host's names, and every
// access passes through an [os.Root], so no name and no link leads out of it.
type local struct {
	root    *os.Root
	ignore  *ignore
	private map[string]bool   // folded paths in the project
	mounts  map[string]string // the transfer's paths, from the host's name to the path here
	salt    string

	mu       sync.Mutex
	partials map[string]*os.File
}

func openLocal(spec Spec) (*local, error) {
	l := &local{
		mounts:   map[string]string{},
		private:  map[string]bool{},
		salt:     spec.Record,
		partials: map[string]*os.File{},
	}
	paths := spec.Paths
	if len(paths) == 0 {
		paths = []Path{{}}
	}
	for _, p := range paths {
		for _, name := range []string{p.Near, p.Far} {
			if name != "" && !validName(name) {
				return nil, bridge.Errorf(bridge.BadRequest, "%s leads out of the project", name).
					WithHint("use a path inside the project")
			}
		}
		l.mounts[p.Far] = p.Near
	}
	for far, near := range l.mounts {
		if above, ok := l.locate(parent(far)); ok && far != "" && path.Join(above, path.Base(far)) == near {
			delete(l.mounts, far)
		}
	}
	for _, folder := range spec.Private {
		if inside, err := filepath.Rel(spec.Folder, folder); err == nil {
			l.private[fold(filepath.ToSlash(inside))] = true
		}
	}
	var err error
	if l.root, err = os.OpenRoot(spec.Folder); err != nil {
		return nil, err
	}
	if spec.DefaultRules {
		l.ignore = &ignore{}
	} else if l.ignore, err = loadIgnore(l.root); err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *local) close() { l.root.Close() }

// scope lists the host's names for the transfer's paths.
func (l *local) scope() []string { return slices.Sorted(maps.Keys(l.mounts)) }

// locate returns the path here of one of the host's names, if the transfer covers it.
func (l *local) locate(name string) (string, bool) {
	for above := range lineage(name) {
		if near, ok := l.mounts[above]; ok {
			if above == near {
				return name, true
			}
			return strings.TrimPrefix(path.Join(near, name[len(above):]), "/"), true
		}
	}
	return "", false
}

func (l *local) covers(name string) bool {
	_, ok := l.locate(name)
	return ok
}

// path is locate for a name that a scan or a plan has produced.
func (l *local) path(name escaped) string {
	near, _ := l.locate(string(name))
	return near
}

// partialOf names a file's partial. The salt keeps pulls from two hosts from sharing one.
func (l *local) partialOf(name string) string { return partialName(l.salt, name) }

func (l *local) partialPath(name escaped) string {
	return path.Join(parent(l.path(name)), path.Base(l.partialOf(string(name))))
}

func (l *local) stampAt(near string) stamp { return dirEntry{l.root, near}.stamp() }

// empty reports whether the project holds nothing that would be synced.
func (l *local) empty() bool {
	entries, _ := fs.ReadDir(l.root.FS(), ".")
	return !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return l.excluded(e.Name(), e.IsDir(), nil) == "" })
}

func (l *local) excluded(near string, isDir bool, looksSecret func() bool) string {
	if isDir && len(l.private) > 0 && l.private[fold(near)] {
		return "snail's data directory"
	}
	return l.ignore.reason(near, isDir, looksSecret)
}

// scan lists the transfer's paths.
func (l *local) scan() (*view, error) {
	v := newView()
	v.place = place{
		Path:    l.root.Name(),
		Exists:  true,
		Free:    FreeBytes(l.root.Name()),
		Windows: runtime.GOOS == "windows",
		Folds:   foldsCase(l.root.Name()),
	}
	for far, near := range l.mounts {
		if err := l.scanMount(v, far, near); err != nil {
			return nil, err
		}
	}
	v.seen = time.Now()
	return v, nil
}

func (l *local) scanMount(v *view, far, near string) error {
	if near == "" {
		return l.scanFolder(v, far, near)
	}
	for _, above := range slices.Backward(slices.Collect(lineage(parent(near)))) {
		if above == "" {
			continue
		}
		if reason := l.excluded(above, true, nil); reason != "" {
			v.skipped = append(v.skipped, Remark{far, reason})
			return nil
		}
		if info, err := l.root.Lstat(above); err == nil && stampOf(info) != folder {
			v.tree[far] = symlink
			return nil
		}
	}
	if info, err := l.root.Lstat(l.partialPath(escaped(far))); err == nil {
		v.partials[l.partialOf(far)] = stampOf(info)
	}
	info, err := l.root.Lstat(near)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return l.scanEntry(v, far, near, info)
}

func (l *local) scanEntry(v *view, far, near string, info fs.FileInfo) error {
	s := stampOf(info)
	if IsPartial(near) && s.isFile() {
		if time.Since(time.Unix(0, max(s.ctime(), s.mtime()))) < partialLife {
			v.partials[far] = s
		} else {
			_ = l.root.Remove(near) // The next scan tries again.
		}
		return nil
	}
	looksSecret := func() bool { return s.isFile() && holdsPrivateKey(l.root, near, info.Size()) }
	if reason := l.excluded(near, s == folder, looksSecret); reason != "" {
		v.skipped = append(v.skipped, Remark{far, reason})
		return nil
	}
	if len(v.tree) == maxEntries {
		return bridge.Errorf(bridge.TooLarge, "%s holds over %d files", l.root.Name(), maxEntries).
			WithHint("transfer one folder at a time, or add folders to " + ignoreFile)
	}
	if s == folder {
		return l.scanFolder(v, far, near)
	}
	v.tree[far] = s
	return nil
}

func (l *local) scanFolder(v *view, far, near string) error {
	var infos []fs.FileInfo
	dir, err := l.root.Open(path.Join(".", near))
	if err == nil {
		infos, err = dir.Readdir(-1)
		dir.Close()
	}
	switch {
	case err != nil && far == "":
		return err
	case err != nil:
		v.tree[far] = unreadable
		return nil
	case far != "":
		v.tree[far] = folder
	}
	for _, info := range infos {
		name := path.Join(far, info.Name())
		here := name
		if far != near {
			here = path.Join(near, info.Name())
		}
		if err := l.scanEntry(v, name, here, info); err != nil {
			return err
		}
	}
	return nil
}

// addListing fills v with what the host listed, less what is excluded. The host is not trusted.
func (l *local) addListing(listed tree, v *view) error {
	reasons := map[string]string{"": ""}
	var folderReason func(near string) string
	folderReason = func(near string) string {
		reason, ok := reasons[near]
		if !ok {
			reason = cmp.Or(folderReason(parent(near)), l.excluded(near, true, nil))
			reasons[near] = reason
		}
		return reason
	}
	for name, s := range listed {
		if !validName(name) || !s.valid() {
			return bridge.Errorf(bridge.Forbidden, "the host listed %q, which is no path inside the twin; nothing was copied", name).
				WithHint("something other than snail's service answered: check that host before using it again")
		}
		near, covered := l.locate(name)
		switch {
		case IsPartial(name):
			v.partials[name] = s
		case !covered:
			// Something that is no folder lies on the way to one of the transfer's paths.
			for far := range l.mounts {
				if strings.HasPrefix(far, name+"/") {
					v.tree[far] = symlink
				}
			}
		case near == "":
			if s != folder {
				v.tree[name] = special
			}
		default:
			above := folderReason(parent(near))
			if reason := l.excluded(near, s == folder, nil); above == "" && reason == "" {
				v.tree[name] = s
			} else if _, top := l.mounts[name]; above == "" || top {
				v.skipped = append(v.skipped, Remark{name, max(above, reason)})
			}
		}
	}
	return nil
}

// foldsCase reports whether names that differ only in letter case are one name around folder.
func foldsCase(folder string) bool {
	above, name := filepath.Dir(folder), filepath.Base(folder)
	other := strings.ToUpper(name)
	if other == name {
		other = strings.ToLower(name)
	}
	if other == name {
		return above != folder && foldsCase(above)
	}
	a, errA := os.Stat(folder)
	b, errB := os.Lstat(filepath.Join(above, other))
	return errA == nil && errB == nil && os.SameFile(a, b)
}
