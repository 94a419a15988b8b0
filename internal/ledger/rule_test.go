package ledger

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func jobOf(order int, file string) Origin {
	return Origin{Job: fmt.Sprint("job", order), Order: int64(order), Project: "/film", File: file, Scene: "Scene"}
}

func untouched(o Origin) Occupant { return Occupant{Exists: true, Origin: &o, Untouched: true} }
func edited(o Origin) Occupant    { return Occupant{Exists: true, Origin: &o} }

func TestJudge(t *testing.T) {
	earlier, own, later := jobOf(1, "a.blend"), jobOf(2, "a.blend"), jobOf(3, "a.blend")
	lowered, loweredLater, otherScene, otherProject, onAHost := own, later, earlier, earlier, earlier
	lowered.Lowered, loweredLater.Lowered = true, true
	otherScene.Scene, otherProject.Project, onAHost.Project = "Titles", "/advert", ""
	for name, c := range map[string]struct {
		job          Origin
		there        Occupant
		want, forced Verdict
	}{
		"nothing":                 {own, Occupant{}, Free, Free},
		"a user's file":           {own, Occupant{Exists: true}, UsersFile, Replaceable},
		"a link":                  {own, Occupant{Exists: true, Irregular: true}, NotAFile, NotAFile},
		"its own file":            {own, untouched(own), Delivered, Delivered},
		"its own file, retouched": {own, edited(own), Edited, Edited},
		"an earlier render":       {own, untouched(earlier), Replaceable, Replaceable},
		"one that a host knows":   {own, untouched(onAHost), Replaceable, Replaceable},
		"one before the ledger":   {own, untouched(Origin{Job: "old", Order: -1}), OtherScene, Replaceable},
		"a retouched render":      {own, edited(earlier), Edited, Replaceable},
		"another file's":          {own, untouched(jobOf(1, "b.blend")), OtherScene, Replaceable},
		"another scene's":         {own, untouched(otherScene), OtherScene, Replaceable},
		"another project's":       {own, untouched(otherProject), OtherScene, Replaceable},
		"a better render":         {lowered, untouched(earlier), BetterQuality, Replaceable},
		"a later render":          {own, untouched(later), Superseded, Superseded},
		"a later, lowered one":    {own, untouched(loweredLater), LaterJob, LaterJob},
		"a later one of another":  {own, untouched(jobOf(3, "b.blend")), LaterJob, LaterJob},
	} {
		assert.Equal(t, c.want, Judge(c.job, c.there), name)
		c.job.Overwrite = true
		assert.Equal(t, c.forced, Judge(c.job, c.there), "%s, with overwrite", name)
	}
}

func TestOfTwoJobsThatCountAlikeOneIsLater(t *testing.T) {
	a, b := Origin{Job: "a", Order: 5}, Origin{Job: "b", Order: 5}
	assert.NotEqual(t, a.After(b), b.After(a))
	assert.False(t, a.After(a))
}

func TestTheLastSubmissionWinsInWhateverOrderFilesArrive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Each job was accepted over the claims of all before it.
		var accepted []Origin
		for order := range rapid.IntRange(1, 8).Draw(t, "jobs") {
			job := jobOf(order, rapid.SampledFrom([]string{"a.blend", "b.blend"}).Draw(t, "file"))
			job.Lowered, job.Overwrite = rapid.Bool().Draw(t, "lowered"), rapid.Bool().Draw(t, "overwrite")
			if !slices.ContainsFunc(
				accepted,
				func(claim Origin) bool { return Judge(job, untouched(claim)).Forbids() },
			) {
				accepted = append(accepted, job)
			}
		}
		var there Occupant
		for _, job := range rapid.Permutation(accepted).Draw(t, "arrivals") {
			verdict := Judge(job, there)
			require.False(t, verdict.Forbids())
			if verdict == Free || verdict == Replaceable {
				there = untouched(job)
			}
		}
		require.Equal(t, accepted[len(accepted)-1], *there.Origin)
	})
}
