package tools

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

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
	// onLaptop says that the laptop has a part in it, so that Blender cannot run it as a step.
	onLaptop bool
	// declared is the schema of the parameters, parsed when it is first needed.
	declared func() *jsonschema.Schema
}

type handler func(ctx context.Context, c *Client, params json.RawMessage) (answer, error)

// An answer is a JSON object, and any JPEG or PNG pictures.
type answer struct {
	value    any
	pictures [][]byte
}

// laptopTools are those that need the laptop. One that has the name of a catalog command takes its place.
func laptopTools() []*tool {
	return slices.Concat(
		[]*tool{findTool(), programTool(), stepsTool(), waitTool()},
		skillTools(),
		fileTools(),
		hostTools(),
		farmTools(),
		assetTools(),
	)
}

func allTools() []*tool {
	var tools []*tool
	for _, command := range addon.Catalog() {
		if command.Skill != "" {
			tools = append(tools, newTool(render.Describe(command, true), forward(command.Name)))
		}
	}
	return replace(tools, laptopTools()...)
}

// replace puts each of others in the place of the tool that has its name, or else at the end.
func replace(tools []*tool, others ...*tool) []*tool {
	for _, other := range others {
		i := slices.IndexFunc(tools, func(t *tool) bool { return t.Name == other.Name })
		if i < 0 {
			tools = append(tools, other)
		} else {
			tools[i] = other
		}
	}
	return tools
}

func newTool(command addon.Command, run handler) *tool {
	declared := sync.OnceValue(func() *jsonschema.Schema { return parseSchema(command) })
	return &tool{Command: command, run: run, declared: declared}
}

// laptopTool has run answer a command on the laptop.
func laptopTool(command addon.Command, run handler) *tool {
	t := newTool(command, run)
	t.onLaptop = true
	return t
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
		return answer{reply.Result, reply.Pictures()}, err
	}
}

// declare makes a tool whose parameters are the fields of P, described by their jsonschema tags.
// A field without omitempty is required. Unless it is given, the tool's name is blender_ and the command's.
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
	return laptopTool(command, func(ctx context.Context, c *Client, raw json.RawMessage) (answer, error) {
		var params P
		if err := config.DecodeParams(command.Name, schema, raw, &params); err != nil {
			return answer{}, err
		}
		return run(ctx, c, params)
	})
}

// listing is the tool as a client is shown it. There is no output schema, because some clients drop pictures if there is.
func (t *tool) listing() *mcp.Tool {
	return &mcp.Tool{
		Name: t.Tool, Description: t.Description, InputSchema: listedSchema(t.Command),
		Annotations: &mcp.ToolAnnotations{
			ReadOnlyHint:    t.Effect == "read",
			DestructiveHint: new(t.Effect == "destructive"),
			OpenWorldHint:   &t.Outside,
		},
	}
}
