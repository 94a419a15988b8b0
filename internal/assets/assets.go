// Package assets finds assets in the project, in the libraries of hosts.yaml and on Poly Haven, and brings them
// into the scene with their files.
//
// Start with [Browser.Search], which reads only this machine's files and needs no Blender, and [Browser.Add].
// An asset's files are copied into the project and pushed from there, so the scene finds them on both machines.
package assets

import (
	"context"
	"crypto/sha256"
	"fmt"
	"image"

	"snail/internal/config"
	"snail/internal/host"
)

// A Browser is one user's view of the assets.
type Browser struct {
	Config *config.Config
	Host   *host.Host
	// Progress, if set, is told how many files or bytes are done. It may be called from any goroutine.
	Progress func(done, total int64, unit string)
}

// The kinds of asset. The first five are datablocks in a .blend, and the others are files.
const (
	object     = "object"
	collection = "collection"
	material   = "material"
	world      = "world"
	nodeGroup  = "node_group"
	hdri       = "hdri"
	texture    = "texture"
	model      = "model"
)

// uses says what an asset of each kind is in a scene.
var uses = map[string]string{
	object: model, collection: model, model: model,
	material: material, texture: material,
	world: world, hdri: world,
	nodeGroup: nodeGroup,
}

// A credit says where an asset comes from, and on which terms.
type credit struct {
	Source  string `json:"source,omitempty"`
	Author  string `json:"author,omitempty"`
	License string `json:"license,omitempty"`
}

type asset struct {
	id, kind, name string
	catalog        string
	description    string
	tags           []string
	credit         credit
	// files are its names in its library. The first is the one to open, and only a texture has more.
	files []string
	// popularity orders assets that fit a search equally well.
	popularity int
	// thumbnail is nil if it has none.
	thumbnail func(context.Context) (image.Image, error)
}

// Remarks are listed up to this many.
const remarksShown = 5

func (b *Browser) progress(done, total int64, unit string) {
	if b.Progress != nil {
		b.Progress(done, total, unit)
	}
}

// cacheName makes a file's name of any text.
func cacheName(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

// firstOf returns up to count items, and how many are left.
func firstOf[T any](items []T, count int) ([]T, int) {
	count = min(count, len(items))
	return items[:count], len(items) - count
}
