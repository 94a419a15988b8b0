// Package job has the types of a job: what is asked for ([Options]), what Blender finds ([Facts]), and what is to be
// done ([Job]). The laptop and each of the job's hosts keep the same Job, as JSON.
package job

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"snail/internal/ledger"
	"snail/transfer"
)

// A Job is fixed when it is queued.
type Job struct {
	Header  Header  `json:"header"`
	Options Options `json:"options"`
	// Snapshot is a hash of the names and contents of all inputs.
	Snapshot string `json:"snapshot"`
	// Setup is a hash of all that decides a picture, apart from the .blend and the frame. With it a host can tell
	// which frames it has rendered before. It is empty for a job that is to take no shortcut.
	Setup string `json:"setup,omitempty"`
	// Resumes is the place in the order of the first job whose frames this one completes, or 0.
	Resumes int64  `json:"resumes,omitempty"`
	Takes   []Take `json:"takes"`
	// Tasks are known by their place in this list. See [Header] for their order.
	Tasks []Task `json:"tasks"`
}

// A Header is what a list of jobs needs to know of one.
type Header struct {
	ledger.Origin
	// Path is the .blend's whole path, on the machine that it came from.
	Path string `json:"path"`
	// ProjectID and ProjectName are the submitter's project. They are empty for a client that has none.
	ProjectID   string `json:"project_id"`
	ProjectName string `json:"project_name"`
	Agent       string `json:"agent"`
	Priority    int    `json:"priority"`
	// Hosts are the job's machines, by the submitter's names for them.
	Hosts []string `json:"hosts"`
	// Frames counts the frame tasks, which come first. With Movie, one task that encodes follows them.
	Frames int  `json:"frames"`
	Movie  bool `json:"movie"`
	// Intermediates counts the tasks that have no outputs and only make something for others. They come last.
	Intermediates int `json:"intermediates,omitempty"`
	// Tiled says that they are the frames' tiles, which each frame's task merges. Otherwise there is only a bake.
	Tiled bool `json:"tiled,omitempty"`
	// Output is where the first frame goes.
	Output string `json:"output"`
	// Batch says that the job runs steps instead of rendering.
	Batch bool `json:"batch,omitempty"`
}

// TaskCount is the length of the job's list of tasks.
func (h Header) TaskCount() int { return h.Deliverables() + h.Intermediates }

// IsIntermediate reports whether a task is one of the job's intermediates.
func (h Header) IsIntermediate(task int) bool { return task >= h.Deliverables() }

// Deliverables counts the tasks that are no intermediates.
func (h Header) Deliverables() int {
	if h.Movie || h.Batch {
		return h.Frames + 1
	}
	return h.Frames
}

// A Take is one picture of each frame. An empty camera or layer is the scene's own choice.
type Take struct {
	Camera string `json:"camera"`
	Layer  string `json:"layer"`
}

// A Kind says what a task does.
type Kind string

// A Frame task renders every take of one frame, Encode makes the movies, and Batch runs steps.
// Bake is an intermediate that bakes the simulations as far as its frame, and Tile one that renders a strip of it.
const (
	Bake   Kind = "bake"
	Tile   Kind = "tile"
	Frame  Kind = "frame"
	Encode Kind = "encode"
	Batch  Kind = "batch"
)

// A Task is work that one Blender does in one go.
type Task struct {
	Kind Kind `json:"kind"`
	// Key is a hash of everything that decides the task's result.
	Key   string `json:"key"`
	Frame int    `json:"frame"`
	// Needs are the tasks whose files this one reads.
	Needs   []int    `json:"needs,omitempty"`
	Outputs []Output `json:"outputs"`
	Strip   *Strip   `json:"strip,omitempty"`
}

// A Strip says which of a frame's tiles one is, from the left.
type Strip struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// An Output is one file of a task: where it goes, and which of the files that Blender writes it is.
type Output struct {
	// Name is its path in the project, or [Outside] and its mirror name. A host keeps it under this name.
	Name string `json:"name"`
	Take int    `json:"take,omitempty"`
	// Node counts the File Output nodes from 1, with 0 for the picture itself, and Slot counts a node's files from 0.
	Node int `json:"node,omitempty"`
	Slot int `json:"slot,omitempty"`
	// View is the suffix of one eye's file.
	View string `json:"view,omitempty"`
	// Preview says that it is the JPEG which Blender writes beside an EXR.
	Preview bool `json:"preview,omitempty"`
	// Pictures are what a movie is made of.
	Pictures []Picture `json:"pictures,omitempty"`
}

// A Picture is one frame of a movie.
type Picture struct {
	Frame int `json:"frame"`
	// Name is that of an output of this job, or else Earlier is the content that an earlier job delivered there.
	Name    string      `json:"name"`
	Earlier transfer.ID `json:"earlier,omitzero"`
}

// Outside starts the name of an output that is not in the project.
const Outside = ".outside/"

// Shown is an output's name as a user knows it.
func Shown(name string) string {
	if mirror, ok := strings.CutPrefix(name, Outside); ok {
		return OriginalPath(mirror)
	}
	return name
}

// The extensions of what a render may write. A host can put no other kind of file on this machine.
var (
	PictureExtensions = strings.Fields(
		`.png .jpg .jpeg .exr .hdr .tif .tiff .tga .bmp .webp .avif .dpx .cin .jp2 .j2c .rgb .sgi`)
	MovieExtensions = strings.Fields(
		`.mp4 .mov .mkv .webm .avi .ogv .ogg .mpg .mpeg .dvd .vob .dv .flv .m4v .mxf .mts .m2ts .wmv .gif`)
)

// HasExtension reports whether name ends, in any letter case, in an extension from one of the lists.
func HasExtension(name string, lists ...[]string) bool {
	extension := strings.ToLower(path.Ext(name))
	return slices.ContainsFunc(lists, func(list []string) bool { return slices.Contains(list, extension) })
}

// bareFrame is a frame's name without File Extensions. No program or configuration is called like that.
var bareFrame = regexp.MustCompile(`^([^.].*)?[0-9]{4}(_[LR])?$`)

// IsOutputName reports whether a job may have a file of this name: a picture or a movie, that stays in its folder.
func IsOutputName(name string) bool {
	plain := fs.ValidPath(name) && !strings.ContainsAny(name, "\\\x00") && len(path.Base(name)) <= 255
	return plain && (HasExtension(name, PictureExtensions, MovieExtensions) || bareFrame.MatchString(path.Base(name)))
}

// IsSound reports whether a job that a host has described can be the one with this id.
func (j *Job) IsSound(id string) bool {
	h := j.Header
	if h.Job != id || h.Batch || h.Frames < 1 || h.Intermediates < 0 || len(j.Tasks) != h.TaskCount() {
		return false
	}
	for t, task := range j.Tasks {
		badNeed := slices.ContainsFunc(task.Needs, func(need int) bool { return !j.mayNeed(t, need) })
		badName := slices.ContainsFunc(task.Outputs, func(output Output) bool { return !IsOutputName(output.Name) })
		if badNeed || badName || (j.Header.IsIntermediate(t) && len(task.Outputs) > 0) {
			return false
		}
	}
	return true
}

// mayNeed rules out circles: a task needs only earlier ones, where the intermediates count as coming before the rest.
func (j *Job) mayNeed(task, need int) bool {
	rank := func(t int) int { return (t + j.Header.Intermediates) % len(j.Tasks) }
	return need >= 0 && need < len(j.Tasks) && rank(need) < rank(task)
}
