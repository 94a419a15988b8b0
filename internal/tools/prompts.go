package tools

import (
	"cmp"
	"context"
	"embed"
	"strings"
	"text/template"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"snail/bridge"
)

//go:embed prompts/*.md
var promptFiles embed.FS

type promptArgument struct{ name, description, fallback string }

// Each prompt's text is the template prompts/<name>.md. An argument without a fallback is required.
var prompts = []struct {
	name, description string
	arguments         []promptArgument
}{
	{
		"photoreal_product_shot",
		"A realistic still of one object, from the lighting to the final picture.",
		[]promptArgument{
			{"subject", "The object to show, or what to build.", ""},
			{"output", "The picture's path in the project.", "renders/product.png"},
		},
	},
	{"farm_exr_delivery", "A checked and budgeted render job that delivers 32-bit multilayer EXRs.", []promptArgument{
		{"frames", "The frames, such as 1-240.", ""},
		{"directory", "The folder for them in the project.", "renders/exr"},
	}},
	{"vse_grade_and_deliver", "An edit from raw clips to a graded movie and a separate soundtrack.", []promptArgument{
		{"sources", "The clips and sounds in the project.", ""},
		{"delivery", "The movie's path in the project.", "delivery/final.mp4"},
	}},
}

func (c *Client) addPrompts() {
	for _, p := range prompts {
		listing := &mcp.Prompt{Name: p.name, Description: p.description}
		for _, a := range p.arguments {
			listing.Arguments = append(
				listing.Arguments,
				&mcp.PromptArgument{Name: a.name, Description: a.description, Required: a.fallback == ""},
			)
		}
		c.MCP.AddPrompt(listing, func(_ context.Context, request *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			values := map[string]string{}
			for _, a := range p.arguments {
				if values[a.name] = cmp.Or(request.Params.Arguments[a.name], a.fallback); values[a.name] == "" {
					return nil, c.withHint(
						bridge.Errorf(bridge.BadRequest, "%s needs %s", p.name, a.name).WithHint("%s", a.description),
					)
				}
			}
			var text strings.Builder
			err := template.Must(template.ParseFS(promptFiles, "prompts/"+p.name+".md")).Execute(&text, values)
			message := &mcp.PromptMessage{Role: "user", Content: &mcp.TextContent{Text: text.String()}}
			return &mcp.GetPromptResult{Description: p.description, Messages: []*mcp.PromptMessage{message}}, err
		})
	}
}
