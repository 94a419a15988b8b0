package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"snail/addon"
	"snail/bridge"
	"snail/internal/config"
	"snail/internal/render"
)

// A tool is what a client sees, and what answers it.
type tool struct {
	addon.Command
	run handler
}

type handler func(ctx context.Context, c *Client, params json.RawMessage) (answer, error)

// An answer is a JSON object, and perhaps a JPEG or PNG.
type answer struct {
	value   any
	picture []byte
}

// ownTools are those that need the laptop. One that has the name of a catalog command takes its place,
// and keeps whatever it does not declare itself. A file adds its own from init.
var ownTools []ownTool

// An ownTool is built only when a server is, since every other command of snail's would pay for it too.
type ownTool struct {
	name  string
	build func() *tool
}

func allTools() []*tool {
	var tools []*tool
	for _, command := range addon.Catalog() {
		if command.Skill != "" {
			tools = append(tools, &tool{render.Describe(command, true), forward(command.Name)})
		}
	}
	for _, declared := range ownTools {
		t := declared.build()
		if i := slices.IndexFunc(tools, func(other *tool) bool { return other.Name == t.Name }); i < 0 {
			tools = append(tools, t)
		} else if t.Description == "" {
			tools[i].run = t.run
		} else {
			tools[i] = t
		}
	}
	return tools
}

func forward(command string) handler {
	return func(ctx context.Context, c *Client, params json.RawMessage) (answer, error) {
		onProgress := func(raw json.RawMessage) {
			var p progress
			if json.Unmarshal(raw, &p) == nil {
				report(ctx, p)
			}
		}
		reply, err := c.farm(ctx).Call(ctx, bridge.Request{Command: command, Params: params, Progress: onProgress})
		return answer{reply.Result, reply.Payload}, err
	}
}

// wrap has run answer a catalog command in place of the forwarding handler.
func wrap(command string, run handler) {
	ownTools = append(ownTools, ownTool{command, func() *tool { return &tool{addon.Command{Name: command}, run} }})
}

// own declares a tool whose parameters are the fields of P, described by their jsonschema tags.
// A field without omitempty is required. Unless it is given, the tool's name is blender_ and the command's.
func own[P any](command addon.Command, run func(ctx context.Context, c *Client, params P) (answer, error)) {
	ownTools = append(ownTools, ownTool{command.Name, func() *tool { return declare(command, run) }})
}

func declare[P any](command addon.Command, run func(ctx context.Context, c *Client, params P) (answer, error)) *tool {
	if command.Tool == "" {
		command.Tool = "blender_" + command.Name
	}
	schema, err := jsonschema.For[P](nil)
	if err == nil {
		command.Params, err = json.Marshal(schema)
	}
	if err != nil {
		panic(err) // P is part of the build.
	}
	return &tool{command, func(ctx context.Context, c *Client, raw json.RawMessage) (answer, error) {
		var params P
		if err := decode(command.Name, schema, raw, &params); err != nil {
			return answer{}, err
		}
		return run(ctx, c, params)
	}}
}

// decode is as strict as the add-on is with its own commands.
func decode(name string, schema *jsonschema.Schema, raw json.RawMessage, into any) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(raw, &given); err != nil {
		return bridge.Errorf(bridge.BadRequest, "the parameters of %s must be an object", name)
	}
	known := slices.Sorted(maps.Keys(schema.Properties))
	for key := range given {
		if schema.Properties[key] == nil {
			return bridge.Errorf(bridge.BadRequest, "%s has no parameter %q", name, key).
				WithHint("%s", config.Suggest("", key, known, "it takes: "+strings.Join(known, ", ")))
		}
	}
	for _, key := range schema.Required {
		if given[key] == nil || bytes.Equal(given[key], []byte("null")) {
			return bridge.Errorf(bridge.BadRequest, "%s needs %q", name, key).
				WithHint("%s", schema.Properties[key].Description)
		}
	}
	err := json.Unmarshal(raw, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return bridge.Errorf(bridge.BadRequest, "%s.%s cannot be a JSON %s", name, wrong.Field, wrong.Value).
			WithHint("its type is in the tool's schema, which find_tool also gives")
	}
	return err
}

// listing is the tool as a client is shown it. There is no output schema, because some clients drop pictures if there is.
func (t *tool) listing() *mcp.Tool {
	return &mcp.Tool{
		Name: t.Tool, Description: t.Description, InputSchema: t.schema(),
		Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint:    t.Effect == "read",
			DestructiveHint: new(t.Effect == "destructive"),
			OpenWorldHint:   &t.Outside,
		},
	}
}

func (t *tool) schema() *jsonschema.Schema {
	var schema jsonschema.Schema
	if err := json.Unmarshal(t.Params, &schema); err != nil {
		panic(err) // The catalog is part of the build.
	}
	plain(&schema)
	return &schema
}

// plain leaves only what every client accepts: one type for each value, no bare true, and no keywords of snail's own.
func plain(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if len(s.Types) > 0 {
		s.Type, s.Types = s.Types[len(s.Types)-1], nil
	}
	if s.Extra = nil; s.AdditionalProperties != nil && s.AdditionalProperties.Not == nil {
		s.AdditionalProperties = nil
	}
	// What must be given comes first.
	s.PropertyOrder = s.Required
	for _, property := range s.Properties {
		plain(property)
	}
	plain(s.Items)
}
