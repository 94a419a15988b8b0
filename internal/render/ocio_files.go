package render

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"snail/internal/render/job"
)

var (
	lookUpTables = strings.Fields(`.cube .spi1d .spi3d .spimtx .3dl .clf .ctf .cc .ccc .cdl .csp .lut .look .mga .m3d
		.itx .vf .cub .icc .icm .pf .1dl`)

	// OpenColorIO knows $NAME, ${NAME} and %NAME%.
	contextVariable = regexp.MustCompile(`\$\{(\w+)\}|\$(\w+)|%(\w+)%`)
	searchedFolder  = regexp.MustCompile(`(?:[A-Za-z]:[\\/])?[^:]+`)
)

// An ocioFile is a colour configuration as it is read on this machine.
type ocioFile struct {
	path     string
	document yaml.Node
	// isLocal says that it depends on this machine's folders or variables, and that document no longer does.
	isLocal bool
}

// readOCIO returns a configuration's look-up tables. If the configuration finds any by an absolute path or a variable,
// it also returns a text for it that finds the same ones in a host's mirror.
func readOCIO(config string, text []byte) (tables []input, portable []byte, err error) {
	f := &ocioFile{path: config}
	if err := yaml.Unmarshal(text, &f.document); err != nil {
		return nil, nil, err
	}
	folders := f.searchPath()
	for _, source := range scalarsOf(&f.document, "src") {
		table, found := f.findTable(folders, source.Value)
		if !found {
			continue // Blender misses a table only when it is used.
		}
		tables = append(tables, table)
		source.Value = relativeName(path.Dir(job.MirrorName(config)), table.name)
	}
	f.settleColourSpaces()
	if !f.isLocal {
		return tables, nil, nil
	}
	for _, list := range scalarsOf(&f.document, "search_path") {
		list.Value = "."
	}
	portable, err = yaml.Marshal(&f.document)
	return tables, portable, err
}

// expand fills in variables from the environment, or else from the configuration's defaults.
func (f *ocioFile) expand(text string) string {
	declared := valuesOf(&f.document, "environment")
	return contextVariable.ReplaceAllStringFunc(text, func(variable string) string {
		name := strings.Trim(variable, "${}%")
		value, isSet := os.LookupEnv(name)
		if declared == nil {
			return cmp.Or(value, variable)
		}
		// A configuration that declares its variables sees no others.
		defaults := scalarsOf(declared[0], name)
		switch {
		case defaults == nil:
			return variable
		case isSet:
			return value
		}
		return defaults[0].Value
	})
}

func (f *ocioFile) searchPath() (folders []string) {
	for _, list := range scalarsOf(&f.document, "search_path") {
		for _, given := range searchedFolder.FindAllString(list.Value, -1) {
			folder := f.expand(given)
			f.isLocal = f.isLocal || folder != given || filepath.IsAbs(folder)
			folders = append(folders, folder)
		}
	}
	if folders == nil {
		return []string{"."}
	}
	return folders
}

// findTable takes the first file of that name on the search path. The configuration may be somebody else's, so
// nothing but a table is taken.
func (f *ocioFile) findTable(folders []string, given string) (input, bool) {
	name := f.expand(given)
	for _, folder := range folders {
		full := filepath.Clean(name)
		for _, start := range []string{folder, filepath.Dir(f.path)} {
			if !filepath.IsAbs(full) {
				full = filepath.Join(start, full)
			}
		}
		if isOtherShare(filepath.Dir(f.path), full) {
			continue
		}
		if real, err := filepath.EvalSymlinks(full); err == nil && job.HasExtension(real, lookUpTables) {
			f.isLocal = f.isLocal || name != given || filepath.IsAbs(name)
			return input{job.MirrorName(full), real}, true
		}
	}
	return input{}, false
}

// settleColourSpaces fills in the variables that choose a colour space. No other value of the environment travels.
func (f *ocioFile) settleColourSpaces() {
	names := slices.Concat(scalarsOf(&f.document, "name"), scalarsOf(&f.document, "aliases"))
	for _, space := range slices.Concat(scalarsOf(&f.document, "src"), scalarsOf(&f.document, "dst")) {
		chosen := f.expand(space.Value)
		isChosen := func(name *yaml.Node) bool { return strings.EqualFold(name.Value, chosen) }
		if chosen != space.Value && slices.ContainsFunc(names, isChosen) {
			space.Value, f.isLocal = chosen, true
		}
	}
}

// relativeName is the way from a folder of the mirror to a file in it, which may be on another drive.
func relativeName(folder, name string) string {
	return strings.Repeat("../", strings.Count(folder, "/")+1) + name
}

// valuesOf collects the value of every key of this name.
func valuesOf(node *yaml.Node, key string) (values []*yaml.Node) {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 && node.Content[i-1].Value == key {
			values = append(values, child)
		} else {
			values = append(values, valuesOf(child, key)...)
		}
	}
	return values
}

// scalarsOf collects the values, single or listed, of every key of this name.
func scalarsOf(node *yaml.Node, key string) (scalars []*yaml.Node) {
	for _, value := range valuesOf(node, key) {
		for _, item := range append([]*yaml.Node{value}, value.Content...) {
			if item.Kind == yaml.ScalarNode {
				scalars = append(scalars, item)
			}
		}
	}
	return scalars
}
