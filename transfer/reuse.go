package transfer

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// This is the part of the planner that finds content which the destination already has.

const (
	// Below these sizes, finding content at the destination costs more than sending it.
	minClone = 512
	minDelta = 128 << 10
)

func (p *planner) send(name string) {
	s := send{name: name, stamp: p.src.tree[name], replaces: p.dst.tree[name]}
	if p.byID == nil {
		p.index()
	}
	s.base, s.clone = p.sameContent(name, s.stamp)
	if !s.clone && s.stamp.size() >= minDelta {
		s.base = p.similar(name, s.stamp)
	}
	if s.base != "" {
		s.baseStamp = p.dst.tree[s.base]
		s.baseID, _ = p.knownDstID(s.base)
	}
	p.sends = append(p.sends, s)
}

func (p *planner) index() {
	p.sizes, p.byID, p.unread = map[int64]bool{}, map[digest]string{}, map[[2]int64]string{}
	for _, name := range slices.Sorted(maps.Keys(p.dst.tree)) {
		s := p.dst.tree[name]
		if s.size() < minClone {
			continue
		}
		if isScene(name) && s.size() >= minDelta {
			p.scenes = append(p.scenes, name)
		}
		// A file that is about to be replaced is no safe source.
		if last := p.last(name); p.src.tree[name] != "" && (p.src.tree[name] != last.src || s != last.dst) {
			continue
		}
		if id, known := p.knownDstID(name); known {
			p.byID[id], p.sizes[s.size()] = name, true
		} else {
			p.unread[[2]int64{s.size(), s.mtime()}] = name
		}
	}
	slices.SortStableFunc(p.scenes, func(a, b string) int { return p.bySize(a, p.dst.tree[b].size()) })
}

func (p *planner) bySize(name string, size int64) int {
	return cmp.Compare(p.dst.tree[name].size(), size)
}

// sameContent looks for the file under another name at the destination.
func (p *planner) sameContent(name string, src stamp) (string, bool) {
	if other, ok := p.unread[[2]int64{src.size(), src.mtime()}]; ok {
		p.dstID(other)
	} else if !p.sizes[src.size()] {
		return "", false
	}
	id, _ := p.srcID(name)
	other, found := p.byID[id]
	return other, found
}

// similar picks the file at the destination that a delta is most likely to pay against.
func (p *planner) similar(name string, src stamp) string {
	if p.dst.tree[name].size() >= minDelta {
		// A picture that was made again shares nothing with the old one.
		if slices.Contains([]string{".png", ".jpg", ".jpeg", ".webp"}, strings.ToLower(path.Ext(name))) {
			return ""
		}
		return name
	}
	best, gap := "", src.size()/2
	if isScene(name) { // Save As
		i, _ := slices.BinarySearchFunc(p.scenes, src.size(), p.bySize)
		for _, other := range p.scenes[max(0, i-1):min(i+1, len(p.scenes))] {
			if d := p.dst.tree[other].size() - src.size(); max(d, -d) < gap {
				best, gap = other, max(d, -d)
			}
		}
	}
	return best
}

func isScene(name string) bool { return strings.EqualFold(path.Ext(name), ".blend") }

// movable has the destination's files that are about to be removed, and whose content is known.
type movable struct {
	byID  map[digest][]string
	sizes map[int64]bool
	// byOldStamp has their contents by what a source file keeps when a folder above it is renamed.
	byOldStamp map[renamedFile]digest
	moved      map[string]bool
}

type renamedFile struct {
	base  string
	stamp stamp
}

func (p *planner) indexMovable() {
	l := movable{map[digest][]string{}, map[int64]bool{}, map[renamedFile]digest{}, map[string]bool{}}
	for _, c := range p.removals {
		name := string(c.Name)
		// A name that the source uses for a folder has to be cleared first, in a round of its own.
		if id, known := p.knownDstID(name); known && c.Replaces.isFile() && p.src.tree[name] == "" {
			l.byID[id], l.sizes[c.Replaces.size()] = append(l.byID[id], name), true
			if last := p.last(name); last.src.inode() != 0 {
				l.byOldStamp[renamedFile{path.Base(name), last.src}] = last.id
			}
		}
	}
	p.movable = l
}

// moveOrSend makes a new file by renaming one with its content that would be removed, if there is one.
func (p *planner) moveOrSend(name string, src stamp) {
	l := p.movable
	if !l.sizes[src.size()] {
		p.send(name)
		return
	}
	id, known := l.byOldStamp[renamedFile{path.Base(name), src}]
	if !known {
		id, _ = p.srcID(name)
	}
	same := l.byID[id]
	if len(same) == 0 {
		p.send(name)
		return
	}
	old := same[len(same)-1]
	l.byID[id], l.moved[old] = same[:len(same)-1], true
	p.moves = append(p.moves,
		change{Do: move, Name: escaped(old), To: escaped(name), Stamp: src, Replaces: p.dst.tree[old], id: id})
}
