// Package cmdline puts the actions of a hint into the words of snail's command line.
//
// The command line and the pages use [Wording]. MCP uses [Word] for what no tool can do.
package cmdline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"snail/addon"
	"snail/bridge"
	"snail/internal/render/job"
)

// shorthands are commands that the command line writes as another one with an option.
var shorthands = map[string]bridge.Action{
	"call blender": bridge.Command("call").With(bridge.Option("blender")),
	"call help":    bridge.Command("call").With(bridge.Option("help")),
	"jobs log":     bridge.Command("jobs status").With(bridge.Option("log", 50)),
}

// shortened has the flags whose names are shorter than their parameters'.
var shortened = map[string]string{"older_than_days": "older-than"}

// A Failure is an error as --json and the HTTP server's replies give it.
type Failure struct {
	Error *bridge.Error `json:"error"`
	OK    bool          `json:"ok"`
}

// Wording words hints for someone who named host, which is empty if they named none.
func Wording(host string) bridge.Wording {
	return func(hint bridge.Hint) string {
		return hint.Text(func(action bridge.Action) string { return Word(action, host) })
	}
}

// CallWording is [Wording] for `snail call`, which takes a render's options as parameters and not as flags.
func CallWording(host string) bridge.Wording {
	return func(hint bridge.Hint) string {
		return hint.Text(func(action bridge.Action) string {
			if action.Command != "" || job.FlagFor(action.Option) == "" {
				return Word(action, host)
			}
			if action.Value == nil {
				return "the parameter " + action.Option
			}
			return fmt.Sprintf("the parameter %s set to %v", action.Option, action.Value)
		})
	}
}

// Word returns an option as its flag, and a command as a line that a shell can run, in backquotes.
func Word(action bridge.Action, host string) string {
	if action.Command == "" {
		return flag(action)
	}
	if action.Command == "program" {
		return "a script that runs " + Word(bridge.Command("call"), host)
	}
	if long, ok := shorthands[action.Command]; ok {
		action = bridge.Command(long.Command, action.Args...).With(long.Options...).With(action.Options...)
	}
	if action.Command == "call" && len(action.Args) == 1 {
		action = withParameters(action)
	}
	// A list of hosts is only for `snail render`.
	if host != "" && !strings.Contains(host, ",") && needsHost(action) {
		action = action.With(bridge.Option("host", host))
	}
	words := []string{"snail", action.Command}
	for _, arg := range action.Args {
		words = append(words, quote(arg))
	}
	for _, option := range action.Options {
		words = append(words, flag(option))
	}
	return "`" + strings.Join(words, " ") + "`"
}

// withParameters moves the options that are the called command's own into the JSON that `snail call` takes.
func withParameters(call bridge.Action) bridge.Action {
	parameters, worded := map[string]any{}, bridge.Command("call", call.Args[0])
	for _, option := range call.Options {
		switch kind, isOwn := addon.Find(call.Args[0]).TypeOf(option.Option); {
		case !isOwn:
			worded = worded.With(option)
		case kind == "boolean":
			parameters[option.Option] = option.Value != false
		default:
			parameters[option.Option] = cmp.Or[any](option.Value, "...")
		}
	}
	if len(parameters) > 0 {
		text, _ := json.Marshal(parameters) // A hint holds only what JSON can.
		worded.Args = append(worded.Args, string(text))
	}
	return worded
}

// needsHost reports whether the command would go to the default host as it stands.
func needsHost(command bridge.Action) bool {
	for _, option := range command.Options {
		if option.Option == "host" || option.Option == "help" {
			return false
		}
	}
	group, _, _ := strings.Cut(command.Command, " ")
	if slices.Contains([]string{"up", "down", "diagnose"}, group) {
		return len(command.Args) == 0
	}
	return slices.Contains([]string{"call", "jobs", "render", "storage", "transfer"}, group)
}

func flag(option bridge.Action) string {
	dashed := strings.ReplaceAll(option.Option, "_", "-")
	name := "--" + cmp.Or(job.FlagFor(option.Option), shortened[option.Option], dashed)
	switch option.Value {
	case nil, true:
		return name
	case false:
		return name + "=false"
	}
	return name + " " + quote(fmt.Sprint(option.Value))
}

// Printable keeps file names and a host's words from steering a terminal or a notification.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

var plainWord = regexp.MustCompile(`^[\pL\pN_@%+=:,./-]+$`)

// quote makes text one word in a POSIX shell.
func quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
