package render

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/transfer"
)

// What an intermediate task makes, such as a bake, is its product. It goes from host to host as one archive, by way of
// this machine's state folder and never the project. The task may give another product each time that it runs, so the
// first one that anything here comes from is pinned, and nothing is taken that comes from another.

const pinsVersion = 1

type pinsFile struct {
	// Products has the content of each intermediate's product, by its task.
	Products map[int]transfer.ID `json:"products"`
}

func (d *delivery) pinsPath() string {
	return d.farm.Config.State("plans", d.job.Header.Job+".pins.json")
}

func (d *delivery) archives() string { return d.farm.Config.State("intermediates", d.job.Header.Job) }

func (d *delivery) productName() string {
	if d.job.Header.Tiled {
		return "a tile"
	}
	return "the bake"
}

func archiveName(product transfer.ID) string { return product.String() + ".zip" }

func (d *delivery) pins() (pinsFile, error) {
	pins := pinsFile{Products: map[int]transfer.ID{}}
	err := config.ReadState(d.pinsPath(), pinsVersion, &pins)
	return pins, onThisMachine(err)
}

// pin reports whether product is the one of its task. With claim, it becomes that if the task has none yet.
func (d *delivery) pin(task int, product transfer.ID, claim bool) (bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	pins, err := d.pins()
	if pinned, known := pins.Products[task]; err != nil || known || !claim {
		return !known || pinned == product, err
	}
	pins.Products[task] = product
	return true, config.WriteState(d.pinsPath(), pinsVersion, pins)
}

// ofOneProduct returns the results that were made from the pinned products, and for each of the others why it is not.
func (d *delivery) ofOneProduct(h *host.Host, all []result) (fit []result, misfits map[int]error, err error) {
	misfits = map[int]error{}
	for _, r := range all {
		for need, product := range r.MadeFrom {
			pinned, err := d.pin(need, product, true)
			if err != nil {
				return nil, nil, err
			}
			if !pinned {
				misfits[r.Task] = bridge.Errorf(bridge.Corrupt, "%s rendered %s from another bake than the job's",
					h.Settings.Name, r.Files[0].Name)
			}
		}
		if misfits[r.Task] == nil {
			fit = append(fit, r)
		}
	}
	return fit, misfits, nil
}

// intermediatesHere lists the tasks whose products this machine has.
func (d *delivery) intermediatesHere() (tasks []int) {
	if d.job.Header.Intermediates == 0 {
		return nil
	}
	pins, _ := d.pins() // The first fetch meets the same error.
	for t := d.job.Header.Deliverables(); t < len(d.job.Tasks); t++ {
		if product, known := pins.Products[t]; known && isFile(filepath.Join(d.archives(), archiveName(product))) {
			tasks = append(tasks, t)
		}
	}
	return tasks
}

func (d *delivery) archiveTransfer(h *host.Host, product transfer.ID) transfer.Spec {
	name, move := archiveName(product), d.transferOf(h, d.archives(), "intermediates")
	move.Paths, move.Expect[name] = []transfer.Path{{Near: name, Far: name}}, transfer.Expectation{ID: product}
	move.Private, move.Overwrite = nil, true
	return move
}

// fetchIntermediate brings a product here. The error is Corrupt if this host does not have the job's own.
func (d *delivery) fetchIntermediate(ctx context.Context, h *host.Host, r result) error {
	another := bridge.Errorf(bridge.Corrupt,
		"%s on %s is not the one that the job's other frames come from", d.productName(), h.Settings.Name)
	if fits, err := d.pin(r.Task, r.Product, false); err != nil {
		return err
	} else if !fits {
		return another
	}
	config.RemoveOlder(filepath.Dir(d.archives()), ticketLife)
	if err := os.MkdirAll(d.archives(), 0o700); err != nil {
		return err
	}
	if !d.job.Header.Tiled {
		d.farm.notice("fetching the bake from %s for the other hosts", h.Settings.Name)
	}
	summary, err := transfer.Pull(ctx, h.Streams, d.archiveTransfer(h, r.Product))
	if err != nil && !bridge.Is(err, bridge.Corrupt) && !bridge.Is(err, bridge.NotFound) {
		return err
	}
	if err != nil || len(summary.Contents) == 0 {
		return bridge.Errorf(bridge.Corrupt, "%s is damaged or gone on %s", d.productName(), h.Settings.Name)
	}
	if fits, err := d.pin(r.Task, r.Product, true); err != nil || fits {
		return err
	}
	return another
}

// supplyIntermediate has a host take this machine's product of a task, in place of any that it has made itself.
func (d *delivery) supplyIntermediate(ctx context.Context, h *host.Host, task int) error {
	pins, err := d.pins()
	if err != nil {
		return err
	}
	params := struct {
		idParams
		Task    int         `json:"task"`
		Product transfer.ID `json:"product"`
	}{idParams{ID: d.job.Header.Job}, task, pins.Products[task]}
	var answer struct{ Taken bool }
	offer := call{command: "job_supply", params: params, result: &answer}
	if err := offer.on(ctx, h); err != nil || answer.Taken {
		return err
	}
	if _, err := transfer.Push(ctx, h.Streams, d.archiveTransfer(h, params.Product)); err != nil {
		return err
	}
	if err := offer.on(ctx, h); err != nil || answer.Taken {
		return err
	}
	return errors.New(d.productName() + " has gone from this machine")
}

// dropIntermediates frees the room of an ended job's products.
func (d *delivery) dropIntermediates() {
	if d.job.Header.Intermediates > 0 {
		_ = os.RemoveAll(d.archives()) // What stays expires.
	}
}
