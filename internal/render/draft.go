package render

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/transfer"
)

const (
	// Each round can only uncover one more level of linked libraries.
	maxScans     = 32
	needsVersion = 1
)

// A scan is what a host's Blender found in the scene.
type scan struct {
	Needs      []need    `json:"-"`
	Findings   []Finding `json:"findings"`
	Frames     []int     `json:"frames"`
	Movie      bool      `json:"movie"`
	Sequential bool      `json:"sequential"`
}

// A draft is a job on one host that is not queued yet.
type draft struct {
	*submission
	host    *host.Host
	blender version
	scan    scan
}

// prepare sends and scans until the scene needs nothing more that can be sent.
func (d *draft) prepare(ctx context.Context) error {
	// What the scene needed last time goes along at once, which usually makes one scan enough.
	memory := d.farm.Config.State("needs", fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(d.host.Key()+d.scene.name))))
	var remembered struct{ Needs []need }
	_ = config.ReadState(memory, needsVersion, &remembered) // It is only a cache.
	likely, _ := d.meet(remembered.Needs)
	likely = slices.DeleteFunc(
		likely,
		func(in input) bool { return hasExtension(in.name, []string{".blend"}) && !isBlend(in.path) },
	)
	inputs, offered := slices.Concat([]input{d.scene}, d.colours, likely), map[string]bool{}
	var stale []Finding
	for round := range maxScans {
		inputs = slices.DeleteFunc(inputs, func(in input) (again bool) {
			again, offered[in.name] = offered[in.name], true
			return again
		})
		if len(inputs) == 0 {
			remembered.Needs, d.scan.Findings = d.scan.Needs, slices.Concat(stale, d.versionWarning(), d.scan.Findings)
			return cmp.Or(d.verdict(), config.WriteState(memory, needsVersion, remembered))
		}
		var names []string
		g, sending := errgroup.WithContext(ctx)
		if round == 0 {
			g.Go(func() error { return d.greet(sending) })
			g.Go(func() error {
				stale = d.outdated(sending)
				return nil
			})
		}
		g.Go(func() (err error) {
			names, err = d.send(sending, d.host, inputs)
			return err
		})
		err := g.Wait()
		if err == nil {
			err = d.look(ctx, names, round)
		}
		if err == nil {
			inputs, err = d.meet(d.scan.Needs)
		}
		if err != nil {
			return err
		}
	}
	return bridge.Errorf(bridge.TooLarge, "the scene's libraries are nested over %d deep", maxScans)
}

func isBlend(name string) bool {
	b, err := openBlend(name)
	if err == nil {
		b.close()
	}
	return err == nil
}

// greet has the host start a Blender while the files travel, and stops them if that Blender is too old.
func (d *draft) greet(ctx context.Context) error {
	var warm struct{ Version string }
	if err := d.host.Call(ctx, "job_warm", nil, &warm); err != nil {
		return err
	}
	d.blender = max(1, parseVersion(warm.Version))
	return d.oldEnough(d.File, d.sceneVersion)
}

// outdated warns if the scene was saved in the twin after the copy here, as it is by an MCP client's edits.
func (d *draft) outdated(ctx context.Context) []Finding {
	job, err := d.host.Job(true)
	here, statErr := os.Stat(d.scene.path)
	if err != nil || statErr != nil {
		return nil
	}
	// A failure here is also that of the send beside it.
	there, _, _ := transfer.Files{Link: d.host.Link, Place: job.Far}.List(ctx, d.File)
	for _, file := range there {
		// A transfer keeps a file's time, but some disks round it.
		ahead := file.Modified().Sub(here.ModTime())
		if file.Name == d.File && ahead > 0 && (file.Size() != here.Size() || ahead > 2*time.Second) {
			message := fmt.Sprintf("%s has a newer %s, but the job renders this machine's", job.Far.Host, d.File)
			hint := bridge.Hintf("%s fetches the newer one", bridge.Command("transfer pull", d.File))
			return []Finding{{"warning", "outdated", message, hint}}
		}
	}
	return nil
}

// look freezes the files that were just sent into the draft, and has Blender load the scene.
func (d *draft) look(ctx context.Context, names []string, round int) error {
	if round == 0 && !slices.Contains(names, d.scene.name) {
		return bridge.Errorf(bridge.Forbidden, "%s stays home: %s", d.File, d.whyRefused(d.scene.path)).
			WithHint("take it back with a line !%s in .snailignore", d.File)
	}
	if err := d.oldEnough(d.tooNew(d.blender)); err != nil {
		return err
	}
	d.scan = scan{}
	reply, err := d.host.Send(ctx, bridge.Request{Command: "job_scan", Repeatable: true, Params: map[string]any{
		"id": d.id, "scene": d.scene.name, "project": mirrorName(d.project), "options": d.Options,
		"frames": d.Frames, "files": append([]string{}, names...), "ocio": d.ocio,
	}})
	if err != nil {
		return err
	}
	return cmp.Or(reply.Decode(&d.scan), bridge.Reply{Result: reply.Payload}.Decode(&d.scan.Needs))
}

func (p *parcel) whyRefused(path string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refused[path]
}

var findingTypes = map[string]bridge.Type{
	"missing": bridge.NotFound, "disk": bridge.DiskFull, "gpu": bridge.Unavailable, "scripts": bridge.Forbidden,
	"engine": bridge.Unsupported, "denoiser": bridge.Unsupported, "colour": bridge.Unsupported,
}

// verdict turns the scan's errors into one, and passes its other findings on.
func (d *draft) verdict() error {
	var messages []string
	var first Finding
	for _, finding := range d.scan.Findings {
		switch {
		case finding.Level == "error":
			if len(messages) == 0 {
				first = finding
			}
			messages = append(messages, finding.Message)
		case finding.Hint.IsZero():
			d.farm.notice("%s: %s", finding.Level, finding.Message)
		default:
			d.farm.notice("%s: %s; %s", finding.Level, finding.Message, finding.Hint)
		}
	}
	if len(messages) == 0 {
		return nil
	}
	for _, n := range d.scan.Needs {
		full, _ := localPath(n.Name)
		real, _ := filepath.EvalSymlinks(full)
		if why := cmp.Or(d.whyRefused(full), d.whyRefused(real)); why != "" && first.Check == "missing" {
			messages = append(messages, fmt.Sprintf("%s stays home: %s", full, why))
			first.Hint = bridge.Hintf("move it into the project, pack it into the .blend, or take it back in .snailignore")
		}
	}
	err := bridge.Errorf(cmp.Or(findingTypes[first.Check], bridge.BadRequest), "%s cannot be rendered on %s: %s",
		d.File, d.host.Settings.Name, strings.Join(messages, "; ")).WithHint("%s", first.Hint)
	err.Details = map[string]any{"findings": d.scan.Findings}
	return err
}
