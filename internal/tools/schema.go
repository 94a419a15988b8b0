package tools

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"snail/addon"
)

// parseSchema returns the schema of a command's parameters, with one type for each value.
func parseSchema(command addon.Command) *jsonschema.Schema {
	var whole jsonschema.Schema
	if err := json.Unmarshal(command.Params, &whole); err != nil {
		panic(err) // The catalog is part of the build.
	}
	for _, s := range parts(&whole) {
		// A Go pointer or slice is null or its type.
		if len(s.Types) > 0 {
			s.Type, s.Types = s.Types[len(s.Types)-1], nil
		}
	}
	return &whole
}

// listedSchema leaves only what every client accepts: no bare true, and no keywords of snail's own.
func listedSchema(command addon.Command) *jsonschema.Schema {
	whole := parseSchema(command)
	for _, s := range parts(whole) {
		s.Extra = nil
		if s.AdditionalProperties != nil && s.AdditionalProperties.Not == nil {
			s.AdditionalProperties = nil
		}
		// What must be given comes first.
		s.PropertyOrder = s.Required
	}
	return whole
}

// parts lists a schema, and those of all its properties and items.
func parts(whole *jsonschema.Schema) []*jsonschema.Schema {
	all := []*jsonschema.Schema{whole}
	for i := 0; i < len(all); i++ {
		all = slices.AppendSeq(all, maps.Values(all[i].Properties))
		if all[i].Items != nil {
			all = append(all, all[i].Items)
		}
	}
	return all
}
