package addon

import (
	_ "embed"
	"regexp"
)

//go:embed blenders.txt
var blenders string

// TestedBlenders returns the series of Blender that scripts/test installs and runs, such as "5.2", oldest first.
func TestedBlenders() []string {
	return regexp.MustCompile(`(?m)^\d+\.\d+`).FindAllString(blenders, -1)
}
