package render

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/ledger"
	"snail/internal/render/job"
)

// A place is where a task's files are, as this machine sees it.
type place uint8

const (
	// away is not here, or not whole.
	away place = iota
	home
	// superseded has a later job's file at each destination that does not have its own.
	superseded
	// blocked has something at a destination that the job may not replace.
	blocked
)

// A delivery brings one job's files to this machine. Its methods may be called concurrently.
type delivery struct {
	farm    *Farm
	ledger  *ledger.Ledger
	project string
	adopted bool
	// overwrite replaces whatever is in the way, and reclaim even a later job's files.
	overwrite, reclaim bool

	mu  sync.Mutex
	job *job.Job
	// amended says that the job's outputs have been changed to what Blender really wrote.
	amended bool
}

func (f *Farm) newDelivery(ctx context.Context, t *ticket, j *job.Job) (*delivery, error) {
	project := &config.Project{Folder: t.Project, Project: bridge.Project{ID: t.ProjectID}}
	if current, err := f.Config.Project(); err == nil && current.Folder == t.Project {
		project = current
	}
	l, err := f.openLedger(ctx, project)
	return &delivery{farm: f, ledger: l, project: t.Project, adopted: t.Adopted, job: j}, err
}

func (d *delivery) origin() ledger.Origin {
	origin := d.job.Header.Origin
	origin.Project = d.project
	return origin
}

// destination is the path of the output called name.
func destination(project, name string) string {
	if mirror, outside := strings.CutPrefix(name, job.Outside); outside {
		path, _ := localPath(mirror)
		return path
	}
	return filepath.Join(project, filepath.FromSlash(name))
}

func (d *delivery) judge(there ledger.Occupant) ledger.Verdict {
	verdict := ledger.Judge(d.origin(), there)
	later := verdict == ledger.Superseded || verdict == ledger.LaterJob
	if (later && d.reclaim) || (!later && d.overwrite && verdict.Forbids() && verdict != ledger.NotAFile) {
		return ledger.Replaceable
	}
	return verdict
}

// placeOf is that of a task whose files have these verdicts.
func placeOf(verdicts []ledger.Verdict) place {
	switch {
	case len(verdicts) == 0 || slices.Contains(verdicts, ledger.Free) || slices.Contains(verdicts, ledger.Replaceable):
		return away
	case slices.ContainsFunc(verdicts, ledger.Verdict.Forbids):
		return blocked
	case slices.Contains(verdicts, ledger.Superseded):
		return superseded
	}
	return home
}

// locate checks every task's files against the disk. Intermediates have no place.
func (d *delivery) locate() ([]place, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var paths []string
	tasks := d.job.Tasks[:d.job.Header.Deliverables()]
	for _, task := range tasks {
		for _, output := range task.Outputs {
			paths = append(paths, destination(d.project, output.Name))
		}
	}
	occupants, err := d.ledger.Look(paths)
	if err != nil {
		return nil, err
	}
	places := make([]place, len(tasks))
	var verdicts []ledger.Verdict
	for t, task := range tasks {
		verdicts = verdicts[:0]
		for _, there := range occupants[:len(task.Outputs)] {
			verdicts = append(verdicts, d.judge(there))
		}
		places[t], occupants = placeOf(verdicts), occupants[len(task.Outputs):]
	}
	return places, nil
}

// admit returns a result with only the files that the plan has. Blender skips a pass that it has nothing for, so the
// plan then loses that output. A task of the first release has no planned outputs, and gets those of its result.
func (d *delivery) admit(h *host.Host, r result) (result, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if r.Task < 0 || r.Task >= len(d.job.Tasks) || r.Key != d.job.Tasks[r.Task].Key {
		return r, errBadReply(h, "a result of another job")
	}
	if d.job.Header.IsIntermediate(r.Task) {
		r.Files = nil
		return r, nil
	}
	task := &d.job.Tasks[r.Task]
	var written []job.Output
	var files []resultFile
	for _, file := range r.Files {
		planned := slices.IndexFunc(task.Outputs, func(output job.Output) bool { return output.Name == file.Name })
		switch {
		case !job.IsOutputName(file.Name):
			return r, errBadReply(h, "the file "+file.Name+", which is no picture or movie")
		case planned >= 0:
			written, files = append(written, task.Outputs[planned]), append(files, file)
		case len(task.Outputs) == 0:
			written, files = append(written, job.Output{Name: file.Name}), append(files, file)
		}
	}
	if len(files) == 0 {
		return r, errBadReply(h, "a result without its picture")
	}
	if len(written) != len(task.Outputs) {
		task.Outputs, d.amended = written, true
	}
	r.Files = files
	return r, nil
}

// saveAmended stores the plan if it was amended.
func (d *delivery) saveAmended() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.amended {
		return nil
	}
	return d.farm.savePlan(d.job)
}
