package plan

import (
	"fmt"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"snail/bridge"
	"snail/internal/render/job"
)

var (
	someFolder = rapid.StringMatching(
		`(//|//\.\./\.\./|/tmp/|/mnt/listed/|/home/ann/film/|[CD]:\\|\\\\nas\\x\\|)((a|b|\.\.|\{camera\}|\{layer\})[/\\]){0,3}`,
	)
	someFile   = rapid.StringMatching(`(|x|X|x_##|#x|\{file\}_|\{camera_name\}|x_#\.png)`)
	someFrames = rapid.Custom(func(t *rapid.T) string {
		frames := rapid.SliceOfNDistinct(rapid.IntRange(1, 12), 1, 12, rapid.ID).Draw(t, "frames")
		slices.Sort(frames)
		return job.FormatFrames(frames)
	})
	somePath = rapid.Custom(func(t *rapid.T) string { return someFolder.Draw(t, "folder") + someFile.Draw(t, "file") })
	someShot = rapid.Custom(func(t *rapid.T) Input {
		in := shot(somePath.Draw(t, "output"), rapid.SliceOfN(somePath, 0, 3).Draw(t, "passes")...)
		in.Facts.Range.End, in.OutputFolders, in.AnyFolder = 12, []string{
			"root/mnt/listed",
		}, rapid.Bool().
			Draw(t, "cli")
		in.Facts.Cameras = []job.CameraCut{
			{Frame: 1, Name: "A"},
			{Frame: rapid.IntRange(2, 20).Draw(t, "cut"), Name: "B"},
		}
		in.Facts.Movie = rapid.SampledFrom([]string{"", ".mp4"}).Draw(t, "movie")
		if in.Facts.Movie == "" {
			in.Facts.Picture.Views = rapid.SampledFrom([][]string{nil, {"_L", "_R"}}).Draw(t, "views")
		}
		in.Facts.Unbaked = rapid.Bool().Draw(t, "unbaked")
		in.Options.Cameras = rapid.SliceOfN(rapid.SampledFrom([]string{"A", "B"}), 0, 2).Draw(t, "cameras")
		in.Options.Layers = rapid.SliceOfN(rapid.SampledFrom([]string{"p", "q"}), 0, 2).Draw(t, "layers")
		in.Options.Output = rapid.Ptr(somePath, true).Draw(t, "option")
		return in
	})
	somePlannable = someShot.Filter(func(in Input) bool {
		_, err := newStudio().plan(in)
		return err == nil
	})
)

func TestNoTwoOutputsShareADestinationAndNoneStrays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := someShot.Draw(t, "shot")
		p, err := newStudio().plan(in)
		if err != nil {
			require.True(t, bridge.Is(err, bridge.Conflict) || (in.Options.Output != nil && !in.AnyFolder), err)
			return
		}
		require.True(t, p.Job.IsSound(p.Job.Header.Job))
		files := len(in.Options.Takes()) * (max(1, len(in.Facts.Picture.Views)) + len(in.Facts.Nodes))
		require.Len(t, names(p.Job.Tasks[:12]...), 12*files)
		taken := map[string]bool{}
		for _, name := range names(p.Job.Tasks...) {
			mirror, outside := strings.CutPrefix(name, job.Outside)
			if !outside {
				mirror = path.Join(project, name)
			}
			require.False(t, taken[strings.ToLower(mirror)], name)
			taken[strings.ToLower(mirror)] = true
			allowed := strings.HasPrefix(mirror, project+"/") || strings.HasPrefix(mirror, "root/mnt/listed/")
			require.True(t, allowed || (in.AnyFolder && in.Options.Output != nil), name)
		}
	})
}

func TestOutputsThatAreApartInTheSceneAreNeverRefused(t *testing.T) {
	someOutside := rapid.StringMatching(`(/|[CD]:/|\\\\nas/)([abc]/){0,3}[xy]?`)
	rapid.Check(t, func(t *rapid.T) {
		paths := rapid.SliceOfNDistinct(someOutside, 1, 5, rapid.ID).Draw(t, "paths")
		in := shot("/tmp/main", paths...)
		if rapid.Bool().Draw(t, "moved") {
			in = in.to("renders/a/main")
		}
		for i, name := range firstFrame(t, in)[1:] {
			kept, moved := strings.CutPrefix(name, "renders/a")
			require.True(t, moved && strings.HasSuffix("/"+job.MirrorName(paths[i]+"0001.png"), kept), name)
		}
	})
}

