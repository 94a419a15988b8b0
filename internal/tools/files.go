package tools

import (
	"cmp"
	"context"
	"path"
	"strings"

	"snail/addon"
	"snail/bridge"
	"snail/transfer"
)

type copyOptions struct {
	Overwrite  bool `json:"overwrite,omitempty" jsonschema:"Also replace files that changed at the destination since the last sync."`
	Delete     bool `json:"delete,omitempty" jsonschema:"Delete synced files that the source no longer has."`
	DeleteMost bool `json:"delete_most,omitempty" jsonschema:"Let delete remove more than half of the project. Ask the user first."`
	DryRun     bool `json:"dry_run,omitempty" jsonschema:"Only say what would happen."`
}

type uploadParams struct {
	LocalPath  string `json:"local_path,omitempty" jsonschema:"A file or folder in the project on the user's machine. Without it, the whole project."`
	RemotePath string `json:"remote_path,omitempty" jsonschema:"Where it goes on the host, if not to the same place in the project. End it with / to put it inside that folder."`
	copyOptions
}

type downloadParams struct {
	RemotePath string `json:"remote_path,omitempty" jsonschema:"A file or folder on the host: relative to the project, or as a tool returned it. Without it, the whole project."`
	LocalPath  string `json:"local_path,omitempty" jsonschema:"Where it goes in the project on the user's machine, if not to the same place. End it with / to put it inside that folder."`
	copyOptions
}

func fileTools() []*tool {
	return []*tool{
		declare(addon.Command{
			Name:    "upload",
			Skill:   baseSkill,
			Effect:  "destructive",
			Outside: true,
			Description: "Send a file or folder from the user's project to Blender's machine, verified, so that tools can use it by the same relative path.\n" +
				"Only what changed is sent. A file that changed there is kept: in changed_at_destination, or as a Conflict if both copies changed.",
		}, func(ctx context.Context, c *Client, p uploadParams) (answer, error) {
			return c.copyFiles(ctx, true, p.LocalPath, p.RemotePath, p.copyOptions)
		}),
		declare(addon.Command{
			Name:    "download",
			Skill:   baseSkill,
			Effect:  "destructive",
			Outside: true,
			Description: "Bring a file or folder, such as a render or a saved .blend, from Blender's machine into the user's project, verified.\n" +
				"Only what changed is fetched. A file that the user changed is kept: in changed_at_destination, or as a Conflict if both copies changed.",
		}, func(ctx context.Context, c *Client, p downloadParams) (answer, error) {
			return c.copyFiles(ctx, false, p.LocalPath, p.RemotePath, p.copyOptions)
		}),
	}
}

func (c *Client) copyFiles(ctx context.Context, push bool, local, remote string, options copyOptions) (answer, error) {
	h := c.host()
	job, err := h.Transfer(options.DryRun)
	if err != nil {
		return answer{}, err
	}
	project, _ := h.Project() // Transfer has found it.
	near, err := project.Relative(local, project.Folder)
	if err != nil {
		return answer{}, bridge.Explain(err).
			WithHint("tools reach only the project on the user's machine: use a path in it, or have the file copied into it")
	}
	far, err := h.Aim(ctx, &job, cmp.Or(remote, "./"+near))
	if err != nil {
		return answer{}, err
	}
	intoFolder := func(destination string) bool { return strings.HasSuffix(destination, "/") }
	switch {
	case push && intoFolder(remote) && !intoFolder(local):
		far = path.Join(far, path.Base(near))
	case !push && local == "" && job.Far.Area == "":
		near = far
	case !push && (local == "" || (intoFolder(local) && !intoFolder(remote))):
		near = path.Join(near, path.Base(far))
	}
	job.Paths = []transfer.Path{{Near: near, Far: far}}
	job.Overwrite, job.Delete, job.DeleteMost = options.Overwrite, options.Delete, options.DeleteMost
	job.Progress = func(done, total int64) { report(ctx, progress{float64(done), float64(total), "bytes"}) }
	move := transfer.Pull
	if push {
		move = transfer.Push
	}
	summary, err := move(ctx, h.Streams, job)
	if err != nil && summary != nil && len(summary.Copied)+len(summary.Deleted)+len(summary.Failed) > 0 {
		cause := bridge.Explain(err)
		cause.Details = map[string]any{"summary": summary}
		return answer{}, cause
	}
	return answer{value: struct {
		LocalPath  string `json:"local_path"`
		RemotePath string `json:"remote_path"`
		*transfer.Summary
	}{path.Join(project.Folder, near), far, summary}}, err
}
