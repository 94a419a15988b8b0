package config

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The sources of assets that are no library.
const (
	ProjectSource   = "project"
	PolyHavenSource = "polyhaven"
)

// An AssetLibrary is a folder on this machine whose assets clients may search and use.
type AssetLibrary struct {
	// Name starts the ids of its assets, and names the folder of their copies in a project.
	Name string
	// Folder is absolute and cleaned. It need not exist, and links in it are not resolved.
	Folder string
}

var libraryName = regexp.MustCompile(`^[\pL\pN]([\pL\pM\pN _-]{0,62}[\pL\pM\pN])?$`)

func readAssetLibraries(node *yaml.Node) (libraries []AssetLibrary, err error) {
	if node.Kind != yaml.MappingNode && node.Tag != "!!null" {
		return nil, errorAt(node, "asset_libraries takes a name and a folder on each line, such as `props: ~/props`")
	}
	err = eachPair(node, func(key, value *yaml.Node) error {
		name, path := key.Value, strings.TrimSpace(value.Value)
		if !libraryName.MatchString(name) {
			return errorAt(key, "%q cannot name a library; use up to 64 letters, digits, spaces, - and _", name)
		}
		if slices.Contains([]string{ProjectSource, PolyHavenSource}, strings.ToLower(name)) {
			return errorAt(key, "%q is a source of assets already; choose another name", name)
		}
		if value.Kind != yaml.ScalarNode || path == "" {
			return errorAt(key, "the library %s needs one folder after its name", name)
		}
		folder, err := sharedFolder(path, "assets")
		if err != nil {
			return errorAt(value, "the library folder %q %w", path, err)
		}
		libraries = append(libraries, AssetLibrary{name, folder})
		return nil
	})
	return libraries, err
}

func polyHaven(value string) (string, error) {
	if strings.EqualFold(value, "off") {
		return "off", nil
	}
	address, err := url.Parse(value)
	if err != nil || address.Host == "" || (address.Scheme != "https" && address.Scheme != "http") {
		return "", fmt.Errorf("is %q; it allows off, or the URL of a server with Poly Haven's API", value)
	}
	return value, nil
}
