package main

import (
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/addon"
	"snail/bridge"
	"snail/internal/cmdline"
	"snail/internal/config"
	"snail/internal/tools"
)

// Comments, docstrings and the descriptions of parameters are not hints.
var documentation = regexp.MustCompile(`(?ms)""".*?"""|^\s*(//|#)[^\n]*|Annotated\[[^\n]*`)

// sources returns the Go and Python in these folders by file name, without tests and documentation.
func sources(t *testing.T, folders ...string) map[string]string {
	root, found := os.DirFS("../.."), map[string]string{}
	for _, folder := range folders {
		require.NoError(t, fs.WalkDir(root, folder, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || strings.HasSuffix(name, "_test.go") ||
				!slices.Contains([]string{".go", ".py"}, filepath.Ext(name)) {
				return err
			}
			code, err := fs.ReadFile(root, name)
			found[name] = documentation.ReplaceAllString(string(code), "")
			return err
		}))
	}
	return found
}

var everywhere = []string{"addon/snail_bridge", "bridge", "cmd", "internal", "transfer", "tunnel"}

func TestNoLibraryWritesAFrontsWords(t *testing.T) {
	var (
		literal = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`)
		// An error's message may name the setting that is wrong. It is the hint that says what to do.
		message = regexp.MustCompile(
			`(Errorf\((\s*bridge\.\w+,)?|\bbad\(|errors\.New\().*?"(?:[^"\\\n]|\\.)*"( \+ .*")?`,
		)
		// Blender's and Docker's own command lines, and the code in an f-string.
		notProse   = regexp.MustCompile("`blender [^`]*`|--gpus all|{[^{}]*}")
		shellWords = regexp.MustCompile("[^-]--[a-z]|`snail[ `]")
		toolWords  = regexp.MustCompile(`(^|[^.\w])(blender_[a-z_]+|find_tool|run_tools|run_program)\b`)
	)
	files := sources(t, everywhere...)
	require.Greater(t, len(files), 200)
	for name, code := range files {
		if strings.HasPrefix(name, "cmd/") || strings.HasPrefix(name, "internal/cmdline/") {
			continue
		}
		servesMCP := strings.HasPrefix(name, "internal/tools/") || strings.HasPrefix(name, "internal/web/")
		for _, text := range literal.FindAllString(message.ReplaceAllString(code, ""), -1) {
			prose := notProse.ReplaceAllString(text, "")
			if !strings.Contains(prose, " ") {
				continue
			}
			if shellWords.MatchString(prose) || (!servesMCP && toolWords.MatchString(prose)) {
				t.Errorf("%s: put an Option or a Command in the place of a front's words in %s", name, text)
			}
		}
	}
}

var (
	optionCall = regexp.MustCompile(`\bOption\(\s*"([^"]+)"`)
	// It captures the name, the first argument if that is a literal, and the options that are added.
	commandCall = regexp.MustCompile(`(?:bridge\.|[^.\w])Command\(\s*"([^"]+)"(?:, "([^"]*)")?(?:[^()]|\([^()]*\))*\)` +
		`(?:\s*\.\s*(?:With|with_options)\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\))?`)
)

// actionsIn returns the actions that code makes, without the values that only a run would give.
func actionsIn(code string) []bridge.Action {
	var actions []bridge.Action
	for _, call := range commandCall.FindAllStringSubmatch(code, -1) {
		command := bridge.Command(call[1]).With(actionsIn(call[3])...)
		if call[2] != "" {
			command.Args = []string{call[2]}
		}
		actions = append(actions, command)
	}
	for _, call := range optionCall.FindAllStringSubmatch(commandCall.ReplaceAllString(code, ""), -1) {
		actions = append(actions, bridge.Option(call[1]))
	}
	return actions
}

func hasFlag(cmd *cobra.Command, word string) bool {
	cmd.InitDefaultHelpFlag()
	return cmd.Flag(strings.TrimPrefix(word, "--")) != nil
}

func anyHasFlag(cmd *cobra.Command, word string) bool {
	below := func(sub *cobra.Command) bool { return anyHasFlag(sub, word) }
	return hasFlag(cmd, word) || slices.ContainsFunc(cmd.Commands(), below)
}

// runs reports whether the command line has the command that words quote, with all of its flags.
func runs(root *cobra.Command, command bridge.Action, words string) bool {
	if command.Command == "call" && len(command.Args) > 0 && addon.Find(command.Args[0]).Name == "" {
		return false
	}
	line := strings.Fields(strings.Split(words, "`")[1])[1:]
	path := slices.DeleteFunc(slices.Clone(line), func(word string) bool { return strings.HasPrefix(word, "--") })
	cmd, args, err := root.Find(path)
	if err != nil || (cmd.HasSubCommands() && len(args) > 0) {
		return false
	}
	unknown := func(word string) bool { return strings.HasPrefix(word, "--") && !hasFlag(cmd, word) }
	return !slices.ContainsFunc(line, unknown)
}

func TestEveryActionHasWordsInEveryFront(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	settings, err := config.Load(config.Flags{}, nil)
	require.NoError(t, err)
	server, err := tools.New(settings, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	defer server.Hosts.Close()
	root := (&app{out: newOutput()}).root()
	render, _, err := root.Find([]string{"render"})
	require.NoError(t, err)

	seen := 0
	for name, code := range sources(t, everywhere...) {
		if name == "internal/tools/hints.go" || strings.HasPrefix(name, "internal/cmdline/") {
			continue // These are the wordings themselves.
		}
		for _, action := range actionsIn(code) {
			seen++
			forShell := cmdline.Word(action, "")
			if action.Command != "" {
				// MCP gives the command line if it has no tool for a command.
				assert.True(t, runs(root, action, forShell), "%s: there is no %s", name, forShell)
				continue
			}
			assert.True(t, anyHasFlag(root, forShell), "%s: no command has %s", name, forShell)
			if hasFlag(render, forShell) && !hasFlag(root, forShell) {
				forTools := server.Word(bridge.Hintf("%s", action), "")
				assert.NotEqual(t, forShell, forTools, "%s: no tool has the parameter %s", name, action)
			}
		}
	}
	assert.Greater(t, seen, 50, "the search no longer finds the actions")
}
