package render

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/render/job"
	"snail/transfer"
)

const (
	// Each round can only uncover one more level of linked libraries.
	maxInspections = 32
	needsVersion   = 1
)

// A draft is a job on one host that is not queued yet.
type draft struct {
	*submission
	host    *host.Host
	blender version
	facts   job.Facts
	colours colours
	// latestOrder is the highest place in the order of submission that the host has seen.
	latestOrder int64
	// snapshotID is a hash of the inputs, and assetsID one of all that the draft has beside the scene's own file.
	snapshotID, assetsID string
	knownNeeds           needsFile
	// inputs are all that the scene turned out to need, or was given.
	inputs []input
}

// An inspection is what a host needs to load a draft.
type inspection struct {
	Options job.Options   `json:"options"`
	Frames  []int         `json:"frames"`
	Slurm   *config.Slurm `json:"slurm"`
	// The others are for a scene that was sent. Files has the stamp that each has in the host's store.
	Scene string            `json:"scene,omitempty"`
	OCIO  string            `json:"ocio"`
	Files map[string]string `json:"files"`
}

// inspect has the host's Blender load the scene and say what it finds.
func (d *draft) inspect(ctx context.Context, order inspection) error {
	order.Options, order.Frames, order.Slurm = d.Options, d.frames, d.host.Settings.Slurm
	if d.Draft != nil {
		var err error
		if order.Options.Include, err = d.includedInTwin(); err != nil {
			return err
		}
	}
	var found struct {
		LatestOrder int64  `json:"latest_order"`
		Snapshot    string `json:"snapshot"`
		Assets      string `json:"assets"`
	}
	d.facts = job.Facts{}
	err := call{command: "job_inspect", params: idParams{ID: d.id}, send: order, result: &found, receive: &d.facts}.
		on(ctx, d.host)
	d.latestOrder, d.snapshotID, d.assetsID = found.LatestOrder, found.Snapshot, found.Assets
	return err
}

// lockInputs keeps another render of this project from replacing a file on this host between its being sent and frozen.
func (d *draft) lockInputs(ctx context.Context) (*flock.Flock, error) {
	turn := flock.New(d.farm.Config.State("render-" + d.project.ID + "-" + d.host.Key() + ".lock"))
	waiting := time.AfterFunc(time.Second, func() {
		d.farm.notice("waiting for another render of this project to be sent to %s", d.host.Settings.Name)
	})
	_, err := turn.TryLockContext(ctx, 20*time.Millisecond)
	waiting.Stop()
	return turn, err
}

// sendAndInspect goes on until the scene needs nothing more that can be sent.
func (d *draft) sendAndInspect(ctx context.Context) error {
	turn, err := d.lockInputs(ctx)
	if err != nil {
		return err
	}
	defer turn.Close()

	if err := d.findColours(ctx); err != nil {
		return err
	}
	given := slices.Concat([]input{d.scene}, d.colours.inputs, d.includedInputs(), d.python)
	missing, offered := append(d.likelyInputs(), given...), map[string]bool{}
	var assets []input
	var outdated []job.Finding
	for round := range maxInspections {
		for _, in := range missing {
			offered[in.name] = true
			if in.name != d.scene.name {
				assets = append(assets, in)
			}
		}
		var stamps map[string]string
		g, sending := errgroup.WithContext(ctx)
		if round == 0 {
			g.Go(func() error { return d.warmUp(sending) })
			g.Go(func() error {
				outdated = append(d.outdated(sending), d.unpulled(sending)...)
				return nil
			})
		}
		g.Go(func() (err error) {
			stamps, err = d.snapshot.send(sending, d.host, missing)
			return err
		})
		if err := g.Wait(); err != nil {
			return err
		}
		needed, err := d.inspectSent(ctx, stamps, round == 0)
		if err != nil {
			return err
		}
		missing = slices.DeleteFunc(slices.Clone(needed), func(in input) bool { return offered[in.name] })
		if len(missing) == 0 {
			d.inputs = slices.Concat(given, needed)
			d.snapshotID, d.assetsID = d.snapshot.id(d.inputs), d.snapshot.id(assets)
			d.colours.explain(d.facts.Findings)
			d.facts.Findings = slices.Concat(outdated, d.versionWarning(), d.facts.Findings, d.partlyKept())
			return d.rememberNeeds()
		}
	}
	return bridge.Errorf(bridge.TooLarge, "the scene's libraries or layers are nested over %d deep", maxInspections)
}

