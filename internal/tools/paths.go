package tools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"snail/internal/config"
)

// inTwin makes relative the paths that name a file of the project by its absolute path on the user's machine.
// Clients that work on that machine write them so, and on the host they would lead nowhere.
func (c *Client) inTwin(t *tool, params json.RawMessage) json.RawMessage {
	h := c.host()
	project, err := h.Project()
	if err != nil || h.Settings.SSH == "" || !bytes.ContainsAny(params, `/\`) {
		return params
	}
	var given map[string]json.RawMessage
	var schema struct {
		Properties map[string]struct {
			Names string `json:"x-names"`
		}
	}
	if json.Unmarshal(params, &given) != nil || json.Unmarshal(t.Params, &schema) != nil {
		return params // The tool says what is wrong with them.
	}
	for name, value := range given {
		if strings.HasSuffix(schema.Properties[name].Names, "_path") {
			given[name] = relativeTo(project, value)
		}
	}
	if t.hasSteps() {
		steps, err := c.readSteps(params)
		if err != nil {
			return params
		}
		for i, s := range steps {
			steps[i].Params = c.inTwin(s.tool, s.Params)
		}
		given["steps"], _ = json.Marshal(steps) // It has just been read from JSON.
	}
	params, _ = json.Marshal(given) // So has this.
	return params
}

func relativeTo(project *config.Project, value json.RawMessage) json.RawMessage {
	var path string
	// Blender's own // looks absolute.
	if json.Unmarshal(value, &path) != nil || !filepath.IsAbs(path) || strings.HasPrefix(path, "//") {
		return value
	}
	name, err := project.Relative(path, project.Folder)
	if err != nil {
		return value
	}
	// In an output path a final slash means a folder.
	if name = cmp.Or(name, "."); strings.HasSuffix(filepath.ToSlash(path), "/") {
		name += "/"
	}
	value, _ = json.Marshal(name) // A string always encodes.
	return value
}
