package host

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"snail/addon"
	"snail/bridge"
	"snail/internal/config"
)

// InstallByHand says what to do with the file that [WriteAddon] wrote.
const InstallByHand = "in Blender, open Preferences > Add-ons, choose Install from Disk, and enable snail"

// WriteAddon writes the add-on's zip into folder, and returns its path.
func WriteAddon(folder string) (string, error) {
	path := filepath.Join(folder, "snail_bridge.zip")
	return path, config.WriteWhole(path, addon.Zip(), 0o644)
}

// UseBlender sends this user's later scene commands to the attached Blender called name.
func (h *Host) UseBlender(ctx context.Context, name string) error {
	var status Status
	if err := h.Call(ctx, "ping", nil, &status); err != nil {
		return err
	}
	var names []string
	for _, b := range status.Blenders {
		names = append(names, b.Name)
	}
	if !slices.Contains(names, name) {
		return bridge.Errorf(bridge.NotFound, "no Blender called %q is attached on %s", name, h.Settings.Name).
			WithHint("%s", config.Suggest("", name, names, "there are: "+strings.Join(names, ", ")))
	}
	h.Seat.Move(name)
	return nil
}
