package install

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonc is JSON that may have comments and trailing commas, as editors allow.
type jsonc struct {
	// strict is for a client that would reject the whole file for either.
	strict bool
}

var (
	onlyComments = regexp.MustCompile(`^(\s|//[^\r\n]*)*$`)
	firstIndent  = regexp.MustCompile(`\n([ \t]+)"`)
)

// parse adds a line feed, without which a comment could not end the file.
func (jsonc) parse(text string) (hujson.Value, error) {
	if onlyComments.MatchString(text) {
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += lineEnd(text)
		}
		text += "{}" + lineEnd(text)
	}
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		return root, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if root.Value.Kind() != '{' {
		return root, errors.New("it is not a JSON object")
	}
	return root, nil
}

func (j jsonc) decode(text string) (document map[string]any, err error) {
	root, err := j.parse(text)
	if err != nil {
		return nil, err
	}
	if j.strict && !root.IsStandard() {
		return nil, errors.New("it has comments or trailing commas, which this client cannot read")
	}
	root.Standardize()
	return document, json.Unmarshal(root.Pack(), &document)
}

func (j jsonc) set(text, section, server string, f field) (string, error) {
	root, err := j.parse(text)
	if err != nil {
		return "", err
	}
	indent := "  "
	if found := firstIndent.FindStringSubmatch(text); found != nil {
		indent = found[1]
	}
	at := &root
	for depth, key := range []string{section, server, f.key} {
		at = member(at, key, lineEnd(text)+strings.Repeat(indent, depth), indent)
	}
	at.Value = hujson.Literal(literal(f.value))
	return strings.TrimSuffix(root.String(), "\n"), nil
}

// member returns an object's value for key, adding it at the end if need be. margin starts a line at the object's depth.
func member(parent *hujson.Value, key, margin, indent string) *hujson.Value {
	object, ok := parent.Value.(*hujson.Object)
	if !ok {
		object = &hujson.Object{}
		parent.Value = object
	}
	// Of two members with one name, the last counts.
	for i, m := range slices.Backward(object.Members) {
		if m.Name.Value.(hujson.Literal).String() == key {
			return &object.Members[i].Value
		}
	}
	comments := strings.TrimRight(string(object.AfterExtra), " \t\r\n")
	added := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: hujson.Extra(comments + margin + indent), Value: hujson.String(key)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal("null")},
	}
	if n := len(object.Members); n > 0 && object.Members[n-1].Value.AfterExtra != nil {
		added.Value.AfterExtra = hujson.Extra{} // This keeps a trailing comma.
	}
	object.Members, object.AfterExtra = append(object.Members, added), hujson.Extra(margin)
	return &object.Members[len(object.Members)-1].Value
}
