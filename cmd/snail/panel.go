package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/environment"
	"snail/internal/host"
	"snail/internal/panel"
	"snail/internal/render"
	"snail/internal/render/job"
)

// panelCommand is what the add-on's render panel runs. It is not for people.
func (a *app) panelCommand() *cobra.Command {
	var version int
	hosts := &cobra.Command{
		Use:  "hosts",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			c, err := a.panelConfig(version)
			if err != nil {
				return err
			}
			return panel.ListHosts(os.Stdout, host.Known(c, append(host.Used(c), config.Local)...))
		},
	}
	var asked panelRender
	render := &cobra.Command{
		Use:  "render FILE",
		Args: oneArgument,
		RunE: func(cmd *cobra.Command, args []string) error {
			p := panel.New(os.Stdin, os.Stdout)
			a.out.divert, asked.file = p.Notice, args[0]
			c, err := a.panelConfig(version)
			if err == nil {
				defer panel.RemoveCopy(c, asked.copy)
				err = a.renderForPanel(cmd.Context(), c, p, asked)
			}
			if err != nil {
				p.Fail(err)
			}
			return nil
		},
	}
	render.Flags().StringVar(&asked.copy, "copy", "", "render this saved copy of FILE in its place")
	render.Flags().StringArrayVar(&asked.unsavedImages, "unsaved-image", nil, "an image whose edits the copy lacks")
	render.Flags().BoolVar(&asked.isStill, "still", false, "have the picture opened")
	declareOptions(render.Flags(), &asked.options)

	cmd := group(&cobra.Command{Use: "panel", Short: "Serve the render panel in Blender", Hidden: true}, hosts, render)
	cmd.PersistentFlags().IntVar(&version, "views", panel.Version, "the version of the views that the add-on can draw")
	return cmd
}

// A panelRender is what the artist has asked for.
type panelRender struct {
	file, copy    string
	unsavedImages []string
	isStill       bool
	options       job.Options
}

func (a *app) panelConfig(version int) (*config.Config, error) {
	if version != panel.Version {
		return nil, bridge.Errorf(bridge.Unsupported, "the add-on is from another version of snail").
			WithHint("run %s, and restart Blender", bridge.Command("addon install"))
	}
	c, err := a.config()
	if err != nil {
		return nil, err
	}
	return c, environment.RestoreTerminal(c)
}

// renderForPanel keeps no host open while the plan waits for the artist, which may be for hours.
func (a *app) renderForPanel(ctx context.Context, c *config.Config, p *panel.Panel, asked panelRender) error {
	var request render.Request
	ready := false
	err := a.withFarm(func(f *farm) (err error) {
		f.Config.LocateProjectFrom(asked.file)
		if request, err = renderRequest(f.Config, asked.file, asked.options); err != nil {
			return err
		}
		request.Copy = asked.copy
		ready, err = p.Check(ctx, &f.Farm, request, asked.unsavedImages)
		return err
	})
	if !ready || !p.AwaitStart(ctx) {
		return err
	}
	return a.withFarm(func(f *farm) error {
		f.Config.LocateProjectFrom(asked.file)
		submitted, err := p.Submit(ctx, &f.Farm, request)
		if err != nil {
			return err
		}
		panel.RemoveCopy(c, asked.copy)
		return p.Follow(ctx, &f.Farm, submitted.Status, asked.isStill)
	})
}
