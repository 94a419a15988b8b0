package tools

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"snail/bridge"
)

const (
	// Clients cut or refuse longer results, and a model should not have to read them.
	maxTextBytes = 48 << 10
	// In base64, with the text, this stays under the 1 MB that clients allow for a result.
	maxPictureBytes = 710_000
	// More would fill a model's context.
	maxPictures = 20
)

// fitPictures returns as many of the last pictures as a client takes in one result.
func fitPictures(pictures [][]byte) [][]byte {
	room := maxPictureBytes
	for i, picture := range slices.Backward(pictures) {
		room -= len(picture)
		kind := http.DetectContentType(picture)
		if room < 0 || len(pictures)-i > maxPictures || (kind != "image/jpeg" && kind != "image/png") {
			return pictures[i+1:]
		}
	}
	return pictures
}

// fit returns value as JSON, with its hints worded.
// If that is too long it shortens the longest lists, and says what it left out.
func fit(value any, wording bridge.Wording) ([]byte, error) {
	text, err := wording.Marshal(value)
	var whole map[string]any
	if err != nil || len(text) <= maxTextBytes {
		return text, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&whole) != nil {
		return text, nil
	}
	leftOut := map[string]int{}
	whole["left_out"] = leftOut
	whole["left_out_hint"] = "the reply was too long: ask for the rest with offset or a filter, or sift it in run_program"
	for cuts := 0; err == nil && len(text) > maxTextBytes && cuts < 50; cuts++ {
		var longest cut
		longest.consider(whole, "", nil)
		if longest.apply == nil {
			break
		}
		leftOut[longest.path] += longest.apply(len(text) - maxTextBytes + 500)
		text, err = wording.Marshal(whole)
	}
	return text, err
}

// A cut is the best place found to shorten a value.
type cut struct {
	path  string
	size  int
	apply func(excess int) (dropped int)
}

// consider returns the size of value as JSON, near enough. replace puts a shorter one in its place.
func (c *cut) consider(value any, path string, replace func(any)) (size int) {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			below := strings.TrimPrefix(path+"."+key, ".")
			size += len(key) + 4 + c.consider(item, below, func(shorter any) { v[key] = shorter })
		}
	case []any:
		sizes, largest := make([]int, len(v)), 0
		for i, item := range v {
			sizes[i] = 1 + c.consider(item, fmt.Sprintf("%s.%d", path, i), func(shorter any) { v[i] = shorter })
			size, largest = size+sizes[i], max(largest, sizes[i])
		}
		// A list that is long because of one item is shortened inside that item.
		if size > c.size && largest <= size/2 {
			*c = cut{path, size, func(excess int) (dropped int) {
				for ; dropped < len(v)-1 && excess > 0; dropped++ {
					excess -= sizes[len(v)-1-dropped]
				}
				replace(v[:len(v)-dropped])
				return dropped
			}}
		}
	case string:
		size = len(v)
		if size > max(c.size, 2000) {
			*c = cut{path, size, func(excess int) int {
				kept := max(1000, len(v)-excess)
				replace(strings.ToValidUTF8(v[:kept], ""))
				return len(v) - kept
			}}
		}
	default:
		return len(fmt.Sprint(v))
	}
	return size + 2
}
