package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"snail/internal/web"
)

func (a *app) uiCommand() *cobra.Command {
	var port uint16
	var noOpen bool
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Show the hosts' jobs, files, storage and journal in a browser",
		Long: `The pages are served on this machine's loopback until you press Ctrl-C. They show the hosts
that you name, those in hosts.yaml, and those that still have frames to send home.`,
		Example: "  snail ui\n  snail ui --host gpu1 --no-open",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ready := func(link, key string) {
				_ = a.out.result(map[string]string{"url": link, "key": key}, func(w io.Writer) {
					fmt.Fprintf(w, "Open %s\nThat link works once. After it, sign in with the key %s\n", link, key)
				}) // The browser may still open.
				if !noOpen {
					go a.openBrowser(link)
				}
			}
			return a.withFarm(func(f *farm) error {
				f.Config.NoProject, f.options.Interactive = true, true
				return web.ServePages(cmd.Context(), web.Pages{
					Address: fmt.Sprintf("127.0.0.1:%d", port), Config: f.Config, Open: f.Host,
					Log: slog.New(slog.NewTextHandler(os.Stderr, nil)), Ready: ready,
				})
			})
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on this `port` (default: any free one)")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "print the link and open no browser")
	return cmd
}

// openBrowser may not return until the browser is closed.
func (a *app) openBrowser(link string) {
	browser.Stdout, browser.Stderr = nil, nil
	if err := browser.OpenURL(link); err != nil {
		a.out.notice("No browser could be started; open the link yourself.")
	}
}
