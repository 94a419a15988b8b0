package render

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"snail/internal/ledger"
	"snail/internal/render/job"
	"snail/internal/render/plan"
	"snail/transfer"
)

// claims returns, by their paths, the destinations that jobs of this machine are still to write.
func (f *Farm) claims() (map[string][]ledger.Origin, error) {
	tickets, err := f.openTickets()
	claims := map[string][]ledger.Origin{}
	for _, t := range tickets {
		j, err := f.plan(t.ID)
		if err != nil {
			return nil, err
		}
		if j == nil {
			continue
		}
		origin := j.Header.Origin
		origin.Project = t.Project
		for place, task := range j.Tasks {
			if t.Waiting != nil && !t.Waiting.Has(place) {
				continue
			}
			for _, output := range task.Outputs {
				path := destination(t.Project, output.Name)
				claims[path] = append(claims[path], origin)
			}
		}
	}
	return claims, err
}

// A siteFinder looks at destinations for the planner.
type siteFinder struct {
	*submission
	planned *plannedJob
	claims  map[string][]ledger.Origin
	folders map[string]*plan.Folder
}

func (f *siteFinder) look(ctx context.Context, names []string, into map[string]plan.Site) error {
	sites := make([]plan.Site, len(names))
	if f.project != nil {
		if err := f.lookHere(names, sites); err != nil {
			return err
		}
	}
	// A file of the user's may be a render that was pulled from the twin.
	unexplained := func(site plan.Site) bool { return site.Here.Exists && !site.Here.Untouched }
	if f.Draft != nil || slices.ContainsFunc(sites, unexplained) {
		if err := f.lookInTwin(ctx, names, sites); err != nil {
			return err
		}
	}
	for i, name := range names {
		into[name] = sites[i]
	}
	return nil
}

func (f *siteFinder) paths(names []string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = destination(f.project.Folder, name)
	}
	return paths
}

func (f *siteFinder) lookHere(names []string, sites []plan.Site) error {
	paths := f.paths(names)
	occupants, err := f.planned.delivery.ledger.Look(paths)
	if err != nil {
		return err
	}
	for i, path := range paths {
		folder := filepath.Dir(path)
		if f.folders[folder] == nil {
			f.folders[folder] = examine(folder)
		}
		if here := &occupants[i]; here.Exists && here.Origin != nil && here.ID == (transfer.ID{}) {
			content, _ := transfer.Identify(path) // A movie can use a retouched frame, unless it cannot be read.
			here.ID = content.ID
		}
		sites[i] = plan.Site{Here: occupants[i], Claims: slices.Clone(f.claims[path]), Folder: f.folders[folder]}
	}
	return nil
}

// examine finds out where a folder really is, and whether it can be made and written in.
func examine(folder string) *plan.Folder {
	real := ledger.RealFolder(folder)
	existing := nearestExisting(real)
	found := &plan.Folder{Real: job.MirrorName(real), FreeBytes: transfer.FreeBytes(existing)}
	if err := transfer.TryWriting(existing); err != nil {
		found.Trouble = err.Error()
	}
	return found
}

func nearestExisting(folder string) string {
	if _, err := os.Lstat(folder); err == nil || folder == filepath.Dir(folder) {
		return folder
	}
	return nearestExisting(filepath.Dir(folder))
}

type twinSite struct {
	Twin   ledger.Occupant `json:"twin"`
	Claims []ledger.Origin `json:"claims"`
}

// lookInTwin adds what the twin has. Where one side has a copy of a render that the other knows, both know it.
func (f *siteFinder) lookInTwin(ctx context.Context, names []string, sites []plan.Site) error {
	var params struct {
		Twin string `json:"twin,omitempty"`
	}
	if f.Draft != nil {
		params.Twin = f.Draft.Twin
	}
	var theirs []twinSite
	h := f.drafts[0].host
	ask := call{command: "job_destinations", params: params, send: names, receive: &theirs}
	if err := ask.on(ctx, h); err != nil {
		return err
	}
	if len(theirs) != len(names) {
		return errBadReply(h, "other destinations than it was asked about")
	}
	histories := make([][]ledger.Render, len(names))
	if f.project != nil {
		var err error
		if histories, err = f.planned.delivery.ledger.History(f.paths(names)); err != nil {
			return err
		}
	}
	pulled := map[ledger.Origin][]ledger.File{}
	for i, name := range names {
		site, twin := &sites[i], theirs[i].Twin.Recognise(histories[i])
		if strings.HasPrefix(name, job.Outside) {
			continue
		}
		if file, same := f.pulledCopy(name, site.Here, twin); same {
			origin := *twin.Origin
			origin.Project = f.project.Folder
			site.Here.Origin, site.Here.Untouched, site.Here.ID = &origin, true, file.ID
			pulled[origin] = append(pulled[origin], file)
		}
		if f.Draft == nil {
			continue
		}
		if twin.Untouched && !theirs[i].Twin.Untouched {
			f.planned.knownRenders = append(f.planned.knownRenders, knownRender{name, twin.ID, *twin.Origin})
		}
		site.Twin, site.Claims = twin, append(site.Claims, theirs[i].Claims...)
	}
	if len(pulled) == 0 {
		return nil
	}
	return f.planned.delivery.ledger.Import(pulled)
}

// pulledCopy reports whether a file that the ledger here does not know is the render that the twin has.
func (f *siteFinder) pulledCopy(name string, here, twin ledger.Occupant) (ledger.File, bool) {
	if !here.Exists || here.Untouched || here.Irregular || !twin.Untouched {
		return ledger.File{}, false
	}
	path := destination(f.project.Folder, name)
	content, err := transfer.Identify(path)
	file := ledger.File{Path: path, ID: content.ID, Size: here.Size, Stamp: content.Near}
	return file, err == nil && content.ID == twin.ID
}
