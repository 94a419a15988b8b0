package tunnel

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Aliases lists the names on the Host lines of an ssh configuration and the files that it includes, without
// patterns. file is as in [Config.ConfigFile]. It runs no program, and passes over a file that cannot be read.
func Aliases(file string) (names []string) {
	t := Tunnel{config: Config{ConfigFile: file}, computer: thisComputer()}
	tops, _ := t.configFiles()
	for _, top := range tops {
		files := []string{top}
		for i := 0; i < len(files); i++ {
			text, _ := os.ReadFile(files[i])
			for keyword, value := range configLines(string(text)) {
				value, _, _ = strings.Cut(value, " #")
				switch keyword {
				case "host":
					names = append(names, strings.Fields(strings.ReplaceAll(value, `"`, ""))...)
				case "include":
					included := t.computer.includedFiles(value, filepath.Dir(top))
					included = slices.DeleteFunc(included, func(f string) bool { return slices.Contains(files, f) })
					files = append(files, included...)
				}
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.ContainsAny(name, "*?!") })
}
