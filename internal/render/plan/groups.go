package plan

import (
	"fmt"
	"path"
	"strings"

	"github.com/dustin/go-humanize/english"

	"snail/internal/render/job"
)

// A Group is the files that one writer of a job puts into one folder: a sequence, or a movie.
type Group struct {
	First string `json:"first"`
	Last  string `json:"last"`
	// Each file is new, replaces one, or is blocked by one that the job may not replace.
	New      int `json:"new"`
	Replaced int `json:"replaced"`
	Blocked  int `json:"blocked"`
	// ReplacedFrames are the frames of the replaced files, such as "1-10,12". A movie has none.
	ReplacedFrames string `json:"replaced_frames,omitempty"`
}

// Names is the group's one file, or its first and its last.
func (g Group) Names() string {
	if g.First == g.Last {
		return g.First
	}
	return g.First + " to " + g.Last[strings.LastIndexAny(g.Last, `/\`)+1:]
}

// Effect says what becomes of the files, as in "2 new, 1 replaced (frame 3)".
func (g Group) Effect() string {
	var parts []string
	if g.New > 0 {
		parts = append(parts, fmt.Sprintf("%d new", g.New))
	}
	if g.ReplacedFrames != "" {
		frames := english.PluralWord(g.Replaced, "frame", "")
		parts = append(parts, fmt.Sprintf("%d replaced (%s %s)", g.Replaced, frames, g.ReplacedFrames))
	} else if g.Replaced > 0 {
		parts = append(parts, fmt.Sprintf("%d replaced", g.Replaced))
	}
	if g.Blocked > 0 {
		parts = append(parts, fmt.Sprintf("%d blocked", g.Blocked))
	}
	return strings.Join(parts, ", ")
}

func (p *planner) groups() []Group {
	type writer struct {
		kind             job.Kind
		take, node, slot int
		view, folder     string
		preview          bool
	}
	groups, places, replaced := []Group{}, map[writer]int{}, map[int][]int{}
	for _, task := range p.Job.Tasks {
		for _, o := range task.Outputs {
			by := writer{task.Kind, o.Take, o.Node, o.Slot, o.View, path.Dir(o.Name), o.Preview}
			if _, known := places[by]; !known {
				places[by] = len(groups)
				groups = append(groups, Group{First: job.Shown(o.Name)})
			}
			group, site := &groups[places[by]], p.Sites[o.Name]
			group.Last = job.Shown(o.Name)
			switch verdict, _ := p.judge(o.Name, site); {
			case verdict.Forbids() || p.takenBy(o.Name) != "":
				group.Blocked++
			case !site.Here.Exists && !site.Twin.Exists:
				group.New++
			case task.Kind == job.Frame:
				replaced[places[by]] = append(replaced[places[by]], task.Frame)
				fallthrough
			default:
				group.Replaced++
			}
		}
	}
	for place, frames := range replaced {
		groups[place].ReplacedFrames = job.FormatFrames(frames)
	}
	return groups
}
