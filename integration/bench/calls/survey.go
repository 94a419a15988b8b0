//go:build linux

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
)

const slowestShown = 15

// A timing is one row's call in one scene.
type timing struct {
	label, scene string
	wall, cpu    time.Duration
}

func (t timing) String() string {
	return fmt.Sprintf("| %s | %s | %.1f | %.1f |", t.label, t.scene, t.wall.Seconds()*1000, t.cpu.Seconds()*1000)
}

const timingHeader = "| Call | Scene | ms | Blender's CPU, ms |\n| --- | --- | ---: | ---: |"

// survey times the chosen sections of calls.txt in the chosen scenes.
func (c *client) survey(ctx context.Context, chosenScene, chosenSection func(string) bool) error {
	rows, err := readRows()
	if err != nil {
		return err
	}
	for tool := range c.tools {
		if !slices.ContainsFunc(rows, func(r row) bool { return r.tool == tool && !r.prepares }) {
			return fmt.Errorf("calls.txt has no row for %s", tool)
		}
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return !chosenSection(r.section) })
	if _, err := c.call(ctx, "upload", `{}`); err != nil {
		return err
	}
	fmt.Println(timingHeader)
	var timings []timing
	var failures error
	for _, s := range scenes {
		if chosenScene(s.name) {
			more, err := c.surveyScene(ctx, s, rows)
			timings, failures = append(timings, more...), errors.Join(failures, err)
		}
	}
	slices.SortFunc(timings, func(a, b timing) int { return cmp.Compare(b.wall, a.wall) })
	fmt.Printf("\nThe slowest of %d calls:\n\n%s\n", len(timings), timingHeader)
	for _, t := range timings[:min(len(timings), slowestShown)] {
		fmt.Println(t)
	}
	return failures
}

// surveyScene carries on past a row that fails, so that one run shows every failure.
func (c *client) surveyScene(ctx context.Context, s scene, rows []row) (timings []timing, failures error) {
	if err := c.build(ctx, s); err != nil {
		return nil, fmt.Errorf("building %s: %w", s.name, err)
	}
	section, id := "", ""
	for _, r := range rows {
		if r.section != section {
			section = r.section
			if err := c.open(ctx, s); err != nil {
				return timings, errors.Join(failures, err)
			}
		}
		tool, params := r.request(s, id)
		call := c.call
		if *byCLI && !r.prepares {
			call = c.callByCLI
		}
		start, used := time.Now(), c.cpu()
		value, err := call(ctx, tool, params)
		t := timing{r.label, s.name, time.Since(start), max(0, c.cpu()-used)}
		if refusedAs(err, r.allowed) {
			t.label, err = t.label+" (refused)", nil
		}
		if next, ok := value["id"].(string); ok {
			id = next
		}
		if err == nil && tool == "restart_blender" {
			err = c.findBlender(ctx)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s in %s: %w", r.label, s.name, err))
		} else if !r.prepares {
			timings = append(timings, t)
			fmt.Println(t)
		}
	}
	return timings, failures
}

func (c *client) build(ctx context.Context, s scene) error {
	script, _ := json.Marshal(object{"code": s.script()}) // A string always encodes.
	for _, step := range [][2]string{
		{"new_file", `{"discard": true}`},
		{"python", string(script)},
		{"save_file", fmt.Sprintf(`{"path": "%s.blend"}`, s.name)},
	} {
		if _, err := c.call(ctx, step[0], step[1]); err != nil {
			return err
		}
	}
	return nil
}

func (c *client) open(ctx context.Context, s scene) error {
	_, err := c.call(ctx, "open_file", fmt.Sprintf(`{"path": "%s.blend", "discard": true}`, s.name))
	return err
}
