package render

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"snail/bridge"
	"snail/internal/config"
	"snail/internal/host"
	"snail/internal/render/job"
)

// This is the laptop's part in a job's add-ons and script. worker/scripts.py has the host's.

const (
	maxAddonFiles = 20_000
	maxAddonDepth = 32
)

// An add-on is not whole without its files of these kinds.
var codeExtensions = []string{".py", ".zip", ".toml", ".whl", ".so", ".pyd"}

// checkTrust refuses Python that the request or one of its hosts does not allow.
func (s *submission) checkTrust(hosts []*host.Host) error {
	if !s.Options.Scripts && (len(s.Options.Addons) > 0 || s.Options.Script != "") {
		return bridge.Errorf(bridge.Forbidden, "an add-on or a script runs only in a job that allows scripts").
			WithHint("if you trust it and the .blend, add %s", bridge.Option("allow_scripts"))
	}
	pythonOff := func(h *host.Host) bool { return h.Settings.Python != "allow" || h.NoPython }
	if s.Options.Scripts && !s.Trusted && slices.ContainsFunc(hosts, pythonOff) {
		return bridge.Errorf(bridge.Forbidden, "scripts and add-ons run only where Python is allowed").
			WithHint("the user can set this host's `python: allow` in hosts.yaml; or render with %s",
				bridge.Option("accept", "scripts"))
	}
	return nil
}

// findPython lists the files of the job's script and add-ons, and puts their mirror names in its options.
func (s *submission) findPython() (err error) {
	if s.Options.Script != "" {
		if s.Options.Script, err = s.addPython(s.Options.Script, "script"); err != nil {
			return err
		}
	}
	for i, addon := range s.Options.Addons {
		if !s.isAddonPath(addon) {
			continue
		}
		if s.Options.Addons[i], err = s.addPython(addon, "addons"); err != nil {
			return err
		}
	}
	return nil
}

// isAddonPath tells the path of an add-on from the name of one that the host has.
func (s *submission) isAddonPath(addon string) bool {
	if strings.ContainsAny(addon, `/\`) || addon == "." || job.HasExtension(addon, []string{".py", ".zip"}) {
		return true
	}
	return s.project != nil && isFile(filepath.Join(s.pythonBase(), addon, "__init__.py"))
}

// pythonBase is where a relative path starts.
func (s *submission) pythonBase() string {
	if here, err := os.Getwd(); err == nil && s.Trusted {
		return here
	}
	return s.project.Folder
}

// addPython adds the file or folder that an option names, and returns its mirror name.
func (s *submission) addPython(given, option string) (string, error) {
	full, err := s.locatePython(given)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(full)
	if err != nil {
		return "", bridge.Errorf(bridge.NotFound, "there is no %s on this machine", full).
			WithHint("correct %s", bridge.Option(option))
	}
	isScript := info.Mode().IsRegular() && job.HasExtension(full, []string{".py"})
	if option == "script" && !isScript {
		return "", bridge.Errorf(bridge.BadRequest, "%s is no .py file", full).
			WithHint("correct %s", bridge.Option(option))
	}
	isArchive := info.Mode().IsRegular() && job.HasExtension(full, []string{".zip"})
	if !isScript && !isArchive && !isFile(filepath.Join(full, "__init__.py")) {
		return "", bridge.Errorf(bridge.BadRequest, "%s is no add-on", full).
			WithHint("name a .py file, a folder with an __init__.py, or a .zip that Blender can install")
	}
	return job.MirrorName(full), s.addPythonFiles(full, 0)
}

func (s *submission) locatePython(given string) (string, error) {
	switch {
	case s.project == nil:
		return "", bridge.Errorf(bridge.BadRequest, "%s cannot be sent, because this client has no project", given).
			WithHint("name an add-on that the host has, or put the script into the scene as a registered text")
	case s.Trusted:
		return config.Absolute(given)
	}
	name, err := s.project.Relative(given, s.project.Folder)
	return filepath.Join(s.project.Folder, name), err
}

// addPythonFiles follows links, which only the account's own user may have lead out of the project.
func (s *submission) addPythonFiles(full string, depth int) error {
	if depth > maxAddonDepth || len(s.python) >= maxAddonFiles {
		return bridge.Errorf(bridge.TooLarge, "at %s, the add-ons have over %d files or %d levels of folders",
			full, maxAddonFiles, maxAddonDepth).WithHint("send the add-on as a .zip, or install it on the host")
	}
	real, err := filepath.EvalSymlinks(full)
	if err != nil {
		return nil //nolint:nilerr // A link that leads nowhere does so for the add-on here too.
	}
	if _, inProject := within(s.project.Folder, real); !inProject && !s.Trusted {
		return bridge.Errorf(bridge.Forbidden, "%s leads out of the project", full).
			WithHint("copy it into the project")
	}
	if isFile(real) {
		s.python = append(s.python, input{name: job.MirrorName(full), path: real})
		return nil
	}
	if info, err := os.Stat(real); err != nil || !info.IsDir() {
		return err
	}
	entries, err := os.ReadDir(real)
	for _, entry := range entries {
		if err == nil && entry.Name() != "__pycache__" && !strings.HasPrefix(entry.Name(), ".") {
			err = s.addPythonFiles(filepath.Join(full, entry.Name()), depth+1)
		}
	}
	return err
}

// announcePython names what comes from outside the project as the user gave it, in place of each file in it.
func (s *submission) announcePython() {
	for _, name := range append([]string{s.Options.Script}, s.Options.Addons...) {
		full, isPath := localPath(name)
		if _, inProject := within(s.project.Folder, full); isPath && strings.Contains(name, "/") && !inProject {
			s.farm.notice("from outside the project: %s", full)
		}
	}
	for _, in := range s.python {
		if _, inProject := within(s.project.Folder, in.path); !inProject {
			s.snapshot.outside[in.path] = true
		}
	}
}

// checkPythonSent refuses a job whose code was kept home, and tells of the other files of its add-ons that were.
func (d *draft) checkPythonSent() error {
	for _, in := range d.python {
		why := d.snapshot.whyRefused(in.path)
		if why != "" && job.HasExtension(in.name, codeExtensions) {
			return bridge.Errorf(bridge.Forbidden, "%s stays home: %s", in.path, why).
				WithHint("take it back in the project's .snailignore, or move it")
		}
		if why != "" {
			d.farm.notice("%s stays home: %s", in.path, why)
		}
	}
	return nil
}

// inspectOpenScene sends the job's Python, if it has any. The scene's own files are on the host.
func (d *draft) inspectOpenScene(ctx context.Context) error {
	if len(d.python) == 0 {
		return d.inspect(ctx, inspection{})
	}
	turn, err := d.lockInputs(ctx)
	if err != nil {
		return err
	}
	defer turn.Close()
	d.snapshot = newSnapshot(d.farm, d.project.Folder, false)
	stamps, err := d.snapshot.send(ctx, d.host, d.python)
	if err != nil {
		return err
	}
	if err := d.checkPythonSent(); err != nil {
		return err
	}
	return d.inspect(ctx, inspection{Files: stamps})
}
