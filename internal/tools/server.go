// Package tools is snail's MCP server.
//
// Start with [New], and [Server.NewClient] for each caller. Every command of the add-on's catalog that names
// a skill becomes a tool through one forwarding handler; the few that need the laptop are in [laptopTools].
// Whichever way a tool is reached, directly, as a step or from a program, it passes [Client.invoke].
package tools

//go:generate go test -run TestTheReferenceIsCurrent -update

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"snail/addon"
	"snail/bridge"
	"snail/internal/cmdline"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/version"
)

const instructions = `These tools drive Blender on a render host. Lengths are metres, angles degrees, and names match exactly.

The order of work:
1. blender_scene_info, to see what is there. blender_open_project or blender_open_file if it is the wrong scene.
   In someone's file, blender_scene_report says what renders and what is wrong. blender_get_properties and
   blender_set_properties reach any setting by its path.
2. Build. Send many edits as one run_tools call, or as run_program when later steps depend on earlier results.
   Only some tools are listed: find_tool finds the others (modeling, materials, animation, rendering, video...),
   and run_tools runs any of them without loading anything. Put a risky stage in a blender_transaction.
3. Look: blender_render_preview after each stage, and read its exposure figures.
4. Deliver. blender_render_job, or render_animation, queues a job: blender_wait with its id brings the frames home.
   Anything else, such as the .blend from blender_save_file, is on the host until blender_download fetches it.

A relative path is in the project, which exists on both machines: blender_upload a texture before using it.
A call that takes long answers with a handle; pass that to blender_wait. An error's hint says what to do next.
After Restarted, Timeout or Dropped, look at the scene before repeating an edit. blender_diagnose checks the link.`

// Server holds what its clients share: the tools, and the connections to the hosts.
type Server struct {
	config *config.Config
	log    *slog.Logger
	tools  []*tool
	// index is built for the first search.
	index func() *index
	// first is the host that a client starts with.
	first *host.Host
	// Hosts opens a host by any name, which must be the user's own word. Close it after the clients.
	Hosts *host.Pool
}

// New returns a server that does not touch the network until a tool is called.
func New(c *config.Config, log *slog.Logger) (*Server, error) {
	s := &Server{config: c, log: log, tools: allTools()}
	s.Hosts = host.NewPool(c, func(name string) host.Options {
		// The log is read by the user, who has the command line.
		notice := func(hint bridge.Hint) { log.Info(cmdline.Wording(name)(hint)) }
		return host.Options{Interactive: true, Notice: notice}
	})
	s.index = sync.OnceValue(func() *index { return newIndex(s.tools) })
	if err := s.checkSettings(); err != nil {
		return nil, err
	}
	var err error
	s.first, err = s.Hosts.Open("")
	return s, err
}

func (s *Server) checkSettings() error {
	settings := s.config.MCP
	for _, name := range settings.Skills {
		if _, err := findSkill(name); err != nil && !strings.EqualFold(name, allSkills) {
			return bridge.Errorf(bridge.BadConfig, "--skills: %w", err).WithHint("%s", bridge.Explain(err).Hint)
		}
	}
	for _, name := range settings.Tools {
		if _, err := s.find(name); err != nil {
			return bridge.Errorf(bridge.BadConfig, "--tools: %w", err).WithHint("%s", bridge.Explain(err).Hint)
		}
	}
	return nil
}

// find returns the tool that has this tool name or command name.
func (s *Server) find(name string) (*tool, error) {
	if t := s.toolNamed(name); t != nil {
		return t, nil
	}
	var names []string
	for _, t := range s.tools {
		names = append(names, t.Name, t.Tool)
	}
	return nil, bridge.Errorf(bridge.UnknownCommand, "there is no command %q", name).
		WithHint("%s", config.Suggest("", name, names, "find_tool searches them by what they do"))
}

// toolNamed is find for a name that may well be no tool's, in which case it returns nil.
func (s *Server) toolNamed(name string) *tool {
	for _, t := range s.tools {
		if t.Tool == name || t.Name == name {
			return t
		}
	}
	return nil
}

// An Access refuses, with an error, the calls that a client may not make. It is asked
// about every step too. With nil parameters it is asked whether to list the tool at all.
type Access func(command addon.Command, params []byte) error

// A Client is one caller, with its own name, tool list, host and unfinished calls.
type Client struct {
	// MCP serves this client.
	MCP *mcp.Server

	server  *Server
	visitor Visitor
	skills  skillSet
	handles handleSet
	picture atomic.Pointer[[]byte] // the latest that a tool returned
	mu      sync.Mutex
	agent   string
	current *host.Host            // nil until the first call
	seats   map[string]*host.Host // this client's view of each host that it has used
}

// NewClient returns a client. The zero Visitor is one on this machine, which takes its name from the configuration and
// the program that connects. The allow-list and the read-only mode always apply.
func (s *Server) NewClient(v Visitor) *Client {
	c := &Client{server: s, agent: v.Agent, visitor: v, seats: map[string]*host.Host{}}
	c.MCP = mcp.NewServer(
		&mcp.Implementation{Name: "snail", Version: version.Current().Version},
		&mcp.ServerOptions{Instructions: instructions, Capabilities: &mcp.ServerCapabilities{
			Tools: &mcp.ToolCapabilities{ListChanged: true},
		}, GetSessionID: func() string { return c.visitor.Session }, SetCacheable: keepPrivate},
	)
	c.MCP.AddReceivingMiddleware(c.explainUnlisted, c.hideDisableSkill)
	c.handles.start()
	c.loadFirstSkills()
	c.addResources()
	c.addPrompts()
	return c
}

// Close ends the client's unfinished calls and its timers.
func (c *Client) Close() {
	c.handles.stop()
	c.skills.stop()
}

// Run serves one client until it leaves or ctx ends, and then closes the hosts.
func (s *Server) Run(ctx context.Context, transport mcp.Transport) error {
	defer s.Hosts.Close()
	c := s.NewClient(Visitor{})
	defer c.Close()
	if err := c.MCP.Run(ctx, transport); ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// introduce names a client that has no name yet. Two programs on one laptop are two agents.
func (c *Client) introduce(program *mcp.Implementation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.agent != "" {
		return
	}
	c.agent = c.server.config.Agent
	if program != nil && !c.server.config.AgentNamed {
		c.agent += "/" + strings.ToValidUTF8(program.Name[:min(len(program.Name), 40)], "")
	}
}

// host returns the host that the client's calls go to.
func (c *Client) host() *host.Host {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current == nil {
		c.current = c.view(c.server.first)
	}
	return c.current
}

func (c *Client) view(h *host.Host) *host.Host {
	if c.seats[h.Settings.Name] == nil {
		c.seats[h.Settings.Name] = h.As(c.agent)
		c.seats[h.Settings.Name].NoPython = c.visitor.NoPython
	}
	return c.seats[h.Settings.Name]
}
