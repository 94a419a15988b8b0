package render

import (
	"context"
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

// That release knew only when a file was rendered or a job queued. Such times are moved below every count.
const oldOrderOffset = 1 << 40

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
		origin := ledger.Origin{Order: file.Modified.Unix() - oldOrderOffset, Project: project.Folder}
		path := filepath.Join(project.Folder, filepath.FromSlash(name))
		deliveries[origin] = append(deliveries[origin], ledger.File{Path: path, ID: file.ID, Size: file.Size, Stamp: file.Near})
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

// oldMovieTask stood for the encoding among a job's frames.
const oldMovieTask = 2_000_000

// claimOldHome gives a shared job the frames that its old ticket has as home, whose host may have gone since.
func (d *delivery) claimOldHome(home map[int][]string) error {
	for t, task := range d.job.Tasks {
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
