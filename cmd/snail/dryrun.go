package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"snail/internal/render"
)

func (a *app) dryRun(ctx context.Context, f *farm, request render.Request) error {
	run, err := f.DryRun(ctx, request)
	f.sending.finish()
	if err != nil {
		return err
	}
	return cmp.Or(a.out.result(run, func(w io.Writer) { a.writeDryRun(w, run) }), run.Err())
}

func (a *app) writeDryRun(w io.Writer, run *render.DryRun) {
	switch frames := english.Plural(run.Frames, "frame", ""); {
	case !run.Go:
		fmt.Fprintf(w, "dry run: %s would be refused\n", run.File)
	case run.Frames == 0:
		fmt.Fprintf(w, "dry run: nothing is missing of %s, so no job would be queued\n", run.File)
	default:
		fmt.Fprintf(w, "dry run: %s of %s would be queued on %s\n", frames, run.File, run.Host)
	}
	if len(run.Inputs) > 0 {
		fmt.Fprintf(w, "  picture\t%s\n  inputs\t%s\n", run.Picture(), run.Sending())
	}
	for i, file := range run.Inputs {
		if i == pathsShown {
			fmt.Fprintf(w, "  input\t...%d more; --json lists them\n", len(run.Inputs)-i)
			break
		}
		state := "was there"
		if file.Sent {
			state = "sent"
		}
		fmt.Fprintf(w, "  input\t%s: %s, %s\n", file.Path, humanize.Bytes(uint64(file.Bytes)), state)
	}
	for _, group := range run.Outputs {
		fmt.Fprintf(w, "  output\t%s: %s\n", group.Names(), group.Effect())
	}
	if run.Reuse != nil {
		fmt.Fprintf(w, "  frames\t%s\n", run.Reuse)
	}
	for _, finding := range run.Findings {
		fmt.Fprintf(w, "  %s\t%s\n", finding.Level, finding.Message)
		if !finding.Hint.IsZero() {
			fmt.Fprintf(w, "  \tfix: %s\n", a.out.wording(finding.Hint))
		}
	}
	if !run.Planned {
		fmt.Fprintln(w, "  note\tthe checks could not go further, so more may fail once this is mended")
	}
}
