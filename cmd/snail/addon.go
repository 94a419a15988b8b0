package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"snail/internal/config"
	"snail/internal/environment"
	"snail/internal/host"
	"snail/internal/install"
)

func (a *app) addonCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "addon",
		Short:   "Put the add-on into a Blender that has a window",
		Long:    "The headless Blender that snail starts needs none of this.",
		Example: "  snail addon install\n  snail addon zip",
	}, &cobra.Command{
		Use:     "install [HOST]",
		Short:   "Install and enable the add-on, with its render panel, in your Blender or in a host's",
		Long:    "Without a host it goes into this machine's Blender, whichever host is the default one.",
		Example: "  snail addon install",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && a.flags.Host == "" {
				args = []string{config.Local}
			}
			return a.withHost(args, func(f *farm, h *host.Host) error {
				params, err := setUpPanel(f.Config, h)
				if err != nil {
					return err
				}
				var done map[string]string
				if err := h.Call(cmd.Context(), "install_addon", params, &done); err != nil {
					return err
				}
				return a.out.result(done, func(w io.Writer) {
					fmt.Fprintf(w, "installed in %s; %s\n", done["installed_in"], done["next"])
				})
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
			return a.out.result(map[string]string{"zip": path}, func(w io.Writer) {
				fmt.Fprintf(w, "wrote %s; %s\n", path, host.InstallByHand)
			})
		},
	})
}

// installParams tell the add-on which snail its render panel is to run.
type installParams struct {
	Program          string `json:"program,omitempty"`
	ProgramDirectory string `json:"program_directory,omitempty"`
}

// setUpPanel does nothing for another machine, which does not have this snail.
func setUpPanel(c *config.Config, h *host.Host) (params installParams, err error) {
	if h.Settings.SSH != "" {
		return params, nil
	}
	if h.Settings.DataDirectory != c.DataDirectory {
		params.ProgramDirectory = c.DataDirectory
	}
	if params.Program, err = install.Self(); err != nil {
		return params, err
	}
	return params, environment.RememberTerminal(c)
}
