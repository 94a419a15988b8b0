package job

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"snail/bridge"
)

func TestFrames(t *testing.T) {
	for text, want := range map[string][]int{"7": {7}, "1-7x3": {1, 4, 7}, "9-10, 1,9": {1, 9, 10}, "-2--1": {-2, -1}} {
		frames, err := ParseFrames(text)
		require.NoError(t, err)
		assert.Equal(t, want, frames)
	}
	for _, text := range []string{"", "1,", "5-1", "1-5x0", "3x2", "1..5", "1048575", "one"} {
		_, err := ParseFrames(text)
		assert.True(t, bridge.Is(err, bridge.BadRequest), text)
	}
	_, err := ParseFrames("0-100000")
	assert.True(t, bridge.Is(err, bridge.TooLarge))
	assert.Equal(t, "1-3,5-9x2,20,40", FormatFrames([]int{1, 2, 3, 5, 7, 9, 20, 40}))
}

func TestFormattedFramesReadBack(t *testing.T) {
	someFrame := rapid.OneOf(rapid.IntRange(-10, 30), rapid.IntRange(-lastFrame, lastFrame))
	rapid.Check(t, func(t *rapid.T) {
		frames := rapid.SliceOfNDistinct(someFrame, 1, 40, rapid.ID).Draw(t, "frames")
		slices.Sort(frames)
		again, err := ParseFrames(FormatFrames(frames))
		require.NoError(t, err)
		require.Equal(t, frames, again)
	})
}

// Frames come out in order, once each and within the limits, and are written back as text that means the same.
func FuzzFrames(f *testing.F) {
	for _, seed := range []string{
		"7", "1-240x2", "1,5, 9-12", "-5--1", "1-3x0", "3-1", "1-100001", "-1048574-1048574x2097148", "", "1,,2", "٣",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		frames, err := ParseFrames(text)
		if err != nil {
			require.True(t, bridge.Is(err, bridge.BadRequest) || bridge.Is(err, bridge.TooLarge), err)
			require.Less(t, len(err.Error()), 500)
			return
		}
		require.True(t, slices.IsSorted(frames) && len(slices.Compact(slices.Clone(frames))) == len(frames))
		require.True(t, len(frames) <= MaxFrames && frames[0] >= -lastFrame && frames[len(frames)-1] <= lastFrame)
		again, err := ParseFrames(FormatFrames(frames))
		require.NoError(t, err)
		require.True(t, slices.Equal(frames, again))
	})
}

func TestRepeatedRangesAreRefusedBeforeTheyTakeMinutes(t *testing.T) {
	_, err := ParseFrames(strings.Repeat("1-100000,", 100) + "1")
	require.True(t, bridge.Is(err, bridge.TooLarge), err)
	frames, err := ParseFrames("1-100000,1-100000")
	require.NoError(t, err)
	require.Len(t, frames, MaxFrames)
}
