package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"snail/internal/host"
	"snail/internal/web"
)

func (a *app) uiCommand() *cobra.Command {
	var port uint16
	var noOpen bool
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Show the hosts' jobs, files, storage and journal in a browser",
		Long: `The pages are served on this machine's loopback until you press Ctrl-C. A host is contacted
only when you look at it.`,
		Example: "  snail ui\n  snail ui --host gpu1 --no-open",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := a.config()
			if err != nil {
				return err
			}
			c.NoProject = true
			var hosts []*host.Host
			for _, name := range append(strings.Split(c.Chosen(), ","), c.Names()...) {
				h, err := host.Open(c, name, a.hostOptions())
				if err != nil {
					return err
				}
				defer h.Close()
				if !slices.ContainsFunc(
					hosts,
					func(other *host.Host) bool { return other.Settings.Name == h.Settings.Name },
				) {
					hosts = append(hosts, h)
				}
			}
			log := slog.New(slog.NewTextHandler(os.Stderr, nil))
			return web.ServePages(cmd.Context(), fmt.Sprintf("127.0.0.1:%d", port), c, hosts, log,
				func(link, key string) {
					_ = a.out.result(map[string]string{"url": link, "key": key}, func(w io.Writer) {
						fmt.Fprintf(w, "Open %s\nThat link works once. After it, sign in with the key %s\n", link, key)
					}) // The browser may still open.
					if !noOpen {
						go a.openBrowser(link)
					}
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
