package render

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// These tests are about where a job's files go.

func TestOutputOutsideTheProjectIsKeptApart(t *testing.T) {
	s := newShoot(t)
	s.run("the default path", func(t *testing.T, s *shoot) {
		s.save("red-tmp", "a.blend")
		s.save("blue-tmp", "b.blend")
		s.save("blue-tmp", "old/a.blend")
		s.render("a.blend")
		s.render("b.blend")
		assert.Contains(t, s.refused("Conflict", "old/a.blend"), "another scene")
		assert.Len(t, s.Run("jobs", "prune", "--json").JSON()["removed"], 2)
		s.expect("renders", three("a/", "red"), three("b/", "blue"))
	})
	s.run("File Output nodes", func(t *testing.T, s *shoot) {
		s.save("red-strays", "a.blend")
		s.render("a.blend", "-f", "1")
		files := listing{
			"0001.png":             "red 1",
			"beauty/Image0001.png": "red pass 1",
			"normal/Image0001.png": "red pass 1",
		}
		s.expect("renders/a", files)

		elsewhere := filepath.Join(t.TempDir(), "a client's disk")
		s.render("a.blend", "-f", "1", "-o", elsewhere+"/{file}/")
		s.expect(elsewhere+"/a", files)
		s.render("a.blend", "-f", "1", "-o", "~/Desktop/")
		s.expect(s.Home+"/Desktop", files)

		// A folder is protected whichever project aims at it.
		other := s.in(s.Home + "/advert")
		other.save("blue", "a.blend")
		assert.Contains(t, other.refused("Conflict", "a.blend", "-o", "../Desktop"), "another scene")
	})
	s.run("output_folders", func(t *testing.T, s *shoot) {
		s.save("red-disk", "a.blend")
		disk := filepath.Join(s.Home, "disk")
		s.allowOutputIn(disk + "/out")
		s.render("a.blend", "-f", "1")
		s.expect(disk, listing{"out/0001.png": "red 1"})
		s.expect("renders", listing{"a/Image0001.png": "red pass 1"})
	})
	s.run("a link to another disk", func(t *testing.T, s *shoot) {
		s.save("red", "a.blend")
		disk := t.TempDir()
		require.NoError(t, os.Symlink(disk, s.path("renders")))
		assert.Regexp(t, `(?s)link to `+disk+`.*output_folders`, s.refused("Conflict", "a.blend"))
		s.allowOutputIn(disk)
		s.render("a.blend")
		s.save("blue", "a.blend")
		assert.Equal(t, true, s.render("a.blend", "-f", "2")["verified"])
		s.expect(disk, three("", "red"), listing{"0002.png": "blue 2"})
	})
}

func TestTheProjectsRootIsFoundOrAskedFor(t *testing.T) {
	s := newShoot(t)
	s.run("asked for", func(t *testing.T, s *shoot) {
		shot := s.in(s.path("shots/sh010"))
		shot.save("red-above", "a.blend")
		assert.Contains(t, shot.refused("BadRequest", "a.blend"), "--project "+s.Project)
		shot.render("a.blend", "-f", "1", "--project", s.Project)
		shot.render("a.blend", "-f", "2")
		s.expect("renders", sequence("sh010/%04d.png", "red", 1, 2))
	})
	s.run("marked", func(t *testing.T, s *shoot) {
		require.NoError(t, os.Mkdir(s.path(".blender_project"), 0o755))
		s.save("red-above", "shots/sh010/a.blend")
		s.in(s.Home).render("marked/shots/sh010/a.blend", "-f", "1")
		s.expect("renders", listing{"sh010/0001.png": "red 1"})
	})
	s.run("named_from_home", func(t *testing.T, s *shoot) {
		s.save("red", "a.blend")
		home := s.in(s.Home)
		home.obey(home.said("render", "named_from_home/a.blend", "--detach"))
		s.expect("renders", three("", "red"))
	})
}

const filmSettings = `schema_version = 1
name = "My Film"

[[variables]]
name = "sequence"
type = "STRING"
subtype = "NONE"
value = "sq/01"

[[variables]]
name = "version"
type = "INTEGER"
value = 7

[[variables]]
name = "cache"
type = "STRING"
subtype = "FILEPATH"
value = "//../out/cache"
`

func TestPathTemplatesGiveBlendersOwnNames(t *testing.T) {
	s := newShootWith(t, "5.3")
	rig.Write(t, s.path(".blender_project/project.toml"), filmSettings)
	s.save("red-templates", "a {b}.blend")
	s.save("blue-variables", "shots/c.blend")
	for _, file := range []string{"a {b}.blend", "shots/c.blend"} {
		plain := exec.Command(s.Build.Program(t), "-b", "--factory-startup", s.path(file), "-a")
		plain.Env = s.Env
		output, err := plain.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	want := listing{}
	for _, name := range filesIn(t, s.path("out")) {
		want[name] = s.contentOf(s.path("out/" + name))
	}
	require.Len(t, want, 12)
	require.NoError(t, os.RemoveAll(s.path("out")))

	s.render("a {b}.blend")
	s.in(s.path("shots")).render("c.blend")
	s.expect("out", want)

	require.NoError(t, os.RemoveAll(s.path("out")))
	s.open("shots/c.blend")
	s.Run("jobs", "wait", s.Call("render_job")["id"].(string))
	s.render("a {b}.blend")
	s.expect("out", want)

	s.render("a {b}.blend", "-f", "1", "-o", "given/{file}_{{file}}_{version:##}_#")
	assert.Contains(t, filesIn(t, s.path("given")), "a {b}_{file}_07_1.png")
	assert.Contains(t, s.refused("BadRequest", "a {b}.blend", "-o", "given/{shot}/"), "{shot}")
}
