package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"snail/internal/config"
)

// onlySubcommands checks a command that takes no arguments of its own.
func onlySubcommands(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
	}
	choices := "it has " + strings.Join(names, ", ") + ", and a machine is named with --host"
	return usage("%s has no subcommand %q; %s", cmd.CommandPath(), args[0], config.Suggest("", args[0], names, choices))
}

// suggestFlag adds the nearest of a command's flags to the error for one that it does not have.
func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	// A slip for --host is often as near to --hosts, which few need.
	names = slices.DeleteFunc(names, func(name string) bool { return name == "hosts" })
	if nearest := config.Nearest(unknown.GetSpecifiedName(), names); nearest != "" {
		return usage("%s; did you mean --%s?", err, nearest)
	}
	return err
}

// placeholder is the word for a command's first argument in its Use, without brackets, if it has one.
func placeholder(cmd *cobra.Command) string {
	return strings.Trim(append(strings.Fields(cmd.Use), "")[1], "[]")
}

// oneArgument checks a command whose Use names the one argument that it takes.
func oneArgument(cmd *cobra.Command, args []string) error {
	name := placeholder(cmd)
	switch len(args) {
	case 0:
		return usage("%s needs %s", cmd.CommandPath(), name)
	case 1:
		return nil
	}
	return usage("%s takes one %s, not %q; put a name with spaces in quotes", cmd.CommandPath(), name, args)
}

// atMostOne checks a command whose Use names one optional argument.
func atMostOne(cmd *cobra.Command, args []string) error {
	if len(args) > 1 {
		return usage("%s takes at most one %s, not %q", cmd.CommandPath(), placeholder(cmd), args)
	}
	return nil
}

// insteadOfTool has the subcommand for each MCP tool that is no command of the add-on's.
var insteadOfTool = map[string]string{
	"upload": "transfer push", "download": "transfer pull", "diagnose": "diagnose", "hosts": "hosts",
	"render_job_status": "jobs status", "render_job_retry": "jobs retry",
	"wait": "jobs wait", "find_tool": "call --help",
}

// namedHost is the host that the command line named, if any.
func (a *app) namedHost(cmd *cobra.Command) string {
	if strings.Contains(cmd.Use, "[HOST]") && cmd.Flags().NArg() > 0 {
		return cmd.Flags().Arg(0)
	}
	return a.flags.Host
}
