package host

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"snail/addon"
	"snail/bridge"
	"snail/internal/config"
	"snail/tunnel"
)

// Starting Blender from a cold network disk can take this long.
const setUpTimeout = 3 * time.Minute

// A bootReport is the line that a boot script, or the add-on that it runs, prints last.
type bootReport struct {
	// From the script: what kept it from running the add-on.
	noBlender, stopped bool
	missing            string // the path where the add-on's archive belongs

	OK     bool          `json:"ok"`
	Result endpoint      `json:"result"`
	Error  *bridge.Error `json:"error"`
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
	ctx, cancel := context.WithTimeout(ctx, setUpTimeout)
	defer cancel()
	report, err := h.boot(ctx, why)
	if err == nil && report.missing != "" {
		h.notice("installing snail's add-on on %s", h.Settings.Name)
		if err = h.machine.put(ctx, report.missing, addon.Zip()); err != nil {
			return fmt.Errorf("installing the add-on on %s: %w", h.Settings.Name, err)
		}
		report, err = h.boot(ctx, why)
	}
	switch {
	case err != nil:
		return err
	case report.noBlender:
		return h.noBlender()
	case report.OK && report.Result.Port == 0 && why == setUpIfNeeded:
		return h.errTakenDown()
	case report.stopped && why == setUpIfNeeded:
		return h.errLeftDown()
	case report.stopped || (report.OK && report.Result.Port == 0):
		return errStopped
	case !report.OK:
		return fmt.Errorf(
			"setting up %s: %w",
			h.Settings.Name,
			cmp.Or(report.Error, bridge.Errorf(bridge.Failed, "%s did not arrive", report.missing)),
		)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.endpoint, report.Result.Name = &report.Result, h.Settings.Name
	return config.WriteState(h.endpointFile(), endpointVersion, h.endpoint)
}

func (h *Host) boot(ctx context.Context, why intent) (bootReport, error) {
	order, err := json.Marshal(map[string]any{
		"start":       why == setUpIfNeeded,
		"unless_down": h.options.Background != nil,
		"build":       strings.Join(h.build(), " "),
		"python":      cmp.Or(h.Settings.Python, "off"),
		"accept":      h.wanted(),
		"port":        cmp.Or(h.Settings.Port, config.DefaultPort),
		"backend":     h.Settings.Backend,
		"slurm":       h.Settings.Slurm,
	})
	if err != nil {
		return bootReport{}, err
	}
	output, err := h.machine.run(ctx, func(s system) string {
		return s.boot(bootValues{
			Data: cmp.Or(
				h.Settings.DataDirectory,
				"~/.snail",
			),
			Blender:    h.Settings.Blender,
			Archive:    addon.Digest() + ".zip",
			Order:      base64.StdEncoding.EncodeToString(order),
			Start:      why == setUpIfNeeded,
			UnlessDown: isWatching(ctx),
		})
	})
	if err != nil {
		return bootReport{}, err
	}
	report, ok := parseBoot(output.Stdout)
	if !ok {
		return report, bridge.Errorf(bridge.Unavailable, "Blender did not start on %s (exit status %d): %s", h.Settings.Name, output.Status, lastWords(output)).
			WithHint("check that `blender --background` runs there, or point this host's `blender` in hosts.yaml at one that does")
	}
	return report, nil
}

// parseBoot finds the report among whatever login scripts and Blender printed.
func parseBoot(stdout []byte) (report bootReport, ok bool) {
	for line := range bytes.Lines(stdout) {
		text, ours := strings.CutPrefix(strings.TrimRight(string(line), "\r\n"), "SNAIL ")
		word, rest, _ := strings.Cut(text, " ")
		switch {
		case !ours:
		case word == "no-blender" || word == "stopped" || word == "missing":
			return bootReport{noBlender: word == "no-blender", stopped: word == "stopped", missing: rest}, true
		case json.Unmarshal([]byte(text), &report) == nil:
			return report, true
		}
	}
	return bootReport{}, false
}

func lastWords(output tunnel.Output) string {
	words := strings.Join(strings.Fields(string(output.Stdout)+" "+string(output.Stderr)), " ")
	return cmp.Or(strings.ToValidUTF8(words[max(0, len(words)-400):], ""), "it printed nothing")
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
