//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sys/unix"
)

type object = map[string]any

// A client calls tools by their names without blender_.
type client struct {
	session *mcp.ClientSession
	tools   map[string]string
	blender int // its process id, which means something only if it runs on this machine
}

func connect(ctx context.Context, server *exec.Cmd) (*client, error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "calls"}, nil).
		Connect(ctx, &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		return nil, err
	}
	c := &client{session: session, tools: map[string]string{}}
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		c.tools[strings.TrimPrefix(tool.Name, "blender_")] = tool.Name
	}
	return c, nil
}

// A refusal is a tool's own error.
type refusal struct{ Type, Message, Hint string }

func (r *refusal) Error() string { return fmt.Sprintf("%s: %s; %s", r.Type, r.Message, r.Hint) }

func refusedAs(err error, kind string) bool {
	var refused *refusal
	return errors.As(err, &refused) && refused.Type == kind
}

// call returns a tool's result, and waits for it if the tool answers with a handle.
func (c *client) call(ctx context.Context, tool, params string) (object, error) {
	result, err := c.session.CallTool(ctx, &mcp.CallToolParams{Name: c.tools[tool], Arguments: json.RawMessage(params)})
	if err != nil {
		return nil, err
	}
	text := []byte(result.Content[0].(*mcp.TextContent).Text)
	if result.IsError {
		var failure struct{ Error refusal }
		if err := json.Unmarshal(text, &failure); err != nil {
			return nil, err
		}
		return nil, &failure.Error
	}
	var value object
	if err := json.Unmarshal(text, &value); err != nil {
		return nil, err
	}
	if handle, ok := value["handle"].(string); ok {
		return c.call(ctx, "wait", fmt.Sprintf(`{"handle": %q}`, handle))
	}
	return value, nil
}

func (c *client) findBlender(ctx context.Context) error {
	report, err := c.call(ctx, "diagnose", `{}`)
	about, _ := report["blender"].(object)
	pid, _ := about["pid"].(float64)
	c.blender = int(pid)
	return err
}

// cpu is the processor time that Blender has used, or 0 if that is not known.
func (c *client) cpu() time.Duration {
	const scheduledTime = 2 // The low bits of a process's clock id, as clock_getcpuclockid makes it.
	var used unix.Timespec
	if c.blender == 0 || unix.ClockGettime(int32(^c.blender<<3|scheduledTime), &used) != nil {
		return 0
	}
	return time.Duration(used.Nano())
}
