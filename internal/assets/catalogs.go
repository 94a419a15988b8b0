package assets

import (
	"bufio"
	"io"
	"os"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	catalogsFile     = "blender_assets.cats.txt"
	maxCatalogsBytes = 8 << 20
)

// readCatalogs returns the path of each catalog, by its UUID. A folder of libraries has a file for each.
func readCatalogs(l *library, names []string) map[string]string {
	catalogs := map[string]string{}
	for _, name := range names {
		if path.Base(name) != catalogsFile {
			continue
		}
		if err := addCatalogs(catalogs, l.path(name)); err != nil {
			l.passOver(name, err.Error())
		}
	}
	return catalogs
}

// addCatalogs reads the lines of the form UUID:path:simple name. Comments and the version are not of that form.
func addCatalogs(catalogs map[string]string, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	text := transform.NewReader(io.LimitReader(file, maxCatalogsBytes), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	lines := bufio.NewScanner(text)
	for lines.Scan() {
		if id, rest, ok := strings.Cut(lines.Text(), ":"); ok {
			catalog, _, _ := strings.Cut(rest, ":")
			catalogs[strings.ToLower(strings.TrimSpace(id))] = strings.Trim(catalog, "/ \t")
		}
	}
	return lines.Err()
}
