package transfer

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// The command line can still choose another seed.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// A disk is a side with its contents, which the planner may only learn by asking.
type disk struct {
	side
	contents map[string]string
	clock    *int
}

func (d disk) put(name, content string) {
	*d.clock++
	d.tree[name], d.contents[name] = stamp(fmt.Sprintf("f %d 5 %d 1", 600+len(content), *d.clock)), content
	for above := range lineage(parent(name)) {
		if above != "" {
			d.tree[above] = folder
		}
	}
}

func idOf(content string) digest { return sha256.Sum256([]byte(content)) }

// settled runs the planner until it asks for nothing more.
func settled(src, dst disk, last map[string]lastSync, overwrite, del bool) plan {
	src.ids, dst.ids = map[string]digest{}, map[string]digest{}
	for range 5 {
		recorded := func(name string) lastSync { return last[name] }
		p := makePlan(src.side, dst.side, recorded, permissions{overwrite, del, true})
		if len(p.readSrc)+len(p.readDst) == 0 {
			return p
		}
		for _, name := range p.readSrc {
			src.ids[name] = idOf(src.contents[name])
		}
		for _, name := range p.readDst {
			dst.ids[name] = idOf(dst.contents[name])
		}
	}
	panic("the planner keeps asking")
}

func TestAPlanLosesNothingAndLeavesNothingOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		clock := 0
		src := disk{side{tree: tree{}}, map[string]string{}, &clock}
		dst := disk{side{tree: tree{}}, map[string]string{}, &clock}
		last, synced := map[string]lastSync{}, map[string]string{}
		content := rapid.SampledFrom([]string{"a", "b", "c", "dd", "ee"})
		for _, name := range []string{"1", "2", "x/3", "x/4", "x/y/5", "z/6"} {
			if rapid.Bool().Draw(t, "synced") {
				synced[name] = content.Draw(t, "first")
				src.put(name, synced[name])
				dst.put(name, synced[name])
				last[name] = lastSync{id: idOf(synced[name]), src: src.tree[name], dst: dst.tree[name]}
			}
			for _, d := range []disk{src, dst} {
				switch rapid.IntRange(0, 2).Draw(t, "then") {
				case 1:
					d.put(name, content.Draw(t, "later"))
				case 2:
					delete(d.tree, name)
					delete(d.contents, name)
				}
			}
		}
		if rapid.Bool().Draw(t, "x is renamed") {
			for _, name := range slices.Sorted(maps.Keys(src.tree)) {
				if rest, inside := strings.CutPrefix(name, "x"); inside {
					if src.tree["w"+rest] = src.tree[name]; src.tree[name].isFile() {
						src.contents["w"+rest] = src.contents[name]
					}
					delete(src.tree, name)
					delete(src.contents, name)
				}
			}
		}
		overwrite, del := rapid.Bool().Draw(t, "overwrite"), rapid.Bool().Draw(t, "delete")
		p, after := settled(src, dst, last, overwrite, del), maps.Clone(dst.contents)
		for _, s := range p.sends {
			require.NotEqual(t, src.contents[s.name], dst.contents[s.name], "%s is sent although it is there", s.name)
			if after[s.name] = src.contents[s.name]; s.clone {
				require.Equal(t, src.contents[s.name], dst.contents[s.base])
				require.False(t, slices.ContainsFunc(p.sends, func(other send) bool { return other.name == s.base }))
			}
		}
		for _, c := range p.moves {
			require.NotContains(t, after, string(c.To))
			require.Contains(t, after, string(c.Name))
			after[string(c.To)] = after[string(c.Name)]
			require.Equal(t, idOf(after[string(c.To)]), c.id)
		}
		for _, c := range slices.Concat(p.moves, p.removals) {
			require.Contains(t, dst.tree, string(c.Name))
			require.True(t, del && src.tree[string(c.Name)] == "", "%s is removed", c.Name)
			delete(after, string(c.Name))
		}
		for name, before := range dst.contents {
			require.True(
				t,
				after[name] == before || overwrite || before == synced[name],
				"a change to %s is lost",
				name,
			)
			why, obstacle := p.obstacles[name]
			onlyThere := obstacle && synced[name] != "" && src.contents[name] == synced[name]
			require.Equal(t, onlyThere, why == onlyDestinationChanged, name)
			require.Equal(t, obstacle, after[name] != src.contents[name] && (del || src.contents[name] != ""), name)
			require.False(t, obstacle && (overwrite || before == synced[name]), "%s is no conflict", name)
		}
		for name := range src.contents {
			require.Contains(t, after, name)
			require.True(t, dst.contents[name] != "" || after[name] == src.contents[name], "%s is not its source", name)
		}
	})
}

