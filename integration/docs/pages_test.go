// Package docs checks the README, the pages under docs/ and the examples of --help against the real binary.
package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

const root = "../.."

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

type page struct {
	// name is the path in the repository, and prose the text without its fenced blocks.
	name, prose string
	blocks      []block
}

type block struct{ language, text string }

var fence = regexp.MustCompile("(?ms)^```([a-z]*)\n(.*?)^```$")

func readPage(t *testing.T, name string) page {
	text := rig.Read(t, filepath.Join(root, name))
	p := page{name: name, prose: fence.ReplaceAllString(text, "")}
	for _, match := range fence.FindAllStringSubmatch(text, -1) {
		p.blocks = append(p.blocks, block{match[1], match[2]})
	}
	return p
}

// pages starts with the README.
func pages(t *testing.T) []page {
	all := []page{readPage(t, "README.md")}
	paths, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		all = append(all, readPage(t, "docs/"+filepath.Base(path)))
	}
	return all
}

func (p page) blocksIn(language string) (texts []string) {
	for _, b := range p.blocks {
		if b.language == language {
			texts = append(texts, b.text)
		}
	}
	return texts
}

// captures returns what the one group of pattern matches, each time.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// section returns the lines under a heading of a command's help.
func section(help, heading string) string {
	return strings.Join(captures(`(?m)^`+heading+`:\n((?:.+\n)+)`, help), "")
}

// helps has the --help of every command, by its path: "snail jobs wait".
var helps = sync.OnceValue(func() map[string]string {
	all := map[string]string{}
	for queue := []string{"snail"}; len(queue) > 0; queue = queue[1:] {
		path := queue[0]
		help, err := exec.Command(rig.Binary, append(strings.Fields(path)[1:], "--help")...).Output()
		if err != nil {
			panic(path + " --help: " + err.Error())
		}
		all[path] = string(help)
		for _, name := range captures(`(?m)^  (\S+)`, section(all[path], "Available Commands")) {
			queue = append(queue, path+" "+name)
		}
	}
	return all
})
