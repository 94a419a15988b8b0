package host

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"snail/addon"
	"snail/bridge"
	"snail/internal/config"
)

// Starting Blender from a cold network disk can take this long.
const setUpTimeout = 3 * time.Minute

// A bootRequest is what the add-on's boot module is asked to do. boot.py explains the fields.
type bootRequest struct {
	Start      bool          `json:"start"`
	UnlessDown bool          `json:"unless_down"`
	OverSSH    bool          `json:"over_ssh"`
	Accept     []string      `json:"accept"`
	Build      string        `json:"build"`
	Python     string        `json:"python"`
	Port       int           `json:"port"`
	Slurm      *config.Slurm `json:"slurm"`
}

// setUp finds Blender, installs the add-on and starts the service, as far as each is
// needed, and remembers the endpoint. If another caller has replaced stale meanwhile, that is enough.
func (h *Host) setUp(ctx context.Context, stale *endpoint, why intent) error {
	select {
	case h.settingUp <- struct{}{}:
		defer func() { <-h.settingUp }()
	case <-ctx.Done():
		return fmt.Errorf("still setting up %s: %w", h.Settings.Name, ctx.Err())
	}
	if h.knownEndpoint() != stale {
		return nil
	}
	installed, err := h.installedRelease()
	if err != nil {
		return err
	}
	said, err := h.bootWithAddon(ctx, why, installed != nil)
	if installed != nil && said.has("lost-blender") {
		if err := h.installAgain(ctx, *installed); err != nil {
			return err
		}
		said, err = h.bootWithAddon(ctx, why, false)
	}
	if err != nil {
		return err
	}
	if said.has("lingering") {
		h.notice("turned on lingering for your account on %s, so that jobs go on after you log out; "+
			"`loginctl disable-linger` there turns it off", h.Settings.Name)
	}
	found, err := h.endpointIn(said, why)
	if err != nil {
		return err
	}
	found.BlenderInFile, found.LogoutRisk = h.Settings.BlenderInFile, said["logout-risk"]
	found.Temporary = said.has("temporary")
	h.mu.Lock()
	defer h.mu.Unlock()
	if stale != nil {
		found.DataID = stale.DataID
	}
	if stale != nil && why != setUpIfNeeded { // Nothing was checked or replaced.
		found.BlenderInFile, found.LogoutRisk = stale.BlenderInFile, stale.LogoutRisk
	}
	h.endpoint = found
	return config.WriteState(h.endpointFile(), endpointVersion, found)
}

// bootWithAddon boots the host, and sends it the add-on if it lacks that.
func (h *Host) bootWithAddon(ctx context.Context, why intent, hadBlender bool) (scriptReport, error) {
	ctx, cancel := context.WithTimeout(ctx, setUpTimeout)
	defer cancel()
	said, err := h.boot(ctx, why, hadBlender)
	if !said.has("missing") {
		return said, err
	}
	h.notice("installing snail's add-on on %s", h.Settings.Name)
	if err := h.machine.put(ctx, said["missing"], addon.Zip()); err != nil {
		return nil, fmt.Errorf("installing the add-on on %s: %w", h.Settings.Name, err)
	}
	return h.boot(ctx, why, hadBlender)
}

// boot runs the system's boot script. hadBlender says that snail once installed a Blender there.
func (h *Host) boot(ctx context.Context, why intent, hadBlender bool) (scriptReport, error) {
	request, _ := json.Marshal(bootRequest{ // It is plain data.
		Start:      why == setUpIfNeeded,
		UnlessDown: h.options.Background != nil,
		OverSSH:    h.tunnel != nil,
		Accept:     h.wanted(),
		Build:      strings.Join(h.build(), " "),
		Python:     cmp.Or(h.Settings.Python, "off"),
		Port:       cmp.Or(h.Settings.Port, config.DefaultPort),
		Slurm:      h.Settings.Slurm,
	})
	values := bootValues{
		Data:       h.Settings.DataDirectory,
		Blender:    h.Settings.Blender,
		Archive:    addon.Digest() + ".zip",
		Request:    base64.StdEncoding.EncodeToString(request),
		Start:      why == setUpIfNeeded,
		UnlessDown: isWatching(ctx),
		HadBlender: hadBlender && why == setUpIfNeeded,
	}
	output, err := h.machine.run(ctx, func(s system) string { return s.boot(values) })
	if err != nil {
		return nil, err
	}
	said := parseReport(output.Stdout)
	if !slices.ContainsFunc([]string{"no-blender", "lost-blender", "stopped", "missing", "reply"}, said.has) {
		return nil, bridge.Errorf(bridge.Unavailable, "Blender did not start on %s (exit status %d): %s", h.Settings.Name, output.Status, outputTail(output)).
			WithHint("check that `blender --background` runs there, or point this host's `blender` in hosts.yaml at one that does")
	}
	return said, nil
}

// endpointIn returns the endpoint that a boot script reports, or why there is none.
func (h *Host) endpointIn(said scriptReport, why intent) (*endpoint, error) {
	reply := struct {
		Result endpoint
		Error  *bridge.Error
	}{Result: endpoint{Name: h.Settings.Name}}
	err := json.Unmarshal([]byte(cmp.Or(said["reply"], "{}")), &reply)
	switch {
	case said.has("no-blender"):
		return nil, h.noBlender()
	case said.has("missing"):
		err = bridge.Errorf(bridge.Failed, "%s did not arrive", said["missing"])
	case reply.Error != nil:
		err = reply.Error
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("setting up %s: %w", h.Settings.Name, err)
	case reply.Result.Port != 0:
		return &reply.Result, nil
	case why != setUpIfNeeded:
		return nil, errStopped
	case said.has("stopped"):
		return nil, h.errLeftDown()
	}
	return nil, h.errTakenDown()
}

func (h *Host) noBlender() error {
	if h.Settings.Blender != "" {
		return bridge.Errorf(bridge.NotFound, "there is no Blender at %s on %s", h.Settings.Blender, h.Settings.Name).
			WithHint("correct this host's `blender` in hosts.yaml, or %sBLENDER", config.Prefix)
	}
	return bridge.Errorf(bridge.NotFound, "Blender was not found on %s", h.Settings.Name).
		WithHint("install one with %s, or give its path as this host's `blender` in hosts.yaml",
			bridge.Command("up").With(bridge.Option("blender", "4.5")))
}
