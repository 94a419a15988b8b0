package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"snail/bridge"
	"snail/internal/host"
)

type storageEntry struct {
	Path      string  `json:"path"`
	Files     int     `json:"files"`
	SizeBytes int64   `json:"size_bytes"`
	IdleDays  float64 `json:"idle_days"`
	InUseBy   string  `json:"in_use_by"`
}

type storageResult struct {
	Directory              string `json:"directory"`
	FreeBytes              int64  `json:"free_bytes"`
	StillFreeing           bool   `json:"still_freeing"`
	FreedBytes             *int64 `json:"freed_bytes"`
	Remaining              int    `json:"remaining"`
	Entries, Removed, Kept []storageEntry
}

type storageParams struct {
	Action    string `json:"action"`
	Path      string `json:"path,omitempty"`
	OlderThan *days  `json:"older_than_days,omitempty"`
	Limit     int    `json:"limit"`
}

func (a *app) storageCommand() *cobra.Command {
	var olderThan days
	action := func(name string) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			params := storageParams{Action: name, Limit: 5000}
			if len(args) > 0 {
				params.Path = args[0]
			}
			if cmd.Flags().Changed("older-than") {
				params.OlderThan = &olderThan
			}
			return a.withHost(nil, func(f *farm, _ *host.Host) error {
				reply, err := f.Call(cmd.Context(), bridge.Request{Command: "storage", Params: params})
				var result storageResult
				if err == nil {
					err = reply.Decode(&result)
				}
				if err != nil {
					return err
				}
				return a.out.result(reply.Result, result.write)
			})
		}
	}
	clean := &cobra.Command{
		Use:   "clean PATH",
		Short: "Remove a file or folder from the host's data directory, for good",
		Long: `Remove a file or folder from the host's data directory, for good. "snail storage list" shows the paths.

It refuses a file that is open in Blender, running jobs, and jobs whose frames have not been fetched.`,
		Example: "  snail storage clean files/old-shot\n  snail storage clean jobs --older-than 7",
		Args:    oneArgument,
		RunE:    action("clean"),
	}
	clean.Flags().Var(&olderThan, "older-than", "remove only the entries of PATH that were left alone this many `days`")
	cmd := &cobra.Command{
		Use:     "storage",
		Short:   "Measure, list and clean the host's data directory",
		Example: "  snail storage --host gpu1",
		Args:    onlySubcommands,
		RunE:    action("measure"),
	}
	cmd.AddCommand(clean, &cobra.Command{
		Use:     "list [PATH]",
		Short:   "List a folder of the host's data directory, with sizes",
		Example: "  snail storage list\n  snail storage list files/shot",
		Args:    atMostOne,
		RunE:    action("list"),
	})
	return cmd
}

func (r storageResult) write(w io.Writer) {
	if r.FreedBytes != nil {
		for _, e := range r.Removed {
			fmt.Fprintf(w, "removed\t%s\t%s\n", e.Path, bytes(e.SizeBytes))
		}
		for _, e := range r.Kept {
			fmt.Fprintf(w, "kept\t%s\tin use by %s\n", e.Path, e.InUseBy)
		}
		if r.StillFreeing {
			fmt.Fprintf(w, "the host is freeing %s in the background\n", bytes(*r.FreedBytes))
		} else {
			fmt.Fprintf(w, "freed %s\n", bytes(*r.FreedBytes))
		}
		return
	}
	fmt.Fprintln(w, "PATH\tSIZE\tFILES\tIDLE DAYS")
	for _, e := range r.Entries {
		fmt.Fprintf(w, "%s\t%s\t%d\t%.0f\n", e.Path, bytes(e.SizeBytes), e.Files, e.IdleDays)
	}
	if r.Remaining > 0 {
		fmt.Fprintf(w, "...and %d more\n", r.Remaining)
	}
	if r.Directory != "" {
		fmt.Fprintf(w, "%s free in %s\n", bytes(r.FreeBytes), r.Directory)
	}
}
