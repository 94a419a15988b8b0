package transfer

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"time"
)

// A cursor keeps the folder of the last path open, for one goroutine. An [os.Root] opens every folder on the
// way for each access, which is most of the cost of a small file, and files come sorted by folder.
type cursor struct {
	project *os.Root
	name    string
	folder  *os.Root
}

// A dirEntry is a name in an open folder. It is valid until its cursor moves.
type dirEntry struct {
	folder *os.Root
	name   string
}

// at fails if the path's folder is missing, unless create is set.
func (c *cursor) at(near string, create bool) (dirEntry, error) {
	if name := path.Dir(near); c.folder == nil || name != c.name {
		c.close()
		folder, err := c.project.OpenRoot(name)
		if create && errors.Is(err, fs.ErrNotExist) {
			if err = c.project.MkdirAll(name, 0o777); err == nil {
				folder, err = c.project.OpenRoot(name)
			}
		}
		if err != nil {
			return dirEntry{}, err
		}
		c.name, c.folder = name, folder
	}
	return dirEntry{c.folder, path.Base(near)}, nil
}

func (c *cursor) close() {
	if c.folder != nil {
		c.folder.Close()
		c.folder = nil
	}
}

func (s dirEntry) beside(name string) dirEntry { return dirEntry{s.folder, path.Base(name)} }

func (s dirEntry) open() (*os.File, error) {
	return s.folder.OpenFile(s.name, os.O_RDONLY|openNoWait, 0)
}

func (s dirEntry) stamp() stamp {
	info, err := s.folder.Lstat(s.name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return ""
	case err != nil:
		return unreadable
	}
	return stampOf(info)
}

// setTimeAndMode gives a file its source's time and executable bit, and otherwise the permissions of like, beside it.
func (s dirEntry) setTimeAndMode(source stamp, like string) error {
	if like == "" && source.executable() {
		like = s.name
	}
	if like != "" {
		info, err := s.folder.Lstat(like)
		if err != nil {
			return err
		}
		mode := info.Mode().Perm() & 0o666
		if source.executable() {
			mode |= mode & 0o444 >> 2
		}
		if err := s.folder.Chmod(s.name, mode); err != nil {
			return err
		}
	}
	return s.folder.Chtimes(s.name, time.Time{}, source.modified())
}
