package job

import "snail/bridge"

// Facts are what a host's Blender finds in a scene, with the options applied. They decide nothing.
type Facts struct {
	Scene string `json:"scene"`
	Range Range  `json:"range"`
	// Saved is the quality that the file has, and Used the one that the job will render with.
	Saved Quality `json:"saved"`
	Used  Quality `json:"used"`
	FPS   float64 `json:"fps"`
	// Layer is the first view layer, and Cameras the scene's camera from each frame on. The first also holds before.
	Layer   string      `json:"layer"`
	Cameras []CameraCut `json:"cameras"`
	// Playhead is the frame at which the scene was saved.
	Playhead int `json:"playhead"`

	// Picture is the scene's own output, and Nodes are the File Output nodes that a render reaches.
	Picture Writer `json:"picture"`
	Nodes   []Node `json:"nodes"`
	// Movie is the extension of the job's movie, if it has one.
	Movie string `json:"movie"`
	// Autosplit says that Blender numbers the movie's file.
	Autosplit bool `json:"autosplit"`
	// KeepsFrames says that the scene writes pictures and has Overwrite unticked.
	KeepsFrames bool `json:"keeps_frames"`
	// Templates says that this Blender takes braces in a path for a template. An older one takes them as they are.
	Templates bool `json:"templates"`
	// Project is the Blender project that the scene is in, if the host found one.
	Project *BlenderProject `json:"project"`

	// RawBytes is the size of one take of one frame before compression, and LeastBytes the least that it may take.
	RawBytes   int64 `json:"raw_bytes"`
	LeastBytes int64 `json:"least_bytes"`
	FreeBytes  int64 `json:"free_bytes"`
	// Unbaked says that the render shows a simulation which has no bake.
	Unbaked bool `json:"unbaked"`
	GPUs    int  `json:"gpus"`
	// Split is nil for a job of many frames.
	Split *Split `json:"split"`

	Needs    []Need    `json:"needs"`
	Findings []Finding `json:"findings"`
}

// A Range is a scene's frames.
type Range struct {
	Start int `json:"start"`
	End   int `json:"end"`
	Step  int `json:"step"`
}

// Quality has the settings with which an option can make a picture worse.
type Quality struct {
	Engine  string `json:"engine"`
	Width   int    `json:"width"`
	Height  int    `json:"height"`
	Samples int    `json:"samples"`
	Depth   int    `json:"depth"`
	Denoise bool   `json:"denoise"`
}

// Below reports whether q is worse than saved in any way. Another engine counts as worse.
func (q Quality) Below(saved Quality) bool {
	smaller := q.Width < saved.Width || q.Height < saved.Height || q.Depth < saved.Depth
	noisier := q.Samples < saved.Samples || (saved.Denoise && !q.Denoise)
	return smaller || noisier || q.Engine != saved.Engine
}

// A CameraCut is the camera from one frame on.
type CameraCut struct {
	Frame int    `json:"frame"`
	Name  string `json:"name"`
}

// A Writer is one file that Blender writes for each frame.
type Writer struct {
	// Path is as the scene has it, with its templates and its #.
	Path      string `json:"path"`
	Extension string `json:"extension"`
	// Views has a suffix for each eye that gets a file of its own.
	Views []string `json:"views"`
	// Bare says that Blender adds no extension to the name, and Preview that it writes a JPEG beside the file.
	Bare    bool `json:"bare"`
	Preview bool `json:"preview"`
	// Unsaved says that the scene's output is switched off.
	Unsaved bool `json:"unsaved"`
}

// A Node is a File Output node.
type Node struct {
	Name string `json:"name"`
	// Library is the mirror name of the .blend that the node is linked from, if it is.
	Library string `json:"library"`
	// Files has one for each slot, and nil for a slot that nothing is linked to.
	Files []*Writer `json:"files"`
	// Strips is empty, unless the node runs only in the scenes of these scene strips.
	Strips []SceneStrip `json:"strips"`
}

// A SceneStrip shows a scene from its frame First on, at the frames of the edit from Start to End.
type SceneStrip struct {
	Scene  string `json:"scene"`
	Camera string `json:"camera"`
	Start  int    `json:"start"`
	End    int    `json:"end"`
	First  int    `json:"first"`
}

// A BlenderProject is a folder that holds .blender_project.
type BlenderProject struct {
	// Root is the folder's mirror name, and Settings the text of its project.toml.
	Root     string `json:"root"`
	Settings string `json:"settings"`
}

// A Need is something that a scene reads.
type Need struct {
	// Name is its mirror name.
	Name string `json:"name"`
	// Kind is file, sequence (all files that differ only in their number), cache (a folder) or tx (a picture's cache).
	Kind string `json:"kind"`
}

// A Level says how much a finding matters.
type Level string

// An Error stops the job.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Info    Level = "info"
)

// A Finding is one result of the checks before a render.
type Finding struct {
	Level   Level       `json:"level"`
	Check   string      `json:"check"`
	Message string      `json:"message"`
	Hint    bridge.Hint `json:"hint,omitzero"`
	// Traces are the names that an add-on which will not run has left in the scene.
	Traces []string `json:"traces,omitempty"`
}

// Split says how a frame can be rendered as tiles.
type Split struct {
	// Obstacle is why it cannot, as a clause. Nothing else is known then.
	Obstacle string `json:"obstacle"`
	// Width is that of the picture, and Overlap how many pixels a tile must reach into each of its neighbours.
	Width   int `json:"width"`
	Overlap int `json:"overlap"`
	// Samples counts those of all pixels, at most.
	Samples int64 `json:"samples"`
	// Reloads says that Cycles builds the scene again for each tile.
	Reloads bool `json:"reloads"`
}
