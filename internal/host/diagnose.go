package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"snail/addon"
	"snail/bridge"
	"snail/internal/config"
	"snail/tunnel"
)

// The states of a [Check].
const (
	Good    = "ok"
	Warning = "warning"
	Broken  = "broken"
	// Unknown is that of a link behind a broken one.
	Unknown = "unknown"
)

// chain is what a call depends on, in order.
var chain = []string{
	"config", "ssh", "service", "token", "add-on", "blender", "main thread", "gpus", "disk", "project", "twin",
}

const lowDisk = 1 << 30

// A Check is one link of the chain.
type Check struct {
	Name   string      `json:"name"`
	State  string      `json:"state"`
	Detail string      `json:"detail,omitempty"`
	Type   bridge.Type `json:"type,omitempty"`
	Fix    bridge.Hint `json:"fix,omitzero"`
}

// A Report leads with the first broken link, if there is one.
type Report struct {
	OK      bool           `json:"ok"`
	Summary string         `json:"summary"`
	Problem *Check         `json:"problem,omitempty"`
	Checks  []Check        `json:"checks"`
	Host    config.Host    `json:"host"`
	Agent   string         `json:"agent"`
	Tunnel  *tunnel.Status `json:"tunnel,omitempty"`
	*Status
	GPUs []GPU `json:"gpus"`
}

// Status is the service's answer to ping.
type Status struct {
	Service struct {
		Build      string   `json:"build"`
		Protocol   int      `json:"protocol"`
		Commands   []string `json:"commands,omitempty"`
		PID        int      `json:"pid"`
		Port       int      `json:"port"`
		WantedPort int      `json:"wanted_port"`
		UptimeS    int      `json:"uptime_s"`
		Clients    int      `json:"clients"`
		Python     string   `json:"python"`
		Running    []string `json:"running"`
	} `json:"service"`
	Machine struct {
		Name          string `json:"name"`
		System        string `json:"system"`
		CPUs          int    `json:"cpus"`
		DataDirectory string `json:"data_directory"`
		FreeBytes     uint64 `json:"free_bytes"`
		// Exposed says that the data directory is on a volume which cannot keep other accounts out.
		Exposed bool `json:"exposed"`
	} `json:"machine"`
	// Blender is the one that this user's commands go to, among Blenders.
	Blender  Blender   `json:"blender"`
	Blenders []Blender `json:"blenders"`
	Twin     struct {
		Path   string `json:"path"`
		Exists bool   `json:"exists"`
	} `json:"twin"`
	Traffic struct {
		Commands map[string]struct {
			Calls    int     `json:"calls"`
			Failures int     `json:"failures"`
			MeanMs   float64 `json:"mean_ms"`
		} `json:"commands"`
		Failures    map[string]int `json:"failures"`
		Clients     map[string]int `json:"clients"`
		LastFailure *struct {
			Command string      `json:"command"`
			Type    bridge.Type `json:"type"`
			Message string      `json:"message"`
		} `json:"last_failure,omitempty"`
	} `json:"traffic"`
}

// Blender is the state of the headless Blender, or of one with a window.
type Blender struct {
	Name    string `json:"name"`
	Path    string `json:"path"`
	Version string `json:"version"`
	// State is stopped, starting, idle, busy, stalled or dead.
	State       string   `json:"state"`
	Activity    string   `json:"activity,omitempty"`
	ForS        float64  `json:"for_s,omitempty"`
	Waiting     int      `json:"waiting"`
	PID         int      `json:"pid,omitempty"`
	File        string   `json:"file"`
	Unsaved     bool     `json:"unsaved"`
	Restarts    int      `json:"restarts"`
	LastRestart *Restart `json:"last_restart,omitempty"`
}

// A Restart is how the headless Blender last ended, and what it came back with.
type Restart struct {
	// Cause is empty if it stopped with the service.
	Cause       string `json:"cause,omitempty"`
	During      string `json:"during,omitempty"`
	ExitStatus  *int   `json:"exit_status,omitempty"`
	CrashReport string `json:"crash_report,omitempty"`
	// Lost counts the lost edits by command.
	Lost      map[string]int  `json:"lost,omitzero"`
	Recovered json.RawMessage `json:"recovered,omitempty"`
	At        int64           `json:"at,omitempty"`
}

// GPU is a device that Cycles can render on.
type GPU struct {
	Name    string `json:"name"`
	Backend string `json:"backend"`
}

// Diagnose walks the chain from the settings to the twin, setting up and starting whatever is not there yet.
func (h *Host) Diagnose(ctx context.Context) *Report {
	r := &Report{Host: h.Settings, Agent: h.Agent, GPUs: []GPU{}}
	r.pass("config", "%s", cmp.Or(h.config.HostsFile, "no hosts.yaml"))
	if h.checkLink(ctx, r) {
		h.checkBlender(ctx, r)
		h.checkFolders(r)
		r.Service.Commands = nil
	}
	r.Tunnel = h.Tunnel()
	return r.conclude()
}

