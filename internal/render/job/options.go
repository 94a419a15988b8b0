package job

import "slices"

// Options are all that a user can ask of a render. This struct is the one place where an option is declared: the
// flags of `snail render`, the parameters of the MCP tools and the checks on both are made from its tags.
//
//	json     the tool's parameter, and the name under which the worker reads it (worker/overrides.py)
//	flag     the flag, then its short form; without it there is none
//	help     what it means
//	range    the least and the greatest number, or the greatest length of a list
//	choices  the allowed words, which match in any letter case
//	default  what holds when it is left out
//	alone    what a flag that is given without a value means
//	queue    "true" if it says how the job is run, and so has no effect on any picture
type Options struct {
	Frames    *string   `json:"frames,omitempty" flag:"frames,f" help:"Such as 7, 1-240, 1-240x2 or 1,5,9-12. By default the scene's range."`
	Output    *string   `json:"output,omitempty" flag:"output,o" help:"The frames' or the movie's path, with #### for the frame, and {file}, {scene}, {camera}, {layer} or Blender's own templates. By default the scene's."`
	Overwrite bool      `json:"overwrite,omitempty" flag:"overwrite" help:"Also replace files that were changed, or that came from another scene or a better render."`
	Missing   bool      `json:"missing,omitempty" flag:"missing" help:"Render only the frames whose files are absent or incomplete. A scene with Overwrite unticked does so by itself."`
	Fresh     bool      `json:"fresh,omitempty" flag:"fresh" help:"Take no shortcut: render every frame whole and from the start, one after another."`
	Preview   bool      `json:"preview,omitempty" flag:"preview" help:"Render small and quick, into previews/NAME/ after the name of the .blend. It replaces a final frame only if told to overwrite."`
	Scene     string    `json:"scene,omitempty" flag:"scene" help:"Render the scene of this name."`
	Cameras   []string  `json:"cameras,omitempty" flag:"camera" range:"0,64" help:"Render each frame through each camera that is named."`
	Layers    []string  `json:"layers,omitempty" flag:"layer" range:"0,64" help:"Render each view layer that is named to files of its own."`
	Overrides Overrides `json:"overrides,omitzero" help:"Settings for this job only."`
	Scripts   bool      `json:"allow_scripts,omitempty" flag:"allow-scripts" help:"Run the scripts and Python drivers in the file."`
	Addons    []string  `json:"addons,omitempty" flag:"addon" range:"0,64" help:"Enable this add-on: a name that the host's Blender knows, or a .py, .zip or folder to send. Scripts must be allowed."`
	Script    string    `json:"script,omitempty" flag:"script" help:"Send this Python file, and run it once the scene is open. Scripts must be allowed."`
	Include   []string  `json:"include,omitempty" flag:"include" range:"0,64" help:"Also send the files that match this pattern, for paths that the scene computes."`
	Accept    []string  `json:"accept,omitempty" flag:"accept" choices:"missing,scripts,addons,gpu,colour,version,disk,outdated,logout" help:"Failed checks to render in spite of."`

	DryRun bool `json:"dry_run,omitempty" flag:"dry-run" queue:"true" help:"Queue nothing: show the inputs, the outputs, what would be replaced or reused, and every failed check. The host is sent the scene, to open it."`

	Priority *int `json:"priority,omitempty" flag:"priority" range:"-1000,1000" default:"0" queue:"true" help:"A job with a higher one starts first."`
	Retries  *int `json:"retries,omitempty" flag:"retries" range:"0,100" default:"2" queue:"true" help:"How often a frame is tried again."`
	Workers  *int `json:"chunks,omitempty" flag:"workers" range:"1,1000" queue:"true" help:"How many Blenders share the frames on each host. By default one for each GPU, and more while that is faster."`
	Parallel *int `json:"max_parallel,omitempty" flag:"parallel" range:"1,64" default:"1" queue:"true" help:"Start only while fewer jobs than this run on the host."`

	PowerOff string `json:"power_off,omitempty" flag:"power-off" choices:"home,rendered" alone:"home" queue:"true" help:"Run each host's power_off command when its queue is empty and its frames are"`
}

// What a host waits for before it powers off.
const (
	OnceHome     = "home"
	OnceRendered = "rendered"
)

// Overrides take the place of the scene's own settings.
type Overrides struct {
	Video   *bool  `json:"video,omitempty" flag:"video" help:"Also encode a movie. By default, if the scene's output is one."`
	Codec   string `json:"codec,omitempty" flag:"codec" help:"Of the movie, such as H264, H265, AV1, VP9, PRORES, DNXHD or FFV1."`
	Format  string `json:"format,omitempty" flag:"format" help:"Of the frames, such as PNG, JPEG, OPEN_EXR, OPEN_EXR_MULTILAYER or TIFF."`
	Depth   string `json:"color_depth,omitempty" flag:"depth" choices:"8,10,12,16,32" help:"Bits for each channel."`
	Width   *int   `json:"width,omitempty" flag:"size" range:"4,65536" help:"In pixels."`
	Height  *int   `json:"height,omitempty" flag:"size" range:"4,65536" help:"In pixels."`
	Percent *int   `json:"percent,omitempty" flag:"size" range:"1,1000" help:"Of the resolution."`
	Samples *int   `json:"samples,omitempty" flag:"samples" range:"1,16777216" help:"Samples for each pixel."`
	Engine  string `json:"engine,omitempty" flag:"engine" help:"CYCLES, EEVEE or WORKBENCH."`
	Denoise *bool  `json:"denoise,omitempty" flag:"denoise" help:"Whether to denoise."`
	Device  string `json:"device,omitempty" flag:"device" choices:"CPU,GPU,OPTIX,CUDA,HIP,METAL,ONEAPI" help:"What renders. With a GPU, software OpenGL fails the gpu check too."`
}

// FlagFor returns the flag of the option with this path, or nothing if there is no such option.
func FlagFor(path string) string {
	for _, field := range new(Options).Fields() {
		if field.Path == path {
			return field.Flag
		}
	}
	return ""
}

// Accepts reports whether the job is to render although this check fails.
func (o Options) Accepts(check string) bool { return slices.Contains(o.Accept, check) }

// TakesShortcuts reports whether frames may be held, reused or drawn from kept data. A script could undo any of that.
func (o Options) TakesShortcuts() bool { return !o.Fresh && !o.Scripts }

// Takes lists each camera with each layer, once.
func (o Options) Takes() []Take {
	var takes []Take
	for _, camera := range distinct(o.Cameras) {
		for _, layer := range distinct(o.Layers) {
			takes = append(takes, Take{camera, layer})
		}
	}
	return takes
}

// distinct returns names without repeats, or just the empty name for none.
func distinct(names []string) (unique []string) {
	for _, name := range names {
		if !slices.Contains(unique, name) {
			unique = append(unique, name)
		}
	}
	if unique == nil {
		return []string{""}
	}
	return unique
}

// Deciding returns the options that decide what a picture looks like, for a task's key.
func (o Options) Deciding() Options {
	for _, field := range o.Fields() {
		if field.Queue {
			field.Value.SetZero()
		}
	}
	o.Frames, o.Output, o.Overwrite, o.Missing, o.Fresh = nil, nil, false, false, false
	return o
}
