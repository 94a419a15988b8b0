package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/environment"
	"snail/internal/host"
)

func (a *app) upCommand() *cobra.Command {
	var version, mirror string
	cmd := &cobra.Command{
		Use:        "up [HOST]",
		Short:      "Set a host up, and report its Blender and GPUs",
		Long:       "Every command sets a host up when it has to; up only does it ahead of time.",
		Example:    "  snail up gpu1\n  snail up gpu1 --blender 4.5\n  snail up artist@203.0.113.7:2222 --accept-host-key SHA256:...",
		SuggestFor: []string{"init", "setup", "start", "connect"},
		Args:       atMostOne,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withHost(args, func(f *farm, h *host.Host) error {
				a.rememberAgent(f.Config)
				if cmd.Flags().Changed("blender") {
					if err := h.InstallBlender(cmd.Context(), version, mirror); err != nil {
						return err
					}
				}
				if err := h.Call(cmd.Context(), "ping", nil, nil); err != nil {
					return err
				}
				report := h.Diagnose(cmd.Context())
				if !report.OK {
					return report.Err()
				}
				return a.out.result(report, func(w io.Writer) { writeReady(w, report, a.out.wording) })
			})
		},
	}
	cmd.Flags().
		StringVar(&version, "blender", "", "first install this official `version`, such as 4.5 or 4.5.3 (Linux)")
	cmd.Flags().StringVar(&mirror, "mirror", host.OfficialMirror, "the `URL` that Blender's releases are under")
	cmd.Flags().BoolVar(&a.flags.NewHostKey, "new-host-key", false,
		"if the host's key has changed, show the new one and ask whether to record it")
	return cmd
}

func writeReady(w io.Writer, r *host.Report, word bridge.Wording) {
	fmt.Fprintln(w, r.Summary)
	for _, check := range r.Checks {
		isUsual := slices.Contains([]string{"service", "blender", "gpus", "disk"}, check.Name)
		if (isUsual && check.State != host.Unknown) || (check.Name == "token" && check.State == host.Warning) {
			fmt.Fprintf(w, "  %s\t%s\n", check.Name, check.Detail)
			if check.State == host.Warning {
				fmt.Fprintf(w, "  \t%s\n", word(check.Fix))
			}
		}
	}
}

type downResult struct {
	Host       string `json:"host"`
	WasRunning bool   `json:"was_running"`
}

// rememberAgent tells MCP servers where this terminal's ssh agent is.
func (a *app) rememberAgent(c *config.Config) {
	if err := environment.RememberAgent(c); err != nil {
		a.out.notice("MCP servers will not know of this terminal's ssh agent: " + err.Error())
	}
}

func (a *app) downCommand() *cobra.Command {
	var discard, force bool
	cmd := &cobra.Command{
		Use:     "down [HOST]",
		Short:   "Stop the service and its Blender; refused while jobs run, frames are not home or edits are unsaved",
		Example: "  snail down gpu1\n  snail down gpu1 --discard",
		Args:    atMostOne,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withHost(args, func(f *farm, h *host.Host) error {
				wasRunning, err := h.Down(cmd.Context(), discard, func() error {
					if force {
						return nil
					}
					return f.RequireAllHome(cmd.Context(), h)
				})
				if err != nil {
					return err
				}
				result, state := downResult{h.Settings.Name, wasRunning}, "was not running"
				if wasRunning {
					state = "is down"
				}
				return a.out.result(result, func(w io.Writer) { fmt.Fprintln(w, result.Host, state) })
			})
		},
	}
	cmd.Flags().BoolVar(&discard, "discard", false, "drop unsaved edits")
	cmd.Flags().BoolVar(&force, "force", false, "stop it although it has frames that this machine does not")
	return cmd
}

