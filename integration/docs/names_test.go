package docs

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/addon"
	"snail/integration/rig"
)

const (
	inlineCode = "`([^`\n]+)`"
	flagName   = `(?:^|[ \[])(--[a-z][a-z-]*)`
)

// anchors returns the ids that GitHub gives a page's headings.
func anchors(p page) (ids []string) {
	dropped := regexp.MustCompile(`[^\pL\pN_ -]`)
	for _, heading := range captures(`(?m)^#+ (.+)$`, p.prose) {
		ids = append(ids, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return ids
}

func TestLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for _, p := range all {
		for _, link := range captures(`\]\(([^)\s]+)\)`, p.prose) {
			if strings.Contains(link, "://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := p.name
			if file != "" {
				target = path.Join(path.Dir(p.name), file)
			}
			_, err := os.Stat(filepath.Join(root, target))
			if assert.NoError(t, err, "%s links to %s", p.name, link) && anchor != "" {
				assert.Contains(t, anchors(readPage(t, target)), anchor, "%s links to %s", p.name, link)
			}
		}
	}
	for _, p := range all[1:] {
		assert.True(t, strings.Contains(all[0].prose, "("+p.name+")"), "the README does not link to %s", p.name)
	}
}

func flagsOf(help string) []string { return captures(`(?m)^ +(?:-[a-z], )?(--[a-z-]+)`, help) }

func TestCommandsFlagsAndToolsInProseExist(t *testing.T) {
	anyFlag := flagsOf(strings.Join(slices.Collect(maps.Values(helps())), ""))
	tools := anchors(readPage(t, "docs/tools.md"))
	for _, p := range pages(t) {
		for _, tool := range captures(`(?:^|[^.\w])(blender_[a-z_]+)(?:[^a-z_./]|\.\s)`, p.prose) {
			assert.True(t, slices.Contains(tools, tool) || addon.Find(tool).Name != "", "%s names %s", p.name, tool)
		}
		// These also speak of other programs' flags.
		ours := !slices.Contains([]string{"docs/performance.md", "docs/releasing.md", "docs/slurm.md"}, p.name)
		for _, code := range captures(inlineCode, p.prose) {
			known := anyFlag
			if strings.HasPrefix(code, "snail ") {
				known = flagsOf(helps()[commandOf(t, p, code)])
			} else if !ours || !strings.HasPrefix(code, "--") {
				continue
			}
			assert.Subset(t, known, captures(flagName, code), "%s: %s", p.name, code)
		}
	}
}

// commandOf returns the path of the command that a phrase such as "snail jobs wait ID" starts with.
func commandOf(t *testing.T, p page, phrase string) string {
	words, command := strings.Fields(phrase)[1:], "snail"
	for len(words) > 0 && helps()[command+" "+words[0]] != "" {
		command, words = command+" "+words[0], words[1:]
	}
	if len(words) > 0 && regexp.MustCompile(`^[a-z_]+$`).MatchString(words[0]) {
		assert.Empty(t, section(helps()[command], "Available Commands"), "%s: %s is no command", p.name, phrase)
		if command == "snail call" {
			assert.NotEmpty(t, addon.Find(words[0]).Name, "%s: %s is no command", p.name, phrase)
		}
	}
	return command
}

func TestEveryCommandAndFlagIsOnSomePage(t *testing.T) {
	var text string
	for _, p := range pages(t) {
		text += rig.Read(t, filepath.Join(root, p.name))
	}
	mentioned := captures(`(--[a-z-]+)`, text)
	for command, help := range helps() {
		if strings.HasPrefix(command, "snail completion ") || command == "snail help" {
			continue
		}
		assert.True(t, strings.Contains(text, command), "no page mentions `%s`", command)
		for _, flag := range flagsOf(section(help, "Flags")) {
			assert.True(t, slices.Contains(mentioned, flag), "no page mentions %s of `%s`", flag, command)
		}
	}
}

// errorTypes has, by the end of a source file's path, how an error type is declared in it.
var errorTypes = map[string]string{
	".go":                    `(?:\bType = |bridge\.Errorf\(\s*)"([A-Z][A-Za-z]+)"`,
	"tunnel/errors.go":       `(?m)^\t\w+ += "([A-Z][A-Za-z]+)"$`,
	"snail_bridge/errors.py": `(?m)^    [A-Z_]+ = "(\w+)"$`,
	"tools/program.js":       `type \?\? "(\w+)"`,
}

func TestTroubleshootingHasEveryErrorType(t *testing.T) {
	declared := map[string]bool{}
	require.NoError(t, filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && name != root && (entry.Name()[0] == '.' || entry.Name() == "integration") {
			return fs.SkipDir
		}
		for ending, pattern := range errorTypes {
			if strings.HasSuffix(name, ending) && !strings.HasSuffix(name, "_test.go") {
				for _, kind := range captures(pattern, rig.Read(t, name)) {
					declared[kind] = true
				}
			}
		}
		return err
	}))
	_, errors, _ := strings.Cut(readPage(t, "docs/troubleshooting.md").prose, "\n## Errors\n")
	withAdvice := captures("(?m)^\\| `(\\w+)` \\| [^|]+ \\| [^|]+ \\|$", errors)
	assert.ElementsMatch(t, slices.Collect(maps.Keys(declared)), withAdvice, "A is the code, and B the page")
}
