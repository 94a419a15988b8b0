package assets

import (
	"context"
	"path"
	"path/filepath"
	"strings"

	"snail/bridge"
	"snail/internal/render"
	"snail/transfer"
)

const (
	// Each round reaches one library deeper.
	maxRounds = 30
	maxNeeds  = 10_000
)

// A need is a file that an asset reads, as Blender on the host names it. The host is not trusted.
type need struct {
	// Folder is where Blender looks for it, and FromTwin the way there from the twin.
	Folder   string `json:"folder"`
	FromTwin string `json:"from_twin"`
	Name     string `json:"name"`
	// Sequence says that it stands for all files that differ from it only in their number.
	Sequence bool `json:"sequence"`
}

// sendNeeds asks Blender what the asset reads and sends that, until it learns of nothing more.
func (a *addition) sendNeeds(ctx context.Context) error {
	met := map[need]bool{}
	for range maxRounds {
		var reply struct {
			Needs []need `json:"needs"`
		}
		if err := a.Host.Call(ctx, "asset_needs", map[string]source{"source": a.source}, &reply); err != nil {
			return err
		}
		opensMore := false
		for _, n := range reply.Needs {
			if met[n] {
				continue
			}
			met[n] = true
			if len(met) > maxNeeds {
				return bridge.Errorf(bridge.TooLarge, "%s reads over %d files", a.ID, maxNeeds)
			}
			if err := a.meet(n); err != nil {
				return err
			}
			opensMore = opensMore || hasExtension(n.Name, ".blend")
		}
		if err := a.store.push(ctx, a.Host.Streams); err != nil {
			return err
		}
		if !opensMore {
			return nil
		}
	}
	return bridge.Errorf(bridge.TooLarge, "the libraries of %s are nested over %d deep", a.ID, maxRounds)
}

// meet takes a need's files from the first place that has them. Only media in the project or a library can go,
// and the reply does not tell whether any other file exists.
func (a *addition) meet(n need) error {
	for _, folder := range a.placesOf(n) {
		for _, l := range a.libraries {
			name, inside := l.nameOf(filepath.Join(folder, n.Name))
			if !inside || !render.IsMedia(name) || l.list() != nil {
				continue
			}
			if names := l.matching(name, n.Sequence); len(names) > 0 {
				return a.takeAll(n, l, names)
			}
		}
	}
	reason := "neither the project nor a library has it where the asset looks"
	if !render.IsMedia(n.Name) {
		reason = "it is no media or cache file"
	}
	a.missing = append(a.missing, transfer.Remark{Path: shorten(n.Name, 255), Reason: reason})
	return nil
}

// placesOf returns the folders on this machine that a need may mean. Once the asset is loaded, Blender no longer
// knows whether its path was absolute or relative.
func (a *addition) placesOf(n need) []string {
	places := []string{filepath.FromSlash(n.Folder)}
	for _, l := range a.libraries {
		copies := path.Join(copiesFolder, l.name)
		// A relative path may lead out of the asset's library, and into another.
		if l == a.home || strings.HasPrefix(n.FromTwin+"/", copies+"/") {
			if way, err := filepath.Rel(copies, n.FromTwin); err == nil && !l.isProject() {
				places = append(places, filepath.Join(l.folder, way))
			}
		}
	}
	return append(places, a.store.path(n.FromTwin))
}

func (l *library) matching(name string, sequence bool) (names []string) {
	if !sequence && l.files[name] != "" {
		return []string{name}
	}
	if !sequence {
		return nil
	}
	for other := range l.files {
		if path.Dir(other) == path.Dir(name) && render.InOneSequence(path.Base(other), path.Base(name)) {
			names = append(names, other)
		}
	}
	return names
}

func (a *addition) takeAll(n need, l *library, names []string) error {
	for _, name := range names {
		copyName, err := a.store.take(l, name)
		if err != nil {
			return err
		}
		if folder := path.Dir(copyName); folder != n.FromTwin {
			a.source.Moved[n.Folder] = folder
		}
	}
	return nil
}
