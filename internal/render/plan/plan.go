// Package plan turns what Blender found in a scene, the options and the ledger into a job's tasks, their
// destinations, and the reasons to refuse it.
//
// Start with [Make]. It does no I/O: where it needs to know what is at a destination, it says so and is run again.
// A destination is worked out here and nowhere else. Hosts write under the names that they are given.
package plan

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/ledger"
	"snail/internal/render/job"
)

const maxOutputs = 1_000_000

// Input is all that a plan depends on. Its paths are mirror names.
type Input struct {
	// Header has what is known of the job before it is planned.
	Header   job.Header
	Options  job.Options
	Facts    job.Facts
	Snapshot string
	// Assets is as Snapshot, without the .blend itself.
	Assets string
	// Resumes is as in [job.Job].
	Resumes int64
	// Workers counts the Blenders that can render at once, on all hosts.
	Workers int

	// Scene is the .blend, and Project the folder that it belongs to, which for the open scene is the twin.
	Scene, Project string
	// Home is the project on this machine, or empty if there is none.
	Home string
	// Base is where a relative output option starts, and AnyFolder lets that option lead anywhere.
	Base          string
	AnyFolder     bool
	OutputFolders []string

	// Taken has, by their names in lower case, the outputs of the earlier files of the same command, each with its file.
	Taken map[string]string

	// Sites has what is at the destinations that have been looked at, by their names.
	Sites map[string]Site
}

// A Site is what is known of one destination.
type Site struct {
	// Here is on this machine, and Twin in the twin if the job writes there too.
	Here, Twin ledger.Occupant
	// Claims are the jobs that are still to write there.
	Claims []ledger.Origin
	// Folder is the one on this machine that the file goes into, or nil if the job writes none here.
	Folder *Folder
}

// A Folder is one on this machine, which need not exist yet.
type Folder struct {
	// Real is its mirror name once links are followed.
	Real      string
	FreeBytes int64
	// Trouble is why nothing can be written there, if that is so.
	Trouble string
}

// A Plan is complete once it asks for no more destinations to be looked at.
type Plan struct {
	Look []string
	// Job has no tasks if all of its files are there already.
	Job job.Job
	// Findings are the planner's own. An error among them refuses the job.
	Findings []job.Finding
	// Blockers are the unfinished jobs whose claims are among the reasons for that.
	Blockers []string
	// Above is the nearest folder that holds the project and every output that a relative path leads out of it.
	// It is empty if there is no such output.
	Above string
	// Groups sums up the outputs of a dry run.
	Groups []Group
}

type planner struct {
	Plan
	*layout
	asked map[string]bool
}

// Make plans a job. An error is one in the paths or the frames that were asked for.
func Make(in Input) (Plan, error) {
	l, err := newLayout(in)
	if err != nil {
		return Plan{}, err
	}
	frames, err := in.frames()
	if err != nil {
		return Plan{}, err
	}
	p := &planner{layout: l, asked: map[string]bool{}}
	p.Job = job.Job{Header: in.Header, Options: in.Options, Snapshot: in.Snapshot, Resumes: in.Resumes, Takes: l.takes}
	header := &p.Job.Header
	header.File, _ = job.Within(in.Project, in.Scene)
	header.Scene, header.Size = in.Facts.Scene, [2]int{in.Facts.Used.Width, in.Facts.Used.Height}
	header.Lowered = header.Lowered || in.Options.Preview || in.Facts.Used.Below(in.Facts.Saved)
	header.Overwrite, header.Missing = in.Options.Overwrite, in.onlyMissing()

	alone := len(frames) == 1 && in.Facts.Movie == ""
	if len(frames)*len(p.outputs(frames[0], alone)) > maxOutputs {
		return Plan{}, errTooLarge()
	}
	frames, movies := p.remaining(frames, alone)
	if len(frames) == 0 {
		return p.Plan, nil
	}
	if err := p.addTasks(frames, movies, alone); err != nil {
		return Plan{}, err
	}
	header.Frames, header.Movie, header.Output = len(frames), movies != nil, job.Shown(p.Job.Tasks[0].Outputs[0].Name)
	if err := p.checkNames(); err != nil || len(p.Look) > 0 {
		return Plan{Look: p.Look}, err
	}
	p.checkTaken()
	p.checkDestinations()
	p.checkSpace()
	p.noteDisplaced()
	p.noteExtended()
	p.Above = p.above()
	if in.Options.DryRun {
		p.Groups = p.groups()
	}
	return p.Plan, nil
}

// frames returns those that were asked for, in order.
func (in Input) frames() ([]int, error) {
	if in.Options.Frames != nil {
		return job.ParseFrames(*in.Options.Frames)
	}
	return in.sceneFrames()
}

func (in Input) sceneFrames() ([]int, error) {
	whole := in.Facts.Range
	return job.ParseFrames(fmt.Sprintf("%d-%dx%d", whole.Start, whole.End, whole.Step))
}

// site returns what is at a destination, or else asks for that to be looked at.
func (p *planner) site(name string) Site {
	site, known := p.Sites[name]
	if !known && !p.asked[name] {
		p.asked[name] = true
		p.Look = append(p.Look, name)
	}
	return site
}

