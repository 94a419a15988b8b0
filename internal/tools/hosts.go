package tools

import (
	"context"
	"slices"
	"strings"

	"snail/addon"
	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
)

type hostsParams struct {
	Host    string `json:"host,omitempty" jsonschema:"Send later calls to this configured machine."`
	Blender string `json:"blender,omitempty" jsonschema:"Send later scene commands to the Blender of this name there, or to headless."`
}

type installParams struct {
	Zip bool `json:"zip,omitempty" jsonschema:"Instead, write snail_bridge.zip into the user's project, to install by hand."`
}

func hostTools() []*tool {
	return []*tool{
		declare(addon.Command{
			Name:   "diagnose",
			Skill:  baseSkill,
			Effect: "read",
			Description: "Check every link from the settings to Blender and the project, and name the first broken one with its fix.\n" +
				"It also tells a busy Blender from a stalled or dead one, and reports GPUs, restarts and traffic.",
		}, func(ctx context.Context, c *Client, _ struct{}) (answer, error) {
			return answer{value: c.host().Diagnose(ctx)}, nil
		}),
		declare(addon.Command{
			Name:        "hosts",
			Skill:       baseSkill,
			Effect:      "read",
			Description: "List the configured machines and the Blenders attached on each, and choose where later calls go.",
		}, hosts),
		declare(addon.Command{
			Name:    "install_addon",
			Skill:   "host",
			Effect:  "write",
			Outside: true,
			Description: "Install or update the add-on in the host's own Blender, so that one with a window takes commands too.\n" +
				"The headless Blender needs no installing.",
		}, func(ctx context.Context, c *Client, p installParams) (answer, error) {
			if !p.Zip {
				return forward("install_addon")(ctx, c, []byte("{}"))
			}
			project, err := c.host().Project()
			if err != nil {
				return answer{}, err
			}
			written, err := host.WriteAddon(project.Folder)
			return answer{value: map[string]string{"zip": written, "next": host.InstallByHand}}, err
		}),
	}
}

func hosts(ctx context.Context, c *Client, p hostsParams) (answer, error) {
	h := c.host()
	if p.Host != "" {
		chosen, err := c.server.configured(p.Host)
		if err != nil {
			return answer{}, err
		}
		c.mu.Lock()
		h = c.view(chosen)
		c.mu.Unlock()
	}
	if p.Blender != "" {
		if err := h.UseBlender(ctx, p.Blender); err != nil {
			return answer{}, err
		}
	}
	c.mu.Lock()
	c.current = h
	c.mu.Unlock()
	return answer{value: map[string]any{
		"using": map[string]string{"host": h.Settings.Name, "blender": h.Seat.Blender(), "agent": h.Agent},
		"hosts": host.Survey(ctx, c.server.config),
	}}, nil
}

// configured opens one of the user's machines. A model may choose among those, but not name one of its own.
func (s *Server) configured(name string) (*host.Host, error) {
	if strings.EqualFold(name, s.first.Settings.Name) {
		return s.first, nil
	}
	known := append(s.config.Names(), s.first.Settings.Name)
	if !slices.ContainsFunc(known, func(other string) bool { return strings.EqualFold(other, name) }) {
		return nil, bridge.Errorf(bridge.NotFound, "there is no configured host %q", name).
			WithHint("%s", config.Suggest("", name, known, "the user adds machines to hosts.yaml"))
	}
	return s.Hosts.Open(name)
}
