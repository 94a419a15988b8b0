package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"snail/bridge"
	"snail/internal/cmdline"
)

// output sends results to stdout, and everything else to stderr.
type output struct {
	json bool
	// printed says that stdout already has its one JSON document.
	printed bool
	// wording puts hints into the words of the command line, with the host that it named.
	wording bridge.Wording
	// divert, if set, gets the advice that would go to stderr.
	divert func(bridge.Hint)

	mu   sync.Mutex
	bars *mpb.Progress // nil while no bar is shown
}

func newOutput() *output { return &output{wording: cmdline.Wording("")} }

// result prints value as JSON if that was asked for or text is nil, and otherwise what text writes, with tabs as columns.
func (o *output) result(value any, text func(w io.Writer)) error {
	o.printed = true
	if o.json || text == nil {
		return o.printJSON(value)
	}
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	text(columns)
	if err := columns.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(os.Stdout, cmdline.Printable(strings.ToValidUTF8(table.String(), "\ufffd")))
	return err
}

// Only the layout has line ends in it, so this matches nothing inside a string.
var numberList = regexp.MustCompile(`\[\n[-+.,eE0-9 \n]+\]`)

// printJSON indents, but keeps a list of numbers, such as a location, on one line.
func (o *output) printJSON(value any) error {
	compact, err := o.wording.Marshal(value)
	if err != nil {
		return err
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(json.RawMessage(compact)); err != nil {
		return err
	}
	_, err = io.WriteString(os.Stdout, numberList.ReplaceAllStringFunc(text.String(), func(list string) string {
		return "[" + strings.Join(strings.Fields(strings.Trim(list, "[]")), " ") + "]"
	}))
	return err
}

func (o *output) failure(err *bridge.Error) {
	if o.json && !o.printed {
		_ = o.result(cmdline.Failure{Error: err}, nil) // stderr has it too.
	}
	fmt.Fprint(os.Stderr, cmdline.Printable(fmt.Sprintf("snail: %s\nhint: %s\n", err.Message, o.wording(err.Hint))))
}

func (o *output) notice(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var w io.Writer = os.Stderr
	if o.bars != nil {
		w = o.bars
	}
	fmt.Fprintln(w, cmdline.Printable(text))
}

// advise is notice for a text that may have actions in it.
func (o *output) advise(hint bridge.Hint) {
	if o.divert != nil {
		o.divert(hint)
		return
	}
	o.notice(o.wording(hint))
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// prompter returns nil if there is nobody to ask.
func (o *output) prompter() func(question string, echo bool) (string, error) {
	if !isTerminal(os.Stdin) {
		return nil
	}
	var turn sync.Mutex
	return func(question string, echo bool) (string, error) {
		turn.Lock()
		defer turn.Unlock()
		fmt.Fprint(os.Stderr, question)
		if echo {
			answer, err := bufio.NewReader(os.Stdin).ReadString('\n')
			return strings.TrimSpace(answer), err
		}
		defer fmt.Fprintln(os.Stderr)
		answer, err := term.ReadPassword(int(os.Stdin.Fd()))
		return string(answer), err
	}
}

// A meter is a progress bar that appears with its first update, if stderr is a terminal.
type meter struct {
	out   *output
	label string
	// counters shows the amounts, which are bytes if it is nil.
	counters decor.Decorator
	bar      *mpb.Bar
}

func (m *meter) update(done, total int64) {
	m.out.mu.Lock()
	defer m.out.mu.Unlock()
	if m.bar == nil {
		if !isTerminal(os.Stderr) {
			return
		}
		after := []decor.Decorator{m.counters}
		if m.counters == nil {
			after = []decor.Decorator{
				decor.Counters(decor.SizeB1000(0), "% .1f / % .1f"),
				decor.AverageSpeed(decor.SizeB1000(0), "  % .1f"),
			}
		}
		m.out.bars = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(36))
		m.bar = m.out.bars.AddBar(0, mpb.PrependDecorators(decor.Name(m.label)),
			mpb.AppendDecorators(append(after, decor.Name("  "), timeToGo())...))
	}
	m.bar.SetTotal(total, false)
	m.bar.SetCurrent(done)
}

// timeToGo stays empty until there is progress to estimate from.
func timeToGo() decor.Decorator {
	estimate := decor.AverageETA(decor.ET_STYLE_GO)
	return decor.Any(func(s decor.Statistics) string {
		if s.Current == 0 {
			return ""
		}
		text, _ := estimate.Decor(s)
		return text
	})
}

// finish takes the bar away. The next update brings it back.
func (m *meter) finish() {
	m.out.mu.Lock()
	defer m.out.mu.Unlock()
	if m.bar != nil {
		m.bar.Abort(true)
		m.out.bars.Wait()
		m.bar, m.out.bars = nil, nil
	}
}
