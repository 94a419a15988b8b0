package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"snail/addon"
	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
)

const (
	baseSkill = "base"
	allSkills = "all"
)

// A skill is a group of tools that a client can add to its list. A command names its own.
type skill struct{ name, purpose string }

var skills = []skill{
	{"modeling", "Make and edit meshes, modifiers, curves and geometry nodes, and scatter objects."},
	{"materials", "Materials, textures, UVs, and node trees of every kind."},
	{"animation", "Keyframes, rigs, constraints, drivers and shape keys."},
	{"physics", "Rigid bodies, cloth, fluids and particles, and baking them."},
	{"rendering", "Render settings, the world, camera optics, light rigs, stills and animations."},
	{"farm", "Background render jobs, with their checks and budgets."},
	{"post", "The compositor, lens effects and pass output."},
	{"io", "Import, export, asset libraries, Poly Haven, and data from other .blend files."},
	{"video", "Cut, grade and deliver in the video sequencer."},
	{"team", "Work beside other agents: leases, the journal, batches, and waiting for changes."},
	{"scripting", "Blender's own operators, and Python where the user allows it."},
	{"host", "Look after the machine: storage, the add-on, and restarting Blender."},
}

func findSkill(name string) (string, error) {
	var names []string
	for _, s := range skills {
		if strings.EqualFold(s.name, name) {
			return s.name, nil
		}
		names = append(names, s.name)
	}
	return "", bridge.Errorf(bridge.NotFound, "there is no skill %q", name).
		WithHint("%s", config.Suggest("", name, names, "the skills are "+strings.Join(names, ", ")))
}

// A skillSet is the skills that one client has loaded.
type skillSet struct {
	mu      sync.Mutex
	loaded  map[string]*loadedSkill
	stopped bool
}

type loadedSkill struct {
	pinned bool
	calls  int
	used   time.Time
	expiry *time.Timer
}

// use keeps a skill from expiring until done is called.
func (s *skillSet) use(name string) (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	loaded := s.loaded[name]
	if loaded == nil {
		return func() {}
	}
	loaded.calls++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		loaded.calls, loaded.used = loaded.calls-1, time.Now()
	}
}

func (s *skillSet) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	for _, loaded := range s.loaded {
		if loaded.expiry != nil {
			loaded.expiry.Stop()
		}
	}
}

func (s *skillSet) has(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.loaded[name] != nil
}

// members lists the tools of a skill that this client may use.
func (c *Client) members(name string) (tools []*tool, names []string) {
	for _, t := range c.server.tools {
		if t.Skill == name && c.permit(t, nil) == nil {
			tools, names = append(tools, t), append(names, t.Tool)
		}
	}
	return tools, names
}

// explainUnlisted says how to reach a tool that is called while its skill is not loaded.
func (c *Client) explainUnlisted(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		call, ok := request.(*mcp.CallToolRequest)
		if err == nil || !ok || call.Params == nil {
			return result, err
		}
		t, unknown := c.server.find(call.Params.Name)
		if unknown != nil || c.skills.has(t.Skill) || c.permit(t, nil) != nil {
			return result, err
		}
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(
			"%s is not in your list: run it as a step of run_tools, or add the skill %q with blender_enable_skill",
			t.Tool, t.Skill,
		)}
	}
}

// hideDisableSkill leaves that tool out of the list while there is no skill to disable, since some clients take only
// 40 tools. It can be called all the same.
func (c *Client) hideDisableSkill(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		list, isList := result.(*mcp.ListToolsResult)
		if err == nil && isList && !slices.ContainsFunc(skills, func(s skill) bool { return c.skills.has(s.name) }) {
			list.Tools = slices.DeleteFunc(
				list.Tools,
				func(t *mcp.Tool) bool { return t.Name == "blender_disable_skill" },
			)
		}
		return result, err
	}
}

