package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	fastjson "github.com/segmentio/encoding/json"

	"snail/bridge"
)

const maxTextBytes = 1 << 20

// absolute expands a leading ~ and resolves a relative path in base.
func absolute(path, base string) (string, error) {
	if startsAtHome(path) {
		home, err := os.UserHomeDir()
		return filepath.Join(home, path[1:]), err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	return filepath.Abs(path)
}

func startsAtHome(path string) bool {
	return path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`)
}

// readText reads a small file that a person wrote, in UTF-8 or marked UTF-16. Other bytes become U+FFFD.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxTextBytes+1))
	if len(text) > maxTextBytes {
		return "", fmt.Errorf("%s is over %d MB", path, maxTextBytes>>20)
	}
	return string(text), err
}

// readToken reads a secret from a file that the user has named.
func readToken(file string) (string, error) {
	path, err := Absolute(file)
	if err != nil {
		return "", err
	}
	text, err := readText(path)
	return strings.TrimSpace(text), err
}

type stored[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// ReadState reads a file that [WriteState] wrote, in format version or an earlier one. A missing file leaves v alone.
func ReadState(path string, version int, v any) error {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// A plan can have 100,000 tasks, and the standard decoder takes over twice as long.
	var document stored[fastjson.RawMessage]
	err = fastjson.Unmarshal(content, &document)
	if err == nil && document.Version > version {
		return bridge.Errorf(bridge.Unsupported, "%s was written by a newer snail", path).WithHint("update snail")
	}
	if err != nil || fastjson.Unmarshal(document.Data, v) != nil {
		return bridge.Errorf(bridge.Corrupt, "%s is damaged", path).WithHint("move that file away")
	}
	return nil
}

// WriteState stores v as private JSON with its format's version.
func WriteState(path string, version int, v any) error {
	content, err := json.Marshal(stored[any]{version, v})
	if err != nil {
		return err
	}
	return WriteWhole(path, append(content, '\n'), 0o600)
}

// WriteWhole replaces a file so that a reader, or a crash, finds the old content or the new.
func WriteWhole(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // It is gone after the rename.
	_, err = file.Write(content)
	if err := errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// LockFile waits until no other process has the lock at path, and takes it.
func LockFile(path string) (io.Closer, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	return lock, lock.Lock()
}

// RemoveOlder clears a cache of what has not changed for life. What cannot be removed is tried again the next time.
func RemoveOlder(folder string, life time.Duration) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > life {
			_ = os.RemoveAll(filepath.Join(folder, entry.Name()))
		}
	}
}

// Absolute resolves a path that the user gave, as the settings do.
func Absolute(path string) (string, error) { return absolute(path, ".") }
