package daemon

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"snail/internal/config"
)

const (
	jobsFolder      = "jobs"
	handoverVersion = 1
)

// A handover is the file by which a command leaves a job to the daemon. It exists until nothing is left to do.
type handover struct {
	config.Reach
	// Umask is that of the command, which the job's frames are to follow.
	Umask int `json:"umask"`
	// ToldEnd and ToldStuck say that the user has been notified of the job's end, and of its waiting for them.
	ToldEnd   bool `json:"told_end,omitempty"`
	ToldStuck bool `json:"told_stuck,omitempty"`
}

func (f folder) jobFile(id string) string { return f.path(jobsFolder, id+".json") }

// jobIDs lists the jobs, oldest first.
func (f folder) jobIDs() []string {
	ids, written := []string{}, map[string]time.Time{}
	entries, _ := os.ReadDir(f.path(jobsFolder)) // There is none before the first job.
	for _, entry := range entries {
		id, isJob := strings.CutSuffix(entry.Name(), ".json")
		if info, err := entry.Info(); isJob && err == nil {
			ids, written[id] = append(ids, id), info.ModTime()
		}
	}
	slices.SortStableFunc(ids, func(a, b string) int { return written[a].Compare(written[b]) })
	return ids
}

func (f folder) hasJob(id string) bool {
	_, err := os.Stat(f.jobFile(id))
	return err == nil
}

func (f folder) loadJob(id string) (h handover, err error) {
	err = config.ReadState(f.jobFile(id), handoverVersion, &h)
	return h, err
}

// hostsStamp changes whenever the hosts.yaml that a job was queued with does. It is empty while there is none.
func (f folder) hostsStamp(id string) string {
	h, _ := f.loadJob(id) // Its follower reports that.
	info, err := os.Stat(h.HostsPath(f.dataDirectory))
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime())
}

// strictestUmask closes a file to whoever one of these jobs would. A process has only one umask.
func (f folder) strictestUmask(ids []string) (mask int) {
	for _, id := range ids {
		h, _ := f.loadJob(id) // A job that cannot be read writes nothing.
		mask |= h.Umask
	}
	return mask
}

func (f folder) saveJob(id string, h handover) error {
	return config.WriteState(f.jobFile(id), handoverVersion, h)
}

func (f folder) removeJob(id string) {
	for _, path := range []string{f.jobFile(id), f.attendance(id).Path(), f.turn(id).Path()} {
		_ = os.Remove(path) // A job that stays is looked at once more.
	}
}

// attendance is the lock that each command holds, shared, while it follows the job itself.
func (f folder) attendance(id string) *flock.Flock {
	return flock.New(f.path(jobsFolder, id+".attended"))
}

// turn is the lock of the daemon that follows the job, should those of two builds run.
func (f folder) turn(id string) *flock.Flock { return flock.New(f.path(jobsFolder, id+".turn")) }

func (f folder) isAttended(id string) bool {
	lock := f.attendance(id)
	defer lock.Close()
	free, err := lock.TryLock()
	return err == nil && !free
}
