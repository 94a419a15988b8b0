package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/render"
)

type renderFlags struct {
	render.Options
	frames, size      string
	detach, overwrite bool
}

func (a *app) renderCommand() *cobra.Command {
	var flags renderFlags
	cmd := &cobra.Command{
		Use:   "render FILE",
		Short: "Send a scene, render it, and bring the frames home",
		Long: `Send a scene with every file that it reads, render it, and bring the frames home as they finish.

The job runs in the host's queue, so it goes on if snail is stopped or the laptop is closed;
"snail jobs" finds it again. Several hosts, as in --host a,b,c, share the frames.

FILE is the copy on this machine. After saving over MCP, fetch it first with "snail transfer pull FILE".`,
		Example: `  snail render scene.blend --frames 1-240 --host gpu1
  snail render scene.blend --frames 12 --samples 16 --size 50%
  snail render scene.blend --output renders/shot.mp4
  snail render scene.blend --video --detach --host gpu1,gpu2`,
		Args: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "false") || slices.Contains(args, "true") {
				return usage("a switch takes its value after an equals sign, as in --denoise=false")
			}
			if slices.Contains([]string{"mp4", "mov", "mkv", "webm", "avi"}, strings.ToLower(flags.Format)) {
				return usage(
					"--format is that of the frames; for a movie give --video, or --output NAME.%s",
					flags.Format,
				)
			}
			return oneArgument(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withFarm(func(farm *farm) error {
				request, err := flags.request(farm.Config, args[0], cmd.Flags().Changed("frames"))
				if err != nil {
					return err
				}
				job, err := farm.Submit(cmd.Context(), request)
				if farm.sending.finish(); err != nil {
					return err
				}
				if flags.detach {
					a.out.notice(
						fmt.Sprintf("queued %s; `snail jobs wait %s` brings it home", describe(job.Status), job.ID),
					)
					return a.out.result(job, func(w io.Writer) { fmt.Fprintln(w, job.ID) })
				}
				a.out.notice(fmt.Sprintf("job %s: %s", job.ID, describe(job.Status)))
				outcome, err := farm.Follow(
					cmd.Context(),
					job.ID,
					render.Following{Wait: true, Fetch: true, Overwrite: flags.overwrite},
				)
				if farm.rendering.finish(); outcome == nil {
					return err
				}
				result := struct {
					*render.Outcome
					*render.Inputs
				}{outcome, &job.Inputs}
				return cmp.Or(a.out.result(result, func(w io.Writer) { writeOutcome(w, outcome) }), err, outcome.Err())
			})
		},
	}
	flags.declare(cmd.Flags())
	return cmd
}

func (r *renderFlags) declare(f *pflag.FlagSet) {
	number := func(into **int, name, help string) { f.Var(optional[int]{into, "number", strconv.Atoi}, name, help) }
	toggle := func(into **bool, name, help string) {
		f.VarPF(optional[bool]{into, "bool", strconv.ParseBool}, name, "", help).NoOptDefVal = "true"
	}
	f.SortFlags = false
	f.StringVarP(&r.frames, "frames", "f", "", "such as 7, 1-240, 1-240x2 or 1,5,9-12 (default: the scene's range)")
	f.BoolVarP(&r.detach, "detach", "d", false, "return once the job is queued, and print its id")
	f.VarP(optional[string]{&r.Output, "path", func(text string) (string, error) { return text, nil }}, "output", "o",
		"in the project, with #### for the frame, and {scene}, {camera}, {layer} (default: the scene's)")
	f.BoolVar(&r.overwrite, "overwrite", false, "also replace files that were changed here")
	toggle(&r.Video, "video", "also encode a movie; --video=false gives only frames")
	f.StringVar(&r.Format, "format", "", "of the frames: png, jpeg, exr, open_exr_multilayer, tiff...")
	f.StringVar(&r.ColorDepth, "depth", "", "`bits` for each channel: 8, 16 or 32")
	f.StringVar(&r.size, "size", "", "such as 1920x1080 or 50%")
	number(&r.Samples, "samples", "samples for each pixel")
	f.StringVar(&r.Engine, "engine", "", "cycles, eevee or workbench")
	toggle(&r.Denoise, "denoise", "denoise; --denoise=false turns it off")
	f.StringVar(&r.Device, "device", "", "cpu, gpu, or a backend: optix, cuda, hip, metal, oneapi")
	f.StringVar(&r.Scene, "scene", "", "render the scene of this `name`")
	f.StringArrayVar(&r.Cameras, "camera", nil, "render through the camera of this `name`; repeat it for several")
	f.StringArrayVar(&r.Layers, "layer", nil, "render the view layer of this `name`; repeat it for several")
	f.BoolVar(&r.Scripts, "allow-scripts", false, "run the scripts and Python drivers in the file")
	f.StringSliceVar(
		&r.Accept,
		"accept",
		nil,
		"render in spite of these `checks`: missing, scripts, gpu, colour, version, disk",
	)
	number(&r.Priority, "priority", "a job with a higher one starts first (default 0)")
	number(&r.Retries, "retries", "how often a frame is tried again (default 2)")
	number(&r.Workers, "workers", "Blenders that share the frames on each host (default: one for each GPU)")
	number(&r.Parallel, "parallel", "start only while fewer jobs than this run on the host (default 1)")
}

var sizeFlag = regexp.MustCompile(`^(?:([0-9]{1,5})[xX×]([0-9]{1,5})|([0-9]{1,4})%)$`)

func (r *renderFlags) request(c *config.Config, file string, hasFrames bool) (render.Request, error) {
	request := render.Request{Options: r.Options, OCIO: os.Getenv("OCIO")}
	var err error
	if hasFrames {
		if request.Frames, err = render.ParseFrames(r.frames); err != nil {
			return request, usage("--frames: %w; %s", err, bridge.Explain(err).Hint)
		}
	}
	if r.size != "" {
		match := sizeFlag.FindStringSubmatch(r.size)
		if match == nil {
			return request, usage(
				"--size is %q; it allows a size such as 1920x1080, or a percentage such as 50%%",
				r.size,
			)
		}
		for i, into := range []**int{&request.Options.Width, &request.Options.Height, &request.Options.Percent} {
			if n, err := strconv.Atoi(match[i+1]); err == nil {
				*into = &n
			}
		}
	}
	project, err := c.Project()
	if err != nil {
		return request, err
	}
	if request.File, err = pathInProject(project, file); err != nil || r.Output == nil {
		return request, err
	}
	output := *r.Output
	if rest, ok := strings.CutPrefix(output, "//"); ok {
		output = filepath.Join(project.Folder, path.Dir(request.File), rest)
	}
	name, err := pathInProject(project, output)
	info, statErr := os.Stat(filepath.Join(project.Folder, name))
	if name != "" && (strings.HasSuffix(filepath.ToSlash(*r.Output), "/") || (statErr == nil && info.IsDir())) {
		name += "/"
	}
	request.Options.Output = &name
	return request, err
}
