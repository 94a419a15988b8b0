package job

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"snail/bridge"
	"snail/internal/config"
)

// A Field is one option, as its tags in [Options] declare it.
type Field struct {
	// Path is the tool's parameter, such as "overrides.samples".
	Path        string
	Flag, Short string
	Help        string
	Default     string
	Alone       string
	Choices     []string
	Queue       bool
	// Value is the option in the Options that it came from, and can be set.
	Value reflect.Value

	bounded  bool
	min, max int
}

// Fields lists the options in the order of their declaration. A group comes before its members.
func (o *Options) Fields() []Field { return fieldsOf(reflect.ValueOf(o).Elem(), "") }

func fieldsOf(group reflect.Value, prefix string) (fields []Field) {
	for declared, value := range group.Fields() {
		tag := declared.Tag
		name, _, _ := strings.Cut(tag.Get("json"), ",")
		field := Field{Path: prefix + name, Help: tag.Get("help"), Default: tag.Get("default"), Value: value}
		field.Flag, field.Short, _ = strings.Cut(tag.Get("flag"), ",")
		field.Queue, field.Alone = tag.Get("queue") == "true", tag.Get("alone")
		if choices := tag.Get("choices"); choices != "" {
			field.Choices = strings.Split(choices, ",")
		}
		_, err := fmt.Sscanf(tag.Get("range"), "%d,%d", &field.min, &field.max)
		field.bounded = err == nil
		fields = append(fields, field)
		if value.Kind() == reflect.Struct {
			fields = append(fields, fieldsOf(value, field.Path+".")...)
		}
	}
	return fields
}

func (f Field) name() string { return f.Path[strings.LastIndexByte(f.Path, '.')+1:] }

// Complete checks the options, spells each choice as it is declared, and fills in the defaults.
func (o *Options) Complete() error {
	for _, field := range o.Fields() {
		if field.Default != "" && field.Value.IsZero() {
			if err := json.Unmarshal([]byte(field.Default), field.Value.Addr().Interface()); err != nil {
				return err
			}
		}
		if err := field.check(); err != nil {
			return err
		}
	}
	if o.Frames == nil {
		return nil
	}
	_, err := ParseFrames(*o.Frames)
	return err
}

func (f Field) check() error {
	switch value := f.Value.Addr().Interface().(type) {
	case **int:
		if *value != nil {
			return f.checkRange(f.name(), **value)
		}
	case *string:
		return f.checkText(value)
	case **string:
		if *value != nil {
			return f.checkText(*value)
		}
	case *[]string:
		*value = slices.Clone(*value)
		for i := range *value {
			if err := f.checkText(&(*value)[i]); err != nil {
				return err
			}
		}
		return f.checkRange("the number of "+f.name(), len(*value))
	}
	return nil
}

func (f Field) checkRange(subject string, number int) error {
	if !f.bounded || (f.min <= number && number <= f.max) {
		return nil
	}
	return bridge.Errorf(bridge.BadRequest, "%s must be at least %d and at most %d, not %d", subject, f.min, f.max, number).
		WithHint("correct %s", bridge.Option(f.Path))
}

func (f Field) checkText(text *string) error {
	if strings.Contains(*text, "\x00") {
		return bridge.Errorf(bridge.BadRequest, "%s must not contain a NUL character", f.name())
	}
	if f.Choices == nil || *text == "" {
		return nil
	}
	i := slices.IndexFunc(f.Choices, func(choice string) bool { return strings.EqualFold(choice, *text) })
	if i < 0 {
		return bridge.Errorf(bridge.BadRequest, "%s must be one of %s, not %q", f.name(), strings.Join(f.Choices, ", "), *text).
			WithHint("%s", config.Suggest("", *text, f.Choices, "choose one of those"))
	}
	*text = f.Choices[i]
	return nil
}

// DecodeOptions reads a tool's parameters. Names match exactly, and an unknown one is an error.
func DecodeOptions(tool string, params json.RawMessage) (Options, error) {
	var options Options
	err := config.DecodeParams(tool, Schema(func(Field) bool { return true }), params, &options)
	return options, err
}

// Schema describes the options that keep accepts, as a tool's parameters.
func Schema(keep func(Field) bool) *jsonschema.Schema {
	groups := map[string]*jsonschema.Schema{"": objectSchema()}
	for _, field := range new(Options).Fields() {
		if !keep(field) {
			continue
		}
		property := field.schema()
		groups[field.Path+"."] = property
		groups[strings.TrimSuffix(field.Path, field.name())].Properties[field.name()] = property
	}
	return groups[""]
}

func objectSchema() *jsonschema.Schema {
	never := &jsonschema.Schema{Not: &jsonschema.Schema{}}
	return &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: never}
}

func (f Field) schema() *jsonschema.Schema {
	text := &jsonschema.Schema{Type: "string"}
	for _, choice := range f.Choices {
		text.Enum = append(text.Enum, choice)
	}
	var schema *jsonschema.Schema
	switch f.Value.Interface().(type) {
	case string, *string:
		schema = text
	case bool, *bool:
		schema = &jsonschema.Schema{Type: "boolean"}
	case *int:
		schema = &jsonschema.Schema{Type: "integer"}
		if f.bounded {
			schema.Minimum, schema.Maximum = new(float64(f.min)), new(float64(f.max))
		}
	case []string:
		schema = &jsonschema.Schema{Type: "array", Items: text}
		if f.bounded {
			schema.MaxItems = &f.max
		}
	case Overrides:
		schema = objectSchema()
	default:
		panic("the option " + strconv.Quote(f.Path) + " has a type that no front knows") // It is part of the build.
	}
	schema.Description = f.Help
	if f.Default != "" {
		schema.Default = json.RawMessage(f.Default)
	}
	return schema
}
