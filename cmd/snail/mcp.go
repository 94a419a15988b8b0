package main

import (
	"log/slog"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"snail/internal/config"
	"snail/internal/environment"
	"snail/internal/tools"
	"snail/internal/web"
)

func (a *app) mcpCommand() *cobra.Command {
	var flags config.MCP
	var httpFlags config.HTTPFlags
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve Blender's tools to an MCP client over stdio, or to many over HTTP",
		Long: `The client starts this command. It connects to the host on the first tool call,
and never asks for a password or accepts a host key: run ` + "`snail up HOST`" + ` once first.

With --http it runs on its own, for the holders of keys from ` + "`snail clients add`" + `, and also
serves files and pages.`,
		Example: "  SNAIL_MCP_BLENDER_BRIDGE__TUNNEL__HOST=gpu1 snail mcp\n  snail mcp --host gpu1 --skills modeling,materials\n" +
			"  snail mcp --http 127.0.0.1:8765",
		Args: onlySubcommands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.out.json = false // stdout carries the protocol and nothing else.
			c, err := a.config()
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("skills") {
				c.MCP.Skills = flags.Skills
			}
			if cmd.Flags().Changed("tools") {
				c.MCP.Tools = flags.Tools
			}
			c.MCP.ReadOnly = c.MCP.ReadOnly || flags.ReadOnly
			c.FindSSHAgent = environment.AgentFinder(c)
			log := slog.New(slog.NewTextHandler(os.Stderr, nil))
			settings, err := c.HTTP(httpFlags)
			if err != nil {
				return err
			}
			if settings != nil {
				return web.ServeMCP(cmd.Context(), c, *settings, log)
			}
			server, err := tools.New(c, log)
			if err != nil {
				return err
			}
			return server.Run(cmd.Context(), &mcp.StdioTransport{})
		},
	}
	f := cmd.Flags()
	f.StringSliceVar(&flags.Skills, "skills", nil, "list these `skills` from the start, or all")
	f.StringSliceVar(&flags.Tools, "tools", nil, "serve only these `tools`")
	f.BoolVar(&flags.ReadOnly, "read-only", false, "refuse every call that would change something")
	f.StringVar(&httpFlags.Address, "http", "", "serve HTTP at this `address`: a port on loopback, or host:port")
	f.StringVar(&httpFlags.PublicURL, "public-url", "", "the `URL` that clients use, if a proxy is in front")
	f.StringVar(&httpFlags.CertFile, "tls-cert", "", "serve TLS with the certificate chain in this PEM `file`")
	f.StringVar(&httpFlags.KeyFile, "tls-key", "", "the PEM `file` with that certificate's private key")
	cmd.AddCommand(a.installCommand())
	return cmd
}
