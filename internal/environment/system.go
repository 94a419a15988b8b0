package environment

import (
	"os"
	"slices"
	"strings"
)

// systemVariables are those that programs on Windows take for granted. Without ProgramData its ssh exits at once and
// says nothing, and without PATHEXT PowerShell finds no program. Blender is looked for in ProgramFiles.
var systemVariables = []string{
	"ALLUSERSPROFILE", "COMPUTERNAME", "COMSPEC", "PATHEXT", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)",
	"TMP", "WINDIR",
}

// RestoreSystem sets those of Windows' own variables that this process was started without, as a new login has them.
func RestoreSystem() { restoreMissing(loginVariables) }

func restoreMissing(atLogin func() []string) {
	isMissing := func(name string) bool { return os.Getenv(name) == "" }
	if !slices.ContainsFunc(systemVariables, isMissing) {
		return
	}
	for _, pair := range atLogin() {
		name, value, _ := strings.Cut(pair, "=")
		if slices.Contains(systemVariables, strings.ToUpper(name)) && isMissing(name) {
			_ = os.Setenv(name, value) // The system made the name and the value.
		}
	}
}
