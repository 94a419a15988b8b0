package plan

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/bridge"
	"snail/internal/ledger"
	"snail/internal/render/job"
)

const project = "root/home/ann/film"

// shot is the input for frames 1 to 3 of shots/a.blend, whose own output is this path, with one node for each pass.
func shot(output string, passes ...string) Input {
	quality := job.Quality{Engine: "CYCLES", Width: 1920, Height: 1080, Samples: 64, Depth: 8}
	in := Input{Scene: project + "/shots/a.blend", Project: project, Home: project, Base: project, Snapshot: "v1"}
	in.Header.Hosts = []string{"gpu1"}
	in.Facts = job.Facts{
		Scene: "Scene", Range: job.Range{Start: 1, End: 3, Step: 1}, Saved: quality, Used: quality, FPS: 24,
		Layer: "ViewLayer", Cameras: []job.CameraCut{{Name: "Camera"}}, Templates: true,
		Picture: job.Writer{Path: output, Extension: ".png"},
	}
	for i, pass := range passes {
		files := []*job.Writer{{Path: pass, Extension: ".png"}}
		in.Facts.Nodes = append(in.Facts.Nodes, job.Node{Name: fmt.Sprint("Pass", i+1), Files: files})
	}
	return in
}

func (in Input) to(output string) Input {
	in.Options.Output = &output
	return in
}

func (in Input) only(frames string) Input {
	in.Options.Frames = &frames
	return in
}

func (in Input) asMovie() Input {
	in.Facts.Movie = ".mp4"
	return in
}

func (in Input) lowered() Input {
	in.Facts.Used.Samples = 1
	return in
}

func (in Input) overwriting() Input {
	in.Options.Overwrite = true
	return in
}

func (in Input) of(blend string) Input {
	in.Scene = path.Join(in.Project, blend)
	return in
}

// A studio is the destinations that a series of jobs has written to.
type studio struct {
	sites map[string]Site
	jobs  int
}

func newStudio() *studio { return &studio{sites: map[string]Site{}} }

// plan answers the planner's questions until it has none.
func (s *studio) plan(in Input) (Plan, error) {
	s.jobs++
	in.Header.Job, in.Sites = fmt.Sprint("job", s.jobs), map[string]Site{}
	for {
		p, err := Make(in)
		if err != nil || len(p.Look) == 0 {
			return p, err
		}
		for _, name := range p.Look {
			in.Sites[name] = s.sites[name]
		}
	}
}

// render plans a job and, unless that refuses it, delivers its files.
func (s *studio) render(t require.TestingT, in Input) Plan {
	p, err := s.plan(in)
	require.NoError(t, err)
	if refusal(p) == "" {
		for _, name := range names(p.Job.Tasks...) {
			content := sha256.Sum256([]byte(p.Job.Header.Job + name))
			s.sites[name] = Site{
				Here: ledger.Occupant{Exists: true, ID: content, Origin: &p.Job.Header.Origin, Untouched: true},
			}
		}
	}
	return p
}

func (s *studio) retouch(name string) {
	site := s.sites[name]
	site.Here.Exists, site.Here.Untouched = true, false
	s.sites[name] = site
}

func planned(t require.TestingT, in Input) Plan {
	p, err := newStudio().plan(in)
	require.NoError(t, err)
	return p
}

func names(tasks ...job.Task) (all []string) {
	for _, task := range tasks {
		for _, output := range task.Outputs {
			all = append(all, output.Name)
		}
	}
	return all
}

func firstFrame(t require.TestingT, in Input) []string { return names(planned(t, in).Job.Tasks[0]) }

// refusal has each error of a plan, with its hint.
func refusal(p Plan) string {
	var errors []string
	for _, finding := range p.Findings {
		if finding.Level == job.Error {
			errors = append(errors, finding.Message+"; "+finding.Hint.String())
		}
	}
	return strings.Join(errors, "\n")
}

