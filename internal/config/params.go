package config

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"snail/bridge"
)

// DecodeParams reads a command's parameters as strictly as the add-on reads its own. A validator of schemas would
// refuse the same names, but could not suggest the right one.
func DecodeParams(command string, schema *jsonschema.Schema, raw json.RawMessage, into any) error {
	if err := checkNames(command, schema, raw); err != nil {
		return err
	}
	err := json.Unmarshal(raw, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return bridge.Errorf(bridge.BadRequest, "%s.%s cannot be a JSON %s", command, wrong.Field, wrong.Value).
			WithHint("its type is in the tool's schema, which %s also gives", bridge.Command("call help"))
	}
	return err
}

func checkNames(where string, schema *jsonschema.Schema, raw json.RawMessage) error {
	var given map[string]json.RawMessage
	if json.Unmarshal(raw, &given) != nil {
		return bridge.Errorf(bridge.BadRequest, "%s must be an object", where)
	}
	known := slices.Sorted(maps.Keys(schema.Properties))
	for name, value := range given {
		property := schema.Properties[name]
		if property == nil {
			return bridge.Errorf(bridge.BadRequest, "%s has no parameter %q", where, name).
				WithHint("%s", Suggest("", name, known, "it takes: "+strings.Join(known, ", ")))
		}
		if len(property.Properties) > 0 {
			if err := checkNames(where+"."+name, property, value); err != nil {
				return err
			}
		}
	}
	for _, name := range schema.Required {
		if given[name] == nil || string(given[name]) == "null" {
			return bridge.Errorf(bridge.BadRequest, "%s needs %q", where, name).
				WithHint("%s", schema.Properties[name].Description)
		}
	}
	return nil
}
