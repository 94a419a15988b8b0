package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"snail/bridge"
)

// serve answers one tools/call: with the result, or with a handle if the work outlasts a client's patience.
func (c *Client) serve(t *tool) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		start, params := time.Now(), request.Params.Arguments
		if len(params) == 0 || string(params) == "null" {
			params = json.RawMessage("{}")
		}
		c.introduce(request.ClientInfo())
		ctx = withNotifier(ctx, request)
		var got answer
		var err error
		if t.Name == waitCommand {
			got, err = c.invoke(ctx, t, params)
		} else {
			got, err = c.invokeOrHandle(ctx, t, params)
		}
		outcome := bridge.Type("ok")
		if err != nil {
			cause := bridge.Explain(err)
			outcome, got = cause.Type, answer{value: map[string]any{"ok": false, "error": cause}}
		}
		elapsed := float64(time.Since(start).Microseconds()) / 1000
		c.server.log.Info("call", "tool", t.Tool, "agent", c.host().Agent, "ms", elapsed, "outcome", outcome)
		if c.visitor.Observe != nil {
			c.visitor.Observe(t.Name, outcome, time.Since(start))
		}
		return c.result(got, err != nil)
	}
}

// invoke runs a tool, if the client may.
func (c *Client) invoke(ctx context.Context, t *tool, params json.RawMessage) (got answer, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.server.log.Error("panic", "tool", t.Tool, "cause", cause, "stack", string(debug.Stack()))
			err = bridge.Errorf(bridge.Failed, "snail failed inside %s: %v", t.Tool, cause).
				WithHint("this is a bug in snail")
		}
	}()
	params = c.normalize(t, params, 0)
	if err := c.permitWithSteps(t, params, 0); err != nil {
		return answer{}, err
	}
	defer c.skills.use(t.Skill)()
	return t.run(ctx, c, params)
}

// carriers run other tools, so what they may do is decided by those. The others here touch no scene or file.
var (
	carriers    = []string{"run", "run_program"}
	alwaysThere = []string{"diagnose", waitCommand}
)

// permit checks one call. With nil parameters it checks whether any call could pass.
func (c *Client) permit(t *tool, params json.RawMessage) error {
	settings := c.server.config.MCP
	listed := slices.Contains(settings.Tools, t.Tool) || slices.Contains(settings.Tools, t.Name)
	if len(settings.Tools) > 0 && !listed && !slices.Contains(alwaysThere, t.Name) {
		return bridge.Errorf(bridge.Forbidden, "%s is not among the tools that this server allows", t.Tool).
			WithHint("the user can add it to %s", bridge.Option("tools"))
	}
	reads := t.Reads(params) || (params == nil && len(t.ReadingActions) > 0)
	if settings.ReadOnly && !reads && !slices.Contains(carriers, t.Name) {
		return bridge.Errorf(bridge.Forbidden, "this server is read-only, and %s would change something", t.Tool).
			WithHint("the user can start it without %s", bridge.Option("read_only"))
	}
	if c.visitor.Access != nil && !slices.Contains(carriers, t.Name) {
		return c.visitor.Access(t.Command, params)
	}
	return nil
}

const maxNesting = 4

// permitWithSteps checks a call that lies inside depth others, and every step in it.
func (c *Client) permitWithSteps(t *tool, params json.RawMessage, depth int) error {
	if err := c.permit(t, params); err != nil || !t.hasSteps() {
		return err
	}
	if depth == maxNesting {
		return bridge.Errorf(bridge.TooLarge, "steps are nested over %d deep", maxNesting).
			WithHint("put them in one list")
	}
	steps, err := c.readSteps(params)
	if err != nil {
		return err
	}
	for i, s := range steps {
		if err := c.permitWithSteps(s.tool, s.Params, depth+1); err != nil {
			return fmt.Errorf("step %d: %w; no step ran", i, err)
		}
	}
	return nil
}

func (c *Client) result(got answer, failed bool) (*mcp.CallToolResult, error) {
	text, err := fit(got.value, c.word)
	if err != nil {
		return nil, err
	}
	result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}, IsError: failed}
	pictures := fitPictures(got.pictures)
	if len(pictures) == 0 {
		// Some clients drop a picture that comes with structured content, so it is one or the other.
		result.StructuredContent = json.RawMessage(text)
		return result, nil
	}
	for _, picture := range pictures {
		result.Content = append(
			result.Content,
			&mcp.ImageContent{Data: picture, MIMEType: http.DetectContentType(picture)},
		)
	}
	if len(pictures) < len(got.pictures) {
		note := fmt.Sprintf(
			"Only the last %d of %d pictures fit in a reply. Ask for smaller ones, or for fewer at a time.",
			len(pictures),
			len(got.pictures),
		)
		result.Content = append(result.Content, &mcp.TextContent{Text: note})
	}
	c.picture.Store(new(pictures[len(pictures)-1]))
	return result, nil
}
