package host

import (
	"context"
	"fmt"
	"path/filepath"

	"snail/bridge"
	"snail/internal/ledger"
	"snail/transfer"
)

// An arbiter holds a transfer to the rule on whose file it is, wherever a render is involved.
type arbiter struct {
	host    *Host
	ledger  *ledger.Ledger
	project string
	dryRun  bool
}

// A pair is what both machines have at the path of one of a transfer's differences.
type pair struct {
	index      int
	path, name string
	// history has the renders that have been at the path on this machine.
	history    []ledger.Render
	here, twin ledger.Occupant
}

// arbitrate is a [transfer.Spec.Arbitrate]. It also enters the renders that a pull brings into the ledger.
func (a arbiter) arbitrate(ctx context.Context, push bool, files []transfer.Difference) ([]transfer.Ruling, error) {
	pairs, err := a.lookHere(push, files)
	if err != nil || len(pairs) == 0 {
		return nil, err
	}
	if err := a.lookInTwin(ctx, pairs); err != nil {
		return nil, err
	}
	rulings, coming := make([]transfer.Ruling, len(files)), map[ledger.Origin][]ledger.File{}
	for _, p := range pairs {
		if push {
			rulings[p.index] = rule(p.here, p.twin, push, a.host.Settings.Name)
			continue
		}
		rulings[p.index] = rule(p.twin, p.here, push, "this machine")
		if p.twin.Untouched && !a.dryRun && !p.twin.IsAmong(p.history) {
			origin := *p.twin.Origin
			origin.Project = a.project
			coming[origin] = append(coming[origin], ledger.File{Path: p.path, ID: p.twin.ID, Size: p.twin.Size})
		}
	}
	if len(coming) > 0 {
		err = a.ledger.Import(coming)
	}
	return rulings, err
}

// lookHere returns the files that may have a render as their source or at their destination.
func (a arbiter) lookHere(push bool, files []transfer.Difference) (pairs []*pair, err error) {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = filepath.Join(a.project, filepath.FromSlash(file.Near))
	}
	occupants, err := a.ledger.Look(paths)
	if err != nil {
		return nil, err
	}
	histories, err := a.ledger.History(paths)
	for i, file := range files {
		if occupants[i].Origin != nil || (file.FarRenders && !push) {
			p := &pair{index: i, path: paths[i], name: file.Far, history: histories[i], here: occupants[i]}
			pairs = append(pairs, p)
		}
	}
	return pairs, err
}

func (a arbiter) lookInTwin(ctx context.Context, pairs []*pair) error {
	names := make([]string, len(pairs))
	for i, p := range pairs {
		names[i] = p.name
	}
	var sites []struct{ Twin ledger.Occupant }
	if _, err := a.host.SendDocument(ctx, bridge.Request{Command: "job_destinations"}, names, &sites); err != nil {
		return err
	}
	if len(sites) != len(pairs) {
		return bridge.Errorf(bridge.Corrupt, "%s told of other files than it was asked about", a.host.Settings.Name)
	}
	for i, p := range pairs {
		p.twin = sites[i].Twin.Recognise(p.history)
	}
	return nil
}

// rule treats copying a render as its job's delivery. machine is the destination's.
func rule(source, there ledger.Occupant, push bool, machine string) transfer.Ruling {
	if !source.Untouched && there.Untouched && source.Origin != nil && source.Origin.Job == there.Origin.Job {
		// The job gave both sides this file, and one has retouched it.
		return transfer.Ruling{Decision: transfer.Replace}
	}
	if !source.Untouched || !there.Exists {
		return transfer.Ruling{}
	}
	if !there.Untouched {
		if there.Origin != nil && there.Origin.Job == source.Origin.Job {
			return transfer.Ruling{Decision: transfer.ChangedThere}
		}
		if push {
			return transfer.Ruling{} // What was last synced came from here, where the job was allowed to replace it.
		}
		reason := fmt.Sprintf("job %s rendered over it in the twin, and the file here is yours", source.Origin.Job)
		return transfer.Ruling{Decision: transfer.Refuse, Reason: reason}
	}
	switch ledger.Judge(*source.Origin, there) {
	case ledger.Delivered:
		return transfer.Ruling{}
	case ledger.Replaceable:
		return transfer.Ruling{Decision: transfer.Replace}
	case ledger.Superseded:
		return transfer.Ruling{Decision: transfer.PassOver, Reason: machine + " has a later render of it"}
	}
	return transfer.Ruling{
		Decision: transfer.Refuse,
		Reason:   machine + " has a render of another scene or quality under this name",
	}
}
