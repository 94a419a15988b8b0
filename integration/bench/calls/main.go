//go:build linux

// Command calls times tools through `snail mcp`, as a client sees them. docs/performance.md shows how to run it.
//
// Its arguments are the server's command line. It edits that server's scene, and discards what it finds there.
// Without a flag it makes each call of calls.txt in each scene, and fails if a tool has no row or a call fails.
package main

import (
	"context"
	"encoding/binary"
	"flag"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

var (
	inScenes   = flag.String("scenes", "", "only the scenes that match this regular expression")
	inSections = flag.String("sections", "", "only the sections of calls.txt that match this regular expression")
	byCLI      = flag.Bool("cli", false, "time snail call, in sections whose tools it has")
	latency    = flag.Bool("latency", false, "instead, repeat a few quick calls in each scene and report their spread")
	upload     = flag.Bool("upload", false, "instead, repeat an edit while the server uploads this folder")
	against    = flag.String("against", "", "instead, compare the scene commands with those on this `host`")
	runs       = flag.Int("runs", 1, "with -against, how often to make each call; the quickest counts")
)

func main() {
	flag.Parse()
	if flag.NArg() < 2 {
		log.Fatal("give the server's command line, such as: bin/snail mcp --host box")
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	scenePattern, err := regexp.Compile(*inScenes)
	if err != nil {
		return err
	}
	sectionPattern, err := regexp.Compile(*inSections)
	if err != nil {
		return err
	}
	server := flag.Args()
	if !*upload {
		project, err := os.MkdirTemp("", "calls")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(project) }() // It is in the temporary folder anyway.
		if err := writeSilence(filepath.Join(project, "silence.wav")); err != nil {
			return err
		}
		server = append(server, "--project", project)
	}
	c, err := connect(ctx, server)
	if err != nil {
		return err
	}
	defer c.session.Close()
	switch {
	case *against != "":
		baseline, err := connect(ctx, slices.Concat(server, []string{"--host", *against}))
		if err != nil {
			return err
		}
		defer baseline.session.Close()
		return compare(ctx, baseline, c, sectionPattern.MatchString)
	case *upload:
		return c.latencyDuringUpload(ctx)
	case *latency:
		return c.latency(ctx, scenePattern.MatchString)
	}
	return c.survey(ctx, scenePattern.MatchString, sectionPattern.MatchString)
}

// writeSilence writes a second of 8-bit mono sound.
func writeSilence(path string) error {
	const rate = 8000
	file := binary.LittleEndian.AppendUint32([]byte("RIFF"), 36+rate)
	file = append(file, "WAVEfmt "...)
	// The chunk's size; PCM and one channel; samples and bytes a second; one byte and eight bits a sample.
	for _, field := range []uint32{16, 1 | 1<<16, rate, rate, 1 | 8<<16} {
		file = binary.LittleEndian.AppendUint32(file, field)
	}
	file = binary.LittleEndian.AppendUint32(append(file, "data"...), rate)
	return os.WriteFile(path, append(file, make([]byte, rate)...), 0o600)
}