func (c *Client) loadFirstSkills() {
	c.skills.loaded = map[string]*loadedSkill{}
	c.load(baseSkill, true)
	settings := c.server.config.MCP
	for _, s := range skills {
		asked := func(name string) bool { return strings.EqualFold(name, s.name) || strings.EqualFold(name, allSkills) }
		// An allow-list is short, so all of it is shown.
		if len(settings.Tools) > 0 || slices.ContainsFunc(settings.Skills, asked) {
			c.load(s.name, true)
		}
	}
}

func (c *Client) load(name string, pin bool) []string {
	tools, names := c.members(name)
	c.skills.mu.Lock()
	defer c.skills.mu.Unlock()
	loaded := c.skills.loaded[name]
	if loaded == nil {
		loaded = &loadedSkill{}
		c.skills.loaded[name] = loaded
		for _, t := range tools {
			c.MCP.AddTool(t.listing(), c.serve(t))
		}
	}
	loaded.pinned, loaded.used = loaded.pinned || pin, time.Now()
	if idle := c.server.config.MCP.SkillIdle; idle > 0 && !loaded.pinned && loaded.expiry == nil {
		loaded.expiry = time.AfterFunc(idle, func() { c.expire(name, loaded, idle) })
	}
	return names
}

// expire unloads a skill that has been idle, unless work that it follows is still running on the host.
func (c *Client) expire(name string, loaded *loadedSkill, idle time.Duration) {
	var status host.Status
	busy := false
	if name == "farm" || name == "team" {
		ctx, cancel := context.WithTimeout(c.handles.ctx, 10*time.Second)
		defer cancel()
		busy = c.host().Call(ctx, "ping", nil, &status) != nil || len(status.Service.Running) > 0
	}
	c.skills.mu.Lock()
	defer c.skills.mu.Unlock()
	switch left := idle - time.Since(loaded.used); {
	case c.skills.loaded[name] != loaded || loaded.pinned || c.skills.stopped:
	case busy || loaded.calls > 0:
		loaded.expiry.Reset(idle)
	case left > 0:
		loaded.expiry.Reset(left)
	default:
		c.unloadLocked(name)
	}
}

func (c *Client) unloadLocked(name string) []string {
	_, names := c.members(name)
	delete(c.skills.loaded, name)
	c.MCP.RemoveTools(names...)
	return names
}

type skillParams struct {
	Name string `json:"name" jsonschema:"A skill from blender_skills."`
}

type enableParams struct {
	skillParams
	Pin bool `json:"pin,omitempty" jsonschema:"Keep it even if this server unloads idle skills."`
}

func skillTools() []*tool {
	return []*tool{
		declare(addon.Command{
			Name:        "skills",
			Skill:       baseSkill,
			Effect:      "read",
			Description: "List the optional groups of tools: what each is for, its tools, and whether it is in your list.",
		}, func(_ context.Context, c *Client, _ struct{}) (answer, error) {
			var listed []any
			for _, s := range skills {
				_, names := c.members(s.name)
				listed = append(
					listed,
					map[string]any{
						"name":    s.name,
						"purpose": s.purpose,
						"enabled": c.skills.has(s.name),
						"tools":   names,
					},
				)
			}
			return answer{value: map[string]any{"skills": listed}}, nil
		}),
		declare(addon.Command{
			Name:        "enable_skill",
			Skill:       baseSkill,
			Effect:      "read",
			Description: "Add a skill's tools to your tool list. If they do not appear, run them as steps of run_tools.",
		}, func(_ context.Context, c *Client, p enableParams) (answer, error) {
			name, err := findSkill(p.Name)
			if err != nil {
				return answer{}, err
			}
			return answer{value: map[string]any{"enabled": name, "tools": c.load(name, p.Pin)}}, nil
		}),
		declare(addon.Command{
			Name: "disable_skill", Skill: baseSkill, Effect: "read",
			Description: "Take a skill's tools out of your tool list, to keep it short. run_tools still reaches them.",
		}, func(_ context.Context, c *Client, p skillParams) (answer, error) {
			name, err := findSkill(p.Name)
			if err != nil {
				return answer{}, err
			}
			c.skills.mu.Lock()
			defer c.skills.mu.Unlock()
			return answer{value: map[string]any{"disabled": name, "tools": c.unloadLocked(name)}}, nil
		}),
	}
}
