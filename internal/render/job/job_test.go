package job

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"snail/internal/ledger"
)

func TestASetHoldsWhatWasPutInIt(t *testing.T) {
	someTasks := rapid.SliceOf(rapid.IntRange(0, 100))
	rapid.Check(t, func(t *rapid.T) {
		first, second, count := someTasks.Draw(
			t,
			"first",
		), someTasks.Draw(
			t,
			"second",
		), rapid.IntRange(0, 120).
			Draw(t, "count")
		set := SetOf(first)
		set.AddAll(SetOf(second))
		want := []int{}
		for task := range count {
			has := slices.Contains(first, task) || slices.Contains(second, task)
			require.Equal(t, has, set.Has(task))
			if has {
				want = append(want, task)
			}
		}
		require.Equal(t, want, set.Below(count))
	})
}

func TestASetOnTheWire(t *testing.T) {
	text, err := json.Marshal([]Set{SetOf(nil), SetOf([]int{0}), SetOf([]int{1, 8})})
	require.NoError(t, err)
	assert.JSONEq(t, `["", "AQ==", "AgE="]`, string(text))
}

func TestMirrorNames(t *testing.T) {
	for _, c := range []struct{ path, mirror, back string }{
		{"/home/a/b.png", "root/home/a/b.png", "/home/a/b.png"},
		{"/", "root", "/"},
		{"/a/./b/../../../c/", "root/c", "/c"},
		{`c:\Users\a`, "C/Users/a", `C:\Users\a`},
		{`D:/film\..\..\x`, "D/x", `D:\x`},
		{`C:\`, "C", `C:\`},
		{`\\server\share\a b`, "unc/server/share/a b", `\\server\share\a b`},
	} {
		assert.True(t, IsAbsolute(c.path), c.path)
		assert.Equal(t, c.mirror, MirrorName(c.path))
		assert.Equal(t, c.back, OriginalPath(c.mirror))
	}
	for _, path := range []string{"", "a/b", "C:a", `..\a`} {
		assert.False(t, IsAbsolute(path), path)
	}
}

func TestAMirrorNameIsPlainAndReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		path := rapid.StringMatching(`(/|[cD]:[\\/]|\\\\)((a|é|\.|\.\.|b c)[\\/]{1,2}){0,5}`).Draw(t, "path")
		mirror := MirrorName(path)
		require.True(t, IsOutputName(mirror+"/a.png"), mirror)
		require.Equal(t, mirror, MirrorName(OriginalPath(mirror)))
	})
}

func TestWithin(t *testing.T) {
	for _, c := range []struct{ folder, mirror, rest string }{
		{"root/film", "root/film", ""},
		{"root/film", "root/film/a/b", "a/b"},
		{"root", "root/a", "a"},
		{"C/Film", "C/fILM/Out", "Out"},
		{"unc/NAS/film", "unc/nas/film", ""},
	} {
		rest, inside := Within(c.folder, c.mirror)
		assert.True(t, inside, c)
		assert.Equal(t, c.rest, rest)
	}
	for folder, mirror := range map[string]string{
		"root/film": "root/film2/a", "root/Film": "root/film/a", "root/a/b": "root/a", "C/film": "D/film", "": "root/a",
	} {
		_, inside := Within(folder, mirror)
		assert.False(t, inside, "%s in %s", mirror, folder)
	}
}

func TestWhereAnOutputsNameLeads(t *testing.T) {
	assert.Equal(t, "out/a.png", Shown("out/a.png"))
	assert.Equal(t, `D:\out\a.png`, Shown(Outside+"D/out/a.png"))
}

func TestAnOutputIsAPictureOrAMovieThatStaysInItsFolder(t *testing.T) {
	for _, name := range []string{"a.png", "out/é 1.EXR", "a.b/c.mp4", "out/0001", "a.exr0001_L", Outside + "root/x/a.jpg"} {
		assert.True(t, IsOutputName(name), name)
	}
	long := strings.Repeat("a", 252) + ".png"
	for _, name := range []string{
		"", "a", "python3", ".env2024", "a.py", "a.png/", "/a.png", "../a.png", "a/../b.png", `a\b.png`, "a\x00.png", long,
	} {
		assert.False(t, IsOutputName(name), name)
	}
}

func TestAJobThatCannotBeIsNotSound(t *testing.T) {
	movie := func() *Job {
		return &Job{Header: Header{Origin: ledger.Origin{Job: "j"}, Frames: 1, Movie: true}, Tasks: []Task{
			{Kind: Frame, Outputs: []Output{{Name: "1.png"}}},
			{Kind: Encode, Needs: []int{0}, Outputs: []Output{{Name: "a.mp4"}}},
		}}
	}
	require.True(t, movie().IsSound("j"))
	for name, spoil := range map[string]func(*Job){
		"another id":        func(j *Job) { j.Header.Job = "k" },
		"a batch":           func(j *Job) { j.Header.Batch = true },
		"no frames":         func(j *Job) { j.Header.Frames, j.Tasks = 0, j.Tasks[:1] },
		"too few tasks":     func(j *Job) { j.Tasks = j.Tasks[:1] },
		"a need of itself":  func(j *Job) { j.Tasks[1].Needs = []int{1} },
		"a need of no task": func(j *Job) { j.Tasks[1].Needs = []int{-1} },
		"no picture":        func(j *Job) { j.Tasks[0].Outputs[0].Name = "notes.txt" },
	} {
		j := movie()
		spoil(j)
		assert.False(t, j.IsSound("j"), name)
	}
}

func TestQualityIsBelowIfAnythingIsWorse(t *testing.T) {
	saved := Quality{Engine: "CYCLES", Width: 100, Height: 100, Samples: 64, Depth: 16, Denoise: true}
	better := Quality{Engine: "CYCLES", Width: 200, Height: 200, Samples: 128, Depth: 32, Denoise: true}
	assert.False(t, saved.Below(saved))
	assert.False(t, better.Below(saved))
	for _, lower := range []func(*Quality){
		func(q *Quality) { q.Engine = "EEVEE" },
		func(q *Quality) { q.Width = 99 },
		func(q *Quality) { q.Height = 99 },
		func(q *Quality) { q.Samples = 63 },
		func(q *Quality) { q.Depth = 8 },
		func(q *Quality) { q.Denoise = false },
	} {
		used := better
		lower(&used)
		assert.True(t, used.Below(saved), used)
	}
}
