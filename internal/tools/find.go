package tools

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kljensen/snowball/english"

	"snail/addon"
	"snail/bridge"
)

const maxHits = 25

type findParams struct {
	Intent string `json:"intent" jsonschema:"What you want to do, in a few words, or a tool's name."`
	Limit  int    `json:"limit,omitempty" jsonschema:"How many tools to return: 5 by default, 25 at most."`
	Enable bool   `json:"enable,omitempty" jsonschema:"Also add their skills to your tool list."`
}

func findTool() *tool {
	return declare(addon.Command{
		Name: "find_tool", Tool: "find_tool", Skill: baseSkill, Effect: "read",
		Description: "Search all tools, listed or not, by what they do, and get their commands and parameters.\n" +
			"Run what you find as a step of run_tools, or from run_program.",
	}, find)
}

func find(_ context.Context, c *Client, p findParams) (answer, error) {
	if p.Limit < 0 || p.Limit > maxHits || len(p.Intent) > 2000 {
		return answer{}, bridge.Errorf(bridge.BadRequest, "limit is at most %d, and intent a few words", maxHits)
	}
	allowed := slices.DeleteFunc(slices.Clone(c.server.tools), func(t *tool) bool { return c.permit(t, nil) != nil })
	found := rank(allowed, p.Intent)
	hits := []any{}
	for _, t := range found[:min(len(found), cmp.Or(p.Limit, 5))] {
		if p.Enable {
			c.load(t.Skill, false)
		}
		hits = append(hits, map[string]any{
			"tool": t.Tool, "command": t.Name, "skill": t.Skill, "listed": c.skills.has(t.Skill),
			"description": t.Description, "params": listedSchema(t.Command),
		})
	}
	result := map[string]any{"matches": len(found), "tools": hits}
	if len(found) == 0 {
		result["hint"] = "try Blender's own word for it, or browse with blender_skills"
	}
	return answer{value: result}, nil
}

var word = regexp.MustCompile(`[\pL\pN]+`)

var filler = strings.Fields("a an and blender do for how i in is it my of on some the to want with")

// stems returns the distinct words of text, less their endings and the words that say nothing.
func stems(text string) map[string]bool {
	found := map[string]bool{}
	for _, w := range word.FindAllString(strings.ToLower(text), -1) {
		if !slices.Contains(filler, w) {
			found[english.Stem(strings.ReplaceAll(w, "colour", "color"), false)] = true
		}
	}
	return found
}

// indexed holds each tool's stems once a search has needed them.
var indexed sync.Map

func (t *tool) words() (name, description, params map[string]bool) {
	known, ok := indexed.Load(t.Tool)
	if !ok {
		known, _ = indexed.LoadOrStore(
			t.Tool,
			[3]map[string]bool{stems(t.Tool), stems(t.Description), stems(string(t.Params))},
		)
	}
	fields := known.([3]map[string]bool)
	return fields[0], fields[1], fields[2]
}

// rank orders the tools that share a word with intent. A rare word counts more, and so does one in a tool's name.
func rank(tools []*tool, intent string) []*tool {
	wanted := stems(intent)
	weights, toolsWith := make([]map[string]float64, len(tools)), map[string]float64{}
	for i, t := range tools {
		weights[i] = map[string]float64{}
		name, description, params := t.words()
		for _, field := range []struct {
			words  map[string]bool
			weight float64
		}{{name, 2 + 2/float64(max(len(name), 1))}, {description, 1.5}, {params, 0.6}} {
			for w := range wanted {
				if field.words[w] {
					weights[i][w] += field.weight
				}
			}
		}
		for w := range weights[i] {
			toolsWith[w]++
		}
	}
	scores := map[*tool]float64{}
	for i, t := range tools {
		for w, weight := range weights[i] {
			scores[t] += math.Sqrt(weight) * math.Log(1+float64(len(tools))/toolsWith[w])
		}
		if exact := strings.TrimSpace(intent); exact == t.Tool || exact == t.Name {
			scores[t] = math.Inf(1)
		}
	}
	found := slices.DeleteFunc(slices.Clone(tools), func(t *tool) bool { return scores[t] == 0 })
	slices.SortStableFunc(found, func(a, b *tool) int { return cmp.Compare(scores[b], scores[a]) })
	return found
}