func errTooLarge() error {
	return bridge.Errorf(bridge.TooLarge, "a job takes at most %d frames and %d files", job.MaxFrames, maxOutputs).
		WithHint("give a part of the range with %s", bridge.Option("frames"))
}

// addTasks makes those of the frames and the movies. alone says that just one picture was asked for.
func (p *planner) addTasks(frames []int, movies []job.Output, alone bool) error {
	if len(frames) > job.MaxFrames || len(frames)*len(p.outputs(frames[0], alone)) > maxOutputs {
		return errTooLarge()
	}
	settings := keyOf(p.Options.Deciding(), p.Facts.Scene, p.Facts.Used, p.Facts.Picture.Extension)
	recipe := keyOf(p.Snapshot, settings)
	if p.Options.TakesShortcuts() {
		// The frames of a movie may be saved in another way.
		p.Job.Setup = keyOf(p.Assets, settings, p.Facts.Movie)
	}
	encode := job.Task{Kind: job.Encode, Outputs: movies}
	for i, frame := range frames {
		task := job.Task{
			Kind:    job.Frame,
			Frame:   frame,
			Key:     keyOf(recipe, job.Frame, frame),
			Outputs: p.outputs(frame, alone),
		}
		p.Job.Tasks = append(p.Job.Tasks, task)
		encode.Needs = append(encode.Needs, i)
	}
	if movies != nil {
		encode.Key = keyOf(recipe, job.Encode, p.Facts.Movie, contentsOf(movies))
		p.Job.Tasks = append(p.Job.Tasks, encode)
	}
	if p.Facts.Unbaked {
		p.addBake(recipe, frames)
	}
	if movies == nil {
		p.addTiles(recipe, frames)
	}
	return nil
}

// addBake has every frame need one bake. A simulation depends only on its past, so how far the bake goes is no part
// of a frame's key.
func (p *planner) addBake(recipe string, frames []int) {
	last, needs := frames[len(frames)-1], []int{len(p.Job.Tasks)}
	for t := range frames {
		p.Job.Tasks[t].Needs = needs
	}
	bake := job.Task{Kind: job.Bake, Frame: last, Key: keyOf(recipe, job.Bake, last), Outputs: []job.Output{}}
	p.Job.Tasks = append(p.Job.Tasks, bake)
	p.Job.Header.Intermediates++
}

func keyOf(parts ...any) string {
	text, _ := json.Marshal(parts) // They are plain data.
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}

// Batch plans a job that runs steps.
func Batch(header job.Header) job.Job {
	header.Batch = true
	// Steps can do anything, so no two batches count as the same.
	task := job.Task{Kind: job.Batch, Key: keyOf(job.Batch, header.Job), Outputs: []job.Output{}}
	return job.Job{Header: header, Takes: []job.Take{}, Tasks: []job.Task{task}}
}

// checkNames refuses files that a host may not write, and two that are one. Some disks ignore letter case.
func (p *planner) checkNames() error {
	writers := map[string]job.Output{}
	for _, task := range p.Job.Tasks {
		for _, output := range task.Outputs {
			if !job.IsOutputName(output.Name) {
				return bridge.Errorf(bridge.BadRequest, "%q is no name for a picture or a movie", job.Shown(output.Name)).
					WithHint("correct the scene's output, or give %s", bridge.Option("output"))
			}
			folded := strings.ToLower(output.Name)
			if other, taken := writers[folded]; taken {
				return bridge.Errorf(bridge.Conflict, "%s and %s would both write %s",
					p.writerOf(other), p.writerOf(output), job.Shown(output.Name)).
					WithHint("give one of them another name in the scene")
			}
			writers[folded] = output
			p.site(output.Name)
		}
	}
	return nil
}

func (p *planner) writerOf(output job.Output) string {
	writer := "the render"
	if output.Node > 0 {
		writer = fmt.Sprintf("the File Output node %q", p.Facts.Nodes[output.Node-1].Name)
	}
	if take := p.takes[output.Take]; len(p.takes) > 1 {
		writer += fmt.Sprintf(" (%s)", strings.TrimSpace(take.Camera+" "+take.Layer))
	}
	return writer
}

func (p *planner) noteDisplaced() {
	// Blender's default is no choice of the user's.
	chosen := slices.IndexFunc(p.displaced, func(own string) bool {
		return own != "" && path.Clean(strings.ReplaceAll(own, `\`, "/")) != "/tmp"
	})
	if chosen >= 0 {
		message := fmt.Sprintf("%s is outside the project, so its files go to %s/", p.displaced[chosen], p.fallback())
		hint := bridge.Hintf("a folder that is listed under output_folders in hosts.yaml is followed")
		p.Findings = append(p.Findings, job.Finding{Level: job.Info, Check: "output", Message: message, Hint: hint})
	}
}

func (p *planner) above() string {
	root := p.Project
	for _, s := range p.sequences {
		_, allowed := p.nameOf(s.folder)
		if allowed || p.Options.Output != nil || !strings.HasPrefix(s.writer.Path, "//") {
			continue
		}
		for strings.Contains(root, "/") && s.folder != root && !strings.HasPrefix(s.folder, root+"/") {
			root = path.Dir(root)
		}
	}
	if root == p.Project {
		return ""
	}
	return root
}
