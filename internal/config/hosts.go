package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"snail/bridge"
)

const (
	hostsVersion = 1
	hostsName    = "hosts.yaml"
	saveAsUTF8   = "is not UTF-8 text; save the file as UTF-8"
)

var (
	// nearHostsName is what editors and habit make of the name.
	nearHostsName = regexp.MustCompile(`(?i)^hosts(\.ya?ml)?(\.txt|\.rtf)?$`)
	// unpaste undoes what comes unseen with text from a web page, a Windows dialog or a second file.
	unpaste = strings.NewReplacer("\u00a0", " ", "\u200b", "", "\u202a", "", "\u202c", "", "\ufeff", "")
	// syntaxSlips are the usual causes of a syntax error, for which the parser's own words are no help.
	syntaxSlips = []struct {
		line  *regexp.Regexp
		cause string
	}{
		{regexp.MustCompile(`^\{\\rtf`), "is rich text; save the file as plain text"},
		{regexp.MustCompile(`\x00`), saveAsUTF8},
		{regexp.MustCompile(`^ *\t\s*[^\s#]`), "has a tab; indent with spaces"},
		{regexp.MustCompile("^```"), "is Markdown's fence; remove it"},
		{regexp.MustCompile(`^[^#]*: +"[^"]*\\`), `has \ in double quotes; put a Windows path in single quotes`},
		{regexp.MustCompile(`^[^#]*: +%`), "starts a value with %; write ~ for the home folder"},
	}
)

type hostsFile struct {
	fallback       string
	hosts          []Host
	outputFolders  []string
	assetLibraries []AssetLibrary
}

func (file hostsFile) host(name string) (h Host, listed bool) {
	for _, h := range file.hosts {
		if strings.EqualFold(h.Name, name) {
			return h, true
		}
	}
	return Host{}, false
}

// A lineError is a mistake in hosts.yaml that says where it is.
type lineError struct{ error }

func errorAt(node *yaml.Node, format string, args ...any) error {
	return lineError{fmt.Errorf("line %d: %w", node.Line, fmt.Errorf(format, args...))}
}

func (c *Config) readHosts() error {
	path, err := Absolute(cmp.Or(c.flags.HostsFile, filepath.Join(c.DataDirectory, hostsName)))
	if err != nil {
		return err
	}
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) && c.flags.HostsFile == "" {
		return misnamedHosts(c.DataDirectory)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return bad("there is no hosts file %s", path).
			WithHint("%s names a hosts.yaml; a machine is named with %s", bridge.Option("hosts"), bridge.Option("host"))
	}
	if err == nil {
		c.HostsFile = path
		c.file, err = parseHosts(text, filepath.Dir(path))
		c.OutputFolders, c.AssetLibraries = c.file.outputFolders, c.file.assetLibraries
	}
	if err != nil {
		return bad("%s: %w", path, err).WithHint("correct the file; hosts.example.yaml shows every setting")
	}
	return nil
}

// misnamedHosts refuses to go on without a file that was meant to be read: work would quietly run on this machine.
func misnamedHosts(folder string) error {
	entries, _ := os.ReadDir(folder) // It does not exist before the first command.
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if entry.Name() == hostsName {
			return bad("%s is a link to a file that is gone", path).WithHint("correct the link, or remove it")
		}
		if nearHostsName.MatchString(entry.Name()) && !entry.IsDir() {
			return bad("%s is not read, because its name is not %s", path, hostsName).
				WithHint("rename it to %s; Explorer and Finder may hide the last extension", hostsName)
		}
	}
	return nil
}

func explainSyntax(text string, err error) error {
	for i, line := range strings.Split(text, "\n") {
		for _, slip := range syntaxSlips {
			if slip.line.MatchString(line) {
				return fmt.Errorf("line %d %s (%w)", i+1, slip.cause, err)
			}
		}
	}
	return fmt.Errorf("%w; check the indentation and the quotes there", err)
}

