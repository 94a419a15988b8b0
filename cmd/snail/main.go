// Command snail makes a far machine's Blender feel local.
//
// This package holds only flags, output and exit codes; the work is done in internal.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"snail/bridge"
	"snail/internal/cmdline"
	"snail/internal/config"
	"snail/internal/daemon"
	"snail/internal/environment"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

func main() {
	// Most of the heap is chunks and file names, which are cheap to collect, and a large transfer holds many.
	debug.SetGCPercent(50)
	environment.RestoreSystem()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C ends snail at once.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:]))
}

// app is what every command shares.
type app struct {
	flags config.Flags
	out   *output
	// started is set once the command line has been accepted; an error before that is one of usage.
	started bool
}

// usageError is a mistake in the command line that only the command itself can see.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usage(format string, args ...any) error {
	return usageError{bridge.Errorf(bridge.BadRequest, format, args...)}
}

func run(ctx context.Context, args []string) int {
	a := &app{out: newOutput()}
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	status, explained := exitFailed, bridge.Explain(err)
	if wrong := new(usageError); !a.started || errors.As(err, wrong) {
		status, explained.Type = exitUsage, bridge.BadRequest
		explained.Hint = bridge.Hintf("see `%s --help`", cmd.CommandPath())
	}
	a.out.failure(explained)
	return status
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "snail",
		Short: "Render your Blender scenes on another computer",
		Long: `snail renders your Blender scenes on another computer, the host, and brings the frames back.
The host needs only Blender and a login that works with ssh. Without --host, it is this computer.`,
		Example: `  snail render scene.blend --frames 1-240 --host gpu1
  snail render scene.blend --preview --host artist@203.0.113.7
  snail jobs
  snail diagnose gpu1`,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			a.started = true
			a.out.wording = cmdline.Wording(a.namedHost(cmd))
			if cmd.Name() == "call" {
				a.out.wording = cmdline.CallWording(a.namedHost(cmd))
			}
		},
	}
	f := root.PersistentFlags()
	f.StringVar(&a.flags.Host, "host", "", "a `name` from hosts.yaml, an ssh alias, user@host[:port], or local")
	f.StringVar(
		&a.flags.Project,
		"project",
		"",
		"the project's `folder` (default: the project that the working folder is in)",
	)
	f.StringVar(&a.flags.Twin, "twin", "", "use this `folder` under files/ on the host for the project, from now on")
	f.StringVar(&a.flags.HostsFile, "hosts", "", "use this `file` instead of ~/.snail/hosts.yaml")
	f.StringVar(&a.flags.Key, "key", "", "offer this private key `file` first")
	f.StringVar(&a.flags.SSHConfig, "ssh-config", "", "use this `file` instead of ~/.ssh/config")
	f.StringVar(&a.flags.AcceptHostKey, "accept-host-key", "",
		"trust a host that is not known yet if its key has this `fingerprint` (SHA256:...)")
	f.BoolVar(&a.out.json, "json", false, "print the result, or the error, as JSON")
	root.AddCommand(
		a.upCommand(), a.downCommand(), a.diagnoseCommand(), a.hostsCommand(), a.tunnelCommand(),
		a.callCommand(), a.transferCommand(), a.renderCommand(), a.jobsCommand(), a.storageCommand(), a.mcpCommand(),
		a.clientsCommand(), a.uiCommand(), a.daemonCommand(),
		a.addonCommand(), a.panelCommand(), a.versionCommand(),
	)
	root.SetFlagErrorFunc(suggestFlag)
	a.addVersionFlag(root)
	a.addCompletions(root)
	return root
}

// group makes a command that only has subcommands, and for which anything else is wrong usage.
func group(cmd *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	cmd.Args = onlySubcommands
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return usage("%s needs a subcommand", cmd.CommandPath()) }
	cmd.AddCommand(subcommands...)
	return cmd
}

// config reads the settings, and has the daemon go on with any jobs that are unfinished.
func (a *app) config() (*config.Config, error) {
	c, err := config.Load(a.flags, os.Environ())
	if err == nil && !c.DaemonOff {
		client := daemon.NewClient(c, a.out.advise)
		client.Resume()
		c.Daemon = client
	}
	return c, err
}
