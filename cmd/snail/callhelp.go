package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"snail/addon"
	"snail/internal/render"
	"snail/internal/tools"
)

// callHelp describes the command that is named, or else adds the names of all to the usual help.
func (a *app) callHelp(usual func(*cobra.Command, []string)) func(*cobra.Command, []string) {
	return func(cmd *cobra.Command, args []string) {
		if command := render.Describe(addon.FindIn(callCommands(), cmd.Flags().Arg(0)), true); command.Name != "" {
			_ = a.out.result(command, func(w io.Writer) { writeCommand(w, command) }) // Help has no way to fail.
			return
		}
		usual(cmd, args)
		writeCatalog(cmd.OutOrStdout())
		if name := cmd.Flags().Arg(0); name != "" {
			a.out.notice(fmt.Sprintf("\nThere is no command %q.", name))
		}
	}
}

func writeCommand(w io.Writer, command addon.Command) {
	fmt.Fprintf(w, "%s\n\nUsage:\n  snail call %s [JSON]\n", command.Description, command.Name)
	for i, p := range tools.Parameters(command) {
		if i == 0 {
			fmt.Fprintln(w, "\nParameters:")
		}
		if p.Required {
			p.Takes += "; required"
		} else if p.Default != "" {
			p.Takes += "; default " + p.Default
		}
		fmt.Fprintf(w, "  %s\t%s\n", p.Name, strings.TrimSpace(p.Meaning+" ("+p.Takes+")"))
	}
}

func writeCatalog(w io.Writer) {
	const width = 100
	commands := slices.DeleteFunc(callCommands(), func(c addon.Command) bool { return c.Skill == "" })
	slices.SortStableFunc(commands, func(a, b addon.Command) int { return cmp.Compare(a.Skill, b.Skill) })
	fmt.Fprint(w, "\nCommands, by skill:")
	skill, column := "", 0
	for _, command := range commands {
		if label := ""; command.Skill != skill || column+len(command.Name) >= width {
			if command.Skill != skill {
				label, skill = command.Skill, command.Skill
			}
			column, _ = fmt.Fprintf(w, "\n  %-10s", label)
		}
		n, _ := fmt.Fprint(w, " ", command.Name)
		column += n
	}
	fmt.Fprintln(w)
}
