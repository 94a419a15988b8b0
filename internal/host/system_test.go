//go:build unix

package host

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestWhatDiffersBySystem(t *testing.T) {
	for _, c := range []struct{ server, text, quoted, path, sftp string }{
		{"SSH-2.0-OpenSSH_9.2p1 Debian-2", `it's $x`, `'it'\''s $x'`, `/home/a\b`, `/home/a\b`},
		{"SSH-2.0-OpenSSH_9.8", "", "''", "/Users/a b", "/Users/a b"},
		{"SSH-2.0-OpenSSH_for_Windows_9.5", `C:\test folder\a&b`, `'C:\test folder\a&b'`, `C:\Users\a b`, "/C:/Users/a b"},
		{"windows", "it's ‘$x’", "'it''s ‘‘$x’’'", `D:\a`, "/D:/a"},
	} {
		s := systemOf(c.server)
		assert.Equal(t, c.quoted, s.quote(c.text))
		assert.Equal(t, c.sftp, s.sftpPath(c.path))
		// Whichever login shell reads the command, there is nothing in it for that shell to interpret.
		command, _ := s.invoke(s.boot(bootValues{Data: c.text, Blender: c.text}))
		assert.Regexp(t, `^[A-Za-z0-9 +/=-]+$`, command)
	}
}

func TestTheWindowsScriptFitsCmd(t *testing.T) {
	folder := `C:\test folder\a&b` + strings.Repeat("x", 180)
	command, stdin := windows.invoke(
		windows.boot(
			bootValues{Data: folder, Blender: folder, Archive: "0123456789abcdef.zip", Request: strings.Repeat("A", 500)},
		),
	)
	assert.Less(t, len(command), 8191)
	assert.Empty(t, stdin)
	wide, err := base64.StdEncoding.DecodeString(command[strings.LastIndex(command, " ")+1:])
	require.NoError(t, err)
	script, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Bytes(wide)
	require.NoError(t, err)
	assert.Contains(t, string(script), "$data = Full '"+folder+"'\n")
}

func TestFindingBlender(t *testing.T) {
	for name, c := range map[string]struct {
		installed []string
		setting   string
	}{
		"on PATH":           {installed: []string{"path/blender", "bin/blender"}},
		"in ~/bin":          {installed: []string{"bin/blender", "blender-4.5/blender"}},
		"the newest folder": {installed: []string{"blender-4.5/blender", "blender-3.6/blender"}},
		"macOS":             {installed: []string{"Applications/Blender 4.app/Contents/MacOS/Blender"}},
		"Flatpak":           {installed: []string{".local/share/flatpak/exports/bin/org.blender.Blender"}},
		"Snap":              {installed: []string{"root/snap/bin/blender"}},
		"a named file":      {[]string{"my b", "path/blender"}, "~/my b"},
		"a named app":       {[]string{"B.app/Contents/MacOS/Blender", "path/blender"}, "~/B.app"},
		"a named command":   {[]string{"path/blender4", "path/blender"}, "blender4"},
		"none":              {},
	} {
		home := t.TempDir()
		for _, path := range append(c.installed, ".snail/addon/a.zip") {
			require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, path)), 0o755))
			require.NoError(t, os.WriteFile(filepath.Join(home, path), []byte("#!/bin/sh\necho \"$0\"\n"), 0o755))
		}
		// The system's own folders are moved under home, so that this machine's Blender stays out of it.
		script := posix.boot(bootValues{Data: "~/.snail", Blender: c.setting, Archive: "a.zip", Start: true})
		for _, top := range []string{"usr", "snap", "opt", "workspace", "var", "Applications"} {
			script = strings.ReplaceAll(script, " /"+top+"/", ` "$HOME"/root/`+top+"/")
		}
		shell := exec.Command("/bin/sh", "-c", script)
		shell.Env = []string{"HOME=" + home, "PATH=" + home + "/path"}
		output, err := shell.Output()
		require.NoError(t, err, name)
		if c.installed == nil {
			assert.True(t, parseReport(output).has("no-blender"))
		} else {
			assert.Equal(t, filepath.Join(home, c.installed[0])+"\n", string(output), name)
		}
	}
}