func TestAPartOfARangeGoesWhereTheWholeDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := somePlannable.Draw(t, "shot")
		whole, part := planned(t, in), planned(t, in.only(someFrames.Draw(t, "frames")))
		for _, task := range part.Job.Tasks[:part.Job.Header.Frames] {
			same := whole.Job.Tasks[task.Frame-1]
			same.Needs = task.Needs
			require.Equal(t, same, task)
		}
	})
}

func TestEveryFrameNeedsTheOneBakeAndTheBakeWritesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := somePlannable.Draw(t, "shot").only(someFrames.Draw(t, "frames"))
		in.Facts.Unbaked = false
		baked := planned(t, in).Job
		in.Facts.Unbaked = true
		j := planned(t, in).Job
		require.True(t, j.IsSound(j.Header.Job))
		require.Equal(t, names(baked.Tasks...), names(j.Tasks...))
		require.Len(t, j.Tasks, len(baked.Tasks)+1)
		place := len(baked.Tasks)
		require.True(t, j.Header.IsIntermediate(place) && j.Tasks[place].Kind == job.Bake)
		for _, frame := range j.Tasks[:j.Header.Frames] {
			require.Equal(t, []int{place}, frame.Needs)
			require.LessOrEqual(t, frame.Frame, j.Tasks[place].Frame)
		}
		j.Tasks[place].Needs = []int{0}
		require.False(t, j.IsSound(j.Header.Job), "a circle")
	})
}

func TestPlansAreDeterministic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first, second := somePlannable.Draw(t, "first"), somePlannable.Draw(t, "second")
		var plans [2]Plan
		for i := range plans {
			s := newStudio()
			s.render(t, first)
			plans[i] = s.render(t, second.lowered())
		}
		require.Equal(t, plans[0], plans[1])
	})
}

// This is rules 3 to 5, over any series of jobs that are aimed at one folder.
func TestNoSeriesOfJobsLosesWhatItMayNot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newStudio()
		for range rapid.IntRange(2, 12).Draw(t, "jobs") {
			in := shot(rapid.SampledFrom([]string{"//out/", "//out/a.mp4"}).Draw(t, "output"))
			in.Facts.Range.End = 12
			in = in.of(rapid.SampledFrom([]string{"a.blend", "a.blend", "b.blend"}).Draw(t, "blend"))
			in.Options.Frames = rapid.Ptr(someFrames, true).Draw(t, "frames")
			in.Options.Overwrite = rapid.Bool().Draw(t, "overwrite")
			if rapid.Bool().Draw(t, "lowered") {
				in = in.lowered()
			}
			if rapid.Bool().Draw(t, "movie") {
				in = in.asMovie()
			}
			before := maps.Clone(s.sites)
			p := s.render(t, in)
			checkReplacements(t, in, p, before)
			if written := names(p.Job.Tasks...); rapid.Bool().Draw(t, "retouch") {
				s.retouch(rapid.SampledFrom(written).Draw(t, "file"))
			}
		}
	})
}

func checkReplacements(t *rapid.T, in Input, p Plan, before map[string]Site) {
	own, protected := p.Job.Header.Origin, false
	ownFrames, _ := job.ParseFrames(own.MovieFrames) // A job without a movie has none.
	for _, name := range names(p.Job.Tasks...) {
		old := before[name].Here
		if !old.Exists {
			continue
		}
		sameScene := old.Origin != nil && old.Origin.File == path.Base(in.Scene)
		protected = protected || !sameScene || !old.Untouched ||
			(in.Facts.Used != in.Facts.Saved && !old.Origin.Lowered)
		require.True(t, old.Origin == nil || own.Order > old.Origin.Order)
		if sameScene && path.Ext(name) == ".mp4" {
			oldFrames, err := job.ParseFrames(old.Origin.MovieFrames)
			require.NoError(t, err)
			require.Subset(t, ownFrames, oldFrames)
		}
	}
	require.Equal(t, protected && !in.Options.Overwrite, refusal(p) != "", refusal(p))
	if !p.Job.Header.Movie {
		return
	}
	require.Len(t, movieOf(p).Pictures, len(ownFrames))
	for _, picture := range movieOf(p).Pictures {
		if old := before[picture.Name].Here; slices.Contains(names(p.Job.Tasks...), picture.Name) {
			require.Zero(t, picture.Earlier)
		} else {
			require.True(t, old.Origin.File == own.File && old.ID == picture.Earlier, picture)
		}
	}
}

