package assets

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/config"
	"snail/transfer"
)

// A Placement says what to do with an asset in the scene.
type Placement struct {
	Location   []float64 `json:"location,omitempty" jsonschema:"Where a model's origin goes: X, Y, Z in metres. By default the world's origin."`
	Rotation   []float64 `json:"rotation,omitempty" jsonschema:"Degrees that a model is turned round X, Y and Z."`
	Scale      float64   `json:"scale,omitempty" jsonschema:"Multiplies a model's size."`
	Collection string    `json:"collection,omitempty" jsonschema:"Where a model goes; else the active collection."`
	Objects    []string  `json:"objects,omitempty" jsonschema:"Objects to cover with a material, or to give a geometry node group as a modifier."`
	DropCode   bool      `json:"drop_code,omitempty" jsonschema:"Leave out scripts and Python drivers, which are refused while Python is off."`
}

// A Request is the parameters of [Browser.Add].
type Request struct {
	ID string `json:"id" jsonschema:"As search_assets gave it."`
	Placement
	Resolution string `json:"resolution,omitempty" jsonschema:"Of Poly Haven's pictures: 1k, 2k (the default), 4k or 8k."`
}

// Added is the result of [Browser.Add].
type Added struct {
	// Placed is what Blender says of the asset in the scene.
	Placed json.RawMessage `json:"added"`
	// Missing has the files that the asset names and that could not come with it.
	Missing     []transfer.Remark `json:"missing,omitempty"`
	MoreMissing int               `json:"more_missing,omitempty"`
	// Kept has the project's copies that differ from their originals, and were used as they are.
	Kept []string `json:"kept_own_copies,omitempty"`
	credit
}

// A source is an asset as the commands in Blender take it.
type source struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Files are in the twin.
	Files []string `json:"files"`
	// Moved has the place in the twin of each folder that the asset looks for elsewhere.
	Moved map[string]string `json:"moved"`
}

// An addition is one call of [Browser.Add].
type addition struct {
	*Browser
	Request
	store     *store
	libraries []*library
	// home is the library that the asset is in, or nil for Poly Haven.
	home    *library
	source  source
	missing []transfer.Remark
}

// Add copies an asset's files into the project, sends them to the host, and brings the asset into the open scene.
// If Blender refuses it, the files stay and the scene is as it was.
func (b *Browser) Add(ctx context.Context, request Request) (*Added, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	store, err := b.openStore()
	if err != nil {
		return nil, err
	}
	defer store.root.Close()
	a := &addition{Browser: b, Request: request, store: store, libraries: b.libraries()}
	found, err := a.fetch(ctx)
	if err != nil {
		return nil, err
	}
	a.source = source{Kind: found.kind, Name: found.name, Files: found.files, Moved: map[string]string{}}
	if err := store.push(ctx, b.Host.Streams); err != nil {
		return nil, err
	}
	if hasExtension(found.files[0], ".blend") {
		if err := a.sendNeeds(ctx); err != nil {
			return nil, err
		}
	}
	added := &Added{credit: found.credit}
	added.Missing, added.MoreMissing = firstOf(a.missing, remarksShown)
	added.Kept, _ = firstOf(store.kept, remarksShown)
	recorded := found.credit
	if recorded.Source == "" {
		recorded.Source = found.id
	}
	params := struct {
		Source source `json:"source"`
		Credit credit `json:"credit"`
		Placement
	}{a.source, recorded, a.Placement}
	if err := b.Host.Call(ctx, "place_asset", params, &added.Placed); err != nil {
		return nil, err
	}
	return added, nil
}

func (r Request) check() error {
	for name, vector := range map[string][]float64{"location": r.Location, "rotation": r.Rotation} {
		if vector != nil && len(vector) != 3 {
			return bridge.Errorf(bridge.BadRequest, "%s takes three numbers, not %d", name, len(vector))
		}
	}
	if r.Scale < 0 {
		return bridge.Errorf(bridge.BadRequest, "scale must be above 0")
	}
	return nil
}

// suits refuses parameters that mean nothing for an asset of this kind, before any file is copied.
func (r Request) suits(kind string) error {
	placed := r.Location != nil || r.Rotation != nil || r.Scale != 0 || r.Collection != ""
	switch use := uses[kind]; {
	case placed && use != model:
		return bridge.Errorf(bridge.BadRequest, "%s is a %s, which has no place in the scene", r.ID, use).
			WithHint("leave out location, rotation, scale and collection")
	case len(r.Objects) > 0 && use != material && use != nodeGroup:
		return bridge.Errorf(bridge.BadRequest, "%s is a %s, which does not go on objects", r.ID, use).
			WithHint("leave out objects")
	}
	return nil
}

// fetch puts the asset's own files into the store, and returns the asset with their names there.
func (a *addition) fetch(ctx context.Context) (asset, error) {
	sourceName, rest, _ := strings.Cut(a.ID, "/")
	if isPolyHaven(sourceName) {
		return a.fromPolyHaven(ctx, rest)
	}
	if a.Resolution != "" {
		return asset{}, bridge.Errorf(bridge.BadRequest, "only Poly Haven's assets have a resolution to choose").
			WithHint("leave out resolution")
	}
	var err error
	if a.home, err = a.libraryCalled(a.libraries, sourceName); err != nil {
		return asset{}, fmt.Errorf("an id starts with its source, and %w", err)
	}
	found, err := a.find(ctx, a.home.name+"/"+rest)
	if err != nil {
		return asset{}, err
	}
	if err := a.suits(found.kind); err != nil {
		return asset{}, err
	}
	names := found.files
	if hasExtension(names[0], modelFormats...) {
		companions, err := a.home.companions(names[0])
		if err != nil {
			return asset{}, err
		}
		names = append(names, companions...)
	}
	found.files = make([]string, len(names))
	for i, name := range names {
		if found.files[i], err = a.store.take(a.home, name); err != nil {
			return asset{}, err
		}
	}
	return found, nil
}

// find looks the id up among what a search offers, so no id can name any other file.
func (a *addition) find(ctx context.Context, id string) (asset, error) {
	all, err := a.assetsIn(ctx, a.home)
	if err != nil {
		return asset{}, err
	}
	if i := slices.IndexFunc(all, func(each asset) bool { return each.id == id }); i >= 0 {
		return all[i], nil
	}
	for _, remark := range a.home.passedOver {
		if strings.HasPrefix(id+"/", remark.Path+"/") {
			return asset{}, bridge.Errorf(bridge.Corrupt, "%s cannot be used: %s", remark.Path, remark.Reason).
				WithHint("choose another asset, or have the user put the file right")
		}
	}
	ids := make([]string, len(all))
	for i, each := range all {
		ids[i] = each.id
	}
	return asset{}, errNoAsset(id, ids)
}

func errNoAsset(id string, known []string) error {
	return bridge.Errorf(bridge.NotFound, "there is no asset %.300q", id).
		WithHint("%s", config.Suggest("", id, known, "search_assets gives the ids"))
}
