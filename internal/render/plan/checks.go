package plan

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"snail/bridge"
	"snail/internal/ledger"
	"snail/internal/render/job"
)

// DestinationCheck names the findings about where files go. No option accepts them.
const DestinationCheck = "destination"

// A clash is the files that one verdict keeps from their destinations, with the first of them.
type clash struct {
	message string
	count   int
}

func (c clash) String() string {
	if c.count > 1 {
		return fmt.Sprintf("%s, and the same goes for %d more of the job's files", c.message, c.count-1)
	}
	return c.message
}

func (p *planner) refuse(hint bridge.Hint, format string, args ...any) {
	finding := job.Finding{Level: job.Error, Check: DestinationCheck, Message: fmt.Sprintf(format, args...), Hint: hint}
	p.Findings = append(p.Findings, finding)
}

func (in Input) takenBy(name string) string { return in.Taken[strings.ToLower(name)] }

// checkTaken refuses a job that shares an output with an earlier file of its command. Overwrite does not allow that,
// since nobody asks for two renders in order to keep one.
func (p *planner) checkTaken() {
	var shared clash
	for _, task := range p.Job.Tasks {
		for _, output := range task.Outputs {
			other := p.takenBy(output.Name)
			if other != "" && shared.count == 0 {
				shared.message = fmt.Sprintf("%s is an output of %s too", job.Shown(output.Name), other)
			}
			if other != "" {
				shared.count++
			}
		}
	}
	if shared.count > 0 {
		p.refuse(bridge.Hintf("give the scenes different output paths, or render this one to another place with %s",
			bridge.Option("output")), "%s", shared)
	}
}

// checkDestinations gives the job its place in the order, and refuses it if it would replace what is not its own.
func (p *planner) checkDestinations() {
	own := &p.Job.Header.Origin
	for _, site := range p.Sites {
		for _, other := range site.origins() {
			own.Order = max(own.Order, other.Order+1)
		}
	}
	clashes, checked := map[ledger.Verdict]clash{}, map[*Folder]bool{}
	for _, task := range p.Job.Tasks {
		for _, output := range task.Outputs {
			site := p.Sites[output.Name]
			if site.Folder != nil && !checked[site.Folder] {
				checked[site.Folder] = true
				p.checkFolder(path.Dir(output.Name), *site.Folder)
			}
			verdict, message := p.judge(output.Name, site)
			if known := clashes[verdict]; verdict.Forbids() {
				clashes[verdict] = clash{cmp.Or(known.message, message), known.count + 1}
			}
		}
	}
	for _, verdict := range slices.Sorted(maps.Keys(clashes)) {
		hint := bridge.Hintf("render to another place with %s, or replace what is there with %s",
			bridge.Option("output"), bridge.Option("overwrite"))
		if verdict == ledger.Edited {
			hint = bridge.Hintf("leave that frame out with %s, %s", bridge.Option("frames"), hint)
		}
		if verdict == ledger.NotAFile {
			hint = bridge.Hintf("move it away, or render to another place with %s", bridge.Option("output"))
		}
		p.refuse(hint, "%s", clashes[verdict])
	}
}

// judge returns the first reason why the job may not write at a site, if there is one.
func (p *planner) judge(name string, site Site) (ledger.Verdict, string) {
	own, shown := p.Job.Header.Origin, job.Shown(name)
	if verdict := ledger.Judge(own, site.Here); verdict.Forbids() {
		return verdict, fmt.Sprintf("%s on this machine %s", shown, Why(verdict, own, site.Here))
	}
	if verdict := ledger.Judge(own, site.Twin); verdict.Forbids() {
		return verdict, fmt.Sprintf("%s in the twin on %s %s", shown, p.Header.Hosts[0], Why(verdict, own, site.Twin))
	}
	if p.takenBy(name) != "" {
		return ledger.Free, "" // The claim is that file's, and checkTaken speaks of it.
	}
	for _, claim := range site.Claims {
		coming := ledger.Occupant{Exists: true, Origin: &claim, Untouched: true}
		if verdict := ledger.Judge(own, coming); verdict.Forbids() {
			if !slices.Contains(p.Blockers, claim.Job) {
				p.Blockers = append(p.Blockers, claim.Job)
			}
			why := Why(verdict, own, coming)
			return verdict, fmt.Sprintf("%s is still to come from job %s, and %s", shown, claim.Job, why)
		}
	}
	return ledger.Free, ""
}

