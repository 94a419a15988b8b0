package config

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"snail/bridge"
)

const (
	projectsVersion = 1
	// rootMarker is the folder with which Blender marks the root of a project.
	rootMarker = ".blender_project"
)

// Project is a folder on this machine that has a twin on each host.
type Project struct {
	Folder string
	// Guessed says that Folder is the root only because snail was run there. It was never named, and has no marker.
	Guessed bool
	bridge.Project

	named bool
}

type projectsFile struct {
	// Salt makes the same path on two laptops two projects.
	Salt string `json:"salt"`
	// Twins has every known project, with the twin that the user chose for it, if any.
	Twins map[string]string `json:"twins"`
	// Guessed has the known projects that give way to a named or marked root above them.
	Guessed map[string]bool `json:"guessed,omitempty"`
}

// LocateProjectFrom has [Config.Project] look for the project around a file, unless the working directory's project
// holds that file. A relative path starts in the working directory. Call it before any host is opened.
func (c *Config) LocateProjectFrom(path string) { c.subject = path }

// At returns the settings of a command that runs in folder and names no project.
func (c *Config) At(folder string) *Config {
	other := *c
	other.workingFolder, other.NoProject, other.subject = folder, false, ""
	return &other
}

// Project returns the folder that was named, or else the project around the working directory.
func (c *Config) Project() (*Project, error) {
	if c.NoProject {
		return nil, bridge.Errorf(bridge.Unsupported, "a server over HTTP has no project: it sees none of its clients' folders").
			WithHint("relative paths start in files/ on the host; %s and %s move files",
				bridge.Command("transfer push"), bridge.Command("transfer pull"))
	}
	known, err := c.updateProjects(func(*projectsFile) bool { return false })
	if err != nil {
		return nil, err
	}
	p, err := c.findRoot(known)
	if err != nil {
		return nil, err
	}
	if HoldsHome(p.Folder) {
		refusal := bridge.Errorf(bridge.BadRequest,
			"%s is no project: it is the root or holds your home folder", p.Folder)
		if c.subject != "" && !p.named {
			return nil, refusal.WithHint("move %s and the files that it reads into a folder of their own", c.subject)
		}
		return nil, refusal.
			WithHint("run snail in the project's folder, or name that with %s or %sPROJECT_DIRECTORY",
				bridge.Option("project"), Prefix)
	}
	id := sha256.Sum256([]byte(known.Salt + p.Folder))
	chosen := cmp.Or(c.flags.Twin, known.Twins[p.Folder])
	name := cmp.Or(chosen, portable(filepath.Base(p.Folder)))
	p.Project = bridge.Project{ID: hex.EncodeToString(id[:12]), Name: name, Chosen: chosen != ""}
	return p, nil
}

func (c *Config) findRoot(known *projectsFile) (*Project, error) {
	named := cmp.Or(c.flags.Project, c.env["PROJECT_DIRECTORY"])
	if c.workingFolder != "" {
		named = ""
	}
	given := cmp.Or(named, c.workingFolder, ".")
	start, ok := realFolder(given)
	if !ok {
		return nil, bridge.Errorf(bridge.NotFound, "the project %s is not a folder", given).
			WithHint("name an existing folder with %s", bridge.Option("project"))
	}
	if named != "" {
		return &Project{Folder: start, named: true}, nil
	}
	here := known.around(start)
	if c.subject == "" {
		return here, nil
	}
	return known.forFile(c.subject, here)
}

// around returns the nearest root at or above start that is marked or was named.
// Failing that it guesses: the nearest earlier guess, or else start itself.
func (known *projectsFile) around(start string) *Project {
	guess := ""
	for folder := start; !HoldsHome(folder); folder = filepath.Dir(folder) {
		_, remembered := known.Twins[folder]
		_, marked := realFolder(filepath.Join(folder, rootMarker))
		if marked || (remembered && !known.Guessed[folder]) {
			return &Project{Folder: folder}
		}
		if remembered {
			guess = cmp.Or(guess, folder)
		}
	}
	return &Project{Folder: cmp.Or(guess, start), Guessed: true}
}

// forFile chooses between the project around a file and here, the one around the working directory.
func (known *projectsFile) forFile(path string, here *Project) (*Project, error) {
	_, outside := here.Relative(path, ".")
	heldHere := outside == nil && !HoldsHome(here.Folder)
	folder, exists := realFolder(filepath.Dir(path))
	if !exists && !heldHere {
		return nil, bridge.Errorf(bridge.NotFound, "there is no file %s", path).WithHint("check the path")
	}
	if !exists {
		return here, nil
	}
	there := known.around(folder)
	if !heldHere {
		return there, nil
	}
	// A folder that is linked into the project may lie in another one, which is no reason to leave this one.
	if here.Guessed && !there.Guessed && inside(here.Folder, there.Folder) {
		return there, nil
	}
	return here, nil
}

