package transfer

import (
	"maps"
	"slices"
)

// A side is what the planner knows about the source or the destination.
type side struct {
	tree tree
	// ids holds the contents that were read in this round.
	ids map[string]digest
	// rulings are on the destination's files.
	rulings map[string]Ruling
}

// A lastSync is a path's entry in the record, turned to face the direction of the transfer.
type lastSync struct {
	id       digest
	src, dst stamp
	offers   []digest
}

// A send is one file to copy.
type send struct {
	name            string
	stamp, replaces stamp
	// base is a file at the destination to take content from, and baseID its content if that is known.
	base      string
	baseStamp stamp
	baseID    digest
	// clone says that base has exactly the wanted content.
	clone bool
}

type action string

const (
	mkdir  action = "mkdir"
	touch  action = "touch"
	remove action = "remove"
	// rename changes only a name's spelling, and move takes a file to a name that is free.
	rename action = "rename"
	move   action = "move"
)

// A change is anything done to the destination other than copying content. It
// happens only if the path there still has the stamp Replaces.
type change struct {
	Do       action  `json:"do"`
	Name     escaped `json:"name"`
	To       escaped `json:"to,omitempty"`
	Stamp    stamp   `json:"stamp,omitempty"`
	Replaces stamp   `json:"replaces,omitempty"`
	id       digest
}

// An obstacle is why a path is left as it is.
type obstacle int

const (
	bothChanged            obstacle = iota
	onlyDestinationChanged          // which is no conflict
	neverSynced
	refused // by a ruling
	wouldDeleteUnsynced
	inTheWay
	sourceUnreadable
	tooLarge
)

// A plan is complete once it asks for no more contents to be read.
type plan struct {
	readSrc, readDst []string

	sends    []send
	changes  []change // folders to make and times to set
	moves    []change // in place of a send and a removal
	removals []change // children first
	// agreed are found equal on both sides and only need recording.
	agreed    []string
	unchanged int
	obstacles map[string]obstacle
	skipped   []Remark
	// passedOver are kept by a ruling.
	passedOver []Remark
}

// permissions say what a plan may do to the destination's files, beyond replacing those that are as last synced.
type permissions struct{ overwrite, delete, moving bool }

type planner struct {
	plan
	permissions
	src, dst side
	last     func(name string) lastSync

	// The destination's files, for finding content under another name.
	sizes  map[int64]bool // of those in byID
	byID   map[digest]string
	unread map[[2]int64]string // by size and time, which a rename keeps
	scenes []string            // smallest first

	movable movable
}

// makePlan decides what to do. It does no I/O: where it needs to know a file's content, it says so and is run again.
func makePlan(src, dst side, last func(name string) lastSync, may permissions) plan {
	p := &planner{src: src, dst: dst, last: last, permissions: may}
	p.obstacles = map[string]obstacle{}
	if may.delete {
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(dst.tree))) {
			p.decideRemoval(name, dst.tree[name])
		}
	}
	if may.moving {
		p.indexMovable()
	}
	for _, name := range slices.Sorted(maps.Keys(src.tree)) {
		p.decide(name, src.tree[name], dst.tree[name])
	}
	p.removals = slices.DeleteFunc(p.removals, func(c change) bool { return p.movable.moved[string(c.Name)] })
	slices.Sort(p.readDst)
	p.readDst = slices.Compact(p.readDst)
	return p.plan
}

func (p *planner) decide(name string, src, dst stamp) {
	for above := range lineage(parent(name)) {
		if there := p.dst.tree[above]; there != "" && there != folder {
			p.obstacles[above] = inTheWay
			return
		}
	}
	last := p.last(name)
	switch {
	case src == symlink:
		p.skipped = append(p.skipped, Remark{name, "a link; links are not followed"})
	case src == special:
		p.skipped = append(p.skipped, Remark{name, "not a regular file"})
	case src == unreadable:
		p.obstacles[name] = sourceUnreadable
	case src.size() > maxFileSize:
		p.obstacles[name] = tooLarge
	case src == folder && dst == "":
		p.changes = append(p.changes, change{Do: mkdir, Name: escaped(name), Stamp: folder})
	case src == folder && dst == folder:
		if last.src != folder || last.dst != folder {
			p.agreed = append(p.agreed, name)
		}
	case dst == "":
		p.moveOrSend(name, src)
	case !src.isFile() || !dst.isFile():
		p.obstacles[name] = inTheWay
	case src == last.src && dst == last.dst:
		p.unchanged++
	default:
		p.decideFile(name, src, dst, last)
	}
}

