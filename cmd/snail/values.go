package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// days is a flag that takes 7, 0.5 or 7d.
type days float64

func (d *days) String() string { return strconv.FormatFloat(float64(*d), 'g', -1, 64) }
func (d *days) Type() string   { return "days" }

func (d *days) Set(text string) error {
	number, err := strconv.ParseFloat(strings.TrimSuffix(text, "d"), 64)
	if err != nil || !(number >= 0) || math.IsInf(number, 0) {
		return errors.New("it takes a number of days, such as 7 or 0.5")
	}
	*d = days(number)
	return nil
}

// duration is a flag that takes 90s or 5m, and a bare number as seconds.
type duration time.Duration

func (d *duration) String() string { return time.Duration(*d).String() }
func (d *duration) Type() string   { return "duration" }

func (d *duration) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	span, err := time.ParseDuration(text)
	if err != nil || span <= 0 {
		return errors.New("it takes a time such as 90s, 5m or 2h")
	}
	*d = duration(span)
	return nil
}

// optional is a flag whose value stays nil unless it is given, so that the scene's own holds.
type optional[T any] struct {
	into  **T
	kind  string
	parse func(string) (T, error)
}

func (o optional[T]) String() string { return "" }
func (o optional[T]) Type() string   { return o.kind }

func (o optional[T]) Set(text string) error {
	value, err := o.parse(text)
	if err != nil {
		return fmt.Errorf("it takes a %s", o.kind)
	}
	*o.into = &value
	return nil
}
