package render

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/render/job"
)

const (
	ticketVersion, planVersion, pacesVersion = 2, 1, 1
	ticketLife                               = 90 * 24 * time.Hour
)

// A ticket is what this machine knows of a job beyond its plan: whose it is, where it runs, and how it ended.
// Which of its frames are home is not stored here. The ledger and the disk say that.
type ticket struct {
	ID string `json:"id"`
	// Project is the folder that its frames go to, and ProjectID that project's id.
	Project   string   `json:"project"`
	ProjectID string   `json:"project_id,omitempty"`
	Hosts     []string `json:"hosts"`
	// Base is as in its [Request], and OpenScene says that it was of a scene that is in no file. A retry needs them.
	Base      string `json:"base,omitempty"`
	OpenScene bool   `json:"open_scene,omitempty"`
	// Copy is where the cache of scenes has such a scene, if this machine sent it. A later version removes it.
	Copy string `json:"copy,omitempty"`
	// Queued is set for a job of one host.
	Queued *queuedOn `json:"queued,omitempty"`
	// Adopted says that its plan came from a host, and so is not trusted to lead out of the project.
	Adopted bool `json:"adopted,omitempty"`
	// Unconfirmed says that it was queued elsewhere, and that no host relies on this machine's copy of any frame.
	Unconfirmed bool    `json:"unconfirmed,omitempty"`
	Ending      *ending `json:"ending,omitempty"`
	// Waiting has the tasks that are still to be fetched, once no more will be rendered.
	Waiting job.Set `json:"waiting,omitempty"`
	// Closed says that nothing more is to come of the job. It is then fetched again only by its id.
	Closed bool `json:"closed,omitempty"`
	// Unreported says that it failed, or that a file could not take its place, and that no wait or fetch has said so.
	Unreported bool `json:"unreported,omitempty"`
	// Summary is what the hosts last said of a closed job, until it is pruned. See recent.go.
	Summary *summary `json:"summary,omitempty"`
	// OldHome has, by frame, the files that the first release had fetched of a shared job. See migration.go.
	OldHome map[int][]string `json:"home,omitempty"`
}

// An ending is how a job ended.
type ending struct {
	State  State  `json:"state"`
	Reason string `json:"reason"`
	// For the hosts of a shared job: how many frames all of them rendered, and which one posts the notice, from 1.
	Rendered int `json:"rendered,omitempty"`
	Notifier int `json:"notifier,omitempty"`
}

var jobID = regexp.MustCompile(`^[0-9a-z][0-9a-z-]{0,63}$`)

// ticket returns a job's ticket, or nil if this machine has none.
func (f *Farm) ticket(id string) (*ticket, error) {
	if !jobID.MatchString(id) {
		return nil, bridge.Errorf(bridge.BadRequest, "%q is not the id of a job", id).
			WithHint("%s lists them", bridge.Command("jobs"))
	}
	var t ticket
	if err := config.ReadState(f.Config.State("jobs", id+".json"), ticketVersion, &t); err != nil || t.Hosts == nil {
		return nil, onThisMachine(err)
	}
	t.ID = id
	return &t, nil
}

// onThisMachine says where a state file is that cannot be read.
func onThisMachine(err error) error {
	if err == nil {
		return nil
	}
	cause := bridge.Explain(err)
	cause.Message = "on this machine, " + cause.Message
	return cause
}

func (f *Farm) saveTicket(t *ticket) error {
	return config.WriteState(f.Config.State("jobs", t.ID+".json"), ticketVersion, t)
}

// noteRemoved closes the ticket of a job that its hosts no longer have.
func (f *Farm) noteRemoved(t *ticket) error {
	t.Closed, t.Unreported, t.Summary = true, false, nil
	return f.saveTicket(t)
}

// openTickets returns those of the jobs that have something still to come.
func (f *Farm) openTickets() ([]*ticket, error) {
	return f.ticketsWhere(func(t *ticket) bool { return !t.Closed })
}

// awaitedTickets are the open ones, and those whose trouble is still to be reported.
func (f *Farm) awaitedTickets() ([]*ticket, error) {
	return f.ticketsWhere(func(t *ticket) bool { return !t.Closed || t.Unreported })
}

