package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"snail/internal/config"
	"snail/internal/daemon"
)

func (a *app) daemonCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:   "daemon",
		Short: "Look at or stop the background process, which keeps logins open and follows jobs",
		Long: `It starts when a command needs it, and exits when it has no login and no job.
With ` + config.Prefix + `DAEMON=off there is none.`,
		Example: "  snail daemon status\n  snail daemon stop",
	}, &cobra.Command{
		Use:     "status",
		Short:   "List the logins that are kept and the jobs that are followed",
		Example: "  snail daemon status",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.daemonStatus(cmd) },
	}, &cobra.Command{
		Use:     "stop",
		Short:   "Close the logins and stop following, until the next command",
		Example: "  snail daemon stop",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.stopDaemon(cmd) },
	}, &cobra.Command{
		Use:    "run DATA_DIRECTORY",
		Hidden: true,
		Args:   oneArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			// Its heap is small, and each SSH packet is garbage, so it would otherwise collect every few megabytes.
			debug.SetGCPercent(400)
			return daemon.Run(cmd.Context(), args[0], slog.New(slog.NewTextHandler(os.Stderr, nil)))
		},
	})
}

func (a *app) daemonStatus(cmd *cobra.Command) error {
	c, err := config.Load(a.flags, os.Environ())
	if err != nil {
		return err
	}
	running, err := daemon.Running(cmd.Context(), c.DataDirectory)
	if err != nil {
		return err
	}
	unfinished := daemon.Unfinished(c.DataDirectory)
	return a.out.result(map[string]any{"daemons": running, "unfinished": unfinished}, func(w io.Writer) {
		for _, status := range running {
			writeDaemon(w, status)
		}
		if len(running) == 0 {
			fmt.Fprintf(w, "the daemon is not running%s\n", whatWaits(c, unfinished))
		}
	})
}

func (a *app) stopDaemon(cmd *cobra.Command) error {
	c, err := config.Load(a.flags, os.Environ())
	if err != nil {
		return err
	}
	stopped, err := daemon.Stop(cmd.Context(), c.DataDirectory)
	if err != nil {
		return err
	}
	unfinished := daemon.Unfinished(c.DataDirectory)
	return a.out.result(map[string]any{"was_running": len(stopped) > 0, "unfinished": unfinished}, func(w io.Writer) {
		outcome := "the daemon has stopped"
		if len(stopped) == 0 {
			outcome = "the daemon was not running"
		}
		fmt.Fprintln(w, outcome+whatWaits(c, unfinished))
	})
}

func whatWaits(c *config.Config, unfinished []string) string {
	switch {
	case c.DaemonOff:
		return "; " + config.Prefix + "DAEMON is off"
	case len(unfinished) > 0:
		return "; the next command starts it again, for " + english.PluralWord(len(unfinished), "job", "") + " " +
			strings.Join(unfinished, ", ")
	}
	return ""
}

func writeDaemon(w io.Writer, s daemon.Status) {
	fmt.Fprintf(w, "the daemon of snail %s is process %d, since %s\n", s.Version, s.PID, s.Since.Format(time.DateTime))
	for _, login := range s.Logins {
		use := "idle"
		if login.Users > 0 {
			use = "in use"
		}
		fmt.Fprintf(w, "  login\t%s\t%s, since %s\n", login.Target, use, login.Since.Format(time.DateTime))
	}
	for _, job := range s.Jobs {
		fmt.Fprintf(w, "  job\t%s\t%s\n", job.ID, strings.TrimSuffix(job.State+": "+job.Detail, ": "))
	}
	fmt.Fprintf(w, "  log\t%s\n", s.Log)
}
