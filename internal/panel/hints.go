package panel

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/cmdline"
)

// A Fix is a button that checks the scene again with one more flag.
type Fix struct {
	Label string `json:"label"`
	Flag  string `json:"flag"`
}

// buttons has the label of each option that is offered as one, by its name and its value. A * takes any value,
// of which the label has room for the last part only.
var buttons = map[string]string{
	"overwrite":               "Replace Those Files",
	"missing":                 "Render What Is Missing",
	"allow_scripts":           "Allow Its Scripts",
	"accept *":                "Render Anyway",
	"addons *":                "Send *",
	"project *":               "Use *",
	"accept_host_key *":       "Trust This Key",
	"overrides.device cpu":    "Use the CPU",
	"overrides.engine cycles": "Use Cycles",
	"overrides.denoise false": "Do Not Denoise",
	"overrides.video false":   "Make No Movie",
}

// settings has the labels of the options that the panel itself sets.
var settings = map[string]string{"host": "Hosts", "preview": "Preview", "power_off": "Power Off Afterwards"}

func fixFor(action bridge.Action) (Fix, bool) {
	flag := cmdline.Word(bridge.Option(action.Option), "")
	if action.Value == nil || action.Value == true {
		label, offered := buttons[action.Option]
		return Fix{label, flag}, offered
	}
	value := fmt.Sprint(action.Value)
	label, offered := buttons[action.Option+" "+value]
	if !offered {
		label, offered = buttons[action.Option+" *"]
	}
	return Fix{strings.Replace(label, "*", filepath.Base(value), 1), flag + "=" + value}, offered
}

func fixesIn(hint bridge.Hint) (fixes []Fix) {
	hint.Map(func(action bridge.Action) bridge.Action {
		if fix, offered := fixFor(action); offered && !slices.Contains(fixes, fix) {
			fixes = append(fixes, fix)
		}
		return action
	})
	return fixes
}

// word names an option by its button or its setting, or else as what to type into the panel's Flags. A command is for a terminal.
func word(hint bridge.Hint) string {
	return hint.Text(func(action bridge.Action) string {
		if fix, offered := fixFor(action); offered {
			return `"` + fix.Label + `"`
		}
		if label := settings[action.Option]; label != "" {
			return `"` + label + `"`
		}
		if action.Command == "" {
			return cmdline.Word(action, "") + " under Flags"
		}
		return cmdline.Word(action, "")
	})
}
