//go:build linux

package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	//go:embed calls.txt
	table string
	//go:embed scene.py
	builder string
)

// A scene is what scene.py builds from these numbers.
type scene struct {
	name                string
	objects, side, keys int
}

var crowded = scene{"objects10000", 10000, 11, 24}

var scenes = []scene{
	{"small", 20, 11, 24},
	{"objects2500", 2500, 11, 24},
	crowded,
	{"vertices", 20, 1000, 24},
	{"keys", 20, 11, 100000},
}

func (s scene) script() string {
	return fmt.Sprintf("OBJECTS, SIDE, KEYS = %d, %d, %d\n%s", s.objects, s.side, s.keys, builder)
}

func (s scene) part(i int) string { return fmt.Sprintf("Part.%05d", i%s.objects) }

// A row is one line of calls.txt, which explains the fields.
type row struct {
	section, label, tool, params string
	prepares                     bool
	steps                        int
	allowed                      string
}

var rowPattern = regexp.MustCompile(`^(- )?(?:\?(\w+) )?((?:(\d+)x )?(\w+)(?::\w+)?) (\{.*\})$`)

func readRows() (rows []row, err error) {
	section := ""
	for line := range strings.SplitSeq(table, "\n") {
		switch found := rowPattern.FindStringSubmatch(line); {
		case found != nil:
			steps, _ := strconv.Atoi(found[4]) // Without a count it is a single call.
			rows = append(rows, row{
				section: section, label: found[3], tool: found[5], params: found[6],
				prepares: found[1] != "", steps: steps, allowed: found[2],
			})
		case strings.HasPrefix(line, "["):
			section = strings.Trim(line, "[]")
		case line != "" && line[0] != '#':
			return nil, fmt.Errorf("calls.txt: %q is no row", line)
		}
	}
	return rows, nil
}

// request returns the tool to call and its parameters, with the placeholders filled in.
func (r row) request(s scene, id string) (tool, params string) {
	values := []string{"$ID", id, "$SCENE", s.name, "$SIDE", strconv.Itoa(s.side), "$KEYS", strconv.Itoa(s.keys)}
	for quarter := range 4 {
		// Whole families, so that a quarter holds the parents of its parts.
		names := make([]string, s.objects/16*4)
		for i := range names {
			names[i] = s.part(quarter*len(names) + i)
		}
		list, _ := json.Marshal(names) // Strings always encode.
		values = append(values, fmt.Sprint("$QUARTER", quarter), string(list))
	}
	params = strings.NewReplacer(values...).Replace(r.params)
	if r.steps == 0 {
		return r.tool, params
	}
	steps := make([]string, r.steps)
	for i := range steps {
		filled := strings.NewReplacer("$I", strconv.Itoa(i+1), "$PART", s.part(i*19)).Replace(params)
		steps[i] = fmt.Sprintf(`{"command": %q, "params": %s}`, r.tool, filled)
	}
	return "run_tools", `{"steps": [` + strings.Join(steps, ",") + `]}`
}
