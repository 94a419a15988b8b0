package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/vbauerster/mpb/v8/decor"

	"snail/bridge"
	"snail/internal/host"
	"snail/internal/render"
)

// A farm is [render.Farm] with its progress shown.
type farm struct {
	render.Farm
	sending, rendering meter
	// shown is the job whose progress is on show.
	shown, lastLine string
	baking          bool
	// waiting is why that job was last said to be queued.
	waiting string
	hosts   *host.Pool
	// options are for the hosts that are still to be opened.
	options host.Options
}

func (a *app) withFarm(use func(*farm) error) error {
	c, err := a.config()
	if err != nil {
		return err
	}
	f := &farm{
		options:   host.Options{Prompt: a.out.prompter(), Notice: a.out.advise},
		sending:   meter{out: a.out, label: "send"},
		rendering: meter{out: a.out, label: "render", counters: decor.CountersNoUnit("%d / %d frames home")},
	}
	f.hosts = host.NewPool(c, func(string) host.Options { return f.options })
	f.Farm = render.Farm{
		Config: c, Chosen: c.Chosen(), Anywhere: a.flags.Host == "", Foreground: true,
		Host: f.hosts.Open, Notice: a.out.advise, Sending: f.sending.update, Rendering: f.showProgress,
	}
	defer f.hosts.Close()
	defer f.rendering.finish()
	defer f.sending.finish()
	return use(f)
}

// withHost is for a command about one host: the one in args, or else the chosen one.
func (a *app) withHost(args []string, use func(*farm, *host.Host) error) error {
	name := strings.Join(args, "")
	if len(args) > 0 && a.flags.Host != "" && a.flags.Host != name {
		return usage("two hosts are named: %s and %s", name, a.flags.Host)
	}
	return a.withFarm(func(f *farm) error {
		f.Chosen = cmp.Or(name, f.Chosen)
		h, err := f.Host(f.Chosen)
		if err != nil {
			return err
		}
		return use(f, h)
	})
}

// whereItLooked keeps an empty answer from being taken for one about a host that was never asked.
func (f *farm) whereItLooked() string {
	where := "on " + strings.Join(f.hosts.Names(), ", ")
	if f.Chosen == "" {
		where += "; name any other machine with --host"
	}
	return where
}

// showProgress moves the bar, or without a terminal prints a line for each step.
func (f *farm) showProgress(s render.Status) {
	if !s.State.Active() {
		return
	}
	if s.ID != f.shown {
		f.shown, f.lastLine = s.ID, ""
		f.rendering.finish()
	}
	if s.Baking && !f.baking {
		f.Notice(bridge.Hintf("baking the simulations; the frames follow"))
	}
	f.baking = s.Baking
	if s.State == render.Queued && s.Reason != "" && s.Reason != f.waiting && s.Hint.IsZero() {
		f.waiting = s.Reason
		f.Notice(bridge.Hintf("%s", s.Reason))
	}
	if isTerminal(os.Stderr) {
		f.rendering.update(int64(s.Fetched), int64(s.Total))
	} else if line := fmt.Sprintf("%s: %d of %s home", s.State, s.Fetched, frames(s)); line != f.lastLine {
		f.lastLine = line
		f.Notice(bridge.Hintf("%s%s", line, timeLeft(s, ", about %s left")))
	}
}

func (a *app) jobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "jobs",
		Short:      "List, follow, fetch, cancel, retry and prune render jobs",
		Example:    "  snail jobs --host gpu1\n  snail jobs fetch --host gpu1\n  snail jobs cancel 3fa9c2d1",
		SuggestFor: []string{"status", "queue", "wait", "fetch", "cancel"},
		Args:       onlySubcommands,
		RunE:       func(cmd *cobra.Command, _ []string) error { return a.listJobs(cmd.Context()) },
	}
	cmd.AddCommand(a.jobStatusCommand(), a.jobCancelCommand(), a.jobRetryCommand(), a.jobPruneCommand(),
		a.jobFetchCommand(true, &cobra.Command{
			Use:     "wait [ID]",
			Short:   "Follow a job, or all of this project's, to the end, fetching frames as they finish",
			Example: "  snail jobs wait --host gpu1\n  snail jobs wait 3fa9c2d1",
		}),
		a.jobFetchCommand(false, &cobra.Command{
			Use:     "fetch [ID]",
			Short:   "Bring home the finished frames of a job, or of all of this project's",
			Example: "  snail jobs fetch --host gpu1\n  snail jobs fetch 3fa9c2d1 --overwrite",
		}))
	return cmd
}

type jobList[T any] struct {
	Jobs []T `json:"jobs"`
}

func (a *app) listJobs(ctx context.Context) error {
	return a.withFarm(func(f *farm) error {
		jobs, err := f.ListKnown(ctx)
		if err != nil && len(jobs) == 0 {
			return err
		}
		defer a.announcePowerOffs(jobs...)
		if err == nil {
			defer a.announceInterruptions(jobs)
		}
		return cmp.Or(a.out.result(jobList[render.Status]{jobs}, func(w io.Writer) {
			if len(jobs) == 0 {
				fmt.Fprintf(w, "there are no jobs %s\n", f.whereItLooked())
				return
			}
			fmt.Fprintln(w, "ID\tHOST\tSTATE\tRENDERED\tFETCHED\tLEFT\tFILE\tQUEUED\tPIXELS\tSIZE\tOUTPUT")
			for _, s := range jobs {
				fmt.Fprintf(
					w,
					"%s\t%s\t%s\t%d/%d\t%s\t%s\t%s\t",
					s.ID,
					s.Host,
					s.State,
					s.Rendered,
					s.Total,
					fetched(s),
					cmp.Or(timeLeft(s, "%s"), "-"),
					s.SceneName(),
				)
				fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", whenQueued(s), pixels(s), humanize.Bytes(uint64(s.Bytes)), s.Output)
			}
		}), err)
	})
}

func (a *app) jobStatusCommand() *cobra.Command {
	var how render.Following
	cmd := &cobra.Command{
		Use:     "status [ID]",
		Aliases: []string{"list", "ls"},
		Short:   "Show how far a job has come, or list all",
		Example: "  snail jobs status 3fa9c2d1 --log 20",
		Args:    atMostOne,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return a.listJobs(cmd.Context())
			}
			return a.withFarm(func(f *farm) error {
				f.Rendering = nil
				outcome, err := f.Follow(cmd.Context(), args[0], how)
				if err != nil {
					return err
				}
				return a.out.result(outcome.Status, func(w io.Writer) { a.writeStatus(w, outcome.Status) })
			})
		},
	}
	cmd.Flags().IntVar(&how.LogLines, "log", 0, "also show this many `lines` of what Blender printed")
	return cmd
}

func (a *app) jobFetchCommand(wait bool, cmd *cobra.Command) *cobra.Command {
	how := render.Following{Wait: wait, Fetch: true}
	cmd.Args = atMostOne
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		return a.withFarm(func(f *farm) (failure error) {
			one := len(ids) == 1
			how.Reclaim = one
			if !one {
				ids, failure = f.Pending(cmd.Context(), how.Overwrite)
			}
			outcomes, err := f.FollowAll(cmd.Context(), ids, how)
			f.rendering.finish()
			failure = cmp.Or(failure, err)
			if len(outcomes) == 0 && failure != nil {
				return failure
			}
			var result any = jobList[*render.Outcome]{outcomes}
			if one {
				result = outcomes[0]
			}
			return cmp.Or(a.out.result(result, func(w io.Writer) {
				for _, outcome := range outcomes {
					a.writeOutcome(w, outcome)
				}
				if len(outcomes) == 0 {
					fmt.Fprintf(w, "this project has no frames left to fetch %s\n", f.whereItLooked())
				}
			}), failure)
		})
	}
	cmd.Flags().
		BoolVar(&how.Overwrite, "overwrite", false, "also replace files that were changed here or are another job's")
	return cmd
}

func (a *app) jobCancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "cancel ID",
		Short:   "Stop a job; the frames that it has finished are kept",
		Example: "  snail jobs cancel 3fa9c2d1",
		Args:    oneArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withFarm(func(f *farm) error {
				status, err := f.Cancel(cmd.Context(), args[0])
				if status == nil {
					return err
				}
				return cmp.Or(a.out.result(status, func(w io.Writer) { a.writeStatus(w, *status) }), err)
			})
		},
	}
}

func (a *app) jobRetryCommand() *cobra.Command {
	var detach bool
	cmd := &cobra.Command{
		Use:   "retry ID",
		Short: "Render what a failed or cancelled job lacks",
		Long: `Fetch the frames that a job has, and render the others as a new job with the same options.

If the scene or one of its files has changed since, the new job has all of the frames.`,
		Example: "  snail jobs retry 3fa9c2d1\n  snail jobs retry 3fa9c2d1 --host gpu2 --detach",
		Args:    oneArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withFarm(func(f *farm) error {
				f.Detached = detach
				submitted, err := f.Retry(cmd.Context(), args[0], render.AsUser)
				if err != nil {
					return err
				}
				return a.afterSubmitting(cmd, f, submitted, detach)
			})
		},
	}
	declareDetach(cmd, &detach)
	return cmd
}

func (a *app) jobPruneCommand() *cobra.Command {
	var which render.Pruning
	cmd := &cobra.Command{
		Use:     "prune [ID]",
		Short:   "Remove ended jobs from the host, once their frames are home",
		Example: "  snail jobs prune --host gpu1\n  snail jobs prune --older-than 2",
		Args:    atMostOne,
		RunE: func(cmd *cobra.Command, args []string) error {
			which.ID = strings.Join(args, "")
			return a.withFarm(func(f *farm) error {
				pruned, err := f.Prune(cmd.Context(), which)
				if err != nil && len(pruned.Removed) == 0 {
					return err
				}
				return cmp.Or(a.out.result(pruned, func(w io.Writer) {
					for _, kept := range pruned.Kept {
						fmt.Fprintf(w, "kept %s: %s\n", kept.ID, kept.Reason)
					}
					fmt.Fprintln(w, "removed", english.Plural(len(pruned.Removed), "job", ""))
				}), err)
			})
		},
	}
	cmd.Flags().Var((*days)(&which.OlderThanDays), "older-than", "only jobs that ended this many `days` ago")
	cmd.Flags().BoolVar(&which.Force, "force", false, "also remove frames that are not on this machine")
	return cmd
}

func (a *app) announcePowerOffs(jobs ...render.Status) {
	for _, hook := range render.PowerOffs(jobs...) {
		a.out.notice(hook.String())
	}
}

func (a *app) announceInterruptions(jobs []render.Status) {
	for _, s := range jobs {
		if s.State == render.Interrupted && s.Reason != "" && !s.Hint.IsZero() {
			a.out.advise(bridge.Hintf("job %s is interrupted: %s; %s", s.ID, s.Reason, s.Hint))
		}
	}
}

// fetched keeps frames that were rendered again from looking like ones that never came home.
func fetched(s render.Status) string {
	if s.Superseded > 0 {
		return fmt.Sprintf("%d (%d replaced)", s.Fetched, s.Superseded)
	}
	return strconv.Itoa(s.Fetched)
}

func describe(s render.Status) string {
	return fmt.Sprintf("%s of %s on %s", frames(s), s.SceneName(), s.Host)
}

func frames(s render.Status) string { return english.Plural(s.Total, "frame", "") }

// whenQueued is by the host's clock, in this machine's time zone.
func whenQueued(s render.Status) string {
	if s.Created == 0 {
		return "-"
	}
	return time.Unix(int64(s.Created), 0).Format("Jan 2 15:04")
}

