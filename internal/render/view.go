package render

import (
	"cmp"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/host"
	"snail/internal/render/job"
)

// A view is all that a status is made from.
type view struct {
	header job.Header
	parts  []*part
	// places says where each task's files are. It is nil if this machine has no place for them, and then the hosts'
	// word on what some laptop has fetched is all there is.
	places []place
	ending *ending
	mine   bool
	// followed says that this call, or another on this machine, is handing out the job's tasks.
	followed bool
}

// A part is a job on one host.
type part struct {
	host *host.Host
	// report is the latest, and nil until the host has been heard.
	report *report
	// rendered has the tasks that the host has results for, and confirmed those that it has been told are home.
	rendered, confirmed job.Set
	// trouble is why the host is not heard, and gone says that this will not pass.
	trouble error
	gone    bool
	// off says that it has powered off as it was asked to, so its report is the last that it gave.
	off bool
}

func (p *part) name() string { return p.host.Settings.Name }

func (p *part) setReport(r *report) {
	p.report, p.trouble, p.gone = r, nil, false
	if r.Rendered != nil {
		p.rendered, p.confirmed = r.Rendered, r.Home
	}
}

func (p *part) state() State {
	switch {
	case p.gone:
		return Failed
	case p.trouble != nil:
		return Interrupted
	case p.report == nil:
		return Queued
	}
	return p.report.State
}

func (v *view) placeOf(task int) place {
	if v.places != nil {
		return v.places[task]
	}
	if slices.ContainsFunc(v.parts, func(p *part) bool { return p.confirmed.Has(task) }) {
		return home
	}
	return away
}

// rendered returns the tasks that some host has a result for.
func (v *view) rendered() (all job.Set) {
	for _, p := range v.parts {
		if !p.gone {
			all.AddAll(p.rendered)
		}
	}
	return all
}

// count fills in the numbers of frames, and returns how many tasks have no result anywhere.
func (v *view) count(s *Status) (undone int) {
	rendered := v.rendered()
	for t := range v.header.Deliverables() {
		where := v.placeOf(t)
		if where != home && !rendered.Has(t) {
			undone++
			continue
		}
		s.countResult(where, t < v.header.Frames)
		if where == superseded && t < v.header.Frames {
			s.Superseded++
		}
	}
	return undone
}

// countResult counts a frame, or else the movie, that has been rendered.
func (s *Status) countResult(where place, isFrame bool) {
	if where == away || where == blocked {
		s.Unfetched++
	}
	if where == blocked {
		s.displaced++
	}
	if isFrame {
		s.Rendered++
	}
	if isFrame && where == home {
		s.Fetched++
	}
}

// status is the one function that says how far a job has come.
func (v *view) status() Status {
	s := Status{ID: v.header.Job, File: v.header.Path, Agent: v.header.Agent, Priority: v.header.Priority, Mine: v.mine}
	s.Total, s.Output, s.Devices = v.header.Frames, v.header.Output, []string{}
	s.Size, s.forLaptop = v.header.Size, v.header.ProjectID != ""
	undone := v.count(&s)
	v.addParts(&s)
	s.State, s.Reason, s.Hint = v.state(undone, undone == 1 && v.header.Movie && s.Rendered == s.Total)
	s.Baking = s.State == Running && slices.ContainsFunc(v.parts, v.isBaking)
	if s.Baking {
		s.Reason = cmp.Or(s.Reason, "its simulations are being baked")
	}
	for _, p := range v.parts {
		if s.State == Failed && p.report != nil && s.Hint.IsZero() {
			s.Hint = p.report.Hint
		}
	}
	if s.State == Failed &&
		slices.ContainsFunc(v.parts, func(p *part) bool { return p.report != nil && p.report.Full }) {
		s.Hint = freeSpace
	}
	if s.State == Finished && v.places != nil {
		s.Hint = v.fetchHint(s)
	}
	if onOffHost := v.errStillOnOffHost(s); onOffHost != nil {
		s.Hint = onOffHost.Hint
	}
	if s.State.Active() {
		s.ETA, s.Ended = s.SecondsPerFrame*float64(s.Total-s.Rendered), 0
	}
	unheard := slices.ContainsFunc(v.parts, func(p *part) bool { return p.report == nil || p.trouble != nil })
	allHere := s.Rendered > 0 && s.Fetched == s.Rendered && s.Unfetched == 0
	movieReplaced := v.header.Movie && v.placeOf(v.header.Frames) == superseded
	// A task without a result was either never rendered, or has been lost since, as when its host was pruned.
	spoiled := slices.ContainsFunc(v.parts, func(p *part) bool { return p.report != nil && p.report.Setback != "" })
	neverRendered := s.State != Finished && !unheard && !spoiled && len(v.parts) >= len(v.header.Hosts)
	s.Verified = v.places != nil && !s.State.Active() && allHere && !movieReplaced && (undone == 0 || neverRendered)
	if s.State == Finished && undone > 0 && v.places != nil {
		s.Reason = "some of its files are no longer here, nor on a host that answered"
	}
	return s
}