func (p *planner) decideFile(name string, src, dst stamp, last lastSync) {
	if src.size() == dst.size() {
		srcID, knowSrc := p.srcID(name)
		dstID, knowDst := p.dstID(name)
		if !knowSrc || !knowDst {
			return
		}
		if srcID == dstID {
			p.unchanged++
			if src.mtime() == dst.mtime() && src.executable() == dst.executable() {
				p.agreed = append(p.agreed, name)
			} else {
				redate := change{Do: touch, Name: escaped(name), Stamp: src, Replaces: dst, id: srcID}
				p.changes = append(p.changes, redate)
			}
			return
		}
	}
	switch ruling := p.dst.rulings[name]; {
	case ruling.Decision == Replace:
		p.send(name)
	case ruling.Decision == PassOver:
		p.passedOver = append(p.passedOver, Remark{name, ruling.Reason})
	case ruling.Decision == Refuse && !p.overwrite:
		p.obstacles[name] = refused
	case ruling.Decision == ChangedThere && !p.overwrite:
		p.obstacles[name] = onlyDestinationChanged
	default:
		p.decideByRecord(name, src, last)
	}
}

func (p *planner) decideByRecord(name string, src stamp, last lastSync) {
	switch safe, known := p.replaceable(name); {
	case !known:
	case safe:
		p.send(name)
	case last.id == digest{}:
		p.obstacles[name] = neverSynced
	case p.sourceIsAsSynced(name, src, last):
		p.obstacles[name] = onlyDestinationChanged
	default:
		p.obstacles[name] = bothChanged
	}
}

// sourceIsAsSynced goes by content, since a file that was only touched has a new stamp.
func (p *planner) sourceIsAsSynced(name string, src stamp, last lastSync) bool {
	if src.size() != last.src.size() {
		return false
	}
	id, _ := p.srcID(name) // If it has to be read, the plan is made again.
	return id == last.id
}

// replaceable reports whether nothing is lost with the destination's file: it is as last synced, or as last sent.
func (p *planner) replaceable(name string) (safe, known bool) {
	last := p.last(name)
	if p.overwrite || (last.id == digest{} && len(last.offers) == 0) {
		return p.overwrite, true
	}
	id, known := p.dstID(name)
	return id == last.id || slices.Contains(last.offers, id), known
}

func (p *planner) decideRemoval(name string, dst stamp) {
	src := p.src.tree[name]
	if (src.isFile() && dst.isFile()) || src == dst || (dst != folder && !dst.isFile()) {
		return
	}
	for above := range lineage(name) {
		// What lies behind a link or an unreadable folder is not known to be gone.
		if s := p.src.tree[above]; s == symlink || s == special || s == unreadable {
			return
		}
	}
	if dst.isFile() {
		if safe, known := p.replaceable(name); !known || !safe {
			p.obstacles[name] = wouldDeleteUnsynced
			return
		}
	}
	p.removals = append(p.removals, change{Do: remove, Name: escaped(name), Replaces: dst})
}

// srcID and dstID return a file's content, or ask for it to be read.
func (p *planner) srcID(name string) (digest, bool) {
	id, known := p.src.known(name, p.last(name).src, p.last(name).id)
	if !known && (len(p.readSrc) == 0 || p.readSrc[len(p.readSrc)-1] != name) {
		p.readSrc = append(p.readSrc, name)
	}
	return id, known
}

func (p *planner) dstID(name string) (digest, bool) {
	id, known := p.knownDstID(name)
	if !known {
		p.readDst = append(p.readDst, name)
	}
	return id, known
}

func (p *planner) knownDstID(name string) (digest, bool) {
	last := p.last(name)
	return p.dst.known(name, last.dst, last.id)
}

func (s side) known(name string, recorded stamp, id digest) (digest, bool) {
	if s.tree[name] == recorded {
		return id, true
	}
	id, ok := s.ids[name]
	return id, ok
}
