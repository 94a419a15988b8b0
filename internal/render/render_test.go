package render

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"snail/bridge"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var (
	someFrames = rapid.Map(
		rapid.SliceOfNDistinct(
			rapid.OneOf(rapid.IntRange(-10, 30), rapid.IntRange(-lastFrame, lastFrame)),
			1,
			40,
			rapid.ID,
		),
		func(frames []int) []int { return slices.Sorted(slices.Values(frames)) },
	)
	someText = rapid.OneOf(
		rapid.StringMatching(`(-?[0-9]{1,2}(--?[0-9]{1,2}|-[0-9]{1,3})?(x[0-9])?, ?){0,3}[0-9]{1,8}`),
		rapid.StringMatching(`[-0-9x,. ٣]{0,8}`))
)

func TestFrames(t *testing.T) {
	for text, want := range map[string][]int{"7": {7}, "1-7x3": {1, 4, 7}, "9-10, 1,9": {1, 9, 10}, "-2--1": {-2, -1}} {
		frames, err := ParseFrames(text)
		require.NoError(t, err)
		assert.Equal(t, want, frames)
	}
	for _, text := range []string{"", "1,", "5-1", "1-5x0", "3x2", "1..5", "1048575", "one"} {
		_, err := ParseFrames(text)
		assert.True(t, bridge.Is(err, bridge.BadRequest), text)
	}
	_, err := ParseFrames("0-100000")
	assert.True(t, bridge.Is(err, bridge.TooLarge))
	assert.Equal(t, "1-3,5-9x2,20,40", FormatFrames([]int{1, 2, 3, 5, 7, 9, 20, 40}))
}

func TestFormattedFramesReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		frames := someFrames.Draw(t, "frames")
		again, err := ParseFrames(FormatFrames(frames))
		require.NoError(t, err)
		require.Equal(t, frames, again)
	})
}

// The add-on reads ranges for the open scene, and both sides name the states and the movie's task.
func TestAddOnAgrees(t *testing.T) {
	type answers struct {
		Frames map[string][]int
		Active map[State]bool
		Movie  int
	}
	want := answers{map[string][]int{}, map[State]bool{}, movieTask}
	for seed := range 2000 {
		text := someText.Example(seed)
		want.Frames[text], _ = ParseFrames(text) // A refusal is nil on both sides.
	}
	for _, state := range []State{Queued, Running, Interrupted, Finished, Failed, Cancelled} {
		want.Active[state] = state.Active()
	}
	texts, err := json.Marshal(slices.Collect(maps.Keys(want.Frames)))
	require.NoError(t, err)
	cmd := exec.Command("python3", "-B", "-X", "utf8", "-c", `
import json, sys
from snail_bridge.errors import CommandError
from snail_bridge.jobs import job, options
def parse(text):
    try:
        return options.parse_frames(text)
    except CommandError:
        return None
frames = {text: parse(text) for text in json.load(sys.stdin)}
print(json.dumps({"Frames": frames, "Active": {s.value: s.active for s in job.State}, "Movie": options.MOVIE}))`)
	cmd.Dir, cmd.Stdin, cmd.Stderr = "../../addon", bytes.NewReader(texts), os.Stderr
	output, err := cmd.Output()
	require.NoError(t, err)
	var got answers
	require.NoError(t, json.Unmarshal(output, &got))
	assert.Equal(t, want, got)
}

func TestDealGivesEveryFrameOnceAndNoHostEndsLate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		frames := someFrames.Draw(t, "frames")
		var hands []hand
		for _, pace := range rapid.SliceOfN(rapid.IntRange(1, 50), 1, 5).Draw(t, "paces") {
			hands = append(hands, hand{pace: float64(pace)})
		}
		shares := deal(frames, hands)
		require.ElementsMatch(t, frames, slices.Concat(shares...))
		for i, h := range hands {
			require.GreaterOrEqual(
				t,
				float64(len(shares[i])+1)*h.pace,
				timeFor(shares, hands),
				"a frame would end sooner here",
			)
		}
	})
	assert.Equal(t, [][]int{{1, 3}, {2, 4}}, deal([]int{1, 2, 3, 4}, make([]hand, 2)))
}

func write(t *testing.T, path string, content []byte) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, content, 0o644))
	return path
}