func (v *view) isBaking(p *part) bool {
	if p.state() != Running || v.header.Tiled {
		return false
	}
	for _, worker := range p.report.Workers {
		if worker.Task != nil && v.header.IsIntermediate(*worker.Task) {
			return true
		}
	}
	return false
}

// fetchHint says how to get the files of a finished job that are not here, if there are any.
func (v *view) fetchHint(s Status) bridge.Hint {
	fetch := bridge.Command("jobs fetch", s.ID)
	replace := fetch.With(bridge.Option("overwrite"))
	switch {
	case s.onlyDisplaced():
		return bridge.Hintf("some were changed here; %s keeps yours and drops the job's, and %s replaces yours",
			bridge.Command("jobs prune", s.ID).With(bridge.Option("force")), replace)
	case s.Unfetched > 0:
		return bridge.Hintf("%s brings them home", fetch)
	case s.Superseded > 0:
		return bridge.Hintf("%s takes this job's frames after all", replace)
	}
	return bridge.Hint{}
}

// addParts adds up what the hosts say of their workers.
func (v *view) addParts(s *Status) {
	var names []string
	rate := 0.0
	for _, p := range v.parts {
		own, prefix := v.statusOf(p), ""
		names = append(names, own.Host)
		if len(v.parts) > 1 {
			prefix = own.Host + ": "
			s.Parts = append(s.Parts, own)
		} else {
			s.Workers, s.Lost = own.Workers, own.Lost
		}
		s.Retried += own.Retried
		s.Hooks = append(s.Hooks, p.hooks()...)
		if p.report == nil {
			continue
		}
		s.Created, s.Ended = cmp.Or(s.Created, own.Created), max(s.Ended, own.Ended)
		s.PeakMemoryMB, s.Log = max(s.PeakMemoryMB, own.PeakMemoryMB), cmp.Or(s.Log, p.report.Log)
		s.Devices = appendPrefixed(s.Devices, prefix, own.Devices)
		s.Losses = appendPrefixed(s.Losses, prefix, p.report.Losses)
		s.Complaints = appendPrefixed(s.Complaints, "", p.report.Complaints)
		s.Files = append(s.Files, p.report.Files...)
		s.add(p.report.Savings, s.Rendered)
		s.Bytes += p.report.Bytes
		s.forLaptop = s.forLaptop || !p.report.Publishes
		// A host that has finished its share counts only if all have.
		if own.SecondsPerFrame > 0 && !own.Lost && (own.State.Active() || s.Rendered == s.Total || len(v.parts) == 1) {
			rate += 1 / own.SecondsPerFrame
		}
	}
	s.Host = strings.Join(names, ",")
	if rate > 0 {
		s.SecondsPerFrame = 1 / rate
	}
}