func TestKeysChangeExactlyWhenTheResultCan(t *testing.T) {
	keys := func(change func(*Input)) (frame, movie string) {
		in := shot("//out/").asMovie()
		change(&in)
		tasks := planned(t, in).Job.Tasks
		require.NotEqual(t, tasks[0].Key, tasks[1].Key)
		return tasks[0].Key, tasks[len(tasks)-1].Key
	}
	frame, movie := keys(func(*Input) {})
	for changed, changes := range map[[2]bool][]func(*Input){
		{true, true}: {
			func(in *Input) { in.Snapshot = "v2" },
			func(in *Input) { in.Facts.Scene = "Titles" },
			func(in *Input) { in.Facts.Used.Samples++ },
			func(in *Input) { in.Facts.Picture.Extension = ".jpg" },
			func(in *Input) { in.Options.Cameras = []string{"B"} },
			func(in *Input) { in.Options.Layers = []string{"p"} },
			func(in *Input) { in.Options.Scripts = true },
			func(in *Input) { in.Options.Overrides.Device = "CPU" },
		},
		{false, true}: {
			func(in *Input) { in.Facts.Movie = ".mkv" },
			func(in *Input) { in.Options.Frames = new("1-2") },
		},
		{false, false}: {
			func(in *Input) { in.Options.Frames = new("1,2,3") },
			func(in *Input) { in.Options.Output = new("elsewhere/") },
			func(in *Input) { in.Options.Overwrite = true },
			func(in *Input) { in.Options.Priority, in.Options.Workers = new(5), new(2) },
			func(in *Input) { in.Header.Order, in.Header.Hosts = 9, []string{"gpu2"} },
			func(in *Input) { in.Facts.FreeBytes, in.Facts.GPUs = 1, 8 },
		},
	} {
		for i, change := range changes {
			otherFrame, otherMovie := keys(change)
			assert.Equal(t, changed, [2]bool{otherFrame != frame, otherMovie != movie}, "change %d", i)
		}
	}
}

func TestAMoviesKeyHasTheEarlierFramesThatItTakes(t *testing.T) {
	s, in := newStudio(), shot("//a.mp4").asMovie()
	s.render(t, in)
	first, same := s.render(t, in.only("2")), s.render(t, in.only("2"))
	s.render(t, in)
	assert.Equal(t, first.Job.Tasks[1].Key, same.Job.Tasks[1].Key)
	assert.NotEqual(t, first.Job.Tasks[1].Key, s.render(t, in.only("2")).Job.Tasks[1].Key)
}

// replan returns a function that plans a movie with a pass over the files of an earlier job.
func replan(t testing.TB, frames int) func() {
	s, in := newStudio(), shot("/tmp/", "/x/{camera}/z").asMovie()
	in.Facts.Range.End = frames
	s.render(t, in)
	return func() {
		p, err := s.plan(in.only(fmt.Sprintf("1-%dx2", frames)))
		require.NoError(t, err)
		require.Len(t, movieOf(p).Pictures, frames)
	}
}

func TestMemoryGrowsLinearlyWithFrames(t *testing.T) {
	perFrame := func(frames int) (allocations, bytes float64) {
		plan := replan(t, frames)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		plan()
		runtime.ReadMemStats(&after)
		return float64(
				after.Mallocs-before.Mallocs,
			) / float64(
				frames,
			), float64(
				after.TotalAlloc-before.TotalAlloc,
			) / float64(
				frames,
			)
	}
	fewAllocations, fewBytes := perFrame(1000)
	manyAllocations, manyBytes := perFrame(job.MaxFrames)
	assert.Less(t, manyAllocations, 1.2*fewAllocations)
	assert.Less(t, manyBytes, 2*fewBytes)
}

func BenchmarkPlan(b *testing.B) {
	for _, frames := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(frames), func(b *testing.B) {
			plan := replan(b, frames)
			b.ReportAllocs()
			for b.Loop() {
				plan()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*frames), "ns/frame")
		})
	}
}