// Remember makes p a known project, so that snail finds it from any folder inside it. A project that was named
// takes the place of the known ones inside it. They keep their twins, sync state and jobs, and can still be named.
//
// notice is told when a folder that was a project becomes part of p, or the reverse.
func (c *Config) Remember(p *Project, notice func(format string, args ...any)) error {
	_, err := c.updateProjects(func(known *projectsFile) bool {
		twins, guessed := maps.Clone(known.Twins), maps.Clone(known.Guessed)
		known.add(p)
		if maps.Equal(twins, known.Twins) && maps.Equal(guessed, known.Guessed) {
			return false
		}
		known.announce(p, notice)
		return true
	})
	return err
}

func (known *projectsFile) add(p *Project) {
	if _, remembered := known.Twins[p.Folder]; p.Guessed && !remembered {
		known.Guessed[p.Folder] = true
	}
	known.Twins[p.Folder] = ""
	if p.Chosen {
		known.Twins[p.Folder] = p.Name
	}
	if !p.named {
		return
	}
	for folder := range known.Twins {
		if inside(p.Folder, folder) {
			known.Guessed[folder] = true
		}
	}
	delete(known.Guessed, p.Folder)
}

// announce tells of the known projects that now lie in p, and of a root above p that p has left.
func (known *projectsFile) announce(p *Project, notice func(format string, args ...any)) {
	for _, folder := range slices.Sorted(maps.Keys(known.Twins)) {
		if folder != p.Folder && known.around(folder).Folder == p.Folder {
			notice("%s is now part of the project %s; %s still reaches its own twin and jobs",
				folder, p.Folder, bridge.Option("project"))
		}
	}
	if above := known.around(filepath.Dir(p.Folder)); p.named && !above.Guessed {
		notice("%s is now a project of its own inside %s; naming that one with %s joins them",
			p.Folder, above.Folder, bridge.Option("project"))
	}
}

func (c *Config) updateProjects(change func(*projectsFile) bool) (*projectsFile, error) {
	lock, err := LockFile(c.State("projects.lock"))
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	known := &projectsFile{Twins: map[string]string{}, Guessed: map[string]bool{}}
	if err := ReadState(c.State("projects.json"), projectsVersion, known); err != nil {
		return nil, err
	}
	if !change(known) && known.Salt != "" {
		return known, nil
	}
	known.Salt = cmp.Or(known.Salt, rand.Text())
	return known, WriteState(c.State("projects.json"), projectsVersion, known)
}

// realFolder returns the absolute path of a folder, without links, and whether it is one.
func realFolder(path string) (string, bool) {
	folder, err := Absolute(path)
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	info, statErr := os.Stat(folder)
	return folder, err == nil && statErr == nil && info.IsDir()
}

// inside reports whether path is folder or lies below it.
func inside(folder, path string) bool {
	below, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(below)
}

// HoldsHome reports whether a folder is the root, the home folder or one above that. None can be a project's root.
func HoldsHome(folder string) bool {
	home, _ := os.UserHomeDir()
	if real, ok := realFolder("~"); ok {
		home = real
	}
	if real, ok := realFolder(folder); ok {
		folder = real
	}
	return folder == filepath.Dir(folder) || inside(folder, home)
}

// portable makes a folder's name one that every system can hold, with room for a suffix.
func portable(name string) string {
	name = strings.Map(func(r rune) rune {
		if r < ' ' || strings.ContainsRune(`/\:*?"<>|`, r) {
			return '_'
		}
		return r
	}, strings.ToValidUTF8(name[:min(len(name), 200)], "_"))
	return cmp.Or(strings.TrimRight(name, ". "), "project")
}

// Relative turns a path that the user gave into one in the project, with slashes. A relative path starts in base.
func (p *Project) Relative(path, base string) (string, error) {
	full, err := absolute(path, base)
	if err != nil {
		return "", err
	}
	// The way to the project may lead through links, as /tmp does on macOS. Links inside it are left as they are.
	rest := ""
	for above := full; ; above = filepath.Dir(above) {
		if real, err := filepath.EvalSymlinks(above); err == nil && real == p.Folder {
			return filepath.ToSlash(rest), nil
		}
		if above == filepath.Dir(above) {
			return "", bridge.Errorf(bridge.BadRequest, "%s is outside the project %s", path, p.Folder).
				WithHint("use a path inside the project, or choose another project with %s", bridge.Option("project"))
		}
		rest = filepath.Join(filepath.Base(above), rest)
	}
}
