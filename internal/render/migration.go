package render

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"snail/internal/config"
	"snail/internal/ledger"
	"snail/internal/render/job"
	"snail/transfer"
)

// The first release had no ledger and no plans. A host migrates its own jobs (jobs/migration.py), and this machine
// then adopts them as it does another laptop's. What is left to do here is the record of the frames that came home.

// That release knew only when a file was rendered or a job queued. Such times, in milliseconds, are moved below
// every count.
const oldOrderOffset = 1 << 50

// migrateFrameRecord moves a project's record of fetched frames into the ledger. It does not say what scene each is of.
func (f *Farm) migrateFrameRecord(ctx context.Context, project *config.Project) error {
	record := f.Config.State("sync", project.ID+"-frames")
	if _, err := os.Stat(record); project.ID == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	fetched, err := transfer.ReadRecord(ctx, record)
	if err != nil {
		return onThisMachine(err)
	}
	deliveries := map[ledger.Origin][]ledger.File{}
	for name, file := range fetched {
		origin := ledger.Origin{Order: file.Modified.UnixMilli() - oldOrderOffset, Project: project.Folder}
		path := filepath.Join(project.Folder, filepath.FromSlash(name))
		delivered := ledger.File{Path: path, ID: file.ID, Size: file.Size, Stamp: file.Near}
		deliveries[origin] = append(deliveries[origin], delivered)
	}
	if err := f.ledger.Import(deliveries); err != nil {
		return err
	}
	for _, suffix := range []string{"", ".lock", "-lent", "-lent.lock"} {
		if err := os.Remove(record + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// adoptOldJobs comes before a fetch of a job that has a ticket of the first release. Listing its hosts' jobs
// adopts them all, which tells the ledger what job and scene each recorded frame is of.
func (f *Farm) adoptOldJobs(ctx context.Context, id string) {
	t, _ := f.ticket(id) // Whatever fails here fails again, and is reported, when the job is followed.
	if t == nil || (t.ProjectID != "" && !t.Adopted) {
		return
	}
	if j, _ := f.plan(id); j != nil && j.Header.Order >= 0 {
		return
	}
	if hosts, err := f.hosts(t.Hosts); err == nil {
		_, _ = f.listOn(ctx, hosts)
	}
}

// completeOld adds what the first release did not store to a job that is being adopted, and to its ticket.
func completeOld(t *ticket, j *job.Job) {
	if _, err := hex.DecodeString(j.Header.ProjectID); err == nil {
		t.ProjectID = cmp.Or(t.ProjectID, j.Header.ProjectID)
	}
	if j.Header.Movie && j.Header.MovieFrames == "" {
		frames := make([]int, j.Header.Frames)
		for i := range frames {
			frames[i] = j.Tasks[i].Frame
		}
		j.Header.MovieFrames = job.FormatFrames(frames)
	}
}

// oldMovieTask stood for the encoding among a job's frames.
const oldMovieTask = 2_000_000

// claimOldHome gives a shared job the frames that its old ticket has as home, whose host may have gone since.
func (d *delivery) claimOldHome(home map[int][]string) error {
	for t, task := range d.job.Tasks[:d.job.Header.Deliverables()] {
		names := home[task.Frame]
		if task.Kind == job.Encode {
			names = home[oldMovieTask]
		}
		var outputs []job.Output
		var paths []string
		for _, name := range names {
			outputs, paths = append(outputs, job.Output{Name: name}), append(paths, destination(d.project, name))
		}
		occupants, err := d.ledger.Look(paths)
		if err != nil {
			return err
		}
		var files []ledger.File
		for i, there := range occupants {
			if there.Untouched && there.Origin.File == "" && job.IsOutputName(names[i]) {
				files = append(files, ledger.File{Path: paths[i], ID: there.ID, Size: there.Size, Stamp: there.Stamp})
			}
		}
		if len(files) == 0 || len(files) < len(names) || len(task.Outputs) > 0 {
			continue
		}
		d.job.Tasks[t].Outputs = outputs
		if err := d.ledger.Record(d.origin(), files); err != nil {
			return err
		}
	}
	return nil
}