func (a *app) diagnoseCommand() *cobra.Command {
	return &cobra.Command{
		Use:        "diagnose [HOST]",
		Short:      "Check the settings, SSH, Blender and the project, and name the first fault and its fix",
		SuggestFor: []string{"doctor", "check", "status"},
		Example:    "  snail diagnose gpu1\n  snail diagnose --json",
		Args:       atMostOne,
		RunE: func(cmd *cobra.Command, args []string) error {
			var report *host.Report
			err := a.withHost(args, func(_ *farm, h *host.Host) error {
				report = h.Diagnose(cmd.Context())
				return nil
			})
			if bridge.Is(err, bridge.BadConfig) {
				report = host.Misconfigured(err)
			} else if err != nil {
				return err
			}
			err = a.out.result(report, func(w io.Writer) { writeReport(w, report, a.out.wording) })
			return cmp.Or(err, report.Err())
		},
	}
}

func writeReport(w io.Writer, r *host.Report, word bridge.Wording) {
	fmt.Fprintln(w, r.Summary)
	if r.Problem != nil {
		fmt.Fprintln(w, "fix:", word(r.Problem.Fix))
	}
	fmt.Fprintln(w)
	for _, check := range r.Checks {
		fmt.Fprintf(w, "%s\t%s\t%s\n", check.Name, check.State, check.Detail)
		if check.State == host.Warning {
			fmt.Fprintf(w, "\t\t%s\n", word(check.Fix))
		}
	}
	if r.Status == nil {
		return
	}
	calls := map[string]int{}
	for name, figures := range r.Traffic.Commands {
		calls[name] = figures.Calls
	}
	fmt.Fprintf(w, "\ncommands\t%s\n", tally(calls))
	fmt.Fprintf(w, "failures\t%s\n", tally(r.Traffic.Failures))
	fmt.Fprintf(w, "clients\t%s\n", tally(r.Traffic.Clients))
}

// tally lists counts, largest first.
func tally(counts map[string]int) string {
	names := slices.Sorted(maps.Keys(counts))
	slices.SortStableFunc(names, func(a, b string) int { return counts[b] - counts[a] })
	for i, name := range names {
		names[i] = fmt.Sprintf("%s %d", name, counts[name])
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

func (a *app) hostsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "hosts",
		Short:   "List the configured and recently used machines, and their state",
		Long:    "The host that commands go to by default has a star. Nothing is set up or started.",
		Example: "  snail hosts",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := a.config()
			if err != nil {
				return err
			}
			summaries := host.Survey(cmd.Context(), c, host.Used(c)...)
			return a.out.result(summaries, func(w io.Writer) {
				fmt.Fprintln(w, "HOST\tSSH\tSTATE\tDETAIL")
				for _, s := range summaries {
					name := s.Name
					if s.Default {
						name += " *"
					}
					fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", name, cmp.Or(s.SSH, "-"), s.State, describeHost(s))
				}
			})
		},
	}
}

// describeHost says what a host is doing. Whether its headless Blender has been started yet is of no interest here.
func describeHost(s host.Summary) string {
	if s.Error != nil {
		return s.Error.Message
	}
	if len(s.Blenders) == 0 {
		return "the next command starts it"
	}
	var doing []string
	for i, b := range s.Blenders {
		scene := "a new scene"
		if b.File != "" {
			scene = path.Base(strings.ReplaceAll(b.File, `\`, "/"))
		}
		if b.Unsaved {
			scene += " with unsaved edits"
		}
		if i > 0 {
			doing = append(doing, fmt.Sprintf("has %s in the window %q", scene, b.Name))
		} else if b.File != "" || b.Unsaved {
			doing = append(doing, "has "+scene)
		}
		switch b.State {
		case "busy":
			doing = append(doing, "is busy with "+b.Activity)
		case "stalled":
			doing = append(doing, "does not answer")
		}
	}
	for _, work := range s.Running {
		doing = append(doing, "works on "+work)
	}
	return fmt.Sprintf("Blender %s %s", s.Blenders[0].Version, cmp.Or(strings.Join(doing, ", "), "is ready"))
}
