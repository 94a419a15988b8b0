package assets

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/config"
	"snail/transfer"
)

// copiesFolder is the folder of a project in which each library has one for the copies of its files.
const copiesFolder = "assets"

// A library is a folder that is searched: the project, or one of hosts.yaml.
type library struct {
	name string
	// folder has its links followed, and written is as the user gave it.
	folder, written string
	// hidden are folders in it that are no part of it.
	hidden []string

	// files has the stamp of each file that may leave this machine. It is nil until [library.list] has run.
	files      map[string]string
	passedOver []transfer.Remark
}

// libraries returns the project, unless it cannot be had, and then those of hosts.yaml.
func (b *Browser) libraries() []*library {
	var all []*library
	if project, err := b.Host.Project(); err == nil {
		all = append(all, &library{name: config.ProjectSource, folder: project.Folder, written: project.Folder})
	}
	for _, named := range b.Config.AssetLibraries {
		real, _ := filepath.EvalSymlinks(named.Folder) // Listing it says what is wrong.
		all = append(all, &library{name: named.Name, folder: cmp.Or(real, named.Folder), written: named.Folder})
	}
	for _, each := range all {
		each.hidden = append(each.hidden, b.Config.DataDirectory)
		for _, other := range all {
			// A file belongs to the innermost library around it.
			if other.folder != each.folder {
				each.hidden = append(each.hidden, other.folder)
			}
		}
	}
	return all
}

func (l *library) isProject() bool { return l.name == config.ProjectSource }

func (l *library) path(name string) string { return filepath.Join(l.folder, filepath.FromSlash(name)) }

// nameOf returns the name that an absolute path has in the library, if it lies in it. It looks at no file.
func (l *library) nameOf(full string) (string, bool) {
	for _, folder := range []string{l.folder, l.written} {
		if name, err := filepath.Rel(folder, full); err == nil && filepath.IsLocal(name) {
			return filepath.ToSlash(name), true
		}
	}
	return "", false
}

// list finds the library's files by the rules of a push, so its .snailignore holds and no link leads out of it.
func (l *library) list() error {
	if l.files != nil {
		return nil
	}
	files, passedOver, err := transfer.Sendable(transfer.Spec{Folder: l.folder, Private: l.hidden})
	if errors.Is(err, fs.ErrNotExist) {
		return bridge.Errorf(bridge.NotFound, "the folder %s is not there", l.written).
			WithHint("mount its disk, or correct asset_libraries in hosts.yaml")
	}
	l.files = files
	for _, remark := range passedOver {
		l.passOver(remark.Path, remark.Reason)
	}
	return err
}

func (l *library) passOver(name, reason string) {
	l.passedOver = append(l.passedOver, transfer.Remark{Path: path.Join(l.name, name), Reason: reason})
}

// assetsIn returns all that a library offers. What it cannot read goes into its passedOver.
func (b *Browser) assetsIn(ctx context.Context, l *library) ([]asset, error) {
	if err := l.list(); err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(l.files)), func(name string) bool {
		return l.isProject() && b.isCopy(name)
	})
	index, err := b.updateIndex(ctx, l, names)
	if err != nil {
		return nil, err
	}
	catalogs := readCatalogs(l, names)
	var found []asset
	for _, name := range names {
		entry, indexed := index.entries[name]
		switch {
		case entry.Problem != "":
			l.passOver(name, entry.Problem)
		case len(entry.Assets) > 0:
			for i, stored := range entry.Assets {
				found = append(found, stored.asset(l, name, catalogs, index.thumbnailPath(name, i)))
			}
		case entry.Panorama:
			found = append(found, index.looseAsset(hdri, stem(name), name))
		// A library's .blend with nothing marked is taken for one model. A project's is one of its scenes.
		case hasExtension(name, modelFormats...) || (indexed && hasExtension(name, ".blend") && !l.isProject()):
			found = append(found, index.looseAsset(model, stem(name), name))
		}
	}
	for _, set := range textureSets(names) {
		found = append(found, index.looseAsset(texture, set.name, set.files...))
	}
	return found, nil
}

// isCopy reports whether a file of the project lies among the copies of a library's files.
func (b *Browser) isCopy(name string) bool {
	return slices.ContainsFunc(b.Config.AssetLibraries, func(other config.AssetLibrary) bool {
		return strings.HasPrefix(name, path.Join(copiesFolder, other.Name)+"/")
	})
}

func hasExtension(name string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(name)))
}

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }
