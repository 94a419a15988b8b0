package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/transfer"
)

// A summary lists this many paths of each kind; --json and --dry-run list all.
const pathsShown = 20

type transferFlags struct {
	dryRun, overwrite, delete, deleteMost, watch bool
	bwlimit                                      string
}

func (a *app) transferCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:        "transfer",
		Short:      "Push the project's files to the host, or pull them back",
		Long:       "Run it anywhere in your project. The project's copy on the host, files/<project name>, is its twin.",
		Example:    "  snail transfer push --host gpu1\n  snail transfer pull renders --host gpu1",
		SuggestFor: []string{"push", "pull", "sync", "upload", "download", "copy"},
	},
		a.directionCommand(true, &cobra.Command{
			Use:     "push [PATH...]",
			Short:   "Send the project, or some paths in it, to files/<project name> on the host",
			Example: "  snail transfer push --host gpu1\n  snail transfer push textures scene.blend\n  snail transfer push --watch --bwlimit 2MB",
		}),
		a.directionCommand(false, &cobra.Command{
			Use:     "pull [PATH...]",
			Short:   "Fetch the twin, or some paths in it, into the project",
			Example: "  snail transfer pull renders --host gpu1\n  snail transfer pull --delete --dry-run",
		}))
}

func (a *app) directionCommand(push bool, cmd *cobra.Command) *cobra.Command {
	var flags transferFlags
	cmd.Long = cmd.Short + `.

Only what changed is sent, and an interrupted transfer resumes. A file is replaced only if the
copy there is the one last synced. One that changed only there is kept and listed, and one that
changed on both machines is kept and reported as a conflict.
.git, .env*, private keys, Blender's backups and what .snailignore lists stay where they are.`
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		throttle, err := flags.check()
		if err != nil {
			return err
		}
		return a.withFarm(func(f *farm) error {
			f.options.Throttle = throttle
			return a.runTransfer(cmd, f, push, flags, paths)
		})
	}
	f := cmd.Flags()
	f.BoolVarP(&flags.dryRun, "dry-run", "n", false, "only list what would happen")
	f.BoolVar(&flags.overwrite, "overwrite", false, "also replace, or delete, files that changed at the destination")
	f.BoolVar(&flags.delete, "delete", false, "delete synced files that the source no longer has")
	f.BoolVar(&flags.deleteMost, "delete-most", false, "let --delete remove most of the project without asking")
	f.BoolVar(&flags.watch, "watch", false, "keep going, and copy every change")
	f.StringVar(&flags.bwlimit, "bwlimit", "",
		"at most this `rate` in bytes a second, such as 500kB or 2MB; a bare number is KiB")
	return cmd
}

// check returns the throttle that the flags ask for, if any.
func (flags transferFlags) check() (*transfer.Throttle, error) {
	switch {
	case flags.watch && flags.dryRun:
		return nil, usage("--watch and --dry-run cannot be combined")
	case flags.deleteMost && !flags.delete:
		return nil, usage("--delete-most is a further yes to --delete, so it needs that too")
	case flags.bwlimit == "":
		return nil, nil
	}
	rate, err := parseRate(flags.bwlimit)
	return transfer.NewThrottle(rate), err
}

func (a *app) runTransfer(cmd *cobra.Command, f *farm, push bool, flags transferFlags, paths []string) error {
	h, err := f.Host("")
	if err != nil {
		return err
	}
	spec, err := transferSpec(h, flags, paths)
	if err != nil {
		return err
	}
	hostForgotten := a.flags.Host == "" && h.Settings.SSH == "" && h.Settings.Address == ""
	if hostForgotten {
		a.out.notice("no --host was given, so the twin is on this machine")
	}
	bar := &meter{out: a.out, label: cmd.Name()}
	defer bar.finish()
	spec.Progress = bar.update
	spec.Confirm = a.deletionPrompt(cmd.Context())
	show := func(s *transfer.Summary) error {
		bar.finish()
		for i := range s.ChangedAtDestination {
			change := &s.ChangedAtDestination[i]
			change.Hint = change.Hint.Map(a.fromWorkingDirectory(spec.Folder))
		}
		return a.out.result(s, func(w io.Writer) { a.writeSummary(w, s, push, h.Settings.Name) })
	}
	if flags.watch {
		return transfer.Watch(cmd.Context(), h.Streams, spec, push, a.watchReporter(show))
	}
	copyFiles := transfer.Pull
	if push {
		copyFiles = transfer.Push
	}
	summary, err := copyFiles(cmd.Context(), h.Streams, spec)
	if bridge.Is(err, bridge.NotFound) && len(paths) > 0 && hostForgotten {
		err = bridge.Explain(err).WithHint("the arguments are paths in the project; name a machine with --host")
	}
	if summary == nil || (err != nil && len(summary.Copied)+len(summary.Failed) == 0) {
		return err
	}
	return cmp.Or(show(summary), err)
}

