package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"snail/internal/host"
)

func (a *app) addonCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "addon",
		Short:   "Put the add-on into a Blender that has a window",
		Long:    "The headless Blender that snail starts needs none of this.",
		Example: "  snail addon install local\n  snail addon zip",
	}, &cobra.Command{
		Use:     "install [HOST]",
		Short:   "Install and enable the add-on in the host's own Blender",
		Example: "  snail addon install local",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withHost(args, func(h *host.Host) error {
				var done map[string]string
				if err := h.Call(cmd.Context(), "install_addon", nil, &done); err != nil {
					return err
				}
				return a.out.result(
					done,
					func(w io.Writer) { fmt.Fprintf(w, "installed in %s; %s\n", done["installed_in"], done["next"]) },
				)
			})
		},
	}, &cobra.Command{
		Use:     "zip [FOLDER]",
		Short:   "Write snail_bridge.zip, which Blender installs as an extension or as a classic add-on",
		Example: "  snail addon zip ~/Downloads",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			path, err := host.WriteAddon(append(args, ".")[0])
			if err != nil {
				return err
			}
			return a.out.result(
				map[string]string{"zip": path},
				func(w io.Writer) { fmt.Fprintf(w, "wrote %s; %s\n", path, host.InstallByHand) },
			)
		},
	})
}