// pixels is unknown for a job of the first release.
func pixels(s render.Status) string {
	if s.Size[0] == 0 {
		return "-"
	}
	return fmt.Sprintf("%dx%d", s.Size[0], s.Size[1])
}

func timeLeft(s render.Status, format string) string {
	if s.ETA < 1 {
		return ""
	}
	return fmt.Sprintf(format, time.Duration(s.ETA)*time.Second)
}

func (a *app) writeStatus(w io.Writer, s render.Status) {
	fmt.Fprintf(w, "job %s %s: %s\n", s.ID, s.State, describe(s))
	line := func(show bool, label, format string, args ...any) {
		if show {
			fmt.Fprintf(w, "  %s\t%s\n", label, fmt.Sprintf(format, args...))
		}
	}
	line(true, "frames", "%s, %d fetched%s", howFramesWereMade(s), s.Fetched, whereFramesAre(s))
	line(s.Reason != "", "reason", "%s", s.Reason)
	line(!s.Hint.IsZero(), "next", "%s", a.out.wording(s.Hint))
	line(len(s.Devices) > 0, "device", "%s", strings.Join(s.Devices, ", "))
	line(s.SecondsPerFrame > 0, "speed", "%.2f s a frame, peak memory %d MB", s.SecondsPerFrame, s.PeakMemoryMB)
	line(s.Held+s.Reused+s.KeptData > 0, "saved", "%s", timeSaved(s.Savings))
	line(s.Retried > 0, "retried", "%s", english.Plural(s.Retried, "lost worker", ""))
	for _, complaint := range s.Complaints {
		line(true, "blender", "%s", complaint)
	}
	for _, part := range s.Parts {
		text := fmt.Sprintf("%s, %d rendered; %s", part.State, part.Rendered, part.Reason)
		line(true, part.Host, "%s", strings.TrimSuffix(text, "; "))
	}
	for _, hook := range s.Hooks {
		line(true, "after", "%s", hook)
	}
	if s.Log != "" {
		fmt.Fprintln(w, s.Log)
	}
}

func howFramesWereMade(s render.Status) string {
	text := fmt.Sprintf("%d rendered", s.Rendered-s.Held-s.Reused)
	if s.Held > 0 {
		text += fmt.Sprintf(", %d held", s.Held)
	}
	if s.Reused > 0 {
		text += fmt.Sprintf(", %d reused", s.Reused)
	}
	return text
}

func timeSaved(s render.Savings) string {
	saved := time.Duration(s.Seconds * float64(time.Second))
	text := fmt.Sprintf("about %s of rendering", saved.Round(100*time.Millisecond))
	if saved < 100*time.Millisecond {
		text = "a moment of rendering"
	}
	if s.KeptData > 0 {
		text += ", with kept scene data in " + english.Plural(s.KeptData, "frame", "")
	}
	return text
}

func whereFramesAre(s render.Status) string {
	text := ""
	if s.Superseded > 0 {
		text = fmt.Sprintf(", %d replaced by a later job's", s.Superseded)
	}
	text += timeLeft(s, "; about %s left")
	switch {
	case s.Verified:
		text += "; all are verified here"
	case s.Unfetched > 0:
		text += "; some exist only on the host"
	}
	return text
}

func (a *app) writeOutcome(w io.Writer, o *render.Outcome) {
	a.writeStatus(w, o.Status)
	for i, name := range o.Arrived {
		if i < pathsShown || i == len(o.Arrived)-1 {
			fmt.Fprintf(w, "  file\t%s\n", name)
		} else if i == pathsShown {
			fmt.Fprintf(w, "  file\t...%d more; --json lists them\n", len(o.Arrived)-1-i)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o.Kept)) {
		fmt.Fprintf(w, "  kept\t%s: %s\n", name, o.Kept[name])
	}
}
