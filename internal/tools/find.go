package tools

import (
	"cmp"
	"context"
	"strings"

	"snail/addon"
	"snail/bridge"
)

const (
	usualHits, maxHits = 5, 25
	maxIntentBytes     = 2000
	// A reply has this much room for every five tools that were asked for.
	findReplyBytes = 2000
	// The parameters of this many hits are given, as far as there is room.
	detailedHits = 3
)

type findParams struct {
	Intent string `json:"intent" jsonschema:"What you want, in an artist's words. A tool's name gives all about that tool."`
	Limit  int    `json:"limit,omitempty" jsonschema:"How many tools to return: 5 by default, 25 at most."`
	Enable bool   `json:"enable,omitempty" jsonschema:"Also add their skills to your tool list."`
}

type findResult struct {
	Tools []hit  `json:"tools"`
	Hint  string `json:"hint,omitempty"`
}

type hit struct {
	Command string `json:"command"`
	// Listed is the tool's name if it is in the client's list, which has its parameters. Otherwise Skill is set.
	Listed string `json:"listed_as,omitempty"`
	Skill  string `json:"skill,omitempty"`
	Does   string `json:"does"`
	// Params is one line for all parameters, and Explained one for each.
	Params    string   `json:"params,omitempty"`
	Explained []string `json:"params_explained,omitempty"`
}

func findTool() *tool {
	return declare(addon.Command{
		Name: "find_tool", Tool: "find_tool", Skill: baseSkill, Effect: "read",
		Description: "Search all tools, listed or not, by what you want or what is wrong, and get their commands and " +
			"parameters (* marks a required one).\nRun what you find as a step of run_tools, or from run_program.",
	}, find)
}

func find(_ context.Context, c *Client, p findParams) (answer, error) {
	if p.Limit < 0 || p.Limit > maxHits || len(p.Intent) > maxIntentBytes {
		return answer{}, bridge.Errorf(bridge.BadRequest, "limit is at most %d, and intent a few words", maxHits)
	}
	allowed := func(t *tool) bool { return c.permit(t, nil) == nil }
	if named := c.server.toolNamed(strings.TrimSpace(p.Intent)); named != nil && allowed(named) {
		if p.Enable {
			c.load(named.Skill, false)
		}
		return answer{value: findResult{Tools: []hit{explained(c.hitFor(named), named)}}}, nil
	}
	limit := cmp.Or(p.Limit, usualHits)
	found, fits := c.server.index().rank(p.Intent, allowed)
	found = found[:min(len(found), limit)]
	if p.Enable {
		for _, t := range found {
			c.load(t.Skill, false)
		}
	}
	hint := "a command as intent explains its parameters"
	if !fits {
		hint = "no tool clearly fits. search_blender finds Blender's own settings for blender_set_properties, " +
			"and its operators for run_operator; blender_skills lists all tools"
	}
	return answer{value: c.describe(found, hint, findReplyBytes*max(limit, usualHits)/usualHits)}, nil
}

// describe says as much of the tools as fits into room bytes, and most of the first.
func (c *Client) describe(found []*tool, hint string, room int) findResult {
	result := findResult{Tools: []hit{}, Hint: hint}
	for _, t := range found {
		result.Tools = append(result.Tools, c.hitFor(t))
	}
	expand := func(i int, longer func(hit, *tool) hit) {
		shorter := result.Tools[i]
		if shorter.Listed != "" {
			return
		}
		result.Tools[i] = longer(shorter, found[i])
		if len(encode(result)) > room {
			result.Tools[i] = shorter
		}
	}
	for i := range min(len(found), detailedHits) {
		expand(i, withParams)
	}
	if len(found) > 0 {
		expand(0, withDescription)
		expand(0, explained)
	}
	return result
}

func (c *Client) hitFor(t *tool) hit {
	if c.skills.has(t.Skill) {
		return hit{Command: t.Name, Listed: t.Tool, Does: t.summary()}
	}
	return hit{Command: t.Name, Skill: t.Skill, Does: t.summary()}
}

func withDescription(h hit, t *tool) hit {
	h.Does = strings.ReplaceAll(t.Description, "\n", " ")
	return h
}

func withParams(h hit, t *tool) hit {
	var all []string
	for _, p := range Parameters(t.Command) {
		all = append(all, p.label()+": "+p.Takes)
	}
	h.Params = strings.Join(all, "; ")
	return h
}

func explained(h hit, t *tool) hit {
	h = withDescription(h, t)
	h.Params = ""
	for _, p := range Parameters(t.Command) {
		takes := p.Takes
		if p.Default != "" {
			takes += "; default " + strings.Trim(p.Default, `"`)
		}
		h.Explained = append(h.Explained, strings.TrimSpace(p.label()+" ("+takes+") "+p.Meaning))
	}
	return h
}

func (p Parameter) label() string {
	if p.Required {
		return p.Name + "*"
	}
	return p.Name
}