// parseHosts reads hosts.yaml. A relative key file is in folder.
func parseHosts(text, folder string) (file hostsFile, err error) {
	text = unpaste.Replace(text)
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return file, nil
	} else if err != nil {
		return file, explainSyntax(text, err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return file, errors.New("it holds more than one YAML document; remove the --- between them")
	}
	version := strconv.Itoa(hostsVersion)
	err = readFields(document.Content[0], map[string]func(*yaml.Node) error{
		"version": scalar(&version, oneOf(version)),
		"default": scalar(&file.fallback, anyText),
		"output_folders": func(node *yaml.Node) (err error) {
			file.outputFolders, err = readOutputFolders(node)
			return err
		},
		"asset_libraries": func(node *yaml.Node) (err error) {
			file.assetLibraries, err = readAssetLibraries(node)
			return err
		},
		"hosts": func(node *yaml.Node) error {
			return eachPair(node, func(key, value *yaml.Node) error {
				h, err := readHost(key.Value, value, folder)
				file.hosts = append(file.hosts, h)
				return err
			})
		},
	})
	return file, err
}

// readOutputFolders reads a list of folders, or a single one.
func readOutputFolders(node *yaml.Node) ([]string, error) {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		items = []*yaml.Node{node}
	}
	var folders []string
	for _, item := range items {
		item = cmp.Or(item.Alias, item)
		if item.Kind != yaml.ScalarNode {
			return nil, errorAt(item, "output_folders takes one path on each line, after a dash")
		}
		// YAML reads a lone ~ as nothing, but here it was meant as the home folder.
		path := strings.TrimSpace(item.Value)
		if item.Tag == "!!null" && path != "~" {
			continue
		}
		folder, err := sharedFolder(path, "renders")
		if err != nil {
			return nil, errorAt(item, "the output folder %q %w", path, err)
		}
		folders = append(folders, folder)
	}
	return folders, nil
}

// sharedFolder checks a folder outside the project that clients may reach, for the use that is named.
func sharedFolder(path, use string) (string, error) {
	if err := checkTyping(path); err != nil {
		return "", err
	}
	if !filepath.IsAbs(path) && !startsAtHome(path) {
		return "", errors.New("is relative; write its full path, or start it with ~/")
	}
	folder, err := Absolute(path)
	if err != nil {
		return "", fmt.Errorf("cannot be found: %w", err)
	}
	if HoldsHome(folder) {
		return "", fmt.Errorf("is the root or holds your home folder; name a folder that is only for %s", use)
	}
	return folder, nil
}

func readHost(name string, node *yaml.Node, folder string) (Host, error) {
	h := Host{Name: name}
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		return h, errorAt(node, "%q cannot name a host; leave out commas and spaces", name)
	}
	err := checkTyping(name)
	if err != nil {
		return h, errorAt(node, "the name %s %w", name, err)
	}
	var servicePort string
	fields := map[string]func(*yaml.Node) error{
		"ssh":            scalar(&h.SSH, anyText),
		"key":            scalar(&h.Key, func(path string) (string, error) { return absolute(path, folder) }),
		"port":           scalar(&servicePort, port),
		"blender":        scalar(&h.Blender, anyText),
		"backend":        scalar(&h.Backend, oneOf("AUTO", "CPU", "OPTIX", "CUDA", "HIP", "ONEAPI", "METAL")),
		"python":         scalar(&h.Python, python),
		"data_directory": scalar(&h.DataDirectory, anyText),
		"notify":         scalar(&h.Hooks.Notify, notifyURL),
		"on_finish":      command(&h.Hooks.OnFinish),
		"power_off":      command(&h.Hooks.PowerOff),
		"slurm": func(node *yaml.Node) (err error) {
			h.Slurm, err = readSlurm(node)
			return err
		},
	}
	setting, _, colon := strings.Cut(node.Value, ":")
	switch {
	case node.Kind != yaml.ScalarNode || node.Tag == "!!null":
		err = readFields(node, fields)
	case fields[settingName(name)] != nil:
		err = errorAt(node, "%s is a setting, so indent it further than its host's name; "+
			"for a host of that name, write %[1]s: {ssh: ADDRESS}", name)
	case colon && fields[settingName(setting)] != nil:
		err = errorAt(node, "%s: needs a space after the colon", setting)
	default:
		err = placed(node, name, scalar(&h.SSH, anyText)(node))
	}
	h.Port, _ = strconv.Atoi(servicePort) // It has been checked, or is empty.
	if !strings.EqualFold(name, Local) {
		h.SSH = cmp.Or(h.SSH, name)
	}
	return h, err
}

