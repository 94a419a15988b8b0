package job

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"snail/bridge"
)

const (
	lastFrame = 1_048_574 // Blender's limit, either side of 0
	// MaxFrames is how many frames one job takes.
	MaxFrames = 100_000
)

var frameRange = regexp.MustCompile(`^(-?[0-9]{1,7})(?:-(-?[0-9]{1,7})(?:x([0-9]{1,7}))?)?$`)

// ParseFrames returns the frames of "1-240x2" or "1,5,9-12", in order and each once.
func ParseFrames(text string) ([]int, error) {
	frames, listed := map[int]bool{}, 0
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		var first, last, step int
		if match := frameRange.FindStringSubmatch(part); match != nil {
			first = numberOr(match[1], 0)
			last, step = numberOr(match[2], first), numberOr(match[3], 1)
		}
		if step == 0 || first > last || first < -lastFrame || last > lastFrame {
			return nil, bridge.Errorf(bridge.BadRequest, "%.40q is not a frame or a rising range", part).
				WithHint("write frames as 7, 1-240, 1-240x2 or 1,5,9-12")
		}
		for frame := first; frame <= last; frame += step {
			frames[frame] = true
			listed++
			// Ranges may overlap, but not so often that reading them takes long.
			if len(frames) > MaxFrames || listed > 10*MaxFrames {
				return nil, bridge.Errorf(bridge.TooLarge, "a job takes at most %d frames", MaxFrames)
			}
		}
	}
	return slices.Sorted(maps.Keys(frames)), nil
}

func numberOr(digits string, otherwise int) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return otherwise
}

// FormatFrames writes frames, which are in order, as [ParseFrames] reads them.
func FormatFrames(frames []int) string {
	var parts []string
	for len(frames) > 0 {
		run, step := 1, 0
		if len(frames) > 1 {
			step = frames[1] - frames[0]
		}
		for run < len(frames) && frames[run]-frames[run-1] == step {
			run++
		}
		part := strconv.Itoa(frames[0])
		switch {
		case step == 1:
			part += "-" + strconv.Itoa(frames[run-1])
		case run > 2:
			part += "-" + strconv.Itoa(frames[run-1]) + "x" + strconv.Itoa(step)
		default:
			run = 1
		}
		parts, frames = append(parts, part), frames[run:]
	}
	return strings.Join(parts, ",")
}