// fromWorkingDirectory adapts a command whose argument is a path in the project, so that it can be run as it is shown.
func (a *app) fromWorkingDirectory(project string) func(bridge.Action) bridge.Action {
	here, _ := filepath.Abs(".") // Without it, the path stays relative to the project.
	here, _ = filepath.EvalSymlinks(here)
	return func(action bridge.Action) bridge.Action {
		if action.Command == "" {
			return action
		}
		path := action.Args[0]
		if relative, err := filepath.Rel(here, filepath.Join(project, path)); err == nil {
			path = filepath.ToSlash(relative)
		}
		if strings.HasPrefix(path, "-") || strings.HasPrefix(path, "~") {
			path = "./" + path
		}
		command := bridge.Command(action.Command, path)
		if a.flags.Project != "" {
			command = command.With(bridge.Option("project", a.flags.Project))
		}
		return command
	}
}

// deletionPrompt returns nil if there is nobody to ask. Ctrl-C counts as no.
func (a *app) deletionPrompt(ctx context.Context) func(transfer.Deletion) bool {
	prompt := a.out.prompter()
	if prompt == nil {
		return nil
	}
	return func(d transfer.Deletion) bool {
		answered := make(chan string, 1)
		go func() {
			answer, _ := prompt(fmt.Sprintf("snail: %s. Delete them? [y/N] ", d), true) // No answer is a no.
			answered <- strings.ToLower(answer)
		}()
		select {
		case answer := <-answered:
			return answer == "y" || answer == "yes"
		case <-ctx.Done():
			return false
		}
	}
}

func parseRate(text string) (int, error) {
	size := strings.TrimSuffix(text, "/s")
	if _, err := strconv.ParseFloat(size, 64); err == nil {
		size += "KiB"
	}
	rate, err := humanize.ParseBytes(size)
	if err != nil || rate < 10_000 || strings.Contains(size, ",") {
		return 0, usage("--bwlimit is %q; it allows a rate of 10kB a second or more, such as 500kB or 2.5MB", text)
	}
	return int(min(rate, math.MaxInt32)), nil
}

func transferSpec(h *host.Host, flags transferFlags, paths []string) (transfer.Spec, error) {
	spec, err := h.Transfer(flags.dryRun)
	if err != nil {
		return spec, err
	}
	spec.Overwrite, spec.Delete, spec.DeleteMost = flags.overwrite, flags.delete, flags.deleteMost
	project, _ := h.Project() // Transfer has found it.
	for _, path := range paths {
		name, err := pathInProject(project, path)
		if err != nil {
			return spec, err
		}
		spec.Paths = append(spec.Paths, transfer.Path{Near: name, Far: name})
	}
	return spec, nil
}

// pathInProject resolves a path from the command line: in the working directory if that is in the project, or else in
// the project.
func pathInProject(project *config.Project, path string) (string, error) {
	base, _ := os.Getwd()
	if _, outside := project.Relative(".", base); outside == nil {
		return project.Relative(path, base)
	}
	if name, outside := project.Relative(path, base); outside == nil {
		return name, nil
	}
	return project.Relative(path, project.Folder)
}

