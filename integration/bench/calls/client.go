//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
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
	// cli is `snail call` with the server's flags.
	cli     []string
	version string
	blender int // its process id, which means something only if it runs on this machine
}

// connect starts a server from its command line, `snail mcp` and flags, and gives its Blender a new file.
func connect(ctx context.Context, argv []string) (*client, error) {
	server := exec.CommandContext(ctx, argv[0], slices.Concat(argv[1:], []string{"--skills", "all"})...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "calls"}, nil).
		Connect(ctx, &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		return nil, err
	}
	c := &client{session: session, tools: map[string]string{}, cli: slices.Concat([]string{argv[0], "call"}, argv[2:])}
	if err := c.prepare(ctx); err != nil {
		return nil, errors.Join(err, session.Close())
	}
	return c, nil
}

func (c *client) prepare(ctx context.Context) error {
	for tool, err := range c.session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		c.tools[strings.TrimPrefix(tool.Name, "blender_")] = tool.Name
	}
	_, err := c.call(ctx, "new_file", `{"discard": true}`)
	if refusedAs(err, "Restarted") { // An older service was replaced.
		_, err = c.call(ctx, "new_file", `{"discard": true}`)
	}
	if err != nil {
		return err
	}
	return c.findBlender(ctx)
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
		return nil, readRefusal(text)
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

// callByCLI is as call, in a process of its own.
func (c *client) callByCLI(ctx context.Context, tool, params string) (object, error) {
	args := slices.Concat(c.cli[1:], []string{"--json", "--timeout", "10m", c.tools[tool], "-"})
	cmd := exec.CommandContext(ctx, c.cli[0], args...)
	cmd.Stdin = strings.NewReader(params)
	text, err := cmd.Output()
	if err != nil && len(text) > 0 {
		return nil, readRefusal(text)
	}
	if err != nil {
		return nil, err
	}
	var value object
	err = json.Unmarshal(text, &value)
	return value, err
}

func readRefusal(text []byte) error {
	var failure struct{ Error refusal }
	if err := json.Unmarshal(text, &failure); err != nil {
		return err
	}
	return &failure.Error
}

func (c *client) findBlender(ctx context.Context) error {
	report, err := c.call(ctx, "diagnose", `{}`)
	about, _ := report["blender"].(object)
	pid, _ := about["pid"].(float64)
	c.blender = int(pid)
	c.version, _ = about["version"].(string)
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
