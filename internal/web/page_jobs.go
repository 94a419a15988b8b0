package web

import (
	"net/http"
	"slices"
	"strings"
	"sync"

	"snail/bridge"
	"snail/internal/host"
	"snail/internal/keys"
	"snail/internal/render"
	"snail/internal/render/job"
)

const (
	jobsOnAPage, latestShown, logLines = 20, 6, 40
	// The map of a job's frames has at most so many cells, and a list of frames so many letters.
	mapCells, rangeLetters = 600, 300
)

// farm is all of the server's hosts, as the request's user.
func (r *request) farm() *render.Farm {
	s, agent := r.server, r.agent
	var names []string
	for _, h := range s.hosts.all() {
		names = append(names, h.Settings.Name)
	}
	return &render.Farm{
		Config: s.config,
		Chosen: strings.Join(names, ","),
		// Any other name comes from a job's ticket, and never from the request.
		Host: func(name string) (*host.Host, error) {
			h, err := s.hosts.named(name)
			if err != nil {
				h, err = s.hosts.open(name)
			}
			if err != nil {
				return nil, err
			}
			return h.As(agent), nil
		},
	}
}

func (s *server) farmPage(r *request) error {
	offset, err := r.number("offset", 0)
	if err != nil {
		return err
	}
	var data struct {
		*render.Overview
		Cards        []jobCard
		Refusals     []render.Refusal
		Notices      []string
		Offset       int64
		Newer, Later int64
	}
	var mu sync.Mutex
	notice := func(hint bridge.Hint) {
		mu.Lock()
		defer mu.Unlock()
		data.Notices = append(data.Notices, r.wording()(hint))
	}
	if err := s.addAwaitedHosts(r); err != nil {
		notice(bridge.Hintf("%s", err))
	}
	farm := r.farm()
	farm.Notice = notice
	if data.Overview, err = s.board.Overview(r.Context(), farm, int(offset), jobsOnAPage); err != nil {
		return err
	}
	for _, detail := range data.Jobs {
		data.Cards = append(data.Cards, r.card(detail))
	}
	if data.Refusals, err = farm.Refusals(); err != nil {
		notice(bridge.Hintf("%s", err))
	}
	// What the account's own user was told is for keys that could find it out anyway.
	data.Refusals = slices.DeleteFunc(data.Refusals, func(refusal render.Refusal) bool {
		return offset > 0 || (refusal.Trusted && !r.key.Has(keys.Python))
	})
	data.Offset, data.Newer, data.Later = offset, max(0, offset-jobsOnAPage), offset+jobsOnAPage
	return r.render(http.StatusOK, "jobs", "Jobs", data)
}

func (s *server) addAwaitedHosts(r *request) error {
	if !s.hosts.grows {
		return nil
	}
	names, err := r.farm().AwaitedHosts()
	if err != nil {
		return err
	}
	return s.hosts.add(names)
}

func (s *server) jobPage(r *request) error {
	detail, err := s.board.Job(r.Context(), r.farm(), r.PathValue("id"), logLines)
	if err != nil {
		return err
	}
	return r.render(http.StatusOK, "job", detail.SceneName(), r.card(*detail))
}

// A jobCard is a job as the templates in job_parts.html show it.
type jobCard struct {
	render.Detail
	View       view
	Operations []operation
}

func (r *request) card(detail render.Detail) jobCard {
	return jobCard{detail, view{r: r}, r.server.operations.of(detail.ID)}
}

// Shares are the job's parts. A job on one host is its own.
func (c jobCard) Shares() []render.Status {
	if c.Parts == nil {
		return []render.Status{c.Status}
	}
	return c.Parts
}

// Failure is why the job failed, and what to do.
func (c jobCard) Failure() trouble {
	return trouble{Message: c.Reason, Hint: c.View.Words(c.Host, bridge.Explain(c.Err()).Hint)}
}

// Latest are the last few pictures.
func (c jobCard) Latest() []tile {
	if len(c.Sequences) == 0 {
		return nil
	}
	files := c.Sequences[0].Files
	return c.Tiles(0, files[max(0, len(files)-latestShown):])
}

// A run is frames in a row that are in one state, as cells of the map.
type run struct {
	State        render.FrameState
	Start, Width int
}

// Cells is the width of the map.
func (c jobCard) Cells() int { return min(len(c.Frames), mapCells) }

// Map shows each frame's state, or of a long job that of frames at even steps.
func (c jobCard) Map() (runs []run) {
	for cell := range c.Cells() {
		state := c.Frames[cell*len(c.Frames)/c.Cells()].State
		if last := len(runs) - 1; last >= 0 && runs[last].State == state {
			runs[last].Width++
		} else {
			runs = append(runs, run{state, cell, 1})
		}
	}
	return runs
}

// A group is all the frames in one state.
type group struct {
	State         render.FrameState
	Label, Frames string
}

// Label names a frame's state.
func (c jobCard) Label(state render.FrameState) string {
	switch {
	case state == render.FrameHome && c.Project == "":
		return "fetched by a laptop"
	case state == render.FrameOnHost && c.ForLaptop:
		return "only on a host"
	case state == render.FrameOnHost:
		return "rendered"
	case state == render.FrameWaiting && !c.State.Active():
		return "missing"
	case state == render.FrameBlocked:
		return "another file is in its place"
	case state == render.FrameSuperseded:
		return "replaced by a later job"
	}
	return string(state)
}

// Groups says which frames are in each state.
func (c jobCard) Groups() (groups []group) {
	numbers := map[render.FrameState][]int{}
	for _, frame := range c.Frames {
		numbers[frame.State] = append(numbers[frame.State], frame.Number)
	}
	for _, state := range render.FrameStates {
		list := strings.ReplaceAll(job.FormatFrames(numbers[state]), ",", ", ")
		if len(list) > rangeLetters {
			list = list[:strings.LastIndex(list[:rangeLetters], " ")] + " …"
		}
		if list != "" {
			groups = append(groups, group{state, c.Label(state), list})
		}
	}
	return groups
}
