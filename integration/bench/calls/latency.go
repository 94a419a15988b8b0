//go:build linux

package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	look = `{"name": "Cube"}`
	move = `{"name": "Cube", "location": [0.01, 0, 0], "relative": true}`

	latencyHeader = "| Call | Runs | Median | 99th percentile | Slowest |\n| --- | ---: | ---: | ---: | ---: |"
)

// A series is one call, repeated.
type series struct {
	label, tool, params string
	runs                int
	pause               time.Duration
}

func (c *client) latency(ctx context.Context, chosenScene func(string) bool) error {
	cubes := strings.Repeat(`,{"command": "add_primitive", "params": {"kind": "cube"}}`, 200)[1:]
	fmt.Println(latencyHeader)
	for _, in := range scenes {
		if !chosenScene(in.name) {
			continue
		}
		if err := c.build(ctx, in); err != nil {
			return err
		}
		for _, s := range []series{
			{"object_info", "object_info", look, 200, 0},
			{"transform_object", "transform_object", move, 100, 0},
			{"transform_object, 100 ms apart", "transform_object", move, 20, 100 * time.Millisecond},
			// The recovery copy starts after a quarter of a second.
			{"add_empty, 270 ms apart", "add_empty", `{}`, 20, 270 * time.Millisecond},
			{"200 primitives in one run_tools", "run_tools", `{"steps": [` + cubes + `]}`, 3, 0},
		} {
			s.label = in.name + ": " + s.label
			if err := c.repeat(ctx, s, func(done int) bool { return done < s.runs }); err != nil {
				return err
			}
		}
	}
	if _, err := c.call(ctx, "new_file", `{"discard": true}`); err != nil {
		return err
	}
	const settling, quiet = 3 * time.Second, 5 * time.Second
	time.Sleep(settling)
	before := c.cpu()
	time.Sleep(quiet)
	fmt.Printf("\nThe idle Blender used %.2f%% of a core.\n", 100*(c.cpu()-before).Seconds()/quiet.Seconds())
	return nil
}

func (c *client) latencyDuringUpload(ctx context.Context) error {
	var uploaded object
	done, start := make(chan error, 1), time.Now()
	go func() {
		var err error
		uploaded, err = c.call(ctx, "upload", `{}`)
		done <- err
	}()
	fmt.Println(latencyHeader)
	s := series{label: "transform_object during an upload", tool: "transform_object", params: move}
	s.pause = 50 * time.Millisecond
	if err := c.repeat(ctx, s, func(calls int) bool { return calls == 0 || len(done) == 0 }); err != nil {
		return err
	}
	if err := <-done; err != nil {
		return err
	}
	sent, _ := uploaded["wire_bytes"].(float64)
	fmt.Printf("\nThe upload moved %.0f MB at %.1f Mbit/s.\n", sent/1e6, sent*8/1e6/time.Since(start).Seconds())
	return nil
}

func (c *client) repeat(ctx context.Context, s series, more func(done int) bool) error {
	var ms []float64
	for more(len(ms)) {
		time.Sleep(s.pause)
		start := time.Now()
		if _, err := c.call(ctx, s.tool, s.params); err != nil {
			return fmt.Errorf("%s: %w", s.label, err)
		}
		ms = append(ms, time.Since(start).Seconds()*1000)
	}
	slices.Sort(ms)
	n := len(ms)
	fmt.Printf("| %s | %d | %.2f ms | %.2f ms | %.2f ms |\n", s.label, n, ms[n/2], ms[n*99/100], ms[n-1])
	return nil
}
