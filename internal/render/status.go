package render

import (
	"fmt"
	"path"
	"strings"

	"snail/bridge"
)

// State is one of a job's six states.
type State string

// The first three are active and the others have ended.
const (
	Queued      State = "queued"
	Running     State = "running"
	Interrupted State = "interrupted"
	Finished    State = "finished"
	Failed      State = "failed"
	Cancelled   State = "cancelled"
)

// Active reports whether the job is still going.
func (s State) Active() bool { return s == Queued || s == Running || s == Interrupted }

// Status is how far a job has come. The command line, MCP and the pages all show this.
type Status struct {
	ID     string `json:"id"`
	Host   string `json:"host"`
	File   string `json:"file"`
	State  State  `json:"state"`
	Reason string `json:"reason,omitempty"`
	// Hint is the next step, if the job waits for one.
	Hint     bridge.Hint `json:"hint,omitzero"`
	Agent    string      `json:"agent,omitempty"`
	Priority int         `json:"priority"`
	Created  float64     `json:"created"`
	Ended    float64     `json:"ended,omitempty"`
	// Baking says that a host is baking the job's simulations, which its frames wait for.
	Baking bool `json:"baking,omitempty"`
	// Mine says that the job is of this project.
	Mine bool `json:"mine"`

	// Frames: in all, complete on a host or here, here, and replaced here by a later job's.
	Total      int `json:"total"`
	Rendered   int `json:"rendered"`
	Fetched    int `json:"fetched"`
	Superseded int `json:"superseded,omitempty"`
	// Unfetched counts the frames, and the movie, that a host has and this machine does not.
	Unfetched int `json:"unfetched"`
	// Verified says that the job has ended, and that all of its files were found whole on this machine just now.
	Verified bool `json:"verified"`

	Savings

	SecondsPerFrame float64  `json:"seconds_per_frame,omitempty"`
	ETA             float64  `json:"eta_s,omitempty"`
	PeakMemoryMB    int      `json:"peak_memory_mb,omitempty"`
	Devices         []string `json:"devices"`
	Workers         []Worker `json:"workers,omitempty"`
	// Retried counts the workers that were lost or failed, and Losses says what became of the latest.
	Retried int      `json:"retried"`
	Losses  []string `json:"losses,omitempty"`
	// Complaints are the errors that Blender printed in tasks which it went on to finish.
	Complaints []string `json:"blender_errors,omitempty"`

	// Output is the first frame's path, and Files the names of the latest files in the job's folder on a host.
	Output string   `json:"output"`
	Files  []string `json:"files,omitempty"`
	Log    string   `json:"log,omitempty"`
	// Size is that of a picture in pixels, and Bytes that of the files which the hosts have made so far.
	Size  [2]int `json:"size,omitzero"`
	Bytes int64  `json:"bytes"`
	// Hooks says how far each host has come with what it does after the job.
	Hooks []Hook `json:"hooks,omitempty"`
	// Parts has each host's own status, if there are several.
	Parts []Status `json:"parts,omitempty"`
	// Lost says that the host does not answer.
	Lost bool `json:"lost,omitempty"`

	// forLaptop says that the frames are meant for a laptop, and closed that this one expects no more of them.
	forLaptop, closed bool
	// unreported is as in its ticket, and untold says that a host has yet to hear which frames are home.
	unreported, untold bool
	// displaced counts those of the unfetched that have a file of the user's in their place, such as a retouched frame.
	displaced int
}

// onlyDisplaced reports whether a fetch would bring nothing, though the hosts have files that this machine does not.
func (s Status) onlyDisplaced() bool { return s.Unfetched > 0 && s.displaced == s.Unfetched }

// Savings says what a job's shortcuts have spared it.
type Savings struct {
	// Of the frames that count as rendered: copies of another of the job's frames, copies of an earlier job's, and
	// those that were drawn from kept scene data.
	Held     int     `json:"held_frames"`
	Reused   int     `json:"reused_frames"`
	KeptData int     `json:"kept_data_frames"`
	Seconds  float64 `json:"saved_s"`
}

// add counts a host's savings. Two hosts may have made one frame, and there are only so many.
func (s *Savings) add(host Savings, frames int) {
	s.Held = min(s.Held+host.Held, frames-s.Reused)
	s.Reused = min(s.Reused+host.Reused, frames-s.Held)
	s.KeptData += host.KeptData
	s.Seconds += host.Seconds
}

// A Worker is one Blender that is rendering.
type Worker struct {
	Name  string `json:"name"`
	PID   int    `json:"pid"`
	Frame *int   `json:"frame"`
}

// SceneName is the last part of the job's file, which may be a path of any system.
func (s Status) SceneName() string { return path.Base(strings.ReplaceAll(s.File, `\`, "/")) }

// Err says why an ended job did not finish, or is nil.
func (s Status) Err() error {
	got := fmt.Sprintf("with %d of %d frames rendered", s.Rendered, s.Total)
	switch s.State {
	case Failed:
		err := bridge.Errorf(bridge.Failed, "job %s failed %s: %s", s.ID, got, s.Reason)
		err.Hint = s.Hint
		if err.Hint.IsZero() {
			err.Hint = bridge.Hintf("%s shows what Blender printed, and %s renders what is lacking",
				bridge.Command("jobs log", s.ID), bridge.Command("jobs retry", s.ID))
		}
		return err
	case Cancelled:
		return bridge.Errorf(bridge.Cancelled, "job %s was cancelled %s", s.ID, got)
	}
	return nil
}
