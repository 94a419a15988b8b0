package render

import (
	"os"
	"regexp"
	"strings"
	"time"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
)

const (
	ticketVersion = 1
	ticketLife    = 90 * 24 * time.Hour
	pacesVersion  = 1
)

// A ticket is what this machine knows of a job that it queued: where it is, and which frames have come home.
type ticket struct {
	ID      string   `json:"id"`
	Project string   `json:"project"`
	Hosts   []string `json:"hosts"`
	Frames  string   `json:"frames"`
	Movie   bool     `json:"movie"`
	// Closed says that the job has ended and no host has a frame that is not home.
	Closed bool `json:"closed,omitempty"`
	// Home has the files of each fetched task. It is kept only for several hosts, where none knows the whole.
	Home map[int][]string `json:"home,omitempty"`
}

var jobID = regexp.MustCompile(`^[0-9a-z][0-9a-z-]{0,63}$`)

// ticket returns a job's ticket. For a job that was queued from elsewhere it names the chosen hosts and no more.
func (f *Farm) ticket(id string) (*ticket, error) {
	if !jobID.MatchString(id) {
		return nil, bridge.Errorf(bridge.BadRequest, "%q is not the id of a job", id).
			WithHint("`snail jobs` lists them")
	}
	t := &ticket{}
	err := config.ReadState(f.Config.State("jobs", id+".json"), ticketVersion, t)
	if t.ID = id; t.Home == nil {
		t.Home = map[int][]string{}
	}
	return t, err
}

// searched names the hosts on which jobs are looked for.
func (f *Farm) searched() []string {
	var open []string
	if project, err := f.Config.Project(); err == nil && f.Anywhere {
		entries, _ := os.ReadDir(f.Config.State("jobs"))
		for _, entry := range entries {
			t, err := f.ticket(strings.TrimSuffix(entry.Name(), ".json"))
			if err == nil && !t.Closed && t.Project == project.Folder {
				open = append(open, t.Hosts...)
			}
		}
	}
	// This machine is only a fallback, and may have no Blender.
	if f.Chosen == "" && len(open) > 0 {
		return open
	}
	return append(strings.Split(f.Chosen, ","), open...)
}

// close notes that so many hosts have nothing more of a job. Once that is all of them, its ticket is closed.
func (f *Farm) close(id string, hosts int) error {
	t, err := f.ticket(id)
	if err != nil || t.Hosts == nil || hosts < len(t.Hosts) || t.Closed {
		return err
	}
	t.Closed = true
	return f.keep(t)
}

// reopen is the name by which a host is found again. A service that is reached directly has none.
func reopen(h *host.Host) string {
	if h.Settings.Address != "" {
		return ""
	}
	return h.Settings.Name
}

func (f *Farm) keep(t *ticket) error {
	if t.Home == nil {
		pruneOlder(f.Config.State("jobs"), ticketLife)
	}
	return config.WriteState(f.Config.State("jobs", t.ID+".json"), ticketVersion, t)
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
