package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/render"
	"snail/internal/render/job"
)

func (a *app) renderCommand() *cobra.Command {
	var options job.Options
	var detach bool
	cmd := &cobra.Command{
		Use:   "render FILE...",
		Short: "Send scenes, render them, and bring the frames home",
		Long: `Send a scene with every file that it reads, render it, and bring the frames home as they finish.

The job runs in the host's queue, so it goes on if snail is stopped or the laptop is closed;
"snail jobs" finds it again. Several hosts, as in --host a,b,c, share the frames.

Each FILE becomes a job of its own, and the files that they share are sent once. If one is refused,
the others are still queued.

FILE is the copy on this machine. After saving over MCP, fetch it first with "snail transfer pull FILE".`,
		Example: `  snail render scene.blend --frames 1-240 --host gpu1
  snail render scene.blend --frames 12 --preview
  snail render scene.blend --output renders/shot.mp4
  snail render scene.blend titles.blend --dry-run --output finals/
  snail render scene.blend --video --detach --host gpu1,gpu2`,
		Args: func(cmd *cobra.Command, args []string) error {
			if slices.Contains(args, "false") || slices.Contains(args, "true") {
				return usage("a switch takes its value after an equals sign, as in --denoise=false")
			}
			if options.PowerOff != "" &&
				(slices.Contains(args, job.OnceRendered) || slices.Contains(args, job.OnceHome)) {
				return usage("--power-off takes its value after an equals sign, as in --power-off=rendered")
			}
			if format := options.Overrides.Format; job.HasExtension("."+format, job.MovieExtensions) {
				return usage("--format is that of the frames; for a movie give --video, or --output NAME.%s", format)
			}
			if len(args) == 0 {
				return usage("%s needs FILE", cmd.CommandPath())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withFarm(func(f *farm) error {
				f.Detached = detach
				f.Config.LocateProjectFrom(args[0])
				if len(args) > 1 {
					return a.renderMany(cmd.Context(), f, args, options, detach)
				}
				request, err := renderRequest(f.Config, args[0], options)
				if err != nil {
					return err
				}
				if options.DryRun {
					return a.dryRun(cmd.Context(), f, request)
				}
				submitted, err := f.Submit(cmd.Context(), request)
				if err != nil {
					return err
				}
				return a.afterSubmitting(cmd, f, submitted, detach)
			})
		},
	}
	cmd.Flags().SortFlags = false
	declareDetach(cmd, &detach)
	declareOptions(cmd.Flags(), &options)
	return cmd
}

func declareDetach(cmd *cobra.Command, detach *bool) {
	cmd.Flags().BoolVarP(detach, "detach", "d", false, "return once the job is queued, and print its id")
}

// announceJob tells what has become of a submission.
func (a *app) announceJob(f *farm, submitted *render.Submitted, detach bool) {
	f.sending.finish()
	switch {
	case submitted.ID == "":
		a.out.notice("nothing is missing, so no job was queued")
	case detach && f.FollowsInBackground(submitted.ID):
		wait := bridge.Command("jobs wait", submitted.ID)
		a.out.advise(bridge.Hintf("queued %s; the frames come home by themselves, and %s waits for them",
			describe(submitted.Status), wait))
	case detach:
		wait := bridge.Command("jobs wait", submitted.ID)
		a.out.advise(bridge.Hintf("queued %s; %s brings it home", describe(submitted.Status), wait))
	default:
		a.out.notice(fmt.Sprintf("job %s: %s", submitted.ID, describe(submitted.Status)))
	}
	a.announcePowerOffs(submitted.Status)
}

// A renderResult is a job that was queued and followed.
type renderResult struct {
	*render.Outcome
	*render.Inputs
}

func (a *app) afterSubmitting(cmd *cobra.Command, f *farm, submitted *render.Submitted, detach bool) error {
	a.announceJob(f, submitted, detach)
	if submitted.ID == "" {
		return a.out.result(submitted, func(io.Writer) {})
	}
	if detach {
		return a.out.result(submitted, func(w io.Writer) { fmt.Fprintln(w, submitted.ID) })
	}
	outcome, err := f.Follow(cmd.Context(), submitted.ID, render.Following{Wait: true, Fetch: true})
	f.rendering.finish()
	if outcome == nil {
		return err
	}
	result := renderResult{outcome, &submitted.Inputs}
	return cmp.Or(a.out.result(result, func(w io.Writer) { a.writeOutcome(w, outcome) }), err, outcome.Err())
}

// renderRequest is for a file of the project, which the caller has located.
func renderRequest(c *config.Config, file string, options job.Options) (render.Request, error) {
	request := render.Request{Options: options, Trusted: true}
	if options.Frames != nil {
		if _, err := job.ParseFrames(*options.Frames); err != nil {
			return request, usage("--frames: %w; %s", err, bridge.Explain(err).Hint)
		}
	}
	project, err := c.Project()
	if err != nil {
		return request, err
	}
	if request.File, err = pathInProject(project, file); err != nil {
		return request, err
	}
	// As for any path, a relative one starts in the working directory if that is in the project, or holds the scene.
	here, err := os.Getwd()
	if err != nil {
		return request, err
	}
	request.Base = project.Folder
	if name, outside := project.Relative(".", here); outside == nil {
		request.Base = filepath.Join(project.Folder, name)
	} else if _, outside := project.Relative(file, here); outside == nil && !filepath.IsAbs(file) {
		request.Base = here
	}
	if options.Output == nil {
		return request, nil
	}
	output := *options.Output
	if output == "~" || strings.HasPrefix(output, "~/") {
		home, err := config.Absolute("~")
		if err != nil {
			return request, err
		}
		output = home + output[1:]
	}
	if namesFolder(output, request.Base, filepath.Dir(filepath.Join(project.Folder, request.File))) {
		output += "/"
	}
	request.Options.Output = &output
	return request, nil
}

// namesFolder reports whether an output path is that of a folder which exists, without a slash to say so.
func namesFolder(output, base, sceneFolder string) bool {
	full := filepath.Join(base, output)
	if rest, ok := strings.CutPrefix(output, "//"); ok {
		full = filepath.Join(sceneFolder, rest)
	} else if filepath.IsAbs(output) {
		full = output
	}
	info, err := os.Stat(full)
	return err == nil && info.IsDir() && output != "" && !strings.HasSuffix(filepath.ToSlash(output), "/")
}