// settingName lets a key be in any letter case, with - or _.
func settingName(key string) string { return strings.ReplaceAll(strings.ToLower(key), "-", "_") }

func readFields(node *yaml.Node, fields map[string]func(*yaml.Node) error) error {
	return eachPair(node, func(key, value *yaml.Node) error {
		read, known := fields[settingName(key.Value)]
		if !known {
			names := slices.Sorted(maps.Keys(fields))
			return errorAt(key, "there is no setting %q here; %s", key.Value,
				Suggest("", key.Value, names, "the settings here are "+strings.Join(names, ", ")))
		}
		return placed(key, key.Value, read(value))
	})
}

// placed puts the line and the setting's name before what is wrong with its value, unless the error has a line.
func placed(node *yaml.Node, setting string, err error) error {
	if err == nil || errors.As(err, new(lineError)) {
		return err
	}
	return errorAt(node, "%s %w", setting, err)
}

// eachPair visits a mapping, merged ones first so that its own keys win. Nothing counts as an empty mapping.
func eachPair(node *yaml.Node, visit func(key, value *yaml.Node) error) error {
	if node.Tag == "!!null" {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return errorAt(node, "expected lines of the form `name: value`, with a space after the colon")
	}
	var merged, own []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], cmp.Or(pair[1].Alias, pair[1])
		if key.Tag == "!!merge" && value.Kind == yaml.MappingNode {
			merged = slices.Concat(value.Content, merged)
			continue
		}
		key.Value = strings.TrimSpace(key.Value)
		if line, twice := lines[strings.ToLower(key.Value)]; twice {
			return errorAt(key, "%q is already on line %d", key.Value, line)
		}
		lines[strings.ToLower(key.Value)] = key.Line
		own = append(own, pair...)
	}
	for pair := range slices.Chunk(slices.Concat(merged, own), 2) {
		if err := visit(pair[0], cmp.Or(pair[1].Alias, pair[1])); err != nil {
			return err
		}
	}
	return nil
}

// scalar reads a value as it was typed, so that `python: off` and a host called 007 mean what they say.
func scalar(into *string, check func(string) (string, error)) func(*yaml.Node) error {
	return func(node *yaml.Node) (err error) {
		value := strings.TrimSpace(node.Value)
		switch {
		case node.Kind != yaml.ScalarNode:
			return errorAt(node, "expected a single value")
		case node.Tag == "!!null" || value == "":
			return nil
		}
		if err := checkTyping(value); err != nil {
			return err
		}
		*into, err = check(value)
		return err
	}
}

// checkTyping finds text that is valid YAML but cannot be what its writer meant.
func checkTyping(text string) error {
	switch {
	case strings.ContainsRune(text, unicode.ReplacementChar):
		return errors.New(saveAsUTF8)
	// These three are what \_, \L and \P become, as in "D:\Projects".
	case strings.ContainsFunc(text, unicode.IsControl) || strings.ContainsAny(text, "\u00a0\u2028\u2029"):
		return errors.New(`has a control character; in double quotes \ starts an escape, so use single quotes`)
	case strings.IndexAny(text, "“”‘’„‚«»") == 0:
		return errors.New("is in curly quotes; use straight ones, or none")
	}
	return nil
}
