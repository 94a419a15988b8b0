package tunnel

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"snail/bridge"
)

// replaceChangedKey records key in place of old, if the user has asked for that and a person confirms it.
func (s *handshake) replaceChangedKey(key ssh.PublicKey, old xknownhosts.KnownKey) *Error {
	changed := failure(ChangedHostKey, nil, "", "the host key of %s has changed: it is now %s, and %s:%d has %s",
		s.hop, describe(key), old.Filename, old.Line, describe(old.Key)).
		withHint("someone may be intercepting the connection; if the machine was rebuilt or rented anew, "+
			"run %s yourself at a terminal, and compare the fingerprint with the one that its owner shows",
			bridge.Command("up", s.t.config.Name).With(bridge.Option("new_host_key")))
	if !s.t.config.NewHostKey {
		return changed
	}
	if !s.attended() {
		changed.Message += "; only a person at a terminal can confirm it, and not with BatchMode"
		return changed
	}
	explanation := fmt.Sprintf("The host key of %s has changed.\n  recorded  %s\n  now       %s\n"+
		"A machine that was rebuilt or rented anew has a new key. So has someone who intercepts the connection.",
		s.hop, describe(old.Key), describe(key))
	if !s.confirm(key, explanation) {
		return changed
	}
	// The files are read again, since they may have been edited while the question waited.
	if err := loadKnownHost(s.hop).replace(key); err != nil {
		return failure(BadConfig, err, "check the owner and the permissions of known_hosts",
			"cannot record the new host key of %s: %s", s.hop, err)
	}
	s.t.notice(fmt.Sprintf("recorded the new host key of %s", s.hop))
	return nil
}

// replace takes the host off the lines that have its other keys in the user's own files, and records key.
func (k *knownHost) replace(key ssh.PublicKey) error {
	trusted, recorded, failed := k.check(key)
	if failed != nil {
		return failed
	}
	if trusted {
		return nil
	}
	// The new line comes first, so that a failure never leaves the host open to any key.
	if err := k.record(key); err != nil {
		return err
	}
	for _, file := range k.hop.knownHosts {
		isElsewhere := func(line xknownhosts.KnownKey) bool { return line.Filename != file }
		inFile := slices.DeleteFunc(slices.Clone(recorded), isElsewhere)
		if len(inFile) == 0 {
			continue
		}
		if err := removeHost(file, k.names[0], inFile); err != nil {
			return err
		}
	}
	return nil
}

func removeHost(file, name string, keys []xknownhosts.KnownKey) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	lines := strings.SplitAfter(string(text), "\n")
	for i := range lines {
		if slices.ContainsFunc(keys, func(key xknownhosts.KnownKey) bool { return key.Line == i+1 }) {
			lines[i] = withoutHost(lines[i], name)
		}
	}
	return replaceFile(file, strings.Join(lines, ""))
}

// withoutHost edits a line that matches name. The other hosts that it lists, or matches by a wildcard, keep their key.
func withoutHost(line, name string) string {
	list := strings.Fields(line)[0]
	others := slices.DeleteFunc(strings.Split(list, ","), func(host string) bool {
		hashed := strings.HasPrefix(host, "|")
		return hashed || xknownhosts.Normalize(host) == xknownhosts.Normalize(name)
	})
	if len(others) == 0 {
		return ""
	}
	return strings.Replace(line, list, strings.Join(others, ","), 1)
}

// replaceFile changes a file in one step. It keeps the file's permissions, and a link to it.
func replaceFile(path, text string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	old, err := os.Stat(path)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // After the rename there is nothing to remove.
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Chmod(old.Mode().Perm()), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
