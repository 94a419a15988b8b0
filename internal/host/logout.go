package host

import (
	"context"

	"snail/bridge"
)

// logoutCauses has what logout.sh reports as the reason why the service will not outlive the login.
var logoutCauses = map[string]string{
	"snap":    "its Blender is a Snap, and your account may not turn on lingering",
	"flatpak": "its Blender is a Flatpak, and your account may not turn on lingering",
	"logind":  "it has KillUserProcesses on, and your account may not turn on lingering",
	"session": "it has KillUserProcesses on, and your account has no service manager there",
}

// LogoutRisk says why the host will end the service and its jobs when the account's last login closes, with the fix.
// It is nil if they outlive it, or once set-up has seen to that.
func (h *Host) LogoutRisk() error {
	e := h.lastEndpoint()
	if e.LogoutRisk == "" {
		return nil
	}
	err := bridge.Errorf(bridge.Unsupported, "%s stops rendering when snail's login ends: %s",
		h.Settings.Name, logoutCauses[e.LogoutRisk])
	switch e.LogoutRisk {
	case "session":
		return err.WithHint("have its administrator add your account to KillExcludeUsers in /etc/systemd/logind.conf")
	case "logind":
		return err.WithHint("run `sudo loginctl enable-linger $USER` there")
	}
	return err.WithHint("run `sudo loginctl enable-linger $USER` there, or install a plain Blender with %s",
		bridge.Command("up", h.Settings.Name).With(bridge.Option("blender", newestTested())))
}

// RecheckLogout looks again at a host that has a [Host.LogoutRisk], since the fix may have been made.
func (h *Host) RecheckLogout(ctx context.Context) error {
	if h.LogoutRisk() == nil {
		return nil
	}
	return h.explain(h.setUp(ctx, h.knownEndpoint(), setUpIfNeeded))
}
