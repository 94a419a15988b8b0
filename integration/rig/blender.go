package rig

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Build is one of the Blenders that tests run: [Default], [Executable], or a version in addon/blenders.txt, such
// as Build("5.3"). A version is the bpy package behind stand_in.py, which scripts/blender installs.
type Build string

const (
	// Default is the Blender of a test that asks for no other. SNAIL_TEST_BLENDER names a program to use for it.
	Default Build = "default"
	// Executable is for what the stand-in lacks: a window, preferences, and Blender's handlers of Ctrl-C and crashes.
	// It is the blender on PATH, or the program that SNAIL_TEST_EXECUTABLE names.
	Executable Build = "executable"

	defaultVersion Build = "5.2"
)

// Program is the path that starts this Blender.
func (b Build) Program(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath(b.name(t))
	require.NoError(
		t,
		err,
		"a Blender is missing: scripts/blender installs the versions, and scripts/test the executable too",
	)
	return path
}

func (b Build) name(t testing.TB) string {
	switch b {
	case Default:
		return cmp.Or(os.Getenv("SNAIL_TEST_BLENDER"), defaultVersion.name(t))
	case Executable:
		return cmp.Or(os.Getenv("SNAIL_TEST_EXECUTABLE"), "blender")
	default:
		cache, err := os.UserCacheDir()
		require.NoError(t, err)
		return filepath.Join(cache, "snail", "blender-"+string(b), "blender")
	}
}

// Path is the PATH of a machine that has this Blender. Debian's Blender takes its Python from it.
func (b Build) Path(t testing.TB) string { return filepath.Dir(b.Program(t)) + ":/usr/bin:/bin" }

// Script runs Python in a fresh Blender, with args after "--", and returns what it printed.
func (b Build) Script(t testing.TB, python string, args ...string) string {
	t.Helper()
	return b.python(t, "--python-expr", python, args)
}

// RunFile is [Build.Script] for a file of Python.
func (b Build) RunFile(t testing.TB, file string, args ...string) string {
	t.Helper()
	return b.python(t, "--python", file, args)
}

func (b Build) python(t testing.TB, option, script string, args []string) string {
	t.Helper()
	output, err := b.Python(t, option, script, args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

// Python returns a fresh Blender that is ready to run a script, which is given to --python or --python-expr.
func (b Build) Python(t testing.TB, option, script string, args ...string) *exec.Cmd {
	argv := []string{"-b", "--factory-startup", "--python-exit-code", "1", option, script, "--"}
	cmd := exec.Command(b.Program(t), append(argv, args...)...)
	cmd.Env = []string{"PATH=" + b.Path(t), "HOME=" + t.TempDir(), "PYTHONDONTWRITEBYTECODE=1"}
	cmd.Env = append(cmd.Env, shaderVariable+"="+shaderCache())
	return cmd
}

// Blender is [Build.Program] of the default Blender.
func Blender(t testing.TB) string { return Default.Program(t) }

// Path is [Build.Path] of the default Blender.
func Path(t testing.TB) string { return Default.Path(t) }

// Script is [Build.Script] in the default Blender.
func Script(t testing.TB, python string, args ...string) string {
	t.Helper()
	return Default.Script(t, python, args...)
}
