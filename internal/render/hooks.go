package render

import (
	"cmp"
	"fmt"
	"slices"

	"snail/bridge"
	"snail/internal/host"
)

// A Hook is one thing that a host does by itself after a job.
type Hook struct {
	Host string `json:"host"`
	// Name is its setting in hosts.yaml: notify, on_finish or power_off.
	Name string `json:"name"`
	// State is waiting, done, failed or called_off.
	State string `json:"state"`
	// Detail is what it waits for, or why it failed or was called off.
	Detail string `json:"detail,omitempty"`
}

// String is a sentence about it.
func (k Hook) String() string {
	switch k.Name + " " + k.State {
	case "notify waiting":
		if k.Detail == "" {
			return k.Host + " is posting the notice"
		}
		return fmt.Sprintf("%s will try to post the notice again: %s", k.Host, k.Detail)
	case "notify done":
		return k.Host + " has posted the notice"
	case "on_finish waiting":
		return k.Host + " is running on_finish"
	case "on_finish done":
		return k.Host + " has run on_finish"
	case "power_off waiting":
		if k.Detail == "" {
			return k.Host + " is about to power off"
		}
		return fmt.Sprintf("%s will power off, and waits for %s", k.Host, k.Detail)
	case "power_off done":
		return k.Host + " has run power_off"
	case "power_off silent":
		return k.Host + " was asked to power off, and no longer answers"
	}
	if k.State == "called_off" {
		return fmt.Sprintf("%s was called off on %s: %s", k.Name, k.Host, k.Detail)
	}
	return fmt.Sprintf("%s failed on %s: %s", k.Name, k.Host, k.Detail)
}

// PowerOffs returns, once for each host, what some jobs say of a power-off that is to come or has just been.
func PowerOffs(jobs ...Status) (hooks []Hook) {
	for _, s := range jobs {
		for _, k := range s.Hooks {
			isNews := k.State == "waiting" || k.State == "silent" || k.State == "failed"
			known := slices.ContainsFunc(hooks, func(other Hook) bool { return other.Host == k.Host })
			if k.Name == "power_off" && isNews && !known {
				hooks = append(hooks, k)
			}
		}
	}
	return hooks
}

// hooks is what a host has said of its hooks. Of one that is off, only what had already happened is still true.
func (p *part) hooks() (hooks []Hook) {
	for _, k := range cmp.Or(p.report, &report{}).Hooks {
		k.Host = p.name()
		if k.Name == "power_off" && k.State == "waiting" && p.trouble != nil {
			k.Detail = cmp.Or(k.Detail, "nothing") + ", as last heard"
		}
		outdated := p.off && (k.State == "waiting" || k.Name == "power_off")
		if !outdated && !slices.Contains(hooks, k) {
			hooks = append(hooks, k)
		}
	}
	if p.off {
		hooks = append(hooks, Hook{Host: p.name(), Name: "power_off", State: "silent"})
	}
	return hooks
}

// checkPowerOff refuses a job that asks for what a host cannot do.
func (s *submission) checkPowerOff(hosts []*host.Host) error {
	if s.Options.PowerOff == "" {
		return nil
	}
	if !s.Trusted {
		return bridge.Errorf(bridge.Forbidden, "only the user can have a host powered off").
			WithHint("leave power_off out; the user can ask for it on snail's command line")
	}
	for _, h := range hosts {
		hooks, err := h.Hooks()
		if err != nil {
			return err
		}
		if hooks.PowerOff == "" {
			return bridge.Errorf(bridge.BadConfig, "%s has no power_off command", h.Settings.Name).
				WithHint("give that host one in hosts.yaml, such as `power_off: sudo poweroff`, or ask for no power-off")
		}
	}
	return nil
}

// completeEnding adds what the hosts of a shared job need to announce its end, unless one has been told already.
func (v *view) completeEnding(rendered int) {
	end := *v.ending
	end.Rendered = rendered
	for _, p := range slices.Backward(v.parts) {
		switch r := p.report; {
		case r == nil:
		case r.Ending != nil:
			v.ending = r.Ending
			return
		case r.Notifies && p.trouble == nil && !p.off:
			end.Notifier = r.Part + 1
		}
	}
	v.ending = &end
}
