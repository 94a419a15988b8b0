//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
)

// These are the cases with the shots of shots.py. Each tool must leave the same pixels in every frame.

func (l *lab) shots() string { return l.workloads + "-shots" }

// placeShot puts a shot on the laptop and, for the peers, on the box.
func (l *lab) placeShot(ctx context.Context, shot string) error {
	if err := generate(ctx, "integration/bench/shots.py", l.shots(), l.seed); err != nil {
		return err
	}
	view := *l
	view.workloads = l.shots()
	return errors.Join(view.placeOnLaptop(ctx, shot), view.placeOnBox(ctx, shot))
}

// sameFrames returns a check that a project's renders/ has the frames that the first one which it was given had.
func sameFrames() func(project string) func() error {
	var first []image.Image
	return func(project string) func() error {
		return func() error {
			paths, _ := filepath.Glob(filepath.Join(project, "renders/*.png")) // The pattern is valid.
			frames := make([]image.Image, len(paths))
			for i, path := range paths {
				var err error
				if frames[i], err = readPicture(path); err != nil {
					return err
				}
			}
			if first == nil {
				first = frames
			}
			if len(frames) == 0 || !reflect.DeepEqual(first, frames) {
				return fmt.Errorf("the %d frames in %s are not the other tool's", len(frames), project)
			}
			return nil
		}
	}
}

// A history is what has happened to a shot before it is timed.
type history int

const (
	neverRendered history = iota
	rendered
	renderedThenEdited
)

// A renderer is a way of running Blender on the box, as a line for its shell.
type renderer struct {
	name string
	line func(file string) string
}

var blenderAlone = renderer{"blender -b -a", func(file string) string { return "blender -b " + file + " -a" }}

// tunedBlender has persistent data, and so many processes, which take the frames in turn.
func tunedBlender(processes int) renderer {
	const keep = `--python-expr 'import bpy; bpy.context.scene.render.use_persistent_data = True'`
	return renderer{fmt.Sprintf("persistent data, %d at once", processes), func(file string) string {
		var line strings.Builder
		for first := 1; first <= processes; first++ {
			fmt.Fprintf(&line, "blender -b %s %s -s %d -j %d -a & ", file, keep, first, processes)
		}
		return line.String() + "wait"
	}}
}

// renderShot compares a whole job, sending and fetching included, with Blender on a box that has the shot already.
func renderShot(shot string, before history, peers ...renderer) func(*lab) []trial {
	return func(l *lab) []trial {
		same := sameFrames()
		edit := func(ctx context.Context, project string) (err error) {
			if before == renderedThenEdited {
				_, err = output(ctx, "cp", filepath.Join(l.shots(), "edits", shot+".blend"), project)
			}
			return err
		}
		trials := []trial{{
			tool:    snailName,
			command: l.snailRender(shot),
			verify:  same(l.project(shot)),
			prepare: func(ctx context.Context) error {
				err := l.placeShot(ctx, shot)
				if err == nil && before != neverRendered {
					err = l.renderAndLook(ctx, l.snailRender(shot))
				}
				return errors.Join(err, edit(ctx, l.project(shot)))
			},
		}}
		for _, peer := range peers {
			trials = append(trials, trial{
				tool:    peer.name,
				command: []string{"ssh", "box", peer.line(filepath.Join(l.twin(shot), shot+".blend"))},
				verify:  same(l.twin(shot)),
				prepare: func(ctx context.Context) error {
					return errors.Join(l.placeShot(ctx, shot), edit(ctx, l.twin(shot)))
				},
			})
		}
		return trials
	}
}

func againstTuned(shot string) func(*lab) []trial {
	return renderShot(shot, neverRendered, tunedBlender(1), tunedBlender(2))
}

// splitStill compares two hosts, whose Blenders have one of the box's cores each, with one of them.
func splitStill(l *lab) []trial {
	const shot = "still"
	same := sameFrames()(l.project(shot))
	prepare := func(ctx context.Context) error {
		return errors.Join(l.placeShot(ctx, shot), l.addSingleCoreHosts(ctx))
	}
	render := func(hosts string) []string {
		return l.snail("render", shot+".blend", "--host", hosts, "--project", l.project(shot))
	}
	return []trial{
		{tool: snailName, prepare: prepare, command: render("core0,core1"), verify: same},
		{tool: "snail on one host", prepare: prepare, command: render("core0"), verify: same},
	}
}

func (l *lab) addSingleCoreHosts(ctx context.Context) error {
	blender, err := exec.LookPath("blender")
	if err != nil {
		return err
	}
	hosts := "version: 1\nhosts:\n"
	for core := range 2 {
		name := fmt.Sprint("core", core)
		pinned, data := filepath.Join(l.dir, name+"-blender"), l.data("box", name)
		script := fmt.Appendf(nil, "#!/bin/sh\nexec taskset -c %d %s \"$@\"\n", core, blender)
		err = errors.Join(err, os.WriteFile(pinned, script, 0o755))
		for _, kept := range []string{"cache", "jobs/.inputs"} {
			err = errors.Join(err, os.RemoveAll(filepath.Join(data, kept)))
		}
		hosts += fmt.Sprintf("  %s: {ssh: box, blender: %s, data_directory: %s, port: %d}\n",
			name, pinned, data, l.port+10+2*core)
	}
	err = errors.Join(err, os.WriteFile(l.data("laptop", "hosts.yaml"), []byte(hosts), 0o600))
	for _, name := range []string{"core0", "core1"} {
		_, failure := l.run(ctx, l.snail("up", "--host", name)...)
		err = errors.Join(err, failure)
	}
	return err
}
