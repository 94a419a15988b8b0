package panel

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"snail/bridge"
	"snail/internal/render"
	"snail/internal/render/job"
)

// A View is all that the panel shows of one render.
type View struct {
	State    State  `json:"state"`
	Kind     Kind   `json:"kind"`
	Headline string `json:"headline"`
	// Progress goes from 0 to 1, and is nil if there is no bar.
	Progress *float64 `json:"progress,omitempty"`
	Lines    []Line   `json:"lines,omitempty"`
	// Folder has the frames that came home, and Picture is a finished still. Both are whole paths.
	Folder  string `json:"folder,omitempty"`
	Picture string `json:"picture,omitempty"`
}

// A State says which buttons a view has.
type State string

// Working can be cancelled, Ready can be started, and Ended is the last view.
const (
	Working State = "working"
	Ready   State = "ready"
	Ended   State = "ended"
)

// A Kind chooses an icon.
type Kind string

// A Line of kind Advice goes on from the one before it.
const (
	Busy    Kind = "busy"
	Done    Kind = "done"
	Failure Kind = "error"
	Warning Kind = "warning"
	Info    Kind = "info"
	Advice  Kind = "advice"
	Picture Kind = "picture"
	Input   Kind = "input"
	Output  Kind = "output"
	Reuse   Kind = "reuse"
)

// A Line is a sentence, which the add-on wraps, with the buttons under it.
type Line struct {
	Kind  Kind   `json:"kind"`
	Text  string `json:"text"`
	Fixes []Fix  `json:"fixes,omitempty"`
}

const (
	nothingMissing = "Nothing to render"
	// A sidebar has room for so many outputs, and so many findings.
	outputsShown, findingsShown = 6, 12
)

// explained is a sentence with its hint.
func explained(kind Kind, text string, hint bridge.Hint) []Line {
	if hint.IsZero() {
		return []Line{{Kind: kind, Text: text}}
	}
	return []Line{{Kind: kind, Text: text}, {Kind: Advice, Text: word(hint), Fixes: fixesIn(hint)}}
}

func unsavedImages(names []string) []Line {
	if len(names) == 0 {
		return nil
	}
	if len(names) > 5 {
		names = append(names[:4:4], fmt.Sprintf("%d more", len(names)-4))
	}
	text := fmt.Sprintf("the render lacks the unsaved edits to the %s %s",
		english.PluralWord(len(names), "image", ""), english.WordSeries(names, "and"))
	return explained(Warning, text, bridge.Hintf("use Image > Save All Images first"))
}

func sendingView(headline string, done, total int64) View {
	view := View{State: Working, Kind: Busy, Headline: headline}
	if done < total {
		view.Progress = new(float64(100*done/total) / 100)
		view.Lines = []Line{{Kind: Input, Text: "sending " + humanize.Bytes(uint64(total))}}
	}
	return view
}

func planView(run *render.DryRun, warnings []Line, savedAt time.Time) View {
	view := View{State: Ready, Kind: Done, Headline: fmt.Sprintf("Ready: %s on %s", frames(run.Frames), run.Host)}
	switch {
	case !run.Go:
		view = View{State: Ended, Kind: Failure, Headline: "A check has failed"}
		if failed := run.Failed(); failed > 1 {
			view.Headline = fmt.Sprintf("%d checks have failed", failed)
		}
	case run.Frames == 0:
		view = View{State: Ended, Kind: Done, Headline: nothingMissing}
	}
	view.Lines = slices.Concat(findingLines(run.Findings), warnings)
	add := func(kind Kind, text string) { view.Lines = append(view.Lines, Line{Kind: kind, Text: text}) }
	if view.State == Ready {
		add(Picture, run.Picture())
		for _, group := range run.Outputs[:min(len(run.Outputs), outputsShown)] {
			add(Output, group.Names()+": "+group.Effect())
		}
		if more := len(run.Outputs) - outputsShown; more > 0 {
			add(Advice, fmt.Sprintf("and %s", english.Plural(more, "more output", "")))
		}
		add(Reuse, run.Reuse.String())
		add(Input, fmt.Sprintf("the scene as it was at %s, in %s",
			savedAt.Format("15:04:05"), english.Plural(len(run.Inputs), "file", "")))
	}
	if !run.Planned {
		add(Info, "the checks could not go further")
	}
	return view
}