func TestARenamedFolderIsMovedWithoutReadingIt(t *testing.T) {
	const here, there stamp = "f 9 1 2 3", "f 9 1 4 5"
	src, dst := side{tree: tree{"new": folder, "new/a": here}}, side{tree: tree{"old": folder, "old/a": there}}
	last := map[string]lastSync{"old/a": {id: idOf("a"), src: here, dst: there}}
	p := makePlan(src, dst, func(name string) lastSync { return last[name] }, permissions{delete: true, moving: true})
	assert.Empty(t, p.readSrc)
	assert.Empty(t, p.sends)
	want := change{Do: move, Name: "old/a", To: "new/a", Stamp: here, Replaces: there, id: idOf("a")}
	assert.Equal(t, []change{want}, p.moves)
}

func TestSaveAsIsComparedWithTheSceneNearestInSize(t *testing.T) {
	sized := func(kB int) stamp { return stamp(fmt.Sprintf("f %d 1 1 1", kB<<10)) }
	dst := side{tree: tree{"a.blend": sized(900), "b.blend": sized(200), "c.blend": sized(500), "d.mov": sized(490)}}
	for kB, base := range map[int]string{190: "b.blend", 490: "c.blend", 510: "c.blend", 950: "a.blend", 5000: ""} {
		src := side{tree: tree{"new.blend": sized(kB)}}
		p := makePlan(src, dst, func(string) lastSync { return lastSync{} }, permissions{})
		assert.Equal(t, base, p.sends[0].base, kB)
	}
}

func TestWhatIsBehindALinkOrUnreadableIsNotDeleted(t *testing.T) {
	for _, blocker := range []stamp{symlink, unreadable} {
		const file stamp = "f 1 1 1 1"
		src, dst := side{tree: tree{"a": blocker}}, side{tree: tree{"a": folder, "a/b": file}}
		last := func(string) lastSync { return lastSync{id: idOf("x"), src: file, dst: file} }
		p := makePlan(src, dst, last, permissions{true, true, true})
		assert.Empty(t, p.removals)
	}
}

func TestNamesThatATargetCannotHold(t *testing.T) {
	src := tree{"Tex": folder, "tex": folder}
	for _, name := range []string{
		"take1.", "nul.txt", "AUX.png", "com1", "12:30.png", "a?", `a\b`, "end ", "Wood.png", "wood.png",
		"caf\u00e9", "cafe\u0301", "latin\xe9", "null.txt", "com10", "a.b c",
	} {
		src[name] = "f 1 1 1 1"
	}
	refused := func(target place) (names []string) {
		impossible, _ := checkNames(src, target)
		for _, remark := range impossible {
			names = append(names, remark.Path)
		}
		return names
	}
	mac := []string{"tex", "wood.png", "caf\u00e9", "latin\xe9"}
	assert.Empty(t, refused(place{}))
	assert.ElementsMatch(t, mac, refused(place{Folds: true}))
	assert.ElementsMatch(t, append(mac, "take1.", "nul.txt", "AUX.png", "com1", "12:30.png", "a?", `a\b`, "end "),
		refused(place{Folds: true, Windows: true}))
}

func TestACaseOnlyRenameIsARename(t *testing.T) {
	const file stamp = "f 1 1 1 1"
	var got []string
	for _, c := range respellings(tree{"tex": folder, "tex/a.mp4": file, "b": file}, tree{"Tex": folder, "Tex/a.MP4": file, "b": file, "C": file}) {
		got = append(got, strings.Join([]string{string(c.Do), string(c.Name), string(c.To)}, " "))
	}
	assert.Equal(t, []string{"rename Tex tex", "rename Tex/a.MP4 tex/a.mp4"}, got)
}
