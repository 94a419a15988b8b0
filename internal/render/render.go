// Package render runs render jobs on one host or several, and brings their frames home.
//
// Start with [Farm.Submit], which sends a scene and queues it, and [Farm.Follow], which fetches frames as they
// finish. A job lives in each host's own queue and needs nothing more of this machine once it is queued.
// The hosts are not trusted: needs.go decides what they may be sent, and fetch.go what they may send.
package render

import (
	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
)

// A Farm is the hosts as one user sees them. The callbacks may be nil, and may be called from any goroutine.
type Farm struct {
	Config *config.Config
	// Chosen is where jobs go and are looked for: a host's name, or several with commas between them.
	Chosen string
	// Anywhere also looks for jobs on the other hosts where this project has frames to come.
	Anywhere bool
	// Host returns the host of this name, which is empty for the default one. The caller keeps it open, and closes it.
	Host func(name string) (*host.Host, error)
	// Notice is told what the user should know on the way.
	Notice func(bridge.Hint)
	// Sending is told how many bytes of a job's inputs have landed.
	Sending func(done, total int64)
	// Rendering is told a followed job's status whenever it changes.
	Rendering func(Status)
}

// Request is a job to queue.
type Request struct {
	// File is the .blend, relative to the project and with slashes.
	File string
	// Frames are in order. None means the scene's range.
	Frames  []int
	Options Options
	// OCIO is the value of that variable here.
	OCIO string
}

// Options override the scene, and say how the job is run. The host checks them: see jobs/options.py in the add-on.
type Options struct {
	Scene      string   `json:"scene,omitempty"`
	Cameras    []string `json:"cameras,omitempty"`
	Layers     []string `json:"layers,omitempty"`
	Output     *string  `json:"output,omitempty"`
	Samples    *int     `json:"samples,omitempty"`
	Width      *int     `json:"width,omitempty"`
	Height     *int     `json:"height,omitempty"`
	Percent    *int     `json:"percent,omitempty"`
	Engine     string   `json:"engine,omitempty"`
	Denoise    *bool    `json:"denoise,omitempty"`
	Device     string   `json:"device,omitempty"`
	Format     string   `json:"format,omitempty"`
	ColorDepth string   `json:"color_depth,omitempty"`
	Video      *bool    `json:"video,omitempty"`
	Scripts    bool     `json:"scripts,omitempty"`
	Accept     []string `json:"accept,omitempty"`
	Priority   *int     `json:"priority,omitempty"`
	Retries    *int     `json:"retries,omitempty"`
	Workers    *int     `json:"workers,omitempty"`
	Parallel   *int     `json:"parallel,omitempty"`
}

// A Finding is one result of the checks before a render.
type Finding struct {
	// Level is error, warning or info.
	Level   string      `json:"level"`
	Check   string      `json:"check"`
	Message string      `json:"message"`
	Hint    bridge.Hint `json:"hint,omitzero"`
}

func (f *Farm) notice(format string, args ...any) {
	if f.Notice != nil {
		f.Notice(bridge.Hintf(format, args...))
	}
}
