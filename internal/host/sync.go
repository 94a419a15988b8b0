package host

import (
	"context"
	"path"
	"regexp"
	"strings"

	"snail/bridge"
	"snail/internal/ledger"
	"snail/transfer"
)

// Transfer returns a transfer between the project and its twin on this host, for the caller to narrow and run on [Host.Streams].
// Unless it is only a dry run, the project is a known one from then on.
func (h *Host) Transfer(dryRun bool) (transfer.Spec, error) {
	project, err := h.project()
	if err == nil && !dryRun {
		err = h.config.Remember(project, h.notice)
	}
	if err != nil {
		return transfer.Spec{}, err
	}
	return transfer.Spec{
		Folder:    project.Folder,
		Far:       transfer.Place{Host: h.Settings.Name, Agent: h.Agent, Project: &project.Project},
		Record:    h.config.State("sync", project.ID+"-"+h.Key()),
		Bases:     h.config.State("bases"),
		Private:   []string{h.config.DataDirectory},
		DryRun:    dryRun,
		Notice:    h.noticeText,
		WatchFar:  h.watchForWipes,
		Arbitrate: arbiter{h, ledger.Open(h.config.State("ledger")), project.Folder, dryRun}.arbitrate,
	}, nil
}

// Aim points a job at remote, and returns remote's name in the folder that the job then has on the host.
// A relative path is in the twin. One that is absolute, or starts with // for the open file's folder,
// may be anywhere in the data directory's areas, since that is how commands name what they wrote.
func (h *Host) Aim(ctx context.Context, job *transfer.Spec, remote string) (string, error) {
	remote = strings.ReplaceAll(remote, `\`, "/")
	if !path.IsAbs(remote) && !driveLetter.MatchString(remote) {
		if path.Clean(remote) == "." {
			return "", nil
		}
		return path.Clean(remote), nil
	}
	var status Status
	if err := h.Call(ctx, "ping", nil, &status); err != nil {
		return "", err
	}
	slashes := func(native string) string { return strings.ReplaceAll(native, `\`, "/") }
	if relative, ok := strings.CutPrefix(remote, "//"); ok {
		if status.Blender.File == "" {
			return "", bridge.Errorf(bridge.BadRequest, "%s is relative to the open file, which was never saved", remote).
				WithHint("give a path relative to the project")
		}
		remote = path.Join(path.Dir(slashes(status.Blender.File)), relative)
	}
	if name, ok := below(slashes(status.Twin.Path), remote); ok {
		return name, nil
	}
	for _, area := range []string{"files", "jobs", "batches", "snapshots"} {
		if name, ok := below(slashes(status.Machine.DataDirectory)+"/"+area, remote); ok {
			job.Far.Project, job.Far.Area, job.Record = nil, area, job.Record+"-"+area
			return name, nil
		}
	}
	return "", bridge.Errorf(bridge.BadRequest, "%s is outside the data directory of %s", remote, h.Settings.Name).
		WithHint("give a path relative to the project")
}

var driveLetter = regexp.MustCompile(`^[A-Za-z]:/`)

// below returns what is left of name inside folder.
func below(folder, name string) (string, bool) {
	rest, ok := strings.CutPrefix(path.Clean(name)+"/", path.Clean(folder)+"/")
	return strings.TrimSuffix(rest, "/"), ok
}