// Misconfigured is the report for settings that cannot be used.
func Misconfigured(err error) *Report {
	r := &Report{GPUs: []GPU{}}
	r.fail("config", err)
	return r.conclude()
}

func (r *Report) pass(name, format string, args ...any) {
	r.Checks = append(r.Checks, Check{Name: name, State: Good, Detail: fmt.Sprintf(format, args...)})
}

func (r *Report) warn(name string, fix bridge.Hint, format string, args ...any) {
	r.Checks = append(r.Checks, Check{Name: name, State: Warning, Detail: fmt.Sprintf(format, args...), Fix: fix})
}

func (r *Report) fail(name string, err error) {
	cause := bridge.Explain(err)
	check := Check{Name: name, State: Broken, Detail: cause.Message, Type: cause.Type, Fix: cause.Hint}
	r.Checks = append(r.Checks, check)
}

func (r *Report) conclude() *Report {
	found := r.Checks
	r.Checks = nil
	for _, name := range chain {
		check := Check{Name: name, State: Unknown}
		if i := slices.IndexFunc(found, func(c Check) bool { return c.Name == name }); i >= 0 {
			check = found[i]
		}
		r.Checks = append(r.Checks, check)
		if check.State == Broken && r.Problem == nil {
			r.Problem, r.Summary = &check, fmt.Sprintf("%s is broken: %s", name, check.Detail)
		}
	}
	r.OK = r.Problem == nil
	if r.OK {
		r.Summary = fmt.Sprintf("%s is ready: Blender %s, %s", r.Host.Name, r.Blender.Version, r.Blender.State)
	}
	return r
}

// Err is the first broken link as an error, or nil.
func (r *Report) Err() error {
	if r.Problem == nil {
		return nil
	}
	return bridge.Errorf(r.Problem.Type, "%s", r.Problem.Detail).WithHint("%s", r.Problem.Fix)
}

func (h *Host) ping(ctx context.Context, r *Report) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var status Status
	err := h.Call(ctx, "ping", nil, &status)
	if err == nil {
		r.Status = &status
	}
	return err
}

// checkLink covers everything up to the add-on, and reports whether the service answered.
func (h *Host) checkLink(ctx context.Context, r *Report) bool {
	if err := h.Login(ctx, 10*time.Second); err != nil {
		r.fail("ssh", err)
		return false
	}
	err := h.ping(ctx, r)
	switch link := h.Tunnel(); {
	case link == nil:
		r.pass("ssh", "not used")
	case link.State != tunnel.Up:
		lost := bridge.Errorf(bridge.Unavailable, "the link to %s was lost: %s", h.Settings.Name, h.linkTrouble())
		r.fail("ssh", lost.WithHint("check the network; snail keeps redialling"))
		return false
	default:
		r.pass("ssh", "%s, round trip %.0f ms", h.Settings.SSH, link.RTTMs)
	}
	switch {
	case bridge.Is(err, bridge.Unauthorized):
		r.pass("service", "something answers")
		r.fail("token", err)
	case bridge.Is(err, bridge.NotFound):
		r.fail("blender", err)
	case err != nil:
		r.fail("service", err)
	default:
		h.checkService(ctx, r)
	}
	return err == nil
}

func (h *Host) checkService(ctx context.Context, r *Report) {
	s := r.Service
	up := time.Duration(s.UptimeS) * time.Second
	where := fmt.Sprintf("process %d on %s (%s), port %d, up %s", s.PID, r.Machine.Name, r.Machine.System, s.Port, up)
	if s.Port != s.WantedPort {
		where += fmt.Sprintf("; port %d was taken, which does no harm", s.WantedPort)
	}
	if risk := cmp.Or(h.RecheckLogout(ctx), h.LogoutRisk()); risk != nil {
		r.warn("service", bridge.Explain(risk).Hint, "%s; %s", where, risk)
	} else {
		r.pass("service", "%s", where)
	}
	if r.Machine.Exposed {
		fix := bridge.Hintf("if others log in there, set this host's `data_directory` to a folder on another disk")
		r.warn("token", fix, "it is kept in /tmp, since other accounts can get into %s", r.Machine.DataDirectory)
	} else {
		r.pass("token", "both sides have proved that they know it")
	}
	var lacks []string
	for _, command := range addon.Catalog() {
		if !slices.Contains(s.Commands, command.Name) {
			lacks = append(lacks, command.Name)
		}
	}
	update := bridge.Hintf("restart this snail to update it, and use one version of snail with this host")
	switch {
	case len(lacks) > 0:
		err := bridge.Errorf(bridge.UnknownCommand, "build %s lacks %s", s.Build, strings.Join(lacks, ", "))
		r.fail("add-on", err.WithHint("%s", update))
	case !strings.HasPrefix(s.Build, addon.Digest()):
		r.warn("add-on", update, "build %s is not this snail's (%s), but has all its commands", s.Build, addon.Digest())
	default:
		r.pass("add-on", "build %s, protocol %d, %d commands", s.Build, s.Protocol, len(s.Commands))
	}
}

