package tools

import (
	"context"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"snail/bridge"
)

// Each resource but the picture is a reading tool's answer, so the same permissions hold.
var resources = []struct {
	uri, name, description, command string
	params                          map[string]any
}{
	{"blender://scene", "scene", "A summary of the open scene.", "scene_info", map[string]any{}},
	{
		"blender://objects",
		"objects",
		"The scene's objects and their transforms.",
		"list_objects",
		map[string]any{"limit": 10000},
	},
	{"snail://journal", "journal", "The latest entries of the change log.", "journal", map[string]any{"limit": 100}},
}

func (c *Client) addResources() {
	for _, r := range resources {
		listing := &mcp.Resource{URI: r.uri, Name: r.name, Description: r.description, MIMEType: "application/json"}
		c.MCP.AddResource(
			listing,
			func(ctx context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
				ctx, cancel := context.WithTimeout(ctx, c.server.config.MCP.HandleAfter)
				defer cancel()
				c.introduce(request.ClientInfo())
				got, err := c.invokeNamed(ctx, r.command, r.params)
				if err != nil {
					return nil, c.withHint(err)
				}
				text, err := fit(got.value, c.word)
				return read(&mcp.ResourceContents{URI: r.uri, MIMEType: listing.MIMEType, Text: string(text)}), err
			},
		)
	}
	const last = "snail://renders/last"
	c.MCP.AddResource(
		&mcp.Resource{
			URI:         last,
			Name:        "last picture",
			Description: "The latest picture that a tool returned.",
			MIMEType:    "image/jpeg",
		},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			picture := c.picture.Load()
			if picture == nil {
				none := bridge.Errorf(bridge.NotFound, "no tool has returned a picture yet")
				return nil, c.withHint(none.WithHint("call blender_render_preview"))
			}
			kind := http.DetectContentType(*picture)
			return read(&mcp.ResourceContents{URI: last, MIMEType: kind, Blob: *picture}), nil
		},
	)
}

func read(contents *mcp.ResourceContents) *mcp.ReadResourceResult {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{contents}}
}

// withHint is for where the protocol carries only an error's message.
func (c *Client) withHint(err error) error {
	cause := bridge.Explain(err)
	return bridge.Errorf(cause.Type, "%s: %s (%s)", cause.Type, cause.Message, c.word(cause.Hint))
}
