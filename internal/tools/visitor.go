package tools

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"snail/addon"
	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/render"
)

// A Visitor is a client on another machine, whose folders the server cannot see.
type Visitor struct {
	Agent  string
	Access Access
	// NoPython turns Python off for it, whatever the host allows.
	NoPython bool
	// Session is the id of its MCP session, if it has one.
	Session string
	// Move answers blender_upload and blender_download.
	Move func(ctx context.Context, h *host.Host, move Move) (any, error)
	// Observe is told about each call that has been answered.
	Observe func(command string, outcome bridge.Type, took time.Duration)
}

// A Move is a file or folder that a visitor wants to send or fetch.
type Move struct {
	Upload, Overwrite     bool
	LocalPath, RemotePath string
}

type uploadLinkParams struct {
	LocalPath  string `json:"local_path" jsonschema:"A file or folder, as your own shell finds it."`
	RemotePath string `json:"remote_path,omitempty" jsonschema:"Its path under files/ on the host, such as my-project/textures. By default its own name; with a final slash, in that folder."`
	Overwrite  bool   `json:"overwrite,omitempty" jsonschema:"Replace files that exist there."`
}

type downloadLinkParams struct {
	RemotePath string `json:"remote_path" jsonschema:"A file or folder on the host: under files/, or as a tool returned it."`
	LocalPath  string `json:"local_path,omitempty" jsonschema:"Its path in your own shell. By default its own name; with a final slash, in that folder."`
	Overwrite  bool   `json:"overwrite,omitempty" jsonschema:"Replace files that exist on your machine."`
}

// NewForVisitors is [New] for a server whose clients are each a [Visitor].
// It has no project, and its upload and download answer with a command for the client to run.
func NewForVisitors(c *config.Config, log *slog.Logger) (*Server, error) {
	c.NoProject = true
	s, err := New(c, log)
	if err != nil {
		return nil, err
	}
	const how = "\nThis moves nothing yet: run the returned command in your own shell (sh and curl). It verifies every part."
	move := func(ctx context.Context, c *Client, m Move) (answer, error) {
		value, err := c.visitor.Move(ctx, c.host(), m)
		return answer{value: value}, err
	}
	// A job renders the open scene, and its frames stay on the host until they are downloaded.
	status, err := s.find(statusCommand)
	if err != nil {
		return nil, err
	}
	tracking := *status
	summary, _, _ := strings.Cut(status.Description, "\n")
	tracking.Description = summary + "\nThe frames are under files/, where blender_download finds them."
	s.tools = slices.DeleteFunc(s.tools, func(t *tool) bool { return t.Name == retryCommand }) // It needs a project.
	s.tools = replace(s.tools,
		&tracking,
		laptopTool(render.Describe(addon.Find("render_job"), false), forward("render_job")),
		declare(addon.Command{
			Name:        "upload",
			Skill:       baseSkill,
			Effect:      "write",
			Outside:     true,
			Description: "Get a command that sends a file or folder to Blender's machine, where tools find it by remote_path." + how,
		}, func(ctx context.Context, c *Client, p uploadLinkParams) (answer, error) {
			return move(ctx, c, Move{true, p.Overwrite, p.LocalPath, p.RemotePath})
		}),
		declare(addon.Command{
			Name: "download", Skill: baseSkill, Effect: "read", Outside: true,
			Description: "Get a command that fetches a file or folder, such as a render, from Blender's machine." + how,
		}, func(ctx context.Context, c *Client, p downloadLinkParams) (answer, error) {
			return move(ctx, c, Move{false, p.Overwrite, p.LocalPath, p.RemotePath})
		}),
	)
	return s, nil
}

// keepPrivate stops a proxy from showing one client's lists and resources to another.
func keepPrivate(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" }