// watchReporter shows the first result, and later ones only if they have news.
func (a *app) watchReporter(show func(*transfer.Summary) error) func(*transfer.Summary, error) {
	first, lastTrouble := true, ""
	shown := map[string]time.Time{} // when each file that has been listed changed at the destination
	return func(s *transfer.Summary, err error) {
		s.ChangedAtDestination = slices.DeleteFunc(s.ChangedAtDestination, func(c transfer.DestinationChange) bool {
			return shown[c.Path].Equal(c.DestinationModified)
		})
		for _, change := range s.ChangedAtDestination {
			shown[change.Path] = change.DestinationModified
		}
		trouble := fmt.Sprint(err)
		hasNews := len(s.Copied)+len(s.Deleted)+len(s.ChangedAtDestination) > 0
		if first || hasNews || (err != nil && trouble != lastTrouble) {
			if err := cmp.Or(show(s), err); err != nil {
				a.out.failure(bridge.Explain(err))
			}
		}
		if first {
			a.out.notice("watching for changes; Ctrl-C stops")
		}
		first, lastTrouble = false, trouble
	}
}

// foldSkipped gives one line to many files with the same reason, such as Blender's backups, unless all are wanted.
func foldSkipped(skipped []transfer.Remark, all bool) (lines []string) {
	const few = 3
	counts, folded := map[string]int{}, map[string]bool{}
	for _, file := range skipped {
		counts[file.Reason]++
	}
	for _, file := range skipped {
		switch count := counts[file.Reason]; {
		case all || count <= few:
			lines = append(lines, fmt.Sprintf("%s (%s)", file.Path, file.Reason))
		case !folded[file.Reason]:
			folded[file.Reason] = true
			lines = append(lines, fmt.Sprintf("%s and %d more (%s)", file.Path, count-1, file.Reason))
		}
	}
	return lines
}

func (a *app) writeSummary(w io.Writer, s *transfer.Summary, push bool, hostName string) {
	list := func(label string, count int, line func(i int) string) {
		for i := range count {
			if i == pathsShown && !s.DryRun {
				fmt.Fprintf(w, "%s\t...and %d more; --json lists them\n", label, count-i)
				return
			}
			fmt.Fprintf(w, "%s\t%s\n", label, line(i))
		}
	}
	verb, way, deleted := "pulled", "from", "deleted"
	if push {
		verb, way = "pushed", "to"
	}
	if s.DryRun {
		verb, deleted = "would "+strings.TrimSuffix(verb, "ed"), "would delete"
		list(verb, len(s.Copied), func(i int) string { return s.Copied[i] })
	}
	list(deleted, len(s.Deleted), func(i int) string { return s.Deleted[i] })
	skipped := foldSkipped(s.Skipped, s.DryRun)
	list("skipped", len(skipped), func(i int) string { return skipped[i] })
	list("note", len(s.Notes), func(i int) string { return s.Notes[i].Path + ": " + s.Notes[i].Reason })
	list("kept", len(s.ChangedAtDestination), func(i int) string {
		c := s.ChangedAtDestination[i]
		return fmt.Sprintf("%s changed only on %s: it is dated %s, and the other copy %s\n\t%s", c.Path, c.Machine,
			c.DestinationModified.Format(time.DateTime), c.SourceModified.Format(time.DateTime), a.out.wording(c.Hint))
	})
	for _, failed := range s.Failed {
		fmt.Fprintf(w, "%s\t%s: %s\n", failed.Type, failed.Path, failed.Message)
	}
	files := english.Plural(len(s.Copied), "file", "")
	fmt.Fprintf(w, "%s %s (%s) %s %s:%s in %.1f s", verb, files, bytes(s.Bytes), way, hostName, s.FarFolder, s.Seconds)
	fmt.Fprintf(w, "; %s on the wire, %d unchanged", bytes(s.WireBytes), s.Unchanged)
	if len(s.ChangedAtDestination) > 0 {
		fmt.Fprintf(w, ", %d changed only on %s", len(s.ChangedAtDestination), s.ChangedAtDestination[0].Machine)
	}
	if len(s.Failed) > 0 {
		fmt.Fprintf(w, ", %d failed", len(s.Failed))
	}
	fmt.Fprintln(w)
}

func bytes(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }
