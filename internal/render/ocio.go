package render

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"snail/bridge"
	"snail/internal/render/job"
)

var lookUpTables = strings.Fields(
	`.cube .spi1d .spi3d .spimtx .3dl .clf .ctf .cc .ccc .cdl .csp .lut .look .mga .m3d .itx .vf .cub .icc .icm .pf`)

// Blender reads a project's settings from 5.3 on.
const firstWithProjects version = 503

const projectSettings = ".blender_project/project.toml"

// blenderProject returns the Blender project that a file lies in, or nil.
func blenderProject(file string) (*job.BlenderProject, error) {
	root := filepath.Dir(file)
	text, err := os.ReadFile(filepath.Join(root, projectSettings))
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return &job.BlenderProject{Root: job.MirrorName(root), Settings: string(text)}, err
	case root == filepath.Dir(root):
		return nil, nil
	}
	return blenderProject(root)
}

// projectColours returns the colour configuration of the Blender project that a scene lies in, as a value of OCIO.
// The host opens a copy of the scene, which lies in no such project.
func projectColours(scene string) (string, error) {
	found, err := blenderProject(scene)
	if err != nil || found == nil {
		return "", err
	}
	root, _ := localPath(found.Root)
	settings := filepath.Join(root, projectSettings)
	var project struct {
		Config string `toml:"ocio_config"`
	}
	const hint = "correct the project's colour configuration in Blender, or set OCIO to it"
	if err := toml.Unmarshal([]byte(found.Settings), &project); err != nil {
		return "", bridge.Errorf(bridge.BadConfig, "%s cannot be read: %w", settings, err).WithHint(hint)
	}
	if project.Config == "" || strings.HasPrefix(project.Config, "ocio://") {
		return project.Config, nil
	}
	// The project may be somebody else's, and the file that it names is sent.
	config, err := filepath.EvalSymlinks(strings.ReplaceAll(project.Config, "{project_root}", root))
	if err != nil || !job.HasExtension(config, []string{".ocio", ".ocioz"}) {
		return "", bridge.Errorf(bridge.BadConfig, "%s names %s, which is no colour configuration here", settings, project.Config).
			WithHint(hint)
	}
	return config, nil
}

// colourConfig returns the value of OCIO as the host needs it, and the configuration's files.
func colourConfig(setting string) (name string, inputs []input, err error) {
	if setting == "" || strings.HasPrefix(setting, "ocio://") {
		return setting, nil, nil
	}
	bad := func(format string, args ...any) error {
		return bridge.Errorf(bridge.BadConfig, "OCIO is set to %s, "+format, append([]any{setting}, args...)...).
			WithHint("correct the colour configuration, or unset OCIO")
	}
	config, err := filepath.Abs(setting)
	if err != nil {
		return "", nil, err
	}
	text, err := os.ReadFile(config)
	if err != nil {
		return "", nil, bad("which cannot be read: %w", err)
	}
	paths := []string{config}
	if !job.HasExtension(config, []string{".ocioz"}) {
		var document yaml.Node
		if err := yaml.Unmarshal(text, &document); err != nil {
			return "", nil, bad("which is no configuration: %w", err)
		}
		folders := []string{"."}
		for _, list := range valuesOf(&document, "search_path") {
			folders = append(folders, strings.Split(list, ":")...)
		}
		for _, table := range valuesOf(&document, "src") {
			if !job.HasExtension(table, lookUpTables) {
				continue // The name of a colour space.
			}
			if filepath.IsAbs(table) || strings.Contains(table, "$") || slices.ContainsFunc(folders, filepath.IsAbs) {
				return "", nil, bad(
					"which finds %s by an absolute path or a variable; only relative paths travel",
					table,
				)
			}
			for _, folder := range folders {
				paths = append(paths, filepath.Join(filepath.Dir(config), folder, table))
			}
		}
	}
	for i, path := range paths {
		// A configuration may list tables that nobody has; Blender misses one only when it is used.
		if real, err := filepath.EvalSymlinks(path); err == nil && (i == 0 || job.HasExtension(real, lookUpTables)) {
			inputs = append(inputs, input{job.MirrorName(path), real})
		}
	}
	return job.MirrorName(config), inputs, nil
}

// valuesOf collects the values, single or listed, of every key of this name.
func valuesOf(node *yaml.Node, key string) (values []string) {
	for i, child := range node.Content {
		if node.Kind != yaml.MappingNode || i%2 == 0 || node.Content[i-1].Value != key {
			values = append(values, valuesOf(child, key)...)
			continue
		}
		for _, item := range append([]*yaml.Node{child}, child.Content...) {
			if item.Kind == yaml.ScalarNode {
				values = append(values, item.Value)
			}
		}
	}
	return values
}
