package render

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/host"
	"snail/internal/render/job"
)

// A Detail is a job's [Status] frame by frame.
type Detail struct {
	Status
	Options job.Options
	// Project is the folder that the files come to. It is empty if they have no place on this machine, and then a
	// frame is [FrameHome] if its hosts were told so by some laptop.
	Project string
	// ForLaptop says that the files are meant for a laptop. Otherwise their hosts put them in a twin.
	ForLaptop bool
	// Retriable says that [Farm.Retry] has something to do, and a scene to do it with.
	Retriable bool

	// Frames are in the job's order. They and the files are missing while no host can tell the job's plan.
	Frames []Frame
	// Sequences has the pictures of each camera and layer first, and then their passes.
	Sequences []Sequence
	Movies    []File
	Logs      []Log
}

// A FrameState says how far one frame has come.
type FrameState string

// A frame is waiting until it is rendering, and then on a host, unless it has failed. From there it comes home, or is
// blocked by a file that the job may not replace, or is superseded by a later job's.
const (
	FrameWaiting    FrameState = "waiting"
	FrameRendering  FrameState = "rendering"
	FrameFailed     FrameState = "failed"
	FrameOnHost     FrameState = "on-host"
	FrameHome       FrameState = "home"
	FrameBlocked    FrameState = "blocked"
	FrameSuperseded FrameState = "superseded"
)

// FrameStates lists them, the most finished first.
var FrameStates = []FrameState{
	FrameHome, FrameOnHost, FrameBlocked, FrameSuperseded, FrameFailed, FrameRendering, FrameWaiting,
}

// A Frame is one of a job's, by its number in the scene.
type Frame struct {
	Number int
	State  FrameState
}

// A Sequence is the files that one camera, layer or pass has so far.
type Sequence struct {
	// Pattern is their name, with # for the frame's digits.
	Pattern string
	Files   []File
}

// A File is an output that has been rendered.
type File struct {
	Frame
	// Name is its name in the job: see [job.Output].
	Name string
	// Host has it, and answers if any that has it does. Here says that [Farm.HomeFile] finds it.
	Host string
	Here bool
}

// A Log is the end of what a Blender printed on a host.
type Log struct{ Host, Text string }

// A role is what the outputs of one sequence have in common.
type role struct {
	node, slot, take int
	view             string
	preview          bool
}

func (v *view) detail(status Status, j *job.Job) *Detail {
	d := &Detail{Status: status, Options: j.Options, ForLaptop: status.forLaptop}
	busy, sequences := v.tasksInProgress(), map[role]*Sequence{}
	var roles []role
	for t, task := range j.Tasks[:min(len(j.Tasks), v.header.Deliverables())] {
		file := v.fileOf(t, cmp.Or(busy[t], FrameWaiting))
		file.Number = task.Frame
		if t < v.header.Frames {
			d.Frames = append(d.Frames, file.Frame)
		}
		if file.Host == "" && !file.Here {
			continue
		}
		for _, output := range task.Outputs {
			file.Name = output.Name
			r := role{output.Node, output.Slot, output.Take, output.View, output.Preview}
			if t >= v.header.Frames {
				d.Movies = append(d.Movies, file)
				continue
			}
			if sequences[r] == nil {
				sequences[r], roles = &Sequence{Pattern: patternOf(output.Name)}, append(roles, r)
			}
			sequences[r].Files = append(sequences[r].Files, file)
		}
	}
	slices.SortStableFunc(roles, func(a, b role) int { return cmp.Or(a.node-b.node, a.take-b.take) })
	for _, r := range roles {
		d.Sequences = append(d.Sequences, *sequences[r])
	}
	return d
}

// tasksInProgress returns the tasks that a host is rendering or has given up.
func (v *view) tasksInProgress() map[int]FrameState {
	states := map[int]FrameState{}
	for _, p := range v.parts {
		if p.report == nil {
			continue
		}
		for _, failure := range p.report.GaveUp {
			states[failure.Task] = cmp.Or(states[failure.Task], FrameFailed)
		}
		for _, worker := range p.report.Workers {
			if worker.Task != nil && p.trouble == nil {
				states[*worker.Task] = FrameRendering
			}
		}
	}
	return states
}

// fileOf says where a task's files are. It agrees with [view.count].
func (v *view) fileOf(task int, otherwise FrameState) (file File) {
	for _, p := range v.parts {
		if !p.gone && p.rendered.Has(task) && (file.Host == "" || (p.trouble == nil && !p.off)) {
			file.Host = p.name()
		}
	}
	switch where := v.placeOf(task); {
	case where == home:
		file.State, file.Here = FrameHome, v.places != nil
	case file.Host == "":
		file.State = otherwise
	case where == blocked:
		file.State = FrameBlocked
	case where == superseded:
		file.State = FrameSuperseded
	default:
		file.State = FrameOnHost
	}
	return file
}

var frameDigits = regexp.MustCompile(`^(.*\D|)(\d{2,})(\D*)$`)

func patternOf(name string) string {
	shown := job.Shown(name)
	extension := path.Ext(shown)
	found := frameDigits.FindStringSubmatch(strings.TrimSuffix(shown, extension))
	if found == nil || strings.Contains(found[3], "/") {
		return shown
	}
	return found[1] + strings.Repeat("#", len(found[2])) + found[3] + extension
}

// HomeFile returns the path of a job's output on this machine, if what is there is the very file that the job delivered.
func (f *Farm) HomeFile(ctx context.Context, id, name string) (string, error) {
	t, err := f.ticket(id)
	if err != nil {
		return "", err
	}
	if t != nil && job.IsOutputName(name) {
		d, err := f.newDelivery(ctx, t, nil)
		if err != nil {
			return "", err
		}
		file := destination(t.Project, name)
		there, err := d.ledger.Look([]string{file})
		if err != nil {
			return "", err
		}
		if there[0].Untouched && there[0].Origin.Job == id {
			return file, nil
		}
	}
	return "", bridge.Errorf(bridge.NotFound, "job %s has no file %.200q on this machine", id, job.Shown(name)).
		WithHint("%s brings its files home", bridge.Command("jobs fetch", id))
}

// In returns the farm as a command sees it that runs in a project's folder and names no host.
func (f *Farm) In(project string) *Farm {
	c := f.Config.At(project)
	return &Farm{
		Config:   c,
		Chosen:   f.Chosen,
		Anywhere: true,
		Notice:   f.Notice,
		Host: func(name string) (*host.Host, error) {
			h, err := f.Host(name)
			if err != nil {
				return nil, err
			}
			return h.In(c), nil
		},
	}
}
