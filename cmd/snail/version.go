package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"snail/internal/version"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of snail and of its add-on",
		Example: "  snail version\n  snail version --json",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.printVersion() },
	}
}

// addVersionFlag stands in for cobra's own --version, which knows nothing of --json.
func (a *app) addVersionFlag(root *cobra.Command) {
	asked := root.Flags().Bool("version", false, "print the version")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asked {
			return a.printVersion()
		}
		return cmd.Help()
	}
}

func (a *app) printVersion() error {
	info := version.Current()
	return a.out.result(info, func(w io.Writer) {
		commit := cmp.Or(info.Commit, "unknown")
		if info.Modified {
			commit += ", with uncommitted changes"
		}
		fmt.Fprintf(w, "snail\t%s\ncommit\t%s\ngo\t%s\nplatform\t%s\nadd-on\t%s, build %s\n",
			info.Version, commit, info.Go, info.Platform, info.Addon, info.AddonBuild)
	})
}