func TestHeadersAndCompression(t *testing.T) {
	for header, want := range map[string]string{"BLENDER-v304": "3.4", "BLENDER_V279": "2.79", "BLENDER17-01v0501": "5.1"} {
		plain := append([]byte(header), bytes.Repeat([]byte("scene"), 1000)...)
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, err := w.Write(plain)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		// Blender writes several frames, and a skippable one that holds its seek table.
		frames := slices.Concat(
			zstd.EncodeTo(nil, plain[:9]),
			zstd.EncodeTo(nil, plain[9:]),
			[]byte("\x5e\x2a\x4d\x18\x01\x00\x00\x00x"),
		)
		for _, content := range [][]byte{plain, zipped.Bytes(), frames} {
			cache := t.TempDir()
			b, err := openBlend(write(t, filepath.Join(t.TempDir(), "a.blend"), content))
			require.NoError(t, err)
			name, err := b.unpack(cache)
			b.close()
			require.NoError(t, err)
			unpacked, err := os.ReadFile(filepath.Join(cache, name))
			require.NoError(t, err)
			assert.Equal(t, plain, unpacked)
			assert.Equal(t, want, b.savedBy.String())
		}
	}
}

func TestProjectColours(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	scene := filepath.Join(root, "shots", "a.blend")
	config := write(t, filepath.Join(root, "house.ocio"), []byte("ocio_profile_version: 2"))
	write(t, filepath.Join(root, "notes.txt"), []byte("private"))
	read := func(settings string) (string, error) {
		write(t, filepath.Join(root, ".blender_project", "project.toml"), []byte(settings))
		return projectColours(scene)
	}
	for settings, want := range map[string]string{
		`name = "film"`:                             "",
		`ocio_config = "ocio://default"`:            "ocio://default",
		`ocio_config = "{project_root}/house.ocio"`: config,
	} {
		got, err := read(settings)
		require.NoError(t, err, settings)
		assert.Equal(t, want, got)
	}
	for _, settings := range []string{
		`ocio_config = `, `ocio_config = "{project_root}/notes.txt"`, `ocio_config = "{project_root}/gone.ocio"`,
	} {
		_, err := read(settings)
		assert.True(t, bridge.Is(err, bridge.BadConfig), "%s: %v", settings, err)
	}
}

func TestOnlyMediaAndCachesAreOfferedFromOutside(t *testing.T) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, name := range []string{
		"shot/notes.txt", "wood.PNG", "key.json", "id_rsa", "plate_01.png", "plate_02.png", "plate_02.txt", "other_01.png",
		"bake/a_000001_00.bphys", "bake/data/fluid_0001.uni.gz", "bake/7/meta/00001_00000.json", "bake/7/meta/key.json", "bake/photo.jpg",
	} {
		write(t, filepath.Join(home, name), nil)
	}
	require.NoError(t, os.Symlink(filepath.Join(home, "id_rsa"), filepath.Join(home, "shot/wood.png")))
	root := mirrorName(home) + "/"
	for n, want := range map[need][]string{
		{root + "shot/notes.txt", "file"}:    {"shot/notes.txt"},
		{root + "wood.PNG", "file"}:          {"wood.PNG"},
		{root + "plate_07.png", "sequence"}:  {"plate_01.png", "plate_02.png"},
		{root + "bake", "cache"}:             {"bake/7/meta/00001_00000.json", "bake/a_000001_00.bphys", "bake/data/fluid_0001.uni.gz"},
		{root + "key.json", "file"}:          nil,
		{root + "id_rsa", "sequence"}:        nil,
		{root + "shot/wood.png", "file"}:     nil,
		{root + "shot/../wood.PNG", "file"}:  nil,
		{root + "bake", "file"}:              nil,
		{"C/Users/a/wood.png", "file"}:       nil,
		{"../" + root + "wood.PNG", "cache"}: nil,
	} {
		inputs, _, err := offer(filepath.Join(home, "shot"), n)
		require.NoError(t, err)
		var names []string
		for _, in := range inputs {
			names = append(names, in.name[len(root):])
		}
		assert.Equal(t, want, names, n)
	}
}

func TestHostMayOfferOnlyPicturesInTheProject(t *testing.T) {
	for name, allowed := range map[string]bool{
		"renders/0001.png": true, "cut.MP4": true, "Makefile": false, "scene.blend": false, "../a.png": false, "/tmp/a.png": false,
	} {
		assert.Equal(t, allowed, isOutput(name), name)
	}
}
