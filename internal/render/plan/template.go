package plan

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// variables has what each {name} stands for in one path: a string, an int64 or a float64. A missing name is unknown.
type variables map[string]any

// A template has {name}, {name:format}, and {{ and }} for the braces themselves. Any other brace is a mistake.
var (
	templatePart = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}|[{}]`)
	numberFormat = regexp.MustCompile(`^(#{0,32})(?:\.(#{1,32}))?$`)
	ownVariable  = regexp.MustCompile(`\{(?:file|scene|camera|layer)\}`)
)

// expand fills in a template as Blender does. What a variable holds is never read as a template again.
func (v variables) expand(template string) (expanded string, err error) {
	expanded = templatePart.ReplaceAllStringFunc(template, func(part string) string {
		text, mistake := v.textOf(part)
		if err == nil {
			err = mistake
		}
		return text
	})
	return expanded, err
}

// expandOwn is for the paths of a Blender that has no templates, where only snail's own names are filled in.
func (v variables) expandOwn(template string) string {
	return ownVariable.ReplaceAllStringFunc(template, func(part string) string {
		text, _ := v.textOf(part) // These names always have a value.
		return text
	})
}

func (v variables) textOf(part string) (string, error) {
	switch part {
	case "{{", "}}":
		return part[:1], nil
	case "{", "}":
		return "", fmt.Errorf("has a lone %s", part)
	}
	name, format, hasFormat := strings.Cut(part[1:len(part)-1], ":")
	digits := numberFormat.FindStringSubmatch(format)
	if hasFormat && (format == "" || digits == nil) {
		return "", fmt.Errorf("has %s, whose format is not like ### or #.##", part)
	}
	switch value := v[name].(type) {
	case string:
		if hasFormat {
			return "", fmt.Errorf("has %s, and only a number takes a format", part)
		}
		return value, nil
	case int64:
		return formatNumber(float64(value), len(digits[1]), len(digits[2])), nil
	case float64:
		if hasFormat {
			return formatNumber(value, len(digits[1]), len(digits[2])), nil
		}
		if value == math.Trunc(value) {
			return formatNumber(value, 0, 1), nil
		}
		return strconv.FormatFloat(value, 'f', -1, 64), nil
	}
	return "", fmt.Errorf("has {%s}, which stands for nothing here", name)
}

// formatNumber writes a number with at least so many digits before the point, and exactly so many after it.
func formatNumber(number float64, before, after int) string {
	if after == 0 {
		return fmt.Sprintf("%0*d", before, int64(math.Round(number)))
	}
	return fmt.Sprintf("%0*.*f", before+1+after, after, number)
}

// mentions reports whether a template uses one of these variables.
func mentions(template string, names ...string) bool {
	parts := templatePart.FindAllString(template, -1)
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(parts, "{"+name+"}") })
}

var (
	notInFileNames  = regexp.MustCompile(`[\x00-\x1f/\\?*:|"<>]`)
	notInPlainNames = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// safeName is a name as Blender's own variables have it, and plainName as {scene}, {camera} and {layer} do.
func safeName(name string) string {
	if strings.Trim(name, ".") == "" {
		return strings.Repeat("_", len(name))
	}
	return notInFileNames.ReplaceAllString(name, "_")
}

func plainName(name string) string { return notInPlainNames.ReplaceAllString(name, "_") }
