package main

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"snail/addon"
	"snail/bridge"
	"snail/internal/host"
	"snail/internal/tools"
)

func (a *app) callCommand() *cobra.Command {
	timeout := time.Minute
	var blender, picture string
	cmd := &cobra.Command{
		Use:   "call COMMAND [JSON]",
		Short: "Run one command in the host's Blender, and print its result as JSON",
		Long: `JSON is an object with the command's parameters, or - to read one from stdin.
` + "`snail call COMMAND --help`" + ` describes a command.`,
		Example: `  snail call scene_info --host gpu1
  snail call add_primitive '{"kind": "monkey", "location": [0, 0, 1]}'
  snail call render_preview '{"size": 256}' --picture preview.jpg
  snail call add_light --help`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return usage("snail call needs COMMAND")
			case len(args) > 2:
				return usage(`%s, in quotes; these are %d words`, oneObject, len(args)-1)
			}
			if instead := insteadOfTool[strings.TrimPrefix(args[0], "blender_")]; instead != "" {
				return usage("%s exists only over MCP; here, use `snail %s`", args[0], instead)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			params, err := readParams(args[1:])
			if err != nil {
				return err
			}
			return a.withHost(nil, func(f *farm, h *host.Host) error {
				h.Seat.Move(blender)
				result, pictures, err := f.call(cmd.Context(), h, args[0], params, timeout)
				if err != nil {
					return err
				}
				if err := a.out.result(result, nil); err != nil {
					return err
				}
				return a.keepPicture(args[0], pictures, picture)
			})
		},
	}
	cmd.Flags().Var((*duration)(&timeout), "timeout", "how long to wait for the reply, through any outage")
	cmd.Flags().StringVar(&blender, "blender", "", "the `name` of the attached Blender to use, or headless")
	cmd.Flags().StringVar(&picture, "picture", "", "write the JPEG that the command returns to this `file`")
	cmd.SetHelpFunc(a.callHelp(cmd.HelpFunc()))
	return cmd
}

// callCommands are all that `snail call` runs.
func callCommands() []addon.Command { return slices.Concat(addon.Catalog(), tools.AssetCommands()) }

// call returns a command's result and its pictures. The time of a login does not count against timeout.
func (f *farm) call(
	ctx context.Context,
	h *host.Host,
	name string,
	params json.RawMessage,
	timeout time.Duration,
) (any, [][]byte, error) {
	ofAssets := addon.FindIn(tools.AssetCommands(), name)
	if ofAssets.Effect != "read" { // A search needs no host.
		if err := h.Login(ctx, timeout); err != nil {
			return nil, nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if ofAssets.Name != "" {
		return tools.CallAssetCommand(ctx, f.Config, h, name, params)
	}
	reply, err := f.Call(ctx, bridge.Request{Command: cmp.Or(addon.Find(name).Name, name), Params: params})
	return reply.Result, reply.Pictures(), err
}

// keepPicture writes the last of a command's pictures to file.
func (a *app) keepPicture(command string, pictures [][]byte, file string) error {
	switch {
	case file != "" && len(pictures) == 0:
		return bridge.Errorf(bridge.NotFound, "%s ran, but returns no picture", command).WithHint("leave --picture out")
	case file != "":
		if len(pictures) > 1 {
			a.out.notice("it returned several pictures, and only the last is kept")
		}
		return os.WriteFile(file, pictures[len(pictures)-1], 0o666)
	case len(pictures) > 0:
		a.out.notice("it also returned a picture, which --picture FILE keeps")
	}
	return nil
}

const oneObject = `the parameters must be one JSON object, such as '{"kind": "cube"}'`

func readParams(args []string) (json.RawMessage, error) {
	params := []byte("{}")
	if len(args) > 0 && args[0] == "-" {
		var err error
		if params, err = io.ReadAll(io.LimitReader(os.Stdin, 17<<20)); err != nil {
			return nil, err
		}
	} else if len(args) > 0 {
		params = []byte(args[0])
	}
	if err := json.Unmarshal(params, new(map[string]json.RawMessage)); err != nil {
		return nil, usage("%s: %w", oneObject, err)
	}
	return params, nil
}
