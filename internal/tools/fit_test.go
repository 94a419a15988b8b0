package tools

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/bridge"
)

func TestALongResultSaysWhatItLeftOut(t *testing.T) {
	objects := slices.Repeat([]any{map[string]any{"name": "Cube", "location": []float64{0.5, 1, 2}}}, 5000)
	text, err := fit(map[string]any{
		"total": 5000, "steps": []any{map[string]any{"objects": objects}, "last"}, "log": strings.Repeat("é", 100_000),
	}, bridge.Hint.String)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(text), maxTextBytes)
	var got struct {
		Total   int
		Steps   []json.RawMessage
		LeftOut map[string]int `json:"left_out"`
	}
	require.NoError(t, json.Unmarshal(text, &got))
	assert.Equal(t, 5000, got.Total)
	assert.Len(t, got.Steps, 2)
	assert.Equal(t, 5000, strings.Count(string(text), "Cube")+got.LeftOut["steps.0.objects"])
	assert.Positive(t, got.LeftOut["log"])

	short, err := fit(json.RawMessage(`{"z": "<b>", "a": 12345678901234567890}`), bridge.Hint.String)
	require.NoError(t, err)
	assert.Equal(t, `{"z":"<b>","a":12345678901234567890}`, string(short))
}

func TestTheLastPicturesThatFitAreKept(t *testing.T) {
	jpeg := func(size int) []byte { return append([]byte("\xff\xd8\xff"), make([]byte, size)...) }
	pictures := [][]byte{jpeg(1), jpeg(400_000), jpeg(2), jpeg(400_000)}
	assert.Len(t, fitPictures(pictures), 2)
	assert.Len(t, fitPictures(pictures[:3]), 3)
	assert.Len(t, fitPictures(slices.Repeat(pictures[:1], 30)), maxPictures)
	assert.Empty(t, fitPictures([][]byte{[]byte("no picture")}))
}
