package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"snail/internal/host"
)

func (a *app) tunnelCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "tunnel [HOST]",
		Short: "Hold a local port forwarded to the add-on, for other programs",
		Long: `The port is on 127.0.0.1 and stays open through outages until snail is stopped.
Each request on it needs the token, which is in the file that snail names.`,
		Example: "  snail tunnel gpu1 --port 9877",
		Args:    atMostOne,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withHost(args, func(f *farm, h *host.Host) error {
				wanted := f.Config.LinkPort
				if cmd.Flags().Changed("port") {
					wanted = int(port)
				}
				forward, err := h.Forward(cmd.Context(), wanted)
				if err != nil {
					return err
				}
				err = a.out.result(forward, func(w io.Writer) {
					fmt.Fprintf(w, "%s leads to %s\n", forward.Address, h.Settings.Name)
					fmt.Fprintf(w, "the token is in %s\n", forward.TokenFile)
				})
				return cmp.Or(forward.Serve(cmd.Context()), err)
			})
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "the local `port`; 0 takes any free one (default 9876)")
	return cmd
}