// Why completes a sentence about a file that a verdict protects.
func Why(verdict ledger.Verdict, own ledger.Origin, there ledger.Occupant) string {
	switch verdict {
	case ledger.Edited:
		return "was changed after it was rendered"
	case ledger.OtherScene:
		if there.Origin.File == "" {
			return "was rendered by an earlier snail, which did not note its scene"
		}
		if other := there.Origin; other.Project != "" && other.Project != own.Project {
			return fmt.Sprintf("is a render of another scene (%s of the project %s)", other.File, other.Project)
		}
		return fmt.Sprintf("is a render of another scene (%s in %s)", there.Origin.Scene, there.Origin.File)
	case ledger.BetterQuality:
		return "is a render at the scene's own quality, which this job lowers"
	case ledger.LaterJob:
		return "is from a later job"
	case ledger.NotAFile:
		return "is a folder or a link"
	}
	return "is not a render of snail's"
}

func (p *planner) checkFolder(name string, folder Folder) {
	_, inProject := job.Within(p.Home, folder.Real)
	chosen := p.AnyFolder && p.Options.Output != nil
	switch {
	case !inProject && !chosen && !p.inOutputFolder(folder.Real):
		hint := bridge.Hintf("list that folder under output_folders in hosts.yaml, or give %s", bridge.Option("output"))
		p.refuse(hint, "%s on this machine leads through a link to %s, outside the project",
			job.Shown(name), job.OriginalPath(folder.Real))
	case folder.Trouble != "":
		p.refuse(
			bridge.Hintf("set that right, or render to another place with %s", bridge.Option("output")),
			"nothing can be written in %s on this machine: %s", job.OriginalPath(folder.Real), folder.Trouble)
	}
}

// checkSpace looks at the disk of the job's first folder on this machine. Files that are replaced need no more room.
func (p *planner) checkSpace() {
	folder, added := p.Sites[p.Job.Tasks[0].Outputs[0].Name].Folder, 0
	for _, task := range p.Job.Tasks[:p.Job.Header.Frames] {
		if !p.Sites[task.Outputs[0].Name].Here.Exists {
			added++
		}
	}
	if folder != nil {
		hint := bridge.Hintf("free some space, or render to another disk with %s", bridge.Option("output"))
		p.Findings = append(p.Findings, Space(p.Facts, p.Options, added, "this machine", folder.FreeBytes, hint)...)
	}
}

// Space says whether so many frames fit in the free bytes of a machine's disk. It finds nothing if they surely do.
func Space(
	facts job.Facts,
	options job.Options,
	frames int,
	machine string,
	free int64,
	hint bridge.Hint,
) []job.Finding {
	pictures := float64(frames * len(options.Takes()))
	raw, least := pictures*float64(facts.RawBytes), pictures*float64(facts.LeastBytes)
	if raw <= float64(free) {
		return nil
	}
	finding := job.Finding{Level: job.Warning, Check: "disk", Hint: hint}
	if least > float64(free) && !options.Accepts("disk") {
		finding.Level = job.Error
		finding.Hint = bridge.Hintf("%s; %s tries anyway", hint, bridge.Option("accept", "disk"))
	}
	finding.Message = fmt.Sprintf("the frames take %s before compression, and the disk of %s has %s free",
		humanize.Bytes(uint64(min(raw, 1<<62))), machine, humanize.Bytes(uint64(max(0, free))))
	return []job.Finding{finding}
}
