package main

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"snail/internal/render/job"
)

// sizeFlag stands for three options at once.
const sizeFlag = "size"

// declareOptions gives each of a render's options the flag that its declaration names.
func declareOptions(flags *pflag.FlagSet, options *job.Options) {
	for _, field := range options.Fields() {
		switch {
		case field.Flag == "" || flags.Lookup(field.Flag) != nil:
		case field.Flag == sizeFlag:
			flags.Var((*size)(&options.Overrides), sizeFlag, "such as 1920x1080 or 50%")
		default:
			declareOption(flags, field)
		}
	}
}

func declareOption(flags *pflag.FlagSet, field job.Field) {
	name, short, help := field.Flag, field.Short, flagHelp(field)
	switch value := field.Value.Addr().Interface().(type) {
	case *string:
		flags.StringVarP(value, name, short, "", help)
		flags.Lookup(name).NoOptDefVal = field.Alone
	case **string:
		asTyped := func(text string) (string, error) { return text, nil }
		flags.VarP(optional[string]{value, "string", asTyped}, name, short, help)
	case *bool:
		flags.BoolVarP(value, name, short, false, help)
	case **bool:
		help += "; =false says no"
		flags.VarPF(optional[bool]{value, "bool", strconv.ParseBool}, name, short, help).NoOptDefVal = "true"
	case **int:
		flags.VarP(optional[int]{value, "number", strconv.Atoi}, name, short, help)
	case *[]string:
		if field.Choices != nil {
			flags.StringSliceVarP(value, name, short, nil, help)
		} else { // A name may have a comma in it.
			flags.StringArrayVarP(value, name, short, nil, help+"; repeat it for several")
		}
	}
}

// flagHelp words an option's sentences as the help of a flag is worded.
func flagHelp(field job.Field) string {
	help := strings.ReplaceAll(strings.TrimSuffix(field.Help, "."), ". By default", "; by default")
	if first, _, _ := strings.Cut(help, " "); first != strings.ToUpper(first) || len(first) == 1 {
		help = strings.ToLower(help[:1]) + help[1:]
	}
	if field.Choices != nil {
		help += ": " + strings.ToLower(strings.Join(field.Choices, ", "))
	}
	if field.Default != "" {
		help += " (default " + field.Default + ")"
	}
	return help
}

// size is a flag that takes 1920x1080 or 50%.
type size job.Overrides

var sizeForms = regexp.MustCompile(`^(?:([0-9]{1,5})[xX×]([0-9]{1,5})|([0-9]{1,4})%)$`)

func (s *size) String() string { return "" }
func (s *size) Type() string   { return "size" }

func (s *size) Set(text string) error {
	match := sizeForms.FindStringSubmatch(text)
	if match == nil {
		return errors.New("it takes a size such as 1920x1080, or a percentage such as 50%")
	}
	for i, into := range []**int{&s.Width, &s.Height, &s.Percent} {
		*into = nil
		if number, err := strconv.Atoi(match[i+1]); err == nil {
			*into = &number
		}
	}
	return nil
}
