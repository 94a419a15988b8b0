package plan

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"snail/bridge"
	"snail/internal/render/job"
)

func blendName(mirror string) string { return strings.TrimSuffix(path.Base(mirror), path.Ext(mirror)) }

// sceneVariables are those that all of a job's paths share.
func sceneVariables(in Input) (variables, error) {
	facts, folder := in.Facts, job.OriginalPath(path.Dir(in.Scene))
	v := variables{
		"file": blendName(in.Scene), "scene": plainName(facts.Scene),
		"blend_name": blendName(in.Scene), "blend_dir": folder,
		"blend_name_lib": blendName(in.Scene), "blend_dir_lib": folder,
		"scene_name": safeName(facts.Scene), "fps": facts.FPS,
		"resolution_x": int64(facts.Used.Width), "resolution_y": int64(facts.Used.Height),
	}
	if facts.Project == nil {
		return v, nil
	}
	all, err := projectVariables(*facts.Project)
	maps.Copy(all, v)
	return all, err
}

// projectVariables reads those that a Blender project defines.
func projectVariables(project job.BlenderProject) (variables, error) {
	var settings struct {
		Name      string
		Variables []struct {
			Name, Type, Subtype string
			Value               any
		}
	}
	root, v := job.OriginalPath(project.Root), variables{}
	if err := toml.Unmarshal([]byte(project.Settings), &settings); err != nil {
		return v, bridge.Errorf(bridge.BadConfig, "the settings of the Blender project %s cannot be read: %w", root, err).
			WithHint("correct .blender_project/project.toml there")
	}
	for _, declared := range settings.Variables {
		switch value := declared.Value.(type) {
		case string:
			v[declared.Name] = safeName(value)
			if declared.Subtype == "FILEPATH" {
				v[declared.Name] = value
			}
		case int64:
			v[declared.Name] = value
			if declared.Type == "FLOAT" {
				v[declared.Name] = float64(value)
			}
		case float64:
			v[declared.Name] = float64(float32(value)) // Blender keeps it in single precision.
		}
	}
	v["project_root"], v["project_name"] = root, safeName(settings.Name)
	return v, nil
}

// with returns the variables of one take, seen through this camera, for a node or else the picture.
func (v variables) with(camera, layer string, node *job.Node) variables {
	v = maps.Clone(v)
	v["camera"], v["layer"] = plainName(cmp.Or(camera, "none")), plainName(layer)
	if camera != "" {
		v["camera_name"] = safeName(camera)
	}
	if node != nil {
		v["node_name"] = safeName(node.Name)
	}
	if node != nil && node.Library != "" {
		v["blend_name_lib"], v["blend_dir_lib"] = blendName(node.Library), job.OriginalPath(path.Dir(node.Library))
	}
	return v
}
