package ledger

import (
	"cmp"

	"snail/transfer"
)

// An Origin is the job that a file came from.
type Origin struct {
	Job string `json:"job"`
	// Order is the job's place in the order of submission. It is a count, and below zero for the first release.
	Order int64 `json:"order"`
	// Project is the project's folder on this machine. It is empty in what hosts keep.
	Project string `json:"project,omitempty"`
	// File is the .blend in the project, and Scene the scene in it. Both are empty for a file that came home
	// before there was a ledger.
	File  string `json:"file"`
	Scene string `json:"scene"`
	// Lowered says that an option made the picture worse than the scene has it.
	Lowered bool `json:"lowered,omitempty"`
	// Overwrite says that the job was allowed to replace whatever was there before it.
	Overwrite bool `json:"overwrite,omitempty"`
	// Missing says that it was to render what is absent or incomplete, and so may replace a truncated file.
	Missing bool   `json:"missing,omitempty"`
	Size    [2]int `json:"size,omitzero"`
	// MovieFrames are the frames in the job's movie, such as "1-240".
	MovieFrames string `json:"movie_frames,omitempty"`
}

// An Occupant is what is at a destination now. The zero value is nothing.
type Occupant struct {
	Exists bool `json:"exists"`
	// Irregular says that it is a folder, a link or anything else that is no file.
	Irregular bool `json:"irregular,omitempty"`
	// Truncated says that it is empty, or a picture that was cut short.
	Truncated bool `json:"-"`
	// ID is its content, if that is known.
	ID transfer.ID `json:"id,omitzero"`
	// Origin is the job that last put a file here, if any did, and Untouched says that this is still that file.
	Origin    *Origin `json:"origin,omitempty"`
	Untouched bool    `json:"untouched,omitempty"`
	Stamp     string  `json:"-"`
	Size      int64   `json:"size,omitempty"`
}

// A Verdict says what a job may do at a destination, or why it may do nothing.
type Verdict int

const (
	// Free destinations are empty, and Replaceable ones hold a file that the job may replace.
	Free Verdict = iota
	Replaceable
	// Delivered destinations hold the job's own file.
	Delivered
	// Superseded destinations belong to a later job that was free to replace this one's file.
	Superseded

	// UsersFile came from no job. It and the verdicts below forbid writing.
	UsersFile
	// Edited came from a job and has been changed since.
	Edited
	// OtherScene came from a job of another scene.
	OtherScene
	// BetterQuality came from a job that no option had lowered, and this job is lowered.
	BetterQuality
	// LaterJob came from a later job that was not free to replace this one's file.
	LaterJob
	// NotAFile is a folder, a link or the like, which nothing replaces.
	NotAFile
)

// Forbids reports whether the verdict keeps a job's file from its destination.
func (v Verdict) Forbids() bool { return v >= UsersFile }

// Judge is the rule on whose file it is. The planner refuses a job by it, and each delivery obeys it again.
func Judge(job Origin, there Occupant) Verdict {
	other := there.Origin
	switch {
	case !there.Exists:
		return Free
	case there.Irregular:
		return NotAFile
	case there.Truncated && job.Missing && (other == nil || !other.After(job)):
		return Replaceable
	case other == nil && job.Overwrite:
		return Replaceable
	case other == nil:
		return UsersFile
	case other.Job == job.Job && there.Untouched:
		return Delivered
	case other.Job == job.Job:
		return Edited
	case other.After(job) && other.File != "" && other.over(job) == Replaceable:
		return Superseded
	case other.After(job):
		return LaterJob
	case !there.Untouched && !job.Overwrite:
		return Edited
	}
	return job.over(*other)
}

// over says whether a job may replace the untouched file of an earlier one.
func (o Origin) over(earlier Origin) Verdict {
	switch {
	case o.Overwrite:
		return Replaceable
	case earlier.File == "" && o.Order < 0: // Both are of the first release, whose rule this was.
	case !o.SameScene(earlier):
		return OtherScene
	}
	if o.Lowered && !earlier.Lowered {
		return BetterQuality
	}
	return Replaceable
}

// After reports whether o was submitted after other. Laptops that share no host may count alike; then the id decides.
func (o Origin) After(other Origin) bool {
	return cmp.Or(cmp.Compare(o.Order, other.Order), cmp.Compare(o.Job, other.Job)) > 0
}

// SameScene reports whether two jobs render one scene of one file.
func (o Origin) SameScene(other Origin) bool {
	sameProject := o.Project == "" || other.Project == "" || o.Project == other.Project
	sameName := o.Scene == "" || other.Scene == "" || o.Scene == other.Scene
	return sameProject && sameName && o.File == other.File
}
