package bridge

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// An Action is something that a hint tells the user to do: set an option, or run a command.
// It has no words of its own, because the command line and MCP name it differently.
type Action struct {
	// Option is the name of a setting of the current command. Value is nil if the hint gives it none.
	Option string `json:"option,omitempty"`
	Value  any    `json:"value,omitempty"`

	// Command is the name of another command, which is run with Args and Options.
	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	Options []Action `json:"options,omitempty"`
}

// Option is a setting of the current command, with at most one value. Its name is the path of its MCP parameter,
// such as "overrides.denoise". One that no tool has is named as its flag is, with underscores.
func Option(name string, value ...any) Action {
	option := Action{Option: name}
	if len(value) > 0 {
		option.Value = value[0]
	}
	return option
}

// Command is another command, named by its path on the command line, such as "jobs wait".
func Command(name string, args ...string) Action { return Action{Command: name, Args: args} }

// With returns the command with these options added.
func (a Action) With(options ...Action) Action {
	a.Options = slices.Concat(a.Options, options)
	return a
}

// String is the action in no front's words, for logs.
func (a Action) String() string {
	if a.Command == "" && a.Value == nil {
		return a.Option
	}
	if a.Command == "" {
		return fmt.Sprintf("%s: %v", a.Option, a.Value)
	}
	words := append([]string{a.Command}, a.Args...)
	for _, option := range a.Options {
		words = append(words, option.String())
	}
	return "`" + strings.Join(words, " ") + "`"
}

// A Hint is text with actions in it. The zero Hint is empty.
type Hint struct{ parts []hintPart }

// A hintPart is either text or an action.
type hintPart struct {
	Text string `json:"text,omitempty"`
	*Action
}

// Hintf formats like [fmt.Sprintf]. An argument that is an [Action] or a [Hint] takes %s, and stays data.
func Hintf(format string, args ...any) Hint {
	if !slices.ContainsFunc(args, func(arg any) bool { return partsOf(arg) != nil }) {
		return textHint(fmt.Sprintf(format, args...))
	}
	// Each such argument is formatted as its index between two marks, which no text can hold by chance.
	mark, marked := rand.Text(), slices.Clone(args)
	for i, arg := range args {
		if partsOf(arg) != nil {
			marked[i] = mark + strconv.Itoa(i) + mark
		}
	}
	var hint Hint
	for i, piece := range strings.Split(fmt.Sprintf(format, marked...), mark) {
		if i%2 == 0 {
			hint.parts = append(hint.parts, textHint(piece).parts...)
			continue
		}
		index, _ := strconv.Atoi(piece) // It was written above.
		hint.parts = append(hint.parts, partsOf(args[index])...)
	}
	return hint
}

func textHint(text string) Hint {
	if text == "" {
		return Hint{}
	}
	return Hint{[]hintPart{{Text: text}}}
}

func partsOf(arg any) []hintPart {
	switch arg := arg.(type) {
	case Action:
		return []hintPart{{Action: &arg}}
	case Hint:
		return arg.parts
	}
	return nil
}

// IsZero reports whether the hint is empty. A field with the tag omitzero is then left out.
func (h Hint) IsZero() bool { return len(h.parts) == 0 }

// Map returns the hint with each action replaced by what change makes of it.
func (h Hint) Map(change func(Action) Action) Hint {
	parts := slices.Clone(h.parts)
	for i, part := range parts {
		if part.Action != nil {
			changed := change(*part.Action)
			parts[i].Action = &changed
		}
	}
	return Hint{parts}
}

// Text returns the hint with each action in the words that word gives it.
func (h Hint) Text(word func(Action) string) string {
	var text strings.Builder
	for _, part := range h.parts {
		text.WriteString(part.Text)
		if part.Action != nil {
			text.WriteString(word(*part.Action))
		}
	}
	return text.String()
}

// String is the hint in no front's words, for logs. What a user reads goes through a [Wording].
func (h Hint) String() string { return h.Text(Action.String) }

// hintJSON is the JSON of a hint that has actions. One that has none is a string.
type hintJSON struct {
	Parts []hintPart `json:"snail:hint"`
}

// hintStart cannot occur inside a JSON string, where its quotes would be escaped.
var hintStart = []byte(`{"snail:hint":`)

// MarshalJSON keeps the actions as data, for [Wording.Marshal] to put into words.
func (h Hint) MarshalJSON() ([]byte, error) {
	if slices.ContainsFunc(h.parts, func(part hintPart) bool { return part.Action != nil }) {
		return marshal(hintJSON{h.parts})
	}
	return marshal(h.String())
}

// UnmarshalJSON reads what [Hint.MarshalJSON] and the add-on write.
func (h *Hint) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*h = textHint(text)
		return nil
	}
	var withActions hintJSON
	err := json.Unmarshal(data, &withActions)
	h.parts = withActions.Parts
	return err
}

// A Wording puts a hint into the words of one front.
type Wording func(Hint) string

// Marshal returns value as compact JSON in which every hint is a string, however deep it lies
// and whether Go or the add-on made it. Every other byte is as it would have been.
func (w Wording) Marshal(value any) ([]byte, error) {
	rest, err := marshal(value)
	if err != nil {
		return nil, err
	}
	var done []byte
	for {
		start := bytes.Index(rest, hintStart)
		if start < 0 {
			return append(done, rest...), nil
		}
		var hint Hint
		decoder := json.NewDecoder(bytes.NewReader(rest[start:]))
		if decoder.Decode(&hint) != nil || hint.IsZero() {
			// It only starts like a hint.
			done = append(done, rest[:start+1]...)
			rest = rest[start+1:]
			continue
		}
		worded, _ := marshal(w(hint)) // A string always encodes.
		done = append(append(done, rest[:start]...), worded...)
		rest = rest[start+int(decoder.InputOffset()):]
	}
}

// marshal leaves <, > and & as they are, since people read the result.
func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}