var restartHint = bridge.Hintf("%s restarts it from its recovery copy", bridge.Command("call", "restart_blender"))

func (h *Host) checkBlender(ctx context.Context, r *Report) {
	var info struct {
		GPUs []GPU
		// Unusable is set if Cycles has no GPU though the system has a card.
		Unusable *struct{ Cause, Remedy string }
	}
	var err error
	answered := false
	if state := r.Blender.State; state != "busy" && state != "stalled" {
		limit := 30 * time.Second
		if state == "idle" {
			limit = 3 * time.Second
		}
		probe, cancel := context.WithTimeout(ctx, limit)
		err = h.Call(probe, "blender_info", nil, &info)
		cancel()
		answered, err = err == nil, errors.Join(err, h.ping(ctx, r))
	}
	b := r.Blender
	if !answered && b.State != "busy" && b.State != "stalled" && b.State != "starting" {
		r.fail("blender", fmt.Errorf("it is %s: %w", b.State, err))
		return
	}
	r.describeBlender()
	switch {
	case answered:
		r.pass("main thread", "free")
		r.GPUs = append(r.GPUs, info.GPUs...)
		if card := info.Unusable; card != nil {
			r.warn("gpus", bridge.Hintf("%s", card.Remedy), "%s: %s", describeGPUs(r.GPUs), card.Cause)
		} else {
			r.pass("gpus", "%s", describeGPUs(r.GPUs))
		}
	case b.State == "stalled":
		err := bridge.Errorf(
			bridge.Timeout,
			"stalled: nothing is running, yet it has taken no command for %.0f s",
			b.ForS,
		)
		r.fail("main thread", err.WithHint("%s", restartHint))
	default:
		fix, activity := bridge.Hintf("wait; if it has run away, %s", restartHint), cmp.Or(b.Activity, "starting")
		r.warn("main thread", fix, "busy with %s for %.0f s, %d waiting", activity, b.ForS, b.Waiting)
	}
}

// describeBlender reports a Blender that runs, with whatever its user should know about it.
func (r *Report) describeBlender() {
	b := r.Blender
	detail := fmt.Sprintf("%s at %s, process %d, %s", b.Version, b.Path, b.PID, cmp.Or(b.File, "no file"))
	if b.Unsaved {
		detail += " with unsaved edits"
	}
	var fix bridge.Hint
	if b.Restarts > 0 && b.LastRestart != nil {
		cause := cmp.Or(b.LastRestart.Cause, "stopped with the service")
		detail += fmt.Sprintf("; restarted %d times, last because it %s", b.Restarts, cause)
		fix = bridge.Hintf("check that the scene has your latest edits")
	}
	if tested := newestTested(); Series(b.Version) > Series(tested) {
		detail += fmt.Sprintf("; it is newer than %s, the last Blender that this snail was tested with", tested)
		if !fix.IsZero() {
			fix = bridge.Hintf("%s; ", fix)
		}
		install := bridge.Command("up").With(bridge.Option("blender", tested))
		fix = bridge.Hintf("%sif a result looks wrong, update snail or run %s", fix, install)
	}
	if fix.IsZero() {
		r.pass("blender", "%s", detail)
	} else {
		r.warn("blender", fix, "%s", detail)
	}
}

func describeGPUs(gpus []GPU) string {
	var names []string
	for _, gpu := range gpus {
		names = append(names, fmt.Sprintf("%s (%s)", gpu.Name, gpu.Backend))
	}
	return cmp.Or(strings.Join(names, ", "), "none; Cycles renders on the CPU")
}

func (h *Host) checkFolders(r *Report) {
	room := fmt.Sprintf("%s free in %s", humanize.Bytes(r.Machine.FreeBytes), r.Machine.DataDirectory)
	switch free := r.Machine.FreeBytes; {
	case free < lowDisk/100:
		r.fail("disk", bridge.Errorf(bridge.DiskFull, "%s", room))
	case free < lowDisk:
		r.warn("disk", bridge.Hintf("%s shows what takes the room", bridge.Command("storage")), "%s", room)
	case h.knownEndpoint().Temporary:
		fix := bridge.Hintf("fetch your frames and pull your files before you stop it; " +
			"without a `data_directory`, snail uses /workspace from then on")
		r.warn("disk", fix, "%s, which is cleared when the pod stops", room)
	default:
		r.pass("disk", "%s", room)
	}
	if h.config.NoProject {
		r.pass("project", "none, as the server is reached over HTTP")
		r.pass("twin", "relative paths start in %s", r.Twin.Path)
		return
	}
	project, err := h.project()
	if err != nil {
		r.warn("project", bridge.Explain(err).Hint, "%s", err)
		return
	}
	r.pass("project", "%s", project.Folder)
	if r.Twin.Exists {
		r.pass("twin", "%s", r.Twin.Path)
	} else {
		r.pass("twin", "%s, once something is pushed", r.Twin.Path)
	}
}
