package keys

import (
	"slices"
	"strings"
	"unicode"

	"snail/bridge"
)

// A Scope is a kind of work that a key opens. None implies another.
type Scope string

// The scopes.
const (
	Read   Scope = "read"
	Write  Scope = "write"
	Delete Scope = "delete"
	Farm   Scope = "farm"
	Python Scope = "python"
)

// Every lists the scopes.
var Every = []Scope{Read, Write, Delete, Farm, Python}

// ParseScopes reads a list such as "read, write". "all" leaves out python, which is granted only by name.
func ParseScopes(list string) ([]Scope, error) {
	const hint = "the scopes are read, write, delete, farm and python; all is the first four"
	words := strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for _, word := range words {
		if word != "all" && !slices.Contains(Every, Scope(word)) {
			return nil, bridge.Errorf(bridge.BadRequest, "there is no scope %q", word).WithHint(hint)
		}
	}
	if len(words) == 0 {
		return nil, bridge.Errorf(bridge.BadRequest, "a key needs at least one scope").WithHint(hint)
	}
	return slices.DeleteFunc(slices.Clone(Every), func(s Scope) bool {
		return !slices.Contains(words, string(s)) && (s == Python || !slices.Contains(words, "all"))
	}), nil
}

// Join writes scopes as [ParseScopes] reads them.
func Join(scopes []Scope) string {
	words := make([]string, len(scopes))
	for i, s := range scopes {
		words[i] = string(s)
	}
	return strings.Join(words, ",")
}

// Has reports whether the key opens this kind of work.
func (k Key) Has(scope Scope) bool { return slices.Contains(k.Scopes, scope) }

// Permit refuses the work called what unless the key has all of these scopes.
func (k Key) Permit(what string, scopes ...Scope) error {
	for _, scope := range scopes {
		if !k.Has(scope) {
			return bridge.Errorf(bridge.Forbidden, "%s needs the scope %s, and the key of %s has %s",
				what, scope, k.Name, Join(k.Scopes)).
				WithHint("ask whoever runs the server for a key with that scope (%s)", bridge.Command("clients add"))
		}
	}
	return nil
}
