package tools

import (
	"context"
	"encoding/json"

	"snail/addon"
	"snail/internal/assets"
	"snail/internal/config"
	"snail/internal/host"
)

const assetsSkill = "io"

func assetTools() []*tool {
	return []*tool{
		declare(addon.Command{
			Name:    "search_assets",
			Skill:   assetsSkill,
			Effect:  "read",
			Outside: true,
			Description: "Find models, materials, HDRIs and node groups in asset libraries or on Poly Haven.\n" +
				"The picture has their thumbnails, in the order of the list. add_asset brings one into the scene.",
		}, func(ctx context.Context, c *Client, query assets.Query) (answer, error) {
			found, err := c.assets(ctx).Search(ctx, query)
			if err != nil || found.Sheet == nil {
				return answer{value: found}, err
			}
			return answer{found, [][]byte{found.Sheet}}, nil
		}),
		declare(addon.Command{
			Name: "add_asset", Skill: assetsSkill, Effect: "write", Outside: true,
			Description: "Bring an asset from search_assets into the scene, with its textures.\n" +
				"A model is placed, a material covers objects, and a world or an HDRI lights the scene. " +
				"Its files are copied to assets/ in the project, so a saved scene opens on the user's machine too.",
		}, func(ctx context.Context, c *Client, request assets.Request) (answer, error) {
			added, err := c.assets(ctx).Add(ctx, request)
			return answer{value: added}, err
		}),
	}
}

func (c *Client) assets(ctx context.Context) *assets.Browser {
	return &assets.Browser{Config: c.server.config, Host: c.host(), Progress: func(done, total int64, unit string) {
		report(ctx, progress{float64(done), float64(total), unit})
	}}
}

// AssetCommands are the tools for assets. The add-on's catalog lacks them, and `snail call` runs them all the same.
func AssetCommands() (commands []addon.Command) {
	for _, t := range assetTools() {
		commands = append(commands, t.Command)
	}
	return commands
}

// CallAssetCommand runs one of [AssetCommands] for a user at the command line, and returns its result and pictures.
func CallAssetCommand(
	ctx context.Context,
	settings *config.Config,
	h *host.Host,
	name string,
	params json.RawMessage,
) (any, [][]byte, error) {
	c := &Client{server: &Server{config: settings, tools: assetTools()}, current: h}
	t, err := c.server.find(name)
	if err != nil {
		return nil, nil, err
	}
	got, err := t.run(ctx, c, params)
	return got.value, got.pictures, err
}
