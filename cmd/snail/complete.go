package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"snail/internal/config"
	"snail/internal/install"
	"snail/tunnel"
)

// addCompletions tells the shells what each argument and flag takes. No completion touches the network.
//
// An argument goes by its placeholder in the command's Use, so a new command with [HOST] needs nothing here.
func (a *app) addCompletions(root *cobra.Command) {
	arguments := map[string]cobra.CompletionFunc{
		"HOST": oneOf(a.hostNames), "COMMAND": oneOf(commandNames), "CLIENT": oneOf(clientNames),
		"FILE...": filesEnding("blend"), "FOLDER": folders, "PATH...": anyFile,
	}
	flags := map[string]cobra.CompletionFunc{
		"host": someOf(a.hostNames), "skills": someOf(skillNames), "tools": someOf(commandNames),
		"project": folders, "hosts": filesEnding("yaml", "yml"), "output": anyFile,
		"engine": words("cycles", "eevee", "workbench"),
		"device": words("cpu", "gpu", "optix", "cuda", "hip", "metal", "oneapi"),
	}
	for commands := []*cobra.Command{root}; len(commands) > 0; commands = commands[1:] {
		cmd := commands[0]
		commands = append(commands, cmd.Commands()...)
		cmd.ValidArgsFunction = byPlaceholder(arguments)
		declare := func(flag *pflag.Flag) {
			complete := flags[flag.Name]
			if takes, _ := pflag.UnquoteUsage(flag); complete == nil && takes != "file" {
				complete = cobra.NoFileCompletions
			}
			if complete != nil {
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // A command's own comes first, and stays.
			}
		}
		cmd.Flags().VisitAll(declare)
		cmd.PersistentFlags().VisitAll(declare)
	}
}

func byPlaceholder(known map[string]cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		first := placeholder(cmd)
		if complete := known[first]; complete != nil && (len(args) == 0 || strings.HasSuffix(first, "...")) {
			return complete(cmd, args, typed)
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

var (
	anyFile = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	folders = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
)

func filesEnding(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

func words(choices ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

func oneOf(list func() []cobra.Completion) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return list(), cobra.ShellCompDirectiveNoFileComp
	}
}

// someOf completes the last item of a comma-separated list.
func someOf(list func() []cobra.Completion) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
		before := typed[:strings.LastIndex(typed, ",")+1]
		for _, choice := range list() {
			if name, _, _ := strings.Cut(choice, "\t"); !slices.Contains(strings.Split(before, ","), name) {
				offers = append(offers, before+choice)
			}
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// hostNames offers the ssh aliases even if the settings are wrong; running the command then says why.
func (a *app) hostNames() []cobra.Completion {
	names, sshConfig := []string{config.Local}, a.flags.SSHConfig
	if c, err := a.config(); err == nil {
		local, _ := c.Host(config.Local) // Only a list of names fails.
		names, sshConfig = append(names, c.Names()...), local.SSHConfig
	}
	return slices.Compact(slices.Sorted(slices.Values(append(names, tunnel.Aliases(sshConfig)...))))
}

func commandNames() (names []cobra.Completion) {
	for _, command := range callCommands() {
		if command.Skill != "" {
			summary, _, _ := strings.Cut(command.Description, "\n")
			names = append(names, cobra.CompletionWithDesc(command.Name, summary))
		}
	}
	return names
}

func skillNames() []cobra.Completion {
	names := []string{"all"}
	for _, command := range callCommands() {
		if skill := command.Skill; skill != "" && skill != "base" && !slices.Contains(names, skill) {
			names = append(names, skill)
		}
	}
	return names
}

func clientNames() (names []cobra.Completion) {
	for _, client := range install.Clients {
		names = append(names, cobra.CompletionWithDesc(client.Name, client.Title))
	}
	return names
}
