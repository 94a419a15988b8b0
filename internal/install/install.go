// Package install writes snail's entry into the settings of an MCP client.
//
// Start with [Find] and [Client.Install]. Only the entry's own fields change: the file is edited in
// place rather than written afresh, and it is saved only if it then means what it did, plus the entry.
package install

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"unicode/utf8"

	"snail/bridge"
	"snail/internal/config"
)

const (
	// Claude Code keeps history in its file, which so grows to tens of megabytes.
	maxFileBytes = 256 << 20
	bom          = "\ufeff"
)

var byHand = bridge.Hintf("nothing was changed; correct the file, or paste in what %s shows", bridge.Option("print"))

// An Entry says how a client starts snail.
type Entry struct {
	Name    string   `json:"name"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

type field struct {
	key   string
	value any
}

// A format is a syntax of settings files.
type format interface {
	// decode returns what text means.
	decode(text string) (map[string]any, error)
	// set returns text, which decodes, with one field of one server set and all else as it was.
	set(text, section, server string, f field) (string, error)
}

// Snippet is a settings file that holds only the entry.
func (c Client) Snippet(e Entry) (string, error) { return c.edit("", e) }

// Install puts the entry in the settings file at path, and reports whether that changed anything.
func (c Client) Install(path string, e Entry) (changed bool, err error) {
	target, before, mode, err := read(path)
	if err != nil {
		return false, bridge.Errorf(bridge.BadConfig, "%s cannot be read: %w", path, err).WithHint("%s", byHand)
	}
	after, err := c.edit(before, e)
	switch {
	case err != nil:
		return false, bridge.Errorf(bridge.BadConfig, "%s: %w", path, err).WithHint("%s", byHand)
	case after == before:
		return false, nil
	case mode&0o200 == 0:
		return false, bridge.Errorf(bridge.Forbidden, "%s is read-only", path).WithHint("%s", byHand)
	}
	return true, config.WriteWhole(target, []byte(after), mode)
}

// read follows links, so that a file kept among dotfiles stays there. A missing file is an empty, private one.
func read(path string) (target, text string, mode fs.FileMode, err error) {
	if !exists(path) {
		return path, "", 0o600, nil
	}
	target, err = filepath.EvalSymlinks(path)
	if err != nil {
		return "", "", 0, err
	}
	info, err := os.Stat(target)
	if err != nil {
		return "", "", 0, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return "", "", 0, errors.New("it is not a plain file of at most 256 MB")
	}
	content, err := os.ReadFile(target)
	return target, string(content), info.Mode().Perm(), err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (c Client) edit(original string, e Entry) (string, error) {
	if !utf8.ValidString(original) || strings.Contains(original, "\x00") {
		return "", errors.New("it is not saved as UTF-8, so the client cannot read it either")
	}
	// Every client reads the file without a byte order mark, and some reject it with one.
	text := strings.TrimPrefix(original, bom)
	wanted, err := c.format.decode(text)
	if err != nil {
		return "", err
	}
	entry, err := table(wanted, c.section, e.Name)
	if err != nil {
		return "", err
	}
	if entry["url"] != nil || entry["httpUrl"] != nil || entry["serverUrl"] != nil {
		return "", errors.New("its server " + e.Name + " is one reached over HTTP; give this one another --name")
	}
	fields := []field{{"command", e.Command}, {"args", e.Args}}
	for _, f := range c.needs {
		if entry[f.key] == nil {
			fields = append(fields, f)
		}
	}
	for _, f := range fields {
		if value := decoded(f.value); !reflect.DeepEqual(entry[f.key], value) {
			if text, err = c.format.set(text, c.section, e.Name, f); err != nil {
				return "", err
			}
			entry[f.key] = value
		}
	}
	if got, err := c.format.decode(text); err != nil || !reflect.DeepEqual(got, wanted) {
		return "", errors.New(c.section + " is written in a way that snail cannot safely add to")
	}
	return text, nil
}

// table returns the table at keys, adding those that are missing.
func table(document map[string]any, keys ...string) (map[string]any, error) {
	for _, key := range keys {
		if document[key] == nil {
			document[key] = map[string]any{}
		}
		inner, ok := document[key].(map[string]any)
		if !ok {
			return nil, errors.New(key + " is not a table of names and values")
		}
		document = inner
	}
	return document, nil
}

// decoded gives a field's value the types that a format's decode would.
func decoded(value any) (plain any) {
	_ = json.Unmarshal([]byte(literal(value)), &plain) // literal writes JSON.
	return plain
}

// literal writes JSON. TOML reads a string or a list of strings in the same way.
func literal(value any) string {
	if list, ok := value.([]string); ok {
		items := make([]string, len(list))
		for i, item := range list {
			items[i] = literal(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // A string always encodes.
	return strings.ReplaceAll(strings.TrimSpace(text.String()), "\x7f", `\u007f`)
}

func lineEnd(text string) string {
	if strings.Contains(text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
