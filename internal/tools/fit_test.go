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
