package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"snail/internal/keys"
)

func (a *app) clientsCommand() *cobra.Command {
	var scopes string
	add := &cobra.Command{
		Use:   "add NAME",
		Short: "Make a key, and print it once",
		Long: `NAME is who the key's holder is in leases and the journal. The scopes are read, write, delete,
farm and python; all is the first four, since python is granted only by name.`,
		Example: "  snail clients add lighting\n  snail clients add review --scopes read",
		Args:    oneArgument,
		RunE: a.withKeys(
			func(store *keys.Store, args []string) error { return a.addClient(store, args[0], scopes) },
		),
	}
	add.Flags().StringVar(&scopes, "scopes", "all", "what the key opens, as a comma-separated `list`")
	list := &cobra.Command{
		Use:     "list",
		Short:   "List the keys and their scopes",
		Example: "  snail clients list",
		Args:    cobra.NoArgs,
		RunE:    a.withKeys(a.listClients),
	}
	revoke := &cobra.Command{
		Use:     "revoke NAME",
		Short:   "End a key, with its links and browser sessions, from the next request on",
		Example: "  snail clients revoke review",
		Args:    oneArgument,
		RunE: a.withKeys(func(store *keys.Store, args []string) error {
			if err := store.Revoke(args[0]); err != nil {
				return err
			}
			return a.out.result(map[string]string{"revoked": args[0]},
				func(w io.Writer) { fmt.Fprintf(w, "Revoked the key of %s.\n", args[0]) })
		}),
	}
	return group(&cobra.Command{
		Use:     "clients",
		Short:   "Manage the keys of `snail mcp --http` on this machine",
		Example: "  snail clients add lighting",
	}, add, list, revoke)
}

func (a *app) withKeys(use func(*keys.Store, []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		if a.flags.Host != "" {
			return usage("keys belong to the machine that serves HTTP: run this there, without --host")
		}
		c, err := a.config()
		if err != nil {
			return err
		}
		return use(keys.Open(c), args)
	}
}

func (a *app) addClient(store *keys.Store, name, list string) error {
	scopes, err := keys.ParseScopes(list)
	if err != nil {
		return err
	}
	secret, err := store.Add(name, scopes)
	if err != nil {
		return err
	}
	a.out.notice(fmt.Sprintf("The key of %s opens %s. It is not shown again.", name, keys.Join(scopes)))
	return a.out.result(map[string]any{"name": name, "scopes": scopes, "key": secret},
		func(w io.Writer) { fmt.Fprintln(w, secret) })
}

func (a *app) listClients(store *keys.Store, _ []string) error {
	all, err := store.List()
	if err != nil {
		return err
	}
	for i := range all {
		all[i].Digest = ""
	}
	return a.out.result(all, func(w io.Writer) {
		if len(all) == 0 {
			fmt.Fprintln(w, "there are no keys; `snail clients add NAME` makes one")
			return
		}
		fmt.Fprintln(w, "NAME\tSCOPES\tCREATED")
		for _, k := range all {
			fmt.Fprintf(w, "%s\t%s\t%s\n", k.Name, keys.Join(k.Scopes), k.Created.Local().Format(time.DateOnly))
		}
	})
}
