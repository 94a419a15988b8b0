//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/png"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"time"
)

const lastFrameHomeWithin = 2 * time.Second

// placeScene puts a workload on the laptop. The small render workloads are made on first use.
func (l *lab) placeScene(ctx context.Context, workload string) error {
	if _, err := os.Stat(filepath.Join(l.workloads, "animation/animation.blend")); err != nil {
		if err := runBlender(ctx, "-P", "integration/bench/renders.py", "--", l.workloads); err != nil {
			return err
		}
	}
	return l.placeOnLaptop(ctx, workload)
}

func (l *lab) snailRender(workload string, flags ...string) []string {
	return append(l.snail("render", workload+".blend", "--host", "box", "--project", l.project(workload)), flags...)
}

func (l *lab) blenderOnBox(workload string, flags ...string) []string {
	return append([]string{"ssh", "box", "blender", "-b", filepath.Join(l.twin(workload), workload+".blend")}, flags...)
}

// renderAndLook runs a command, and waits as long as a user takes to look at its picture and to edit.
func (l *lab) renderAndLook(ctx context.Context, command []string) error {
	_, err := l.run(ctx, command...)
	time.Sleep(3 * time.Second)
	return err
}

// renderEdited renders one frame of a scene that the same tool rendered before the edit. The peer is a copier
// up, Blender over ssh, and the copier down. Both must leave the same new picture on the laptop.
func renderEdited(workload string, c copier) func(*lab) []trial {
	return func(l *lab) []trial {
		byHand := strings.Join([]string{
			strings.Join(c.command(l, up, workload), " "),
			strings.Join(l.blenderOnBox(workload, "-f", "1"), " "),
			strings.Join(c.command(l, down, workload+"/renders"), " "),
		}, " && ")
		var edited time.Time
		same := samePicture(filepath.Join(l.project(workload), "renders/0001.png"), &edited)
		newTrial := func(tool string, command []string) trial {
			return trial{tool: tool, command: command, verify: same, prepare: func(ctx context.Context) error {
				if err := l.placeScene(ctx, workload); err != nil {
					return err
				}
				if err := l.renderAndLook(ctx, command); err != nil {
					return err
				}
				edited = time.Now()
				_, err := output(ctx, "cp", filepath.Join(l.workloads, "edits", workload+".blend"), l.project(workload))
				return err
			}}
		}
		return []trial{
			newTrial(snailName, l.snailRender(workload, "--frames", "1")),
			newTrial(c.name+", ssh blender, "+c.name, []string{"sh", "-c", byHand}),
		}
	}
}

// renderAnimation compares a whole job, sending and fetching included, with Blender alone on the box.
func renderAnimation(l *lab) []trial {
	const workload, last = "animation", "renders/0060.png"
	home := filepath.Join(l.project(workload), last)
	var ours image.Image
	return []trial{{
		tool:    snailName,
		prepare: func(ctx context.Context) error { return l.placeScene(ctx, workload) },
		command: l.snailRender(workload),
		verify: func() (err error) {
			var status syscall.Stat_t
			if ours, err = readPicture(home); errors.Join(err, syscall.Stat(home, &status)) != nil {
				return fmt.Errorf("the last frame is not home: %w", err)
			}
			// It keeps the time at which Blender wrote it, and its inode changed when it took its name here.
			delay := time.Duration(status.Ctim.Nano() - status.Mtim.Nano())
			if log.Printf(
				"the last frame was home %.2f s after it was written",
				delay.Seconds(),
			); delay > lastFrameHomeWithin {
				return fmt.Errorf("that is over %s", lastFrameHomeWithin)
			}
			return nil
		},
	}, {
		tool: "ssh blender -b -a",
		prepare: func(ctx context.Context) error {
			return errors.Join(l.placeScene(ctx, workload), l.placeOnBox(ctx, workload))
		},
		command: l.blenderOnBox(workload, "-a"),
		verify: func() error {
			theirs, err := readPicture(filepath.Join(l.twin(workload), last))
			if err == nil && ours != nil && !reflect.DeepEqual(ours, theirs) {
				err = errors.New("its last frame differs from snail's")
			}
			return err
		},
	}}
}

// samePicture returns a check that the file was written after since, and has the same pixels every time.
func samePicture(path string, since *time.Time) func() error {
	var first image.Image
	return func() error {
		picture, err := readPicture(path)
		if err != nil {
			return err
		}
		if info, err := os.Stat(path); err != nil || info.ModTime().Before(*since) {
			return fmt.Errorf("%s is from before the edit", path)
		}
		if first == nil {
			first = picture
		} else if !reflect.DeepEqual(first, picture) {
			return fmt.Errorf("%s differs from the other tool's", path)
		}
		return nil
	}
}

func readPicture(path string) (image.Image, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return png.Decode(file)
}
