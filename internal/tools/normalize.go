package tools

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"snail/internal/config"
)

// normalize reads the parameters of a call, which lies inside depth others, as its client meant them.
// What it cannot read stays as it is, and the tool then says what is wrong.
func (c *Client) normalize(t *tool, params json.RawMessage, depth int) json.RawMessage {
	var project *config.Project
	if h := c.host(); h.Settings.SSH != "" {
		project, _ = h.Project() // Without a project, no path is in it.
	}
	params = normalizeValue(params, t.declared(), project)
	if !t.hasSteps() || depth == maxNesting {
		return params
	}
	var call map[string]json.RawMessage
	steps, err := c.readSteps(params)
	if err != nil || json.Unmarshal(params, &call) != nil {
		return params
	}
	for i, s := range steps {
		steps[i].Params = c.normalize(s.tool, s.Params, depth+1)
	}
	call["steps"] = encode(steps)
	return encode(call)
}

// normalizeValue mends two habits of clients. Some send numbers, lists and objects as strings of JSON. And those on
// the user's machine name the project's files by absolute paths, which would lead nowhere on the host.
// A nil project leaves paths alone.
func normalizeValue(value json.RawMessage, schema *jsonschema.Schema, project *config.Project) json.RawMessage {
	if schema == nil || !bytes.ContainsRune(value, '"') {
		return value
	}
	if schema.Type == "string" {
		if names, _ := schema.Extra["x-names"].(string); project != nil && strings.HasSuffix(names, "_path") {
			return relativeTo(project, value)
		}
		return value
	}
	var text string
	if schema.Type != "" && json.Unmarshal(value, &text) == nil && json.Valid([]byte(text)) {
		value = json.RawMessage(text)
	}
	var items []json.RawMessage
	if schema.Items != nil && json.Unmarshal(value, &items) == nil {
		for i, item := range items {
			items[i] = normalizeValue(item, schema.Items, project)
		}
		return encode(items)
	}
	// An object whose keys are not declared is left whole, because their order can matter.
	var fields map[string]json.RawMessage
	if len(schema.Properties) > 0 && json.Unmarshal(value, &fields) == nil {
		for name, field := range fields {
			fields[name] = normalizeValue(field, schema.Properties[name], project)
		}
		return encode(fields)
	}
	return value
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
	name = cmp.Or(name, ".")
	if strings.HasSuffix(filepath.ToSlash(path), "/") {
		name += "/"
	}
	return encode(name)
}

// encode is for what always encodes: plain data, and values that came as JSON.
func encode(value any) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}
