package job

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/bridge"
)

// forEachOption covers an option as soon as it is declared.
func forEachOption(t *testing.T, test func(*testing.T, Field)) {
	for _, field := range new(Options).Fields() {
		if field.Value.Kind() != reflect.Struct {
			t.Run(field.Path, func(t *testing.T) { test(t, field) })
		}
	}
}

// paramsWith returns a tool's parameters in which one option has this value, or a list of it.
func paramsWith(field Field, value any) json.RawMessage {
	if _, isList := value.([]string); !isList && field.Value.Kind() == reflect.Slice {
		value = []any{value}
	}
	for _, name := range slices.Backward(strings.Split(field.Path, ".")) {
		value = map[string]any{name: value}
	}
	params, _ := json.Marshal(value) // It is plain data.
	return params
}

func read(params json.RawMessage) (Options, error) {
	options, err := DecodeOptions("render_job", params)
	if err != nil {
		return options, err
	}
	err = options.Complete()
	return options, err
}

func fitsSchema(t *testing.T, params json.RawMessage) bool {
	schema, err := Schema(func(Field) bool { return true }).Resolve(nil)
	require.NoError(t, err)
	var value any
	require.NoError(t, json.Unmarshal(params, &value))
	return schema.Validate(value) == nil
}

// samples returns values that an option takes, the last of which is not its default, and values that it does not.
func samples(field Field) (good, bad []any) {
	switch kind := field.schema().Type; {
	case kind == "boolean":
		return []any{true}, []any{"yes", 1}
	case kind == "integer":
		return []any{field.min, field.max}, []any{field.min - 1, field.max + 1, 1.5, "1"}
	case field.Choices != nil:
		for _, choice := range field.Choices {
			good = append(good, choice)
		}
		return good, []any{"no such choice", 1}
	case kind == "array":
		return []any{slices.Repeat([]string{"a"}, field.max)}, []any{slices.Repeat([]string{"a"}, field.max+1), 1}
	}
	return []any{"7"}, []any{7, true}
}

func TestEachOptionIsCheckedAsItsSchemaSays(t *testing.T) {
	forEachOption(t, func(t *testing.T, field Field) {
		assert.NotEmpty(t, field.schema().Description)
		assert.Equal(t, field.Flag, FlagFor(field.Path))
		good, bad := samples(field)
		for _, value := range good {
			params := paramsWith(field, value)
			assert.True(t, fitsSchema(t, params), "%s", params)
			options, err := DecodeOptions("render_job", params)
			require.NoError(t, err)
			again, err := json.Marshal(options)
			require.NoError(t, err)
			assert.JSONEq(t, string(params), string(again))
			assert.NoError(t, options.Complete())
		}
		for _, value := range bad {
			params := paramsWith(field, value)
			assert.False(t, fitsSchema(t, params), "%s", params)
			_, err := read(params)
			assert.True(t, bridge.Is(err, bridge.BadRequest), "%s gives %v", params, err)
			assert.ErrorContains(t, err, field.name())
		}
		_, err := read(paramsWith(field, "7\x00"))
		assert.ErrorContains(t, err, field.name())
	})
}

func TestOnlyOptionsOfThePictureAreDeciding(t *testing.T) {
	none, err := read([]byte("{}"))
	require.NoError(t, err)
	forEachOption(t, func(t *testing.T, field Field) {
		good, _ := samples(field)
		options, err := read(paramsWith(field, good[len(good)-1]))
		require.NoError(t, err)
		others := []string{"frames", "output", "overwrite", "missing", "fresh"}
		decides := !field.Queue && !slices.Contains(others, field.Path)
		assert.Equal(t, decides, !reflect.DeepEqual(none.Deciding(), options.Deciding()))
		assert.NotEqual(t, none, options)
	})
}

func TestCompleteFillsInDefaultsAndSpellsChoices(t *testing.T) {
	accepted := []string{"DISK"}
	options := Options{Retries: new(0), Accept: accepted, Overrides: Overrides{Device: "oneApi"}}
	require.NoError(t, options.Complete())
	want := Options{Priority: new(0), Retries: new(0), Parallel: new(1), Accept: []string{"disk"}}
	want.Overrides.Device = "ONEAPI"
	assert.Equal(t, want, options)
	assert.Equal(t, []string{"DISK"}, accepted, "the caller's list is left alone")
}

func TestAMistakenOptionIsNamedWithTheWayOut(t *testing.T) {
	for params, want := range map[string][2]string{
		`{"frame": "1"}`:                    {`render_job has no parameter "frame"`, "frames"},
		`{"Frames": "1"}`:                   {`render_job has no parameter "Frames"`, "frames"},
		`{"overrides": {"sample": 1}}`:      {`render_job.overrides has no parameter "sample"`, "samples"},
		`{"overrides": {"device": "OPTX"}}`: {`not "OPTX"`, "OPTIX"},
		`{"overrides": {"samples": 0}}`:     {"samples must be at least 1", "samples"},
		`{"frames": "9-1"}`:                 {`"9-1" is not a frame`, "1-240"},
		`{"overrides": []}`:                 {"render_job.overrides must be an object", ""},
	} {
		_, err := read([]byte(params))
		require.ErrorContains(t, err, want[0])
		assert.Contains(t, bridge.Explain(err).Hint.String(), want[1])
	}
}

func TestASchemaHasOnlyWhatIsKept(t *testing.T) {
	schema := Schema(func(field Field) bool { return !field.Queue })
	assert.NotContains(t, schema.Properties, "priority")
	assert.Contains(t, schema.Properties["overrides"].Properties, "samples")
}

func TestTakesAreEachCameraWithEachLayerOnce(t *testing.T) {
	assert.Equal(t, []Take{{}}, Options{}.Takes())
	options := Options{Cameras: []string{"B", "A", "B"}, Layers: []string{"x", "y"}}
	assert.Equal(t, []Take{{"B", "x"}, {"B", "y"}, {"A", "x"}, {"A", "y"}}, options.Takes())
}
