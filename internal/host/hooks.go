package host

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"

	"snail/bridge"
	"snail/internal/config"
)

// The hooks do not travel with the service's other settings: those stand in its command line, where every account on
// the host can read them, and the last laptop to connect would decide them for all.

const hooksVersion = 1

// Hooks are a host's hooks as it is told them.
type Hooks struct {
	// Owner names their entry in this machine's hosts.yaml. A job follows the hooks of the owner that queued it.
	Owner string `json:"owner"`
	config.Hooks
}

// hooksRecord is what a host was last told.
type hooksRecord struct {
	// Owner is stored because it is made of this machine's name, which some systems change with the network.
	Owner string `json:"owner"`
	// Digest is empty for no hooks.
	Digest string `json:"digest"`
}

func (k Hooks) record() hooksRecord {
	if k.Hooks == (config.Hooks{}) {
		return hooksRecord{Owner: k.Owner}
	}
	return hooksRecord{k.Owner, shortHash(k.Notify, k.OnFinish, k.PowerOff)}
}

func shortHash(parts ...string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func (h *Host) hooksEntry() string {
	return shortHash(h.Key(), h.config.HostsPath(), strings.ToLower(h.Settings.Name))
}

func (h *Host) hooksFile() string { return h.config.State("hooks", h.hooksEntry()+".json") }

// readHooks returns the hooks that hosts.yaml has now, and whether those are what the host was last told.
func (h *Host) readHooks() (hooks Hooks, told bool, err error) {
	machine, _ := os.Hostname()
	last := hooksRecord{Owner: shortHash(machine, h.hooksEntry())}
	if err := config.ReadState(h.hooksFile(), hooksVersion, &last); err != nil {
		return hooks, false, err
	}
	hooks.Owner = last.Owner
	hooks.Hooks, err = h.config.CurrentHooks(h.Settings)
	return hooks, hooks.record() == last, err
}

// Hooks returns what is to be sent with a job.
func (h *Host) Hooks() (Hooks, error) {
	hooks, told, err := h.readHooks()
	if err != nil || told {
		return hooks, err
	}
	// They may or may not arrive, so the next connection tells the host again, whatever hosts.yaml has by then.
	return hooks, config.WriteState(h.hooksFile(), hooksVersion, hooksRecord{hooks.Owner, "unknown"})
}

// updateHooks tells the service of a change in hosts.yaml. If that fails, the next connection tries again.
func (h *Host) updateHooks(ctx context.Context, conn *bridge.Conn) {
	hooks, told, err := h.readHooks()
	if err != nil || told {
		return
	}
	if _, err := conn.Call(ctx, bridge.Request{Command: "set_hooks", Params: hooks, Agent: h.Agent}); err == nil {
		_ = config.WriteState(h.hooksFile(), hooksVersion, hooks.record())
	}
}
