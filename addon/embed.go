// Package addon embeds the Python add-on, which is snail's far end, and the catalog of its commands.
//
// A command is declared once, in Python (see snail_bridge/declare.py). go generate
// writes catalog.json from those declarations; never edit that file.
package addon

//go:generate blender --background --factory-startup --python-exit-code 1 --python-expr "import sys; sys.dont_write_bytecode = True; sys.path.insert(0, '.'); from snail_bridge import catalog; catalog.write('catalog.json')"

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
)

// A folder pattern would leave out __init__.py, and "all:" would take in __pycache__.
//
//go:embed catalog.json snail_bridge/*.toml snail_bridge/*.py snail_bridge/*/*.py snail_bridge/*/*/*.py
var files embed.FS

// Command is one entry of the catalog.
type Command struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Skill is the group of MCP tools that the command is in, or empty if it is no tool.
	Skill string `json:"skill"`
	// Tool is the name of its MCP tool.
	Tool string `json:"tool"`
	// Runs is "blender" for a scene command; the others are the service's.
	Runs string `json:"runs"`
	// ReadingActions are the values of its "action" parameter with which it only reads.
	ReadingActions []string `json:"reading_actions"`
	// Effect is read, write or destructive.
	Effect string `json:"effect"`
	// Outside says that the command reaches beyond the scene, to files or processes.
	Outside bool `json:"outside"`
	// Params is a JSON Schema.
	Params json.RawMessage `json:"params"`
}

// TypeOf returns the JSON type of one of the command's parameters, and whether it has that one.
func (c Command) TypeOf(parameter string) (string, bool) {
	var schema struct {
		Properties map[string]struct{ Type string }
	}
	_ = json.Unmarshal(c.Params, &schema) // Without a schema there are no parameters.
	property, found := schema.Properties[parameter]
	return property.Type, found
}

// Reads reports whether a call with these parameters changes nothing.
func (c Command) Reads(params json.RawMessage) bool {
	if len(c.ReadingActions) == 0 {
		return c.Effect == "read"
	}
	// Maps, because a struct would also take "Action" for the key that Blender goes by.
	var given map[string]any
	var schema struct {
		Properties map[string]struct{ Default any }
	}
	if json.Unmarshal(params, &given) != nil || json.Unmarshal(c.Params, &schema) != nil {
		return false
	}
	if given["action"] == nil {
		given = map[string]any{"action": schema.Properties["action"].Default}
	}
	action, _ := given["action"].(string)
	return slices.Contains(c.ReadingActions, strings.ToLower(action))
}

// Catalog returns every command, in order of name.
var Catalog = sync.OnceValue(func() []Command {
	var commands []Command
	must(json.Unmarshal(read("catalog.json"), &commands))
	return commands
})

// Find returns the command that has this name or tool name, or the zero Command.
func Find(name string) Command { return FindIn(Catalog(), name) }

// FindIn is [Find] for other commands than the catalog's.
func FindIn(commands []Command, name string) Command {
	for _, command := range commands {
		if command.Name == name || (command.Tool == name && name != "") {
			return command
		}
	}
	return Command{}
}

// Version is the version in blender_manifest.toml, which is the one place that snail's version is written.
var Version = sync.OnceValue(func() string {
	var manifest struct{ Version string }
	must(toml.Unmarshal(read("snail_bridge/blender_manifest.toml"), &manifest))
	return manifest.Version
})

// Digest names this build of the add-on.
var Digest = sync.OnceValue(func() string {
	hash := sha256.New()
	each(func(name string, content []byte) { fmt.Fprintf(hash, "%s %x\n", name, sha256.Sum256(content)) })
	return hex.EncodeToString(hash.Sum(nil)[:8])
})

// Zip returns the add-on as an archive that Python can import from, and that Blender can install.
func Zip() []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	add := func(name string, content []byte) {
		file, err := w.Create("snail_bridge/" + strings.TrimPrefix(name, "snail_bridge/"))
		must(err)
		if name == "snail_bridge/__init__.py" {
			content = withVersion(content)
		}
		_, err = file.Write(content)
		must(err)
	}
	each(add)
	add("build.json", fmt.Appendf(nil, `{"build": %q}`, Digest()))
	must(w.Close())
	return archive.Bytes()
}

// withVersion fills in bl_info, which Blender reads as a literal without running the file.
func withVersion(source []byte) []byte {
	numbers, _, _ := strings.Cut(Version(), "-")
	return bytes.Replace(source, []byte("(0, 0, 0)"), []byte("("+strings.ReplaceAll(numbers, ".", ", ")+")"), 1)
}

func each(visit func(name string, content []byte)) {
	must(fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			visit(name, read(name))
		}
		return err
	}))
}

func read(name string) []byte {
	content, err := files.ReadFile(name)
	must(err)
	return content
}

// must is for work on embedded files in memory, which fails only if the build is broken.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
