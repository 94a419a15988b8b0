package render

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"snail/bridge"
	"snail/internal/host"
	"snail/internal/ledger"
	"snail/internal/render/job"
	"snail/internal/render/plan"
	"snail/transfer"
)

// A destination that changes while its file is on the way is judged again, so many times.
const maxDeliveries = 3

// An arrival is one file on its way home.
type arrival struct {
	resultFile
	path    string
	there   ledger.Occupant
	verdict ledger.Verdict
	// landed says that it took its name just now. kept is why it did not, and spoiled why the host cannot give it.
	landed        bool
	kept, spoiled error
}

// A receipt is what became of some results.
type receipt struct {
	places  map[int]place
	spoiled map[int]error
	arrived []string
	kept    map[string]error
}

// deliver brings results home from a host. Without pull it only recognises the files that are here already.
func (d *delivery) deliver(ctx context.Context, h *host.Host, results []result, pull bool) (receipt, error) {
	results, misfits, err := d.ofOneProduct(h, results)
	if err != nil {
		return receipt{}, err
	}
	var all []*arrival
	for _, r := range results {
		for _, file := range r.Files {
			all = append(all, &arrival{resultFile: file, path: destination(d.project, file.Name)})
		}
	}
	waiting := all
	for try := 0; len(waiting) > 0; try++ {
		if waiting, err = d.judgeAll(waiting); err != nil {
			return receipt{}, err
		}
		if !pull || try == maxDeliveries {
			break
		}
		if waiting, err = d.pull(ctx, h, waiting); err != nil {
			return receipt{}, err
		}
	}
	got := receiptFor(results, all, pull)
	maps.Copy(got.spoiled, misfits)
	return got, nil
}

func receiptFor(results []result, all []*arrival, pull bool) receipt {
	got := receipt{places: map[int]place{}, spoiled: map[int]error{}, kept: map[string]error{}}
	for _, r := range results {
		var verdicts []ledger.Verdict
		for _, a := range all[:len(r.Files)] {
			switch {
			case a.landed:
				got.arrived = append(got.arrived, job.Shown(a.Name))
			case a.spoiled != nil:
				got.spoiled[r.Task] = a.spoiled
			case pull && a.kept != nil:
				got.kept[job.Shown(a.Name)] = a.kept
			}
			verdicts = append(verdicts, a.verdict)
		}
		got.places[r.Task], all = placeOf(verdicts), all[len(r.Files):]
	}
	return got
}

// judgeAll looks at the destinations of some files, and returns those that are to be fetched.
func (d *delivery) judgeAll(files []*arrival) (wanted []*arrival, err error) {
	paths := make([]string, len(files))
	for i, a := range files {
		paths[i] = a.path
	}
	occupants, err := d.ledger.Look(paths)
	if err != nil {
		return nil, err
	}
	var recognised []ledger.File
	allowed := map[string]bool{}
	for i, a := range files {
		a.there, a.verdict = occupants[i], d.judge(occupants[i])
		if a.there.ID == (transfer.ID{}) &&
			(a.verdict == ledger.Replaceable || (a.verdict.Forbids() && a.there.Size == a.Size)) {
			if content, err := transfer.Identify(a.path); err == nil {
				a.there.ID, a.there.Stamp = content.ID, content.Near
			}
		}
		folder := filepath.Dir(a.path)
		if _, known := allowed[folder]; !known {
			allowed[folder] = d.mayWriteIn(folder)
		}
		switch {
		case a.verdict == ledger.Delivered || a.verdict == ledger.Superseded:
			a.kept = nil
		case !allowed[folder]:
			a.verdict = ledger.NotAFile
			a.kept = bridge.Errorf(bridge.Forbidden, "it would go to %s, outside the project", ledger.RealFolder(folder)).
				WithHint("list that folder under output_folders in hosts.yaml")
		case a.there.Exists && a.there.ID == a.ID:
			a.verdict, a.kept = ledger.Delivered, nil
			recognised = append(recognised, ledger.File{Path: a.path, ID: a.ID, Size: a.Size, Stamp: a.there.Stamp})
		case a.verdict.Forbids():
			fetch := bridge.Command("jobs fetch", d.job.Header.Job)
			a.kept = bridge.Errorf(bridge.Conflict, "the file here %s", plan.Why(a.verdict, d.origin(), a.there)).
				WithHint("move it away and run %s, or replace it with %s", fetch, fetch.With(bridge.Option("overwrite")))
		default:
			wanted = append(wanted, a)
		}
	}
	return wanted, d.ledger.Announce(d.origin(), recognised)
}

// mayWriteIn reports whether a folder is one that the job may use. One that was planned here has been checked.
func (d *delivery) mayWriteIn(folder string) bool {
	real := job.MirrorName(ledger.RealFolder(folder))
	return !d.adopted ||
		slices.ContainsFunc(append(d.farm.outputFolders(), job.MirrorName(d.project)), func(root string) bool {
			_, inside := job.Within(root, real)
			return inside && filepath.IsAbs(folder)
		})
}

