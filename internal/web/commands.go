package web

import (
	"cmp"
	"context"
	_ "embed"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"snail/bridge"
	"snail/internal/host"
	"snail/internal/keys"
	"snail/internal/tools"
	"snail/internal/web/volume"
	"snail/transfer"
)

// The scripts have no comments, because an agent reads and retypes every word. Their arguments are the
// local path and the link, so no name is ever part of their text. They are POSIX sh.
var (
	//go:embed shell/common.sh
	commonScript string
	//go:embed shell/upload.sh
	uploadScript string
	//go:embed shell/download.sh
	downloadScript string
	// placeScript moves a downloaded folder's files to where they belong.
	//go:embed shell/place.sh
	placeScript string
)

// quote makes text one word in sh, bash, zsh and fish. fish reads backslashes inside quotes, so they go outside.
func quote(text string) string {
	return "'" + strings.NewReplacer("'", `'\''`, `\`, `'\\'`).Replace(text) + "'"
}

// linkCommands makes commands that move files for the holder of a key, who reaches the server at base.
type linkCommands struct {
	server *server
	key    keys.Key
	base   string
}

func (c linkCommands) command(ctx context.Context, h *host.Host, move tools.Move) (any, error) {
	local, remote, err := resolve(ctx, h, move)
	if err != nil {
		return nil, err
	}
	method, script, query := http.MethodGet, downloadScript, url.Values{}
	if h.Settings.Name != c.server.hosts.first().Settings.Name {
		query.Set("host", h.Settings.Name)
	}
	if move.Upload {
		method, script, err = http.MethodPut, uploadScript, permitUpload(c.key, remote, move.Overwrite)
		query.Set("overwrite", strconv.FormatBool(move.Overwrite))
	} else {
		err = checkDownload(ctx, h, remote)
	}
	if err != nil {
		return nil, err
	}
	link := c.base + c.server.link(c.key, method, "/raw/"+remote.String(), query)
	words := []string{"sh -c", quote(commonScript + script), "snail", quote(local), quote(link)}
	next := "run the command in your own shell, exactly as it is; files that exist are kept unless you asked for overwrite"
	if move.Upload {
		next += "; a folder goes without keys, secrets, .git and backups, and the command names them"
		words = append(words, quote(strings.Join(transfer.DefaultExclusions(), " ")))
	} else {
		words = append(words, strconv.FormatBool(move.Overwrite), quote(placeScript))
	}
	return map[string]string{
		"command": strings.Join(words, " "),
		"url":     link, "method": method, "local_path": local, "remote_path": remote.Name, "area": remote.Area,
		"expires": time.Now().Add(c.server.settings.LinkLife).UTC().Format(time.RFC3339), "next": next,
	}, nil
}

func checkDownload(ctx context.Context, h *host.Host, remote volume.Path) error {
	snapshot, err := volume.Volume{Host: h}.Snapshot(ctx, remote)
	if err != nil {
		return err
	}
	return snapshot.CheckSize()
}

// resolve gives a destination that is missing, or ends with a slash, the name of the source.
func resolve(ctx context.Context, h *host.Host, move tools.Move) (local string, remote volume.Path, err error) {
	local, far := move.LocalPath, move.RemotePath
	if strings.Contains(local, "\x00") || move.Upload && local == "" {
		return "", remote, bridge.Errorf(bridge.BadRequest, "%q is no local path", local)
	}
	unnamed := func(destination string) bool { return destination == "" || strings.HasSuffix(destination, "/") }
	if move.Upload && unnamed(far) {
		far += path.Base(strings.ReplaceAll(local, `\`, "/"))
	}
	var job transfer.Spec
	name, err := h.Aim(ctx, &job, far)
	if err != nil {
		return "", remote, err
	}
	if remote, err = volume.Parse(cmp.Or(job.Far.Area, volume.Writable) + "/" + name); err != nil {
		return "", remote, err
	}
	if !move.Upload && unnamed(local) {
		local = cmp.Or(local, "./") + remote.Base()
	}
	return local, remote, nil
}
