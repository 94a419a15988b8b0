package assets

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"snail/bridge"
	"snail/internal/config"
	"snail/transfer"
)

const copiesVersion = 1

// A store is the folder from which assets' files go to the host: the project, or on a server over HTTP, which has
// none, a folder of snail's own that stands for files/.
type store struct {
	spec transfer.Spec
	// root keeps every write inside the folder, whatever links are in it.
	root *os.Root
	// copies says what each copy was made from, by its name in the store. It is kept in copiesFile.
	copies     map[string]copyRecord
	copiesFile string

	// sent has the names that are on the host or are to go there, and unsent the latter.
	sent   map[string]bool
	unsent []string
	// kept has the files that differ from their originals, and were left as they are.
	kept []string
}

type copyRecord struct {
	// Original is the stamp that the library's file had.
	Original string      `json:"original"`
	Content  transfer.ID `json:"content"`
}

func (b *Browser) openStore() (*store, error) {
	s := &store{copies: map[string]copyRecord{}, sent: map[string]bool{}}
	var err error
	if b.Config.NoProject {
		s.spec = transfer.Spec{
			Folder: b.Config.State("assets", "files"),
			Far:    transfer.Place{Host: b.Host.Settings.Name, Agent: b.Host.Agent, Area: "files"},
			Record: b.Config.State("sync", "assets-"+b.Host.Key()),
		}
		err = os.MkdirAll(s.spec.Folder, 0o700)
	} else {
		s.spec, err = b.Host.Transfer(false)
	}
	if err != nil {
		return nil, err
	}
	s.spec.Progress = func(done, total int64) { b.progress(done, total, "bytes") }
	s.copiesFile = b.Config.State("assets", "copies", cacheName(s.spec.Folder)+".json")
	if err := config.ReadState(s.copiesFile, copiesVersion, &s.copies); err != nil {
		return nil, err
	}
	s.root, err = os.OpenRoot(s.spec.Folder)
	return s, err
}

func (s *store) path(name string) string {
	return filepath.Join(s.spec.Folder, filepath.FromSlash(name))
}

// take has a library's file go to the host, and returns its name in the store.
func (s *store) take(l *library, name string) (string, error) {
	if inside, err := filepath.Rel(s.spec.Folder, l.path(name)); err == nil && filepath.IsLocal(inside) {
		s.send(filepath.ToSlash(inside))
		return filepath.ToSlash(inside), nil
	}
	copyName := path.Join(copiesFolder, l.name, name)
	if s.sent[copyName] {
		return copyName, nil
	}
	s.send(copyName)
	return copyName, s.updateCopy(l, name, copyName)
}

// updateCopy replaces only a copy that is still as it was made.
func (s *store) updateCopy(l *library, name, copyName string) error {
	record := s.copies[copyName]
	_, err := s.root.Lstat(copyName)
	exists := !errors.Is(err, fs.ErrNotExist)
	if exists && record.Original == l.files[name] {
		return nil
	}
	original, err := transfer.Identify(l.path(name))
	if err != nil {
		return err
	}
	var present transfer.Content
	if exists {
		if present, err = transfer.Identify(s.path(copyName)); err != nil {
			return err
		}
	}
	switch {
	case exists && present.ID == original.ID:
	case exists && present.ID != record.Content:
		s.keep(copyName)
		return nil
	default:
		if err := s.write(copyName, func(to io.Writer) error { return copyOf(l, name, original, to) }); err != nil {
			return err
		}
	}
	s.copies[copyName] = copyRecord{l.files[name], original.ID}
	return nil
}

func copyOf(l *library, name string, expected transfer.Content, to io.Writer) error {
	file, err := os.OpenInRoot(l.folder, name)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(to, file); err != nil {
		return err
	}
	if info, err := file.Stat(); err != nil || transfer.Stamp(info) != expected.Near {
		return bridge.Errorf(bridge.Changed, "%s changed while it was being copied", file.Name())
	}
	return nil
}

// write gives a file its name only once it is whole and on disk.
func (s *store) write(name string, fill func(io.Writer) error) error {
	if err := s.root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	partial := transfer.ScratchName(name)
	file, err := s.root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer s.root.Remove(partial) //nolint:errcheck // It is gone after the rename.
	if err := errors.Join(fill(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return s.root.Rename(partial, name)
}

func (s *store) writeIfOther(name string, content []byte) error {
	if present, err := s.root.ReadFile(name); err == nil && bytes.Equal(present, content) {
		return nil
	}
	return s.write(name, func(to io.Writer) error {
		_, err := to.Write(content)
		return err
	})
}

func (s *store) keep(name string) { s.kept = append(s.kept, name) }

func (s *store) send(names ...string) {
	for _, name := range names {
		if !s.sent[name] {
			s.sent[name] = true
			s.unsent = append(s.unsent, name)
		}
	}
}

// push sends what has been taken since the last one.
func (s *store) push(ctx context.Context, streams *transfer.Streams) error {
	if len(s.unsent) == 0 {
		return nil // A push with no paths would send the whole project.
	}
	if err := config.WriteState(s.copiesFile, copiesVersion, s.copies); err != nil {
		return err
	}
	spec, names := s.spec, s.unsent
	s.unsent = nil
	for _, name := range names {
		spec.Paths = append(spec.Paths, transfer.Path{Near: name, Far: name})
	}
	summary, err := transfer.Push(ctx, streams, spec)
	if bridge.Is(err, bridge.Conflict) {
		return bridge.Explain(err).WithHint("%s brings the host's version home, and %s with %s replaces it",
			bridge.Command("transfer pull"), bridge.Command("transfer push"), bridge.Option("overwrite"))
	} else if err != nil {
		return err
	}
	for _, skipped := range summary.Skipped {
		if slices.Contains(names, skipped.Path) {
			return bridge.Errorf(bridge.Forbidden, "%s stays on this machine: %s", skipped.Path, skipped.Reason).
				WithHint("the user can let the project's folder %s travel", copiesFolder)
		}
	}
	return nil
}
