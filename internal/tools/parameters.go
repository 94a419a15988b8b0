package tools

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"snail/addon"
)

// A Parameter is one field of a command's schema, in words for a person.
type Parameter struct {
	// Name is a path for a nested field, as in overrides.samples or steps[].command.
	Name, Takes, Meaning string
	// Default is JSON, or empty.
	Default  string
	Required bool
}

// Parameters lists a command's parameters: the required ones first, and each followed by its own fields.
func Parameters(command addon.Command) []Parameter {
	return fields("", parseSchema(command))
}

func fields(prefix string, object *jsonschema.Schema) (all []Parameter) {
	required := func(name string) bool { return slices.Contains(object.Required, name) }
	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(object.Properties)), required)
	for _, name := range slices.Concat(object.Required, optional) {
		field := object.Properties[name]
		all = append(all, Parameter{
			Name: prefix + name, Takes: describeType(field), Meaning: field.Description,
			Default: string(field.Default), Required: required(name),
		})
		all = append(all, fields(prefix+name+".", field)...)
		if field.Items != nil {
			all = append(all, fields(prefix+name+"[].", field.Items)...)
		}
	}
	return all
}

func describeType(s *jsonschema.Schema) string {
	switch {
	case s.Enum != nil:
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Enum), "[]"), " ", ", ")
	case s.Items != nil && s.MinItems != nil && s.MaxItems != nil && *s.MinItems == *s.MaxItems:
		return fmt.Sprintf("%d × %s", *s.MinItems, describeType(s.Items))
	case s.Items != nil:
		return "list of " + describeType(s.Items)
	case s.Minimum != nil && s.Maximum != nil:
		return fmt.Sprintf("%s, %.10g to %.10g", s.Type, *s.Minimum, *s.Maximum)
	case s.Minimum != nil:
		return fmt.Sprintf("%s from %.10g", s.Type, *s.Minimum)
	}
	return s.Type
}