// storedIDs lists the ids that have a file in one of the state folders.
func (f *Farm) storedIDs(folder string) (ids []string) {
	entries, _ := os.ReadDir(f.Config.State(folder)) // There is none before the first file.
	for _, entry := range entries {
		if id, isJSON := strings.CutSuffix(entry.Name(), ".json"); isJSON && jobID.MatchString(id) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (f *Farm) ticketsWhere(wanted func(*ticket) bool) (found []*ticket, err error) {
	for _, id := range f.storedIDs("jobs") {
		t, err := f.ticket(id)
		if err != nil {
			return nil, err
		}
		if t != nil && wanted(t) {
			found = append(found, t)
		}
	}
	return found, nil
}

// plan returns this machine's copy of a job, or nil if it has none.
func (f *Farm) plan(id string) (*job.Job, error) {
	var j *job.Job
	err := config.ReadState(f.Config.State("plans", id+".json"), planVersion, &j)
	return j, onThisMachine(err)
}

// ticketAndPlan returns what this machine has of a job. Either may be nil.
func (f *Farm) ticketAndPlan(id string) (*ticket, *job.Job, error) {
	t, err := f.ticket(id)
	if err != nil {
		return nil, nil, err
	}
	j, err := f.plan(id)
	if err != nil {
		return nil, nil, err
	}
	return t, j, nil
}

func (f *Farm) savePlan(j *job.Job) error {
	return config.WriteState(f.Config.State("plans", j.Header.Job+".json"), planVersion, j)
}

// forget removes what this machine has of a job that was never queued.
func (f *Farm) forget(id string) {
	for _, folder := range []string{"jobs", "plans"} {
		_ = os.Remove(f.Config.State(folder, id+".json")) // What stays expires.
	}
}

// searched opens the hosts on which jobs are looked for.
func (f *Farm) searched() ([]*host.Host, error) {
	var elsewhere []string
	if project, err := f.Config.Project(); err == nil && f.Anywhere {
		tickets, err := f.awaitedTickets()
		if err != nil {
			return nil, err
		}
		for _, t := range tickets {
			if t.belongsTo(project) {
				elsewhere = append(elsewhere, t.Hosts...)
			}
		}
	}
	// This machine is only a fallback, and may have no Blender.
	if f.Chosen == "" && len(elsewhere) > 0 {
		return f.hosts(elsewhere)
	}
	return f.hosts(append(strings.Split(f.Chosen, ","), elsewhere...))
}

// searchedTickets are this project's open ones on the searched hosts. It is [Farm.List] that reports any trouble.
func (f *Farm) searchedTickets() []*ticket {
	project, err := f.Config.Project()
	if err != nil {
		return nil
	}
	hosts, _ := f.searched()
	tickets, _ := f.ticketsWhere(func(t *ticket) bool { return !t.Closed && t.belongsTo(project) && t.isOnAny(hosts) })
	return tickets
}

func (t *ticket) isOnAny(hosts []*host.Host) bool {
	return slices.ContainsFunc(hosts, func(h *host.Host) bool { return slices.Contains(t.Hosts, nameOf(h)) })
}

// belongsTo reports whether the job is of a project, or of a folder that has since become part of it.
func (t *ticket) belongsTo(project *config.Project) bool {
	_, inside := within(project.Folder, t.Project)
	return inside
}

// nameOf is the name by which a host is found again. A service that is reached directly has none.
func nameOf(h *host.Host) string {
	if h.Settings.Address != "" {
		return ""
	}
	return h.Settings.Name
}

type pacesFile struct {
	// Paces has, by host key, the seconds for a frame relative to the other hosts of the last job that it shared.
	Paces map[string]float64 `json:"paces"`
}

func (f *Farm) knownPaces() map[string]float64 {
	known := pacesFile{Paces: map[string]float64{}}
	_ = config.ReadState(f.Config.State("paces.json"), pacesVersion, &known) // Without it, hosts count as equal.
	return known.Paces
}

func (f *Farm) learnPaces(measured map[string]float64) error {
	if len(measured) < 2 {
		return nil
	}
	known, sum := f.knownPaces(), 0.0
	for _, pace := range measured {
		sum += pace
	}
	for key, pace := range measured {
		known[key] = pace * float64(len(measured)) / sum
	}
	return config.WriteState(f.Config.State("paces.json"), pacesVersion, pacesFile{known})
}