// inspectSent freezes the files that were just sent into the draft, and returns all that the scene turns out to need.
func (d *draft) inspectSent(ctx context.Context, stamps map[string]string, first bool) ([]input, error) {
	if first && stamps[d.scene.name] == "" {
		return nil, bridge.Errorf(bridge.Forbidden, "%s stays home: %s", d.File, d.snapshot.whyRefused(d.scene.path)).
			WithHint("take it back with a line !%s in .snailignore", d.File)
	}
	if first {
		if err := cmp.Or(d.checkPythonSent(), d.checkColoursSent(stamps), d.checkIncluded(stamps)); err != nil {
			return nil, err
		}
	}
	if err := d.oldEnough(d.snapshot.tooNew(d.blender)); err != nil {
		return nil, err
	}
	if err := d.inspect(ctx, inspection{Scene: d.scene.name, OCIO: d.colours.name, Files: stamps}); err != nil {
		return nil, err
	}
	return d.snapshot.filesFor(d.facts.Needs)
}

func (d *draft) partlyKept() []job.Finding {
	findings := d.snapshot.partlyKept(d.facts.Needs)
	for i := range findings {
		if d.Options.Accepts(findings[i].Check) {
			findings[i].Level = job.Warning
		}
	}
	return findings
}

type needsFile struct{ Needs []job.Need }

func (d *draft) needsPath() string {
	return d.farm.Config.State("needs", fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(d.host.Key()+d.scene.name))))
}

// likelyInputs are the files that the scene used last time. They are sent with it, which usually saves a round.
func (d *draft) likelyInputs() []input {
	_ = config.ReadState(d.needsPath(), needsVersion, &d.knownNeeds) // It is only a cache.
	likely, _ := d.snapshot.filesFor(d.knownNeeds.Needs)
	return slices.DeleteFunc(likely, func(in input) bool { return isBlendName(in.name) && !isBlend(in.path) })
}

func (d *draft) rememberNeeds() error {
	if slices.Equal(d.knownNeeds.Needs, d.facts.Needs) {
		return nil
	}
	return config.WriteState(d.needsPath(), needsVersion, needsFile{d.facts.Needs})
}

// warmUp has the host start a Blender while the files travel, and stops them if that Blender is too old.
func (d *draft) warmUp(ctx context.Context) error {
	var warm struct{ Version string }
	if err := (call{command: "job_warm", params: idParams{ID: d.id}, result: &warm}).on(ctx, d.host); err != nil {
		return err
	}
	d.blender = version(host.Series(warm.Version)) // What cannot be read is older than any file.
	return d.oldEnough(d.File, d.sceneVersion)
}

// outdated warns if the scene was saved in the twin after the copy here, as it is by an MCP client's edits.
func (d *draft) outdated(ctx context.Context) []job.Finding {
	twin, err := d.host.Transfer(true)
	here, statErr := os.Stat(d.scene.path)
	if err != nil || statErr != nil {
		return nil
	}
	// A failure here is also that of the send beside it.
	there, _, _ := transfer.Files{Streams: d.host.Streams, Place: twin.Far}.List(ctx, d.File)
	for _, file := range there {
		// A transfer keeps a file's time, but some disks round it.
		ahead := file.Modified().Sub(here.ModTime())
		if file.Name == d.File && ahead > 0 && (file.Size() != here.Size() || ahead > 2*time.Second) {
			return []job.Finding{{
				Level: job.Warning, Check: "outdated",
				Message: fmt.Sprintf("%s has a newer %s, but the job renders this machine's", twin.Far.Host, d.File),
				Hint:    bridge.Hintf("%s fetches the newer one", bridge.Command("transfer pull", d.File)),
			}}
		}
	}
	return nil
}
