package install

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

type tomlFile struct{}

func (tomlFile) decode(text string) (map[string]any, error) {
	document := map[string]any{}
	err := toml.Unmarshal([]byte(text), &document)
	if wrong := new(toml.DecodeError); errors.As(err, &wrong) {
		line, column := wrong.Position()
		return nil, fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(wrong.Error(), "toml: "))
	}
	return document, err
}

func (tomlFile) set(text, section, server string, f field) (string, error) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	var current []string
	ours, ourEnd, newline := []string{section, server}, -1, lineEnd(text)
	for parser.NextExpression() {
		node := parser.Expression()
		keys, keysEnd := keysOf(node)
		end := keysEnd
		if node.Kind != unstable.KeyValue {
			current = keys
		} else {
			end = int(node.Raw.Offset + node.Raw.Length)
			if slices.Equal(slices.Concat(current, keys), []string{section, server, f.key}) {
				return text[:keysEnd] + " = " + literal(f.value) + text[end:], nil
			}
		}
		if slices.Equal(current, ours) {
			ourEnd = end + strings.IndexAny(text[end:]+"\n", "\r\n")
		}
	}
	line := newline + f.key + " = " + literal(f.value)
	if ourEnd >= 0 {
		return text[:ourEnd] + line + text[ourEnd:], nil
	}
	for text != "" && !strings.HasSuffix(text, newline+newline) {
		text += newline
	}
	return text + "[" + section + "." + server + "]" + line + newline, nil
}

// keysOf returns the dotted key of a header or an assignment, and where it ends.
func keysOf(node *unstable.Node) (keys []string, end int) {
	for parts := node.Key(); parts.Next(); {
		part := parts.Node()
		keys, end = append(keys, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
	}
	return keys, end
}
