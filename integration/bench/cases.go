//go:build linux

package main

import "context"

// Each case lists the peers that have a chance of being the best at it. The likeliest comes first, because its
// time limits the others'.
var cases = []benchCase{
	{"cloud", "push big", 3.5, 4.5, push("big", rsync, scp, rclone)},
	{"cloud", "pull big", 1.8, 2.2, pull("big", rcloneTuned, rsync, scp)},
	{"cloud", "push frames", 3, 4.5, push("frames", rsync, rcloneTuned)},
	{"cloud", "pull frames", 3, 4.5, pull("frames", rsync, rcloneTuned)},
	{"cloud", "push shot", 2, 2.7, push("shot", rsyncZ, rsync)},
	{"cloud", "push small", 1.3, 2, push("small", rsyncZ, rsync)},
	{"cloud", "nothing changed", 2, 2.5, pushAgain("small", nil, rsyncZ, rsync)},
	{"cloud", "edited shot.blend", 2, 2.5, pushAgain("shot", []string{"shot.blend"}, rsyncZ, rsync)},
	{"lan", "push big", 1.2, 2, push("big", scp, rsync, rclone)},
	{"home", "push shot", 1, 1.1, push("shot", rsyncZ)},
	{"cloud", "ping from a cold process", 1, 1.2, ping},
	{"cloud", "edit to picture", 2, 2.5, renderEdited("tiny", rsync)},
	// What counts here is the wire: at most a tenth of the peer's bytes.
	{"cloud", "render edited crowd", 1, 1.5, renderEdited("crowd", rsyncZ)},
	{"cloud", "render 60 frames", 0.95, 1, renderAnimation},

	{"cloud", warm + "ping", 1, 1.5, ping},
	{"cloud", warm + "nothing changed", 3, 4, pushAgain("small", nil, rsyncZ, rsync)},
	{"cloud", warm + "edit to picture", 4, 4, renderEdited("tiny", rsync)},
	{"cloud", warm + "pull big", 2, 2.2, pull("big", rcloneTuned, rcloneOverSSH, rsync, scp)},
	{"cloud", warm + "push small", 1.5, 2, push("small", rsyncZ, rsync)},
	// The cores are the limit here, so this shows what the daemon's extra hop costs.
	{"lan", warm + "push big", 1, 1.2, push("big", scp, rsync)},

	{"lan", "shot flythrough", 2, 3, renderShot("flythrough", neverRendered, blenderAlone)},
	{"lan", "shot actor", 2, 3, renderShot("actor", neverRendered, blenderAlone)},
	{"lan", "shot titles", 2, 3, renderShot("titles", neverRendered, blenderAlone)},
	{"lan", "shot flythrough again", 10, 30, renderShot("flythrough", rendered, blenderAlone)},
	{"lan", "shot titles with another last key", 4, 6, renderShot("titles", renderedThenEdited, blenderAlone)},
	{"lan", "shot turmoil", 0.97, 1.1, renderShot("turmoil", neverRendered, blenderAlone)},
	{"lan", "shot flythrough against tuned Blender", 0.95, 1.3, againstTuned("flythrough")},
	{"lan", "shot actor against tuned Blender", 0.95, 1.3, againstTuned("actor")},
	{"lan", "shot titles against tuned Blender", 0.95, 1.3, againstTuned("titles")},
	{"lan", "shot still on two hosts", 1.7, 1.9, splitStill},
}

// A benchCase is one job on one link.
type benchCase struct {
	profile      string // of the link; see the lab script
	name         string
	atLeast, aim float64            // targets for the best peer's time divided by snail's
	trials       func(*lab) []trial // snail's comes first
}

func (c benchCase) String() string { return c.profile + ", " + c.name }

// A trial is one tool's way of doing a case's job. It can be run many times.
type trial struct {
	tool    string
	prepare func(context.Context) error // not timed; both machines have been reset
	warmUp  func(context.Context) error // if set, comes before prepare in a warm case
	command []string                    // timed, on the laptop
	verify  func() error
}

const snailName = "snail"

func (t trial) isSnail() bool { return t.tool == ours.name || t.tool == theirs.name }

func ping(l *lab) []trial {
	// Each fails by its exit status, and leaves nothing to verify.
	prepare, verify := func(context.Context) error { return nil }, func() error { return nil }
	return []trial{
		{tool: snailName, prepare: prepare, command: l.snail("call", "ping", "--host", "box"), verify: verify},
		{tool: "ssh box true", prepare: prepare, command: []string{"ssh", "box", "true"}, verify: verify},
	}
}