func TestWhereAScenesOwnOutputGoes(t *testing.T) {
	for output, want := range map[string]string{
		"//out/":                       "shots/out/0001.png",
		"//":                           "shots/0001.png",
		`//..\frames\a_##`:             "frames/a_01.png",
		"/home/ann/film/out/x":         "out/x0001.png",
		"/tmp/":                        "renders/a/0001.png",
		`/tmp\`:                        "renders/a/0001.png",
		"":                             "renders/a/0001.png",
		"out/x_":                       "renders/a/x_0001.png",
		"//../../up/x":                 "renders/a/x0001.png",
		"/home/ann/film2/":             "renders/a/0001.png",
		`C:\Renders\x`:                 "renders/a/x0001.png",
		`\\nas\renders\`:               "renders/a/0001.png",
		"/mnt/listed/a/":               job.Outside + "root/mnt/listed/a/0001.png",
		"/mnt/listed/../other/":        "renders/a/0001.png",
		"//../.outside/root/home/ann/": "renders/a/0001.png",
	} {
		in := shot(output)
		in.OutputFolders = []string{"root/mnt/listed"}
		assert.Equal(t, []string{want}, firstFrame(t, in), output)
	}
}

func TestWindowsProjects(t *testing.T) {
	for root, spelt := range map[string]string{`C:\Users\Ann\Film`: `c:/users/ann/film`, `\\nas\work\Film`: `\\NAS\work\film`} {
		for output, want := range map[string]string{
			`//..\out\`:        "out/0001.png",
			root + `\out\`:     "out/0001.png",
			spelt + `\Out\`:    "Out/0001.png",
			`{blend_dir}\out\`: "shots/out/0001.png",
			`/tmp\`:            "renders/a/0001.png",
			`E:\listed\a\`:     job.Outside + "E/listed/a/0001.png",
		} {
			in := shot(output)
			in.Project, in.Home, in.OutputFolders = job.MirrorName(root), job.MirrorName(root), []string{"E/listed"}
			assert.Equal(t, []string{want}, firstFrame(t, in.of("shots/a.blend")), output)
		}
	}
}

func TestMovedOutputsKeepTheFoldersThatTellThemApart(t *testing.T) {
	for _, c := range []struct{ passes, want []string }{
		{[]string{"/x/beauty/a", "/x/normal/b"}, []string{"a0001.png", "b0001.png"}},
		{[]string{"/x/beauty/a", "/x/normal/a"}, []string{"beauty/a0001.png", "normal/a0001.png"}},
		{[]string{"/x/1/exr/a", "/x/2/exr/A"}, []string{"1/exr/a0001.png", "2/exr/A0001.png"}},
		{[]string{"/exr/a", "/x/exr/a"}, []string{"root/exr/a0001.png", "x/exr/a0001.png"}},
		{[]string{`C:\exr\a`, `D:\exr\a`}, []string{"C/exr/a0001.png", "D/exr/a0001.png"}},
		{[]string{"/x/depth/"}, []string{"depth/0001.png"}},
	} {
		want := []string{"renders/a/0001.png"}
		for _, name := range c.want {
			want = append(want, "renders/a/"+name)
		}
		assert.Equal(t, want, firstFrame(t, shot("/tmp/", c.passes...)))
	}
}

func TestOnlyAChosenPathIsSaidToHaveMoved(t *testing.T) {
	assert.Empty(t, planned(t, shot("/tmp/")).Findings)
	p := planned(t, shot("//../../up/"))
	require.Len(t, p.Findings, 1)
	assert.Equal(t, "//../../up/ is outside the project, so its files go to renders/a/", p.Findings[0].Message)
	assert.Equal(t, "root/home/ann", p.Above)
	assert.Empty(t, planned(t, shot("/mnt/out/")).Above)
}

func TestTheOutputOption(t *testing.T) {
	for output, want := range map[string][]string{
		"preview/":      {"preview/0001.png", "preview/z0001.png"},
		"preview/..":    {"0001.png", "z0001.png"},
		"//v2/a_##.png": {"shots/v2/a_01.png", "shots/v2/z0001.png"},
		"v2/a.png":      {"v2/a0001.png", "v2/z0001.png"},
		"v2/z":          {"v2/z0001.png", "v2/passes/z0001.png"},
		"/mnt/any/":     {job.Outside + "root/mnt/any/0001.png", job.Outside + "root/mnt/any/z0001.png"},
	} {
		in := shot("//out/", "//passes/z").to(output)
		in.AnyFolder = true
		assert.Equal(t, want, firstFrame(t, in), output)
	}
	assert.Equal(t, []string{"still.png"}, firstFrame(t, shot("//out/").to("still.png").only("2")))

	in := shot("//out/").to("v2/")
	in.Base = project + "/shots"
	assert.Equal(t, []string{"shots/v2/0001.png"}, firstFrame(t, in))
}

func TestMCPWritesOnlyInTheProjectAndTheListedFolders(t *testing.T) {
	in := shot("//out/")
	in.OutputFolders = []string{"root/mnt/listed"}
	assert.Equal(t, []string{job.Outside + "root/mnt/listed/0001.png"}, firstFrame(t, in.to("/mnt/listed/")))
	for _, output := range []string{"/mnt/other/", "../x", "//../../x", `C:\x\`, "{blend_dir}/../../", ".outside/root/mnt/"} {
		_, err := newStudio().plan(in.to(output))
		assert.ErrorContains(t, err, "is outside the project", output)
	}
}

func TestAFolderIsCheckedWhereItReallyIs(t *testing.T) {
	refusalIn := func(in Input, folder Folder) string {
		s := newStudio()
		s.sites["shots/out/0001.png"] = Site{Folder: &folder}
		return refusal(s.render(t, in))
	}
	in, linked := shot("//out/"), Folder{Real: "root/mnt/big"}
	assert.Contains(t, refusalIn(in, linked), "shots/out on this machine leads through a link to /mnt/big")
	assert.NotEmpty(t, refusalIn(in.to("//out/"), linked))
	in.AnyFolder = true
	assert.NotEmpty(t, refusalIn(in, linked))
	assert.Empty(t, refusalIn(in.to("//out/"), linked))
	in.OutputFolders = []string{"root/mnt"}
	assert.Empty(t, refusalIn(in, linked))
	assert.Contains(t, refusalIn(in, Folder{Real: project, Trouble: "it is read-only"}), "it is read-only")

	in.Facts.RawBytes, in.Facts.LeastBytes = 1000, 100
	assert.Empty(t, refusalIn(in, Folder{Real: project, FreeBytes: 300}))
	assert.Contains(t, refusalIn(in, Folder{Real: project, FreeBytes: 299}), "the disk of this machine has 299 B free")
	in.Options.Accept = []string{"disk"}
	assert.Empty(t, refusalIn(in, Folder{Real: project}))
}

func TestOutputsThatCannotBeAreRefused(t *testing.T) {
	manyFiles := shot("//out/").only("1-100000")
	manyFiles.Options.Cameras = strings.Split("abcdefghijk", "")
	for _, c := range []struct {
		in   Input
		kind bridge.Type
		want string
	}{
		{shot("//out/a", "//out/A"), bridge.Conflict, `the render and the File Output node "Pass1" would both write`},
		{shot("/tmp/", "/x/a", "/x/a"), bridge.Conflict, `"Pass1" and the File Output node "Pass2"`},
		{shot("//a#", "//a1#").only("1,11"), bridge.Conflict, "would both write shots/a11.png"},
		{shot("//" + strings.Repeat("a", 250)), bridge.BadRequest, "is no name for a picture"},
		{manyFiles, bridge.TooLarge, "1000000 files"},
	} {
		_, err := newStudio().plan(c.in)
		require.ErrorContains(t, err, c.want)
		assert.True(t, bridge.Is(err, c.kind), err)
		assert.NotZero(t, bridge.Explain(err).Hint)
	}
}

func TestAJobReplacesOnlyItsOwnScenesUntouchedFiles(t *testing.T) {
	a, otherScene := shot("//out/"), shot("//out/")
	otherScene.Facts.Scene = "Titles"
	for _, c := range []struct {
		first, second Input
		retouch, want string
	}{
		{first: a, second: a},
		{first: a.lowered(), second: a},
		{first: a.lowered(), second: a.lowered()},
		{first: shot("/tmp/"), second: shot("/tmp/").of("shots/b.blend")},
		{first: a, second: a.of("shots/b.blend"), want: "another scene (Scene in shots/a.blend), and the same"},
		{first: a, second: otherScene, want: "another scene"},
		{first: a, second: a.lowered(), want: "which this job lowers"},
		{first: a, second: a, retouch: "shots/out/0002.png", want: "0002.png on this machine was changed"},
		{first: a.only("1"), second: a, retouch: "shots/out/0002.png", want: "is not a render of snail's"},
	} {
		s := newStudio()
		first := s.render(t, c.first)
		s.retouch(c.retouch)
		got := refusal(s.render(t, c.second))
		assert.Equal(t, c.want == "", got == "", got)
		if c.want != "" {
			assert.Contains(t, got, c.want)
			assert.Contains(t, got, bridge.Option("overwrite").String())
			forced := s.render(t, c.second.overwriting())
			assert.Empty(t, refusal(forced))
			assert.Greater(t, forced.Job.Header.Order, first.Job.Header.Order)
		}
	}
}

func TestTheTwinAndJobsStillToComeCountToo(t *testing.T) {
	const name = "shots/out/0002.png"
	s, other := newStudio(), ledger.Origin{Job: "queued", Order: 7, File: "b.blend", Scene: "Scene"}
	s.sites[name] = Site{Twin: ledger.Occupant{Exists: true}}
	assert.Contains(t, refusal(s.render(t, shot("//out/"))), name+" in the twin on gpu1 is not a render")

	s.sites[name] = Site{Here: ledger.Occupant{Exists: true, Irregular: true}}
	assert.Contains(t, refusal(s.render(t, shot("//out/").overwriting())), "is a folder or a link; move it away")

	s.sites[name] = Site{Claims: []ledger.Origin{other}}
	p := s.render(t, shot("//out/"))
	assert.Contains(t, refusal(p), "is still to come from job queued")
	assert.Equal(t, []string{"queued"}, p.Blockers)
	assert.EqualValues(t, 8, s.render(t, shot("//out/").overwriting()).Job.Header.Order)
}
