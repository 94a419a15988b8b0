package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"snail/internal/install"
)

type printedEntry struct {
	File  string        `json:"file"`
	Entry install.Entry `json:"entry"`
	Text  string        `json:"text"`
}

type installedEntry struct {
	File    string        `json:"file"`
	Entry   install.Entry `json:"entry"`
	Changed bool          `json:"changed"`
	Tools   int           `json:"tools"`
}

func (a *app) installCommand() *cobra.Command {
	var name, file string
	var printOnly bool
	cmd := &cobra.Command{
		Use:   "install CLIENT [-- FLAGS OF snail mcp]",
		Short: "Add snail to an MCP client's settings",
		Long: `The entry has this binary's full path, and the --host, --project, --hosts, --twin, --key and
--ssh-config given here. It is started once as a check. The rest of the file stays as it is.

Clients: ` + strings.Join(install.Names(), ", "),
		Example: `  snail mcp install claude-desktop --host gpu1 --project ~/shots/intro
  snail mcp install codex -- --skills all
  snail mcp install vscode --file .vscode/mcp.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash != 1 && (dash >= 0 || len(args) != 1) {
				return usage("name one client: %s", strings.Join(install.Names(), ", "))
			}
			client, err := install.Find(args[0])
			if err != nil {
				return usageError{err}
			}
			entry, err := install.NewEntry(name, a.flags, args[1:])
			if err != nil {
				return err
			}
			if file == "" {
				home, err := os.UserHomeDir()
				if err != nil {
					return err
				}
				file = client.File(install.Machine{System: runtime.GOOS, Home: home, Getenv: os.Getenv})
			}
			if !printOnly {
				return a.install(cmd.Context(), client, file, entry)
			}
			snippet, err := client.Snippet(entry)
			if err != nil {
				return err
			}
			a.out.notice("This belongs in " + file)
			return a.out.result(printedEntry{file, entry, snippet}, func(w io.Writer) { fmt.Fprint(w, snippet) })
		},
	}
	cmd.Flags().BoolVar(&printOnly, "print", false, "print the entry and change nothing")
	cmd.Flags().StringVar(&name, "name", "snail", "the server's `name` in the client; give each host its own")
	cmd.Flags().StringVar(&file, "file", "", "edit this `file` instead of the client's usual one")
	return cmd
}

func (a *app) install(ctx context.Context, client install.Client, file string, entry install.Entry) error {
	c, err := a.config()
	if err == nil && a.flags.Project != "" {
		_, err = c.Project()
	}
	if err != nil {
		return err
	}
	tools, err := entry.Check(ctx)
	if err != nil {
		return err
	}
	changed, err := client.Install(file, entry)
	if err != nil {
		return err
	}
	a.rememberAgent(c)
	if names := install.LeftBehind(); len(names) > 0 {
		a.out.notice("Not part of the entry: " + strings.Join(names, ", ") + ". Use flags or hosts.yaml instead.")
	}
	if a.flags.Project == "" {
		a.out.notice("Without --project, the project is the folder that the client starts snail in.")
	}
	return a.out.result(installedEntry{file, entry, changed, tools},
		func(w io.Writer) {
			if changed {
				fmt.Fprintf(w, "Wrote %s to %s. Restart %s to use it.\n", entry.Name, file, client.Title)
			} else {
				fmt.Fprintf(w, "%s is already in %s.\n", entry.Name, file)
			}
			fmt.Fprintf(w, "The entry starts, and offers %d tools.\n", tools)
		})
}
