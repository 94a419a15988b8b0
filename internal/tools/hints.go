package tools

import (
	"encoding/json"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"snail/bridge"
	"snail/internal/cmdline"
)

// A toolCall is how a tool does what a command of the command line does.
type toolCall struct {
	// name is the tool's command.
	name string
	// argument is the parameter that takes the command's argument.
	argument string
	// always are the parameters that every such call has.
	always []bridge.Action
}

// toolCalls has the commands that a tool can stand in for. `snail call NAME` is the tool of that name.
var toolCalls = map[string]toolCall{
	"call blender":  {name: "hosts"},
	"call help":     {name: "find_tool"},
	"diagnose":      {name: "diagnose"},
	"jobs":          {name: statusCommand},
	"jobs cancel":   {name: "render_job_cancel", argument: "id"},
	"jobs log":      {name: statusCommand, argument: "id", always: []bridge.Action{bridge.Option("log_lines", 50)}},
	"jobs retry":    {name: retryCommand, argument: "id"},
	"jobs status":   {name: statusCommand, argument: "id"},
	"jobs wait":     {name: waitCommand, argument: "handle"},
	"program":       {name: "run_program"},
	"render":        {name: "render_job", argument: "file"},
	"storage":       {name: "storage"},
	"storage list":  {name: "storage"},
	"transfer pull": {name: "download", argument: "remote_path"},
	"transfer push": {name: "upload", argument: "local_path"},
}

// word is the [bridge.Wording] of MCP. It names tools and their parameters, and for what no tool can do
// it gives the command line, which the client can pass on to its user.
func (c *Client) word(hint bridge.Hint) string { return c.server.Word(hint, c.host().Settings.Name) }

// Word is [Client.word] for a client of this host.
func (s *Server) Word(hint bridge.Hint, host string) string {
	// A render option is named with its tool, because other tools that start a job do not all have it.
	var whose string
	text := hint.Text(func(action bridge.Action) string {
		if call, ok := s.wordCall(action); ok {
			return call
		}
		if parameter, ok := wordParameter(s.toolNamed("download"), action); ok {
			return parameter
		}
		renderJob := s.toolNamed("render_job")
		if parameter, ok := wordParameter(renderJob, action); ok {
			whose = " (see " + renderJob.Tool + "'s parameters)"
			return parameter
		}
		return cmdline.Word(action, host)
	})
	return text + whose
}

// wordCall words a command as a call of a tool, if one can do all of it.
func (s *Server) wordCall(command bridge.Action) (string, bool) {
	call, args := toolCalls[command.Command], command.Args
	if command.Command == "call" && len(args) > 0 {
		call, args = toolCall{name: args[0]}, args[1:]
	}
	t := s.toolNamed(call.name)
	if t == nil || len(args) > 1 {
		return "", false
	}
	var options []bridge.Action
	for _, arg := range args {
		options = append(options, bridge.Option(call.argument, arg))
	}
	var parameters []string
	for _, option := range append(append(options, call.always...), command.Options...) {
		parameter, ok := wordParameter(t, option)
		if !ok {
			return "", false
		}
		parameters = append(parameters, parameter)
	}
	if len(parameters) == 0 {
		return t.Tool, true
	}
	return t.Tool + " with " + strings.Join(parameters, " and "), true
}

// wordParameter words an option as a parameter of t, with a value that fits its schema, if t has that parameter.
func wordParameter(t *tool, option bridge.Action) (string, bool) {
	if t == nil {
		return "", false
	}
	schema := t.declared()
	for name := range strings.SplitSeq(option.Option, ".") {
		schema = schema.Properties[name]
		if schema == nil {
			return "", false
		}
	}
	if option.Value == nil && schema.Type != "boolean" {
		return option.Option, true
	}
	value, _ := json.Marshal(valueFor(schema, option.Value)) // A hint holds only what JSON can.
	return option.Option + ": " + string(value), true
}

func valueFor(schema *jsonschema.Schema, value any) any {
	if value == nil {
		return true
	}
	if schema.Type == "array" {
		return []any{valueFor(schema.Items, value)}
	}
	// The command line takes a choice in either case.
	text, _ := value.(string)
	for _, choice := range schema.Enum {
		if name, ok := choice.(string); ok && strings.EqualFold(name, text) {
			return name
		}
	}
	return value
}
