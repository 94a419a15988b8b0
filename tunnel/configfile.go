package tunnel

import (
	"cmp"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/kevinburke/ssh_config"
)

// readSettings stands in for ssh -G where OpenSSH is not installed.
func (m *computer) readSettings(to target, files []string) (settings, *Error) {
	s := settings{}
	if to.user != "" {
		s["user"] = []string{to.user}
	}
	if to.port != "" {
		s["port"] = []string{to.port}
	}
	for _, file := range files {
		if err := m.readFile(s, to.host, file, filepath.Dir(file), 0); err != nil {
			return nil, failure(BadConfig, err, "",
				"cannot read the ssh configuration for %s: %s", to.host, oneLine(err.Error())).
				withHint("install OpenSSH's client, which reads every setting, or name a simpler file with %s", configFile)
		}
	}
	for keyword, values := range (settings{
		"port": {"22"}, "user": {m.user}, "identityfile": defaultIdentities,
		"userknownhostsfile":   {"~/.ssh/known_hosts ~/.ssh/known_hosts2"},
		"globalknownhostsfile": {filepath.Join(systemFolder, "ssh_known_hosts")},
	}) {
		if s[keyword] == nil {
			s[keyword] = values
		}
	}
	s["hostname"] = []string{s.hostName(to.host)}
	return s, nil
}

func (s settings) hostName(alias string) string {
	return strings.ToLower(strings.NewReplacer("%h", alias, "%%", "%").Replace(cmp.Or(s.get("hostname"), "%h")))
}

// readFile adds what file says about alias to s. The library rejects a whole
// file for one Match that it does not know, and looks for included files in the
// wrong home folder, so it only matches the patterns.
func (m *computer) readFile(s settings, alias, file, folder string, depth int) error {
	if depth > 16 {
		return errors.New(file + " includes itself")
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	applies, unknown := true, ""
	for keyword, value := range configLines(string(text)) {
		switch {
		case keyword == "host" || keyword == "match":
			applies, unknown = s.blockApplies(keyword, value, alias)
		case !applies:
		case unknown != "":
			if decidesRoute[keyword] {
				return errors.New(file + `: "Match ` + unknown + `" needs OpenSSH's client`)
			}
		case keyword == "include":
			for _, included := range m.includedFiles(value, folder) {
				if err := m.readFile(s, alias, included, folder, depth+1); err != nil {
					return err
				}
			}
		default:
			s.add(keyword, value)
		}
	}
	return nil
}

// configLines yields the lower-case keyword and the value of each line that has them.
func configLines(text string) iter.Seq2[string, string] {
	return func(yield func(keyword, value string) bool) {
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			end := strings.IndexAny(line, " \t=")
			if end >= 0 && line[0] != '#' && !yield(strings.ToLower(line[:end]), strings.TrimLeft(line[end:], " \t=")) {
				return
			}
		}
	}
}

// decidesRoute marks the settings that are not safe to skip in a block that
// may apply: the connection would go elsewhere than ssh's.
var decidesRoute = map[string]bool{
	"hostname": true, "port": true, "proxyjump": true, "proxycommand": true, "include": true,
}

// blockApplies judges a Host or Match line. If that needs criteria which only
// OpenSSH evaluates, and nothing else rules the block out, it names them.
func (s settings) blockApplies(keyword, value, alias string) (applies bool, unknown string) {
	if keyword == "host" {
		return hostMatches(value, alias), ""
	}
	for words := strings.Fields(value); len(words) > 0; words = words[1:] {
		switch criterion := strings.ToLower(words[0]); {
		case criterion == "all" || criterion == "final":
		case (criterion == "host" || criterion == "originalhost") && len(words) > 1:
			name := alias
			if criterion == "host" {
				name = s.hostName(alias)
			}
			words = words[1:]
			if !hostMatches(strings.ReplaceAll(words[0], ",", " "), name) {
				return false, ""
			}
		default:
			return true, value
		}
	}
	return true, ""
}

func hostMatches(patterns, alias string) bool {
	config, err := ssh_config.DecodeBytes([]byte("Host " + strings.ReplaceAll(patterns, `"`, "") + "\n"))
	return err == nil && config.Hosts[len(config.Hosts)-1].Matches(alias)
}

func (m *computer) includedFiles(value, folder string) (files []string) {
	patterns := strings.Fields(value)
	if strings.HasPrefix(value, `"`) {
		patterns = []string{strings.Trim(value, `"`)}
	}
	for _, pattern := range patterns {
		pattern = m.expandHome(pattern)
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(folder, pattern)
		}
		matches, _ := filepath.Glob(pattern) // To ssh too, a bad pattern matches nothing.
		files = append(files, matches...)
	}
	return files
}

// add records a line of a file. The first value of a setting wins, and so does
// the first of ProxyJump and ProxyCommand.
func (s settings) add(keyword, value string) {
	if strings.HasPrefix(keyword, "proxy") && keyword != "proxyusefdpass" &&
		(s["proxyjump"] != nil || s["proxycommand"] != nil) {
		return
	}
	if keyword != "proxycommand" {
		value, _, _ = strings.Cut(value, " #")
		value = strings.ReplaceAll(strings.TrimSpace(value), `"`, "")
	}
	s[keyword] = append(s[keyword], value)
}