func findingLines(findings []job.Finding) (lines []Line) {
	for _, finding := range findings[:min(len(findings), findingsShown)] {
		lines = append(lines, explained(Kind(finding.Level), finding.Message, finding.Hint)...)
	}
	if more := len(findings) - findingsShown; more > 0 {
		lines = append(lines, Line{Kind: Info, Text: fmt.Sprintf("and %d more", more)})
	}
	return lines
}

func frames(count int) string { return english.Plural(count, "frame", "") }

func framesHome(s render.Status) string {
	return fmt.Sprintf("%d of %s home", s.Fetched, frames(s.Total))
}

func progressView(s render.Status, warnings []Line) View {
	view := View{State: Working, Kind: Busy, Headline: framesHome(s)}
	view.Progress = new(float64(s.Fetched+s.Superseded) / float64(max(1, s.Total)))
	text := fmt.Sprintf("job %s is %s on %s", s.ID, s.State, s.Host)
	if s.Reason != "" {
		text += ": " + s.Reason
	} else if s.ETA >= 1 {
		text += fmt.Sprintf(", about %s left", time.Duration(s.ETA)*time.Second)
	}
	view.Lines = slices.Concat([]Line{{Kind: Info, Text: text}}, hookLines(render.PowerOffs(s)), warnings)
	return view
}

// endView is for a job that has ended. err is what went wrong in fetching its frames, if anything did.
func endView(s render.Status, err error, warnings []Line) View {
	kind, verb := Warning, "Cancelled"
	hint := bridge.Hintf("%s goes on from here", bridge.Option("missing"))
	switch s.State {
	case render.Failed:
		kind, verb = Failure, "Failed"
		hint = s.Hint
		if hint.IsZero() {
			hint = bridge.Hintf("%s shows what Blender printed; %s tries again",
				bridge.Command("jobs log", s.ID), bridge.Option("missing"))
		}
	case render.Finished:
		verb, hint = "Finished", s.Hint
		if s.Verified {
			kind = Done
		}
	}
	text := fmt.Sprintf("job %s on %s", s.ID, s.Host)
	if len(s.Devices) > 0 {
		text += fmt.Sprintf(" (%s)", strings.Join(s.Devices, ", "))
	}
	if s.Reason != "" {
		text += ": " + s.Reason
	}
	view := View{State: Ended, Kind: kind, Headline: verb + ": " + framesHome(s), Lines: explained(Info, text, hint)}
	if err != nil {
		view.Lines = append(view.Lines, errorLines(err)...)
	}
	for _, complaint := range s.Complaints[:min(len(s.Complaints), findingsShown)] {
		view.Lines = append(view.Lines, Line{Kind: Warning, Text: complaint})
	}
	view.Lines = slices.Concat(view.Lines, hookLines(s.Hooks), warnings)
	return view
}

// hookLines leaves out what has gone well.
func hookLines(hooks []render.Hook) (lines []Line) {
	for _, hook := range hooks {
		if hook.State == "failed" || hook.Name == "power_off" {
			lines = append(lines, Line{Kind: Warning, Text: hook.String()})
		}
	}
	return lines
}

// lostView is for a job that was queued, and could not be followed to its end.
func lostView(s render.Status, err error) View {
	view := View{State: Ended, Kind: Warning, Headline: "Lost track of the job"}
	if err != nil {
		view.Lines = errorLines(err)
	}
	wait := bridge.Hintf("%s follows it again", bridge.Command("jobs wait", s.ID))
	view.Lines = append(view.Lines, explained(Info, fmt.Sprintf("job %s was queued on %s", s.ID, s.Host), wait)...)
	return view
}

func failureView(err error) View {
	view := View{State: Ended, Kind: Failure, Headline: "Not started", Lines: errorLines(err)}
	if cause := bridge.Explain(err); cause.Type == bridge.Cancelled {
		// The hint may say that a host has the job all the same.
		view.Kind, view.Headline, view.Lines = Warning, "Cancelled", []Line{{Kind: Advice, Text: word(cause.Hint)}}
	}
	return view
}

func errorLines(err error) []Line {
	cause := bridge.Explain(err)
	return explained(Failure, cause.Message, cause.Hint)
}
