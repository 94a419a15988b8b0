package render

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"snail/bridge"
	"snail/internal/render/job"
)

// Blender reads BLENDER_OCIO from 5.0 on, and a project's settings from 5.3 on.
const (
	firstWithOwnVariable version = 500
	firstWithProjects    version = 503
)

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
		Schema int    `toml:"schema_version"`
		Config string `toml:"ocio_config"`
	}
	const hint = "correct the project's colour configuration in Blender, or set OCIO to it"
	if err := toml.Unmarshal([]byte(found.Settings), &project); err != nil {
		return "", bridge.Errorf(bridge.BadConfig, "%s cannot be read: %w", settings, err).WithHint(hint)
	}
	if project.Config != "" && project.Schema == 0 {
		const message = "%s has no schema_version, so Blender would not use its colour configuration"
		return "", bridge.Errorf(bridge.BadConfig, message, settings).WithHint(hint)
	}
	if project.Config == "" || strings.HasPrefix(project.Config, "ocio://") {
		return project.Config, nil
	}
	// The project may be somebody else's, and the file that it names is sent.
	config, err := filepath.EvalSymlinks(strings.ReplaceAll(project.Config, "{project_root}", root))
	if err != nil || !job.HasExtension(config, []string{".ocio", ".ocioz"}) {
		const message = "%s names %s, which is no colour configuration here"
		return "", bridge.Errorf(bridge.BadConfig, message, settings, project.Config).WithHint(hint)
	}
	return config, nil
}

// colours are a job's colour configuration. The zero value is Blender's own.
type colours struct {
	// chosenBy is a variable, or the Blender project; setting is its value.
	chosenBy, setting string
	// name is the value of OCIO as the host needs it, and inputs are the files, the configuration first.
	name   string
	inputs []input
	// portable is to be sent in the place of the configuration's own text.
	portable []byte
}

// chooseColours finds the configuration that this version of Blender would use for a scene on this machine.
func chooseColours(scene string, blender version) (c colours, err error) {
	if own := os.Getenv("BLENDER_OCIO"); own != "" && blender >= firstWithOwnVariable {
		return colours{chosenBy: "BLENDER_OCIO", setting: own}, nil
	}
	if shared := os.Getenv("OCIO"); shared != "" {
		return colours{chosenBy: "OCIO", setting: shared}, nil
	}
	if blender >= firstWithProjects {
		c.setting, err = projectColours(scene)
	}
	if c.setting != "" {
		c.chosenBy = "the Blender project's colour configuration"
	}
	return c, err
}

// findColours settles the job's configuration and its files. The host's Blender stands for the artist's, and is
// asked for its version first only if a newer one than saved the scene would choose otherwise.
func (d *draft) findColours(ctx context.Context) (err error) {
	scene := job.OriginalPath(d.scene.name)
	d.colours, err = chooseColours(scene, d.sceneVersion)
	if newest, newestErr := chooseColours(scene, firstWithProjects); newest.setting != d.colours.setting ||
		(newestErr != nil && err == nil) {
		if err := d.warmUp(ctx); err != nil {
			return err
		}
		d.colours, err = chooseColours(scene, max(d.blender, d.sceneVersion))
	}
	if err != nil {
		return err
	}
	if err := d.colours.findFiles(); err != nil || d.colours.portable == nil {
		return err
	}
	return d.snapshot.substitute(d.colours.inputs[0].path, d.colours.portable)
}

func (c *colours) findFiles() error {
	if c.setting == "" || strings.HasPrefix(c.setting, "ocio://") {
		c.name = c.setting
		return nil
	}
	config, err := filepath.Abs(c.setting)
	if err != nil {
		return err
	}
	real, err := filepath.EvalSymlinks(config)
	if err != nil {
		return c.fault("which cannot be read: %w", err)
	}
	c.name, c.inputs = job.MirrorName(config), []input{{job.MirrorName(config), real}}
	if job.HasExtension(config, []string{".ocioz"}) {
		return nil
	}
	text, err := os.ReadFile(real)
	if err != nil {
		return c.fault("which cannot be read: %w", err)
	}
	tables, portable, err := readOCIO(config, text)
	if err != nil {
		return c.fault("which is no configuration: %w", err)
	}
	c.inputs, c.portable = append(c.inputs, tables...), portable
	return nil
}

func (c *colours) fault(format string, args ...any) *bridge.Error {
	return bridge.Errorf(bridge.BadConfig, "%s is set to %s, %w", c.chosenBy, c.setting, fmt.Errorf(format, args...)).
		WithHint("correct that file, or unset %s", c.chosenBy)
}

// checkColoursSent refuses a configuration that has not gone whole. Blender would use its own without a word.
func (d *draft) checkColoursSent(stamps map[string]string) error {
	for _, in := range d.colours.inputs {
		if stamps[in.name] == "" {
			return d.colours.fault("but %s stays home: %s", in.path, d.snapshot.whyRefused(in.path)).
				WithHint("take it back in .snailignore, or move it")
		}
	}
	return nil
}

// explain adds how the configuration was chosen to a host's findings about it.
func (c *colours) explain(findings []job.Finding) {
	for i, finding := range findings {
		switch {
		case finding.Check != "colour":
		case c.chosenBy == "":
			findings[i].Message += ", which is Blender's own"
			findings[i].Hint = bridge.Hintf("set OCIO to the scene's configuration; %s", finding.Hint)
		default:
			findings[i].Message += fmt.Sprintf(" (%s is set to %s)", c.chosenBy, c.setting)
			findings[i].Hint = bridge.Hintf("set %s to the scene's configuration; %s", c.chosenBy, finding.Hint)
		}
	}
}