func appendPrefixed(list []string, prefix string, more []string) []string {
	for _, text := range more {
		if !slices.Contains(list, prefix+text) {
			list = append(list, prefix+text)
		}
	}
	return list
}

// statusOf is one host's own share.
func (v *view) statusOf(p *part) Status {
	s := Status{
		ID:      v.header.Job,
		Host:    p.name(),
		File:    v.header.Path,
		State:   p.state(),
		Devices: []string{},
		Mine:    v.mine,
	}
	s.Output, s.Priority, s.Lost = v.header.Output, v.header.Priority, p.trouble != nil
	if r := p.report; r != nil {
		s.Reason, s.Created, s.Ended, s.Retried = r.Reason, r.Created, r.Ended, r.Retried
		s.SecondsPerFrame, s.PeakMemoryMB, s.Devices = r.Pace, r.PeakMemoryMB, r.Devices
		if v.header.Tiled {
			s.SecondsPerFrame = 0 // The pace is that of a tile.
		}
		for _, worker := range r.Workers {
			s.Workers = append(s.Workers, worker.Worker)
		}
		for _, t := range p.rendered.Below(v.header.Deliverables()) {
			s.countResult(v.placeOf(t), t < v.header.Frames)
		}
		s.Total = min(s.Rendered+r.Left, v.header.Frames)
	}
	if p.trouble != nil {
		s.Reason = p.trouble.Error()
	}
	return s
}

// state works out the job's from its parts'. undone counts the tasks that have no result anywhere.
func (v *view) state(undone int, onlyMovieLeft bool) (State, string, bridge.Hint) {
	end, states, hosts := v.ending, map[State][]string{}, len(v.header.Hosts)
	for _, p := range v.parts {
		own := v.reasonOf(p)
		states[p.state()] = append(states[p.state()], own)
		if p.report != nil {
			end, hosts = cmp.Or(end, p.report.Ending), max(hosts, len(p.report.Header.Hosts))
		}
	}
	reasons := func(kinds ...State) string {
		var all []string
		for _, kind := range kinds {
			all = append(all, states[kind]...)
		}
		return strings.Join(slices.DeleteFunc(all, func(reason string) bool { return reason == "" }), "; ")
	}
	troubles, none := reasons(Failed, Interrupted, Queued, Running), bridge.Hint{}
	follow := bridge.Hintf("%s hands out what is left to do", bridge.Command("jobs wait", v.header.Job))
	switch {
	case end != nil:
		return end.State, end.Reason, none
	case undone == 0:
		return Finished, "", none
	case states[Cancelled] != nil:
		return Cancelled, states[Cancelled][0], none
	case states[Running] != nil:
		return Running, troubles, none
	case states[Queued] != nil:
		return Queued, troubles, none
	case len(v.parts) < hosts:
		return Running, "its other hosts were not asked", follow
	case len(states[Failed]) == len(v.parts) || (len(v.parts) == 1 && states[Interrupted] != nil):
		return v.parts[0].state(), troubles, none
	case v.followed && states[Finished] != nil:
		return Running, troubles, none
	case onlyMovieLeft && troubles == "":
		return Queued, "its movie is still to be encoded", follow
	case v.header.Tiled && troubles == "":
		return Queued, "its tiles are still to be merged", follow
	}
	return Interrupted, troubles, follow
}

// reasonOf says why a part is in its state, and names the host if the job has several.
func (v *view) reasonOf(p *part) string {
	reason := ""
	if p.trouble != nil {
		reason = p.trouble.Error()
	} else if p.report != nil {
		reason = p.report.Reason
	}
	if reason == "" || len(v.parts) == 1 || p.state() == Cancelled {
		return reason
	}
	return p.name() + ": " + p.asIt(reason)
}

// asIt is for a sentence about the host that comes right after its name.
func (p *part) asIt(sentence string) string {
	if rest, ok := strings.CutPrefix(sentence, p.name()+" "); ok {
		return "it " + rest
	}
	return sentence
}