// byRoot groups paths, by their indexes, under the folders that transfers start from: the project, or else their own.
func (d *delivery) byRoot(paths []string) map[string]map[int]string {
	roots, real := map[string]map[int]string{}, map[string]string{}
	for i, path := range paths {
		folder := filepath.Dir(path)
		if real[folder] == "" {
			real[folder] = ledger.RealFolder(folder)
		}
		root, near := real[folder], filepath.Base(path)
		if name, inProject := within(d.project, filepath.Join(root, near)); inProject {
			root, near = d.project, name
		}
		if roots[root] == nil {
			roots[root] = map[int]string{}
		}
		roots[root][i] = near
	}
	return roots
}

// transferOf is a transfer between a folder here and one in the job's folder on a host. The ledger is its only record.
func (d *delivery) transferOf(h *host.Host, root, far string) transfer.Spec {
	return transfer.Spec{
		Folder: root,
		Far: transfer.Place{
			Host:   h.Settings.Name,
			Agent:  h.Agent,
			Area:   "jobs",
			Folder: d.job.Header.Job + "/" + far,
		},
		Record:     d.job.Header.Job + "-" + h.Key(),
		Unrecorded: true,
		Private:    []string{d.farm.Config.DataDirectory},
		Expect:     map[string]transfer.Expectation{},
		// A project that keeps renders/ out of its pushes still wants its frames.
		DefaultRules: true,
		MissingOK:    true,
		Notice:       func(text string) { d.farm.notice("%s", text) },
	}
}

// pull fetches files over what was found at their destinations. It returns those whose destination changed meanwhile.
func (d *delivery) pull(ctx context.Context, h *host.Host, files []*arrival) (again []*arrival, err error) {
	if !exists(d.project) {
		return nil, bridge.Errorf(bridge.BadConfig, "the project's folder %s is no longer there", d.project).
			WithHint("put it back, and run %s", bridge.Command("jobs wait", d.job.Header.Job))
	}
	paths, coming := make([]string, len(files)), make([]ledger.File, len(files))
	for i, a := range files {
		paths[i], coming[i] = a.path, ledger.File{Path: a.path, ID: a.ID, Size: a.Size}
	}
	if err := d.ledger.Announce(d.origin(), coming); err != nil {
		return nil, err
	}
	roots := d.byRoot(paths)
	for _, root := range slices.Sorted(maps.Keys(roots)) {
		fetch, byName := d.transferOf(h, root, "out"), map[string]*arrival{}
		for i, near := range roots[root] {
			a := files[i]
			byName[a.Name], fetch.Paths = a, append(fetch.Paths, transfer.Path{Near: near, Far: a.Name})
			fetch.Expect[a.Name] = transfer.Expectation{
				ID:       a.ID,
				FarStamp: a.Stamp,
				Replaces: transfer.Content{ID: a.there.ID, Near: a.there.Stamp},
			}
		}
		if err := os.MkdirAll(root, 0o777); err != nil {
			return nil, err
		}
		summary, err := transfer.Pull(ctx, h.Streams, fetch)
		if summary == nil || summary.Contents == nil {
			return nil, err
		}
		changed, err := d.recordArrivals(h, summary, byName)
		if err != nil {
			return nil, err
		}
		again = append(again, changed...)
	}
	return again, nil
}

// recordArrivals notes what became of each file of a transfer, and returns those whose destination changed meanwhile.
func (d *delivery) recordArrivals(
	h *host.Host,
	summary *transfer.Summary,
	files map[string]*arrival,
) (again []*arrival, err error) {
	failures := map[string]error{}
	for _, failed := range summary.Failed {
		failures[failed.Path] = failed.Error
	}
	for _, skipped := range summary.Skipped {
		failures[skipped.Path] = bridge.Errorf(bridge.Forbidden, "it was not fetched: %s", skipped.Reason).
			WithHint("render to another folder with %s", bridge.Option("output"))
	}
	var landed []ledger.File
	for name, a := range files {
		content, arrived := summary.Contents[name]
		why := failures[name]
		for above := name; why == nil && !arrived && above != "."; above = path.Dir(above) {
			why = failures[above]
		}
		switch {
		case arrived:
			a.landed, a.verdict, a.kept = true, ledger.Delivered, nil
			landed = append(landed, ledger.File{Path: a.path, ID: a.ID, Size: a.Size, Stamp: content.Near})
		case why == nil || bridge.Is(why, bridge.NotFound) || bridge.Is(why, bridge.Corrupt):
			a.spoiled = bridge.Errorf(bridge.Corrupt, "%s is damaged or gone on %s", job.Shown(name), h.Settings.Name)
		case bridge.Is(why, bridge.Conflict) || bridge.Is(why, bridge.Changed):
			a.kept, again = why, append(again, a)
		default:
			a.verdict, a.kept = ledger.NotAFile, why
		}
	}
	return again, d.ledger.Record(d.origin(), landed)
}
