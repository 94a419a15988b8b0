//go:build unix

package host

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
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
			bootValues{
				Data:    folder,
				Blender: folder,
				Archive: "0123456789abcdef.zip",
				Request: strings.Repeat("A", 500),
			},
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
		m := newFakeMachine(t)
		for _, path := range c.installed {
			m.program(path, `echo "SNAIL ran $0"`)
		}
		said := m.boot(bootValues{Blender: c.setting})
		if c.installed == nil {
			assert.True(t, said.has("no-blender"))
		} else {
			assert.Equal(t, filepath.Join(m.home, c.installed[0]), said["ran"], name)
		}
	}
}

// A fakeMachine runs the boot script with the system's folders moved to root/ in its home folder, and with only the
// programs in path/, so that this machine's Blender and logind stay out of it.
type fakeMachine struct {
	t    *testing.T
	home string
	env  []string
}

func newFakeMachine(t *testing.T) *fakeMachine {
	m := &fakeMachine{t: t, home: t.TempDir()}
	m.program(".snail/addon/a.zip", "")
	require.NoError(t, os.Mkdir(filepath.Join(m.home, "path"), 0o755))
	for _, name := range []string{"grep", "head", "mkdir", "readlink", "sed", "tr", "true"} {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(m.home, "path", name)))
	}
	return m
}

func (m *fakeMachine) program(name, script string) {
	path := filepath.Join(m.home, name)
	require.NoError(m.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(m.t, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o755))
}

var systemFolder = regexp.MustCompile(`([ =<])/(usr|snap|opt|workspace|var|Applications|proc)/`)

func (m *fakeMachine) boot(values bootValues) scriptReport {
	values.Archive, values.Start = "a.zip", true
	shell := exec.Command("/bin/sh", "-c", systemFolder.ReplaceAllString(posix.boot(values), `$1"$$HOME"/root/$2/`))
	shell.Env = slices.Concat(m.env, []string{"HOME=" + m.home, "PATH=" + m.home + "/path"})
	output, err := shell.Output()
	require.NoError(m.t, err)
	return parseReport(output)
}

func TestARentedPodKeepsItsDataOnItsVolume(t *testing.T) {
	m := newFakeMachine(t)
	m.program("root/workspace/blender/blender", `echo "SNAIL archive ${SNAIL_ZIP#"$HOME"/}"`)
	pod := func(variables string) {
		m.program("root/proc/1/environ", "")
		require.NoError(t, os.WriteFile(m.home+"/root/proc/1/environ", []byte(variables), 0o600))
	}
	assert.Equal(t, scriptReport{"archive": ".snail/addon/a.zip"}, m.boot(bootValues{}), "it is no pod")

	pod("A=b\x00RUNPOD_POD_ID=p1\x00")
	assert.Equal(t, scriptReport{"archive": ".snail/addon/a.zip", "temporary": ""}, m.boot(bootValues{}))

	require.NoError(t, os.RemoveAll(m.home+"/.snail")) // The pod has been stopped.
	assert.Equal(t, m.home+"/root/workspace/.snail/addon/a.zip", m.boot(bootValues{})["missing"])
	assert.Equal(t, m.home+"/mine/addon/a.zip", m.boot(bootValues{Data: "~/mine"})["missing"])
	m.program(".snail/addon/a.zip", "")
	assert.True(t, m.boot(bootValues{}).has("missing"), "the volume comes first once it has the data")

	require.NoError(t, os.RemoveAll(m.home+"/.snail"))
	require.NoError(t, os.RemoveAll(m.home+"/root/workspace/blender"))
	m.program("root/workspace/.snail-p1/blender/current/blender", "")
	pod("RUNPOD_POD_ID=p2\x00RUNPOD_VOLUME_ID=v\x00")
	assert.Equal(t, m.home+"/root/workspace/.snail-p2/addon/a.zip", m.boot(bootValues{})["missing"])
}

// fakeLoginctl answers from the variables of the same names, as the real one does from logind's settings.
const fakeLoginctl = `for last; do :; done
case $* in
*enable-linger*) [ "$MayLinger" = yes ] ;;
*) eval "echo $last=\$$last" ;;
esac`

func TestOutlivingTheLogin(t *testing.T) {
	const kills = "KillUserProcesses=yes "
	for _, c := range []struct {
		blender, variables string
		want               scriptReport
	}{
		{"plain", "KillUserProcesses=no MayLinger=yes", scriptReport{}},
		{"plain", kills + "MayLinger=yes", scriptReport{"scope": "", "lingering": ""}},
		{"plain", kills + "Linger=yes", scriptReport{"scope": ""}},
		{"plain", kills, scriptReport{"scope": "", "logout-risk": "logind"}},
		{"plain", kills + "Linger=yes NoManager=1", scriptReport{"logout-risk": "session"}},
		{"plain", kills + "KillExcludeUsers=artist", scriptReport{}},
		{"plain", kills + "KillOnlyUsers=guest", scriptReport{}},
		{"plain", "KillOnlyUsers=artist", scriptReport{"scope": "", "logout-risk": "logind"}},
		{"plain", kills + "MayLinger=yes SSH_CONNECTION=", scriptReport{}},
		{"plain", kills + "XDG_SESSION_ID=", scriptReport{}},
		{"snap", "", scriptReport{"logout-risk": "snap"}},
		{"snap", "MayLinger=yes", scriptReport{"lingering": ""}},
		{"snap", "Linger=yes", scriptReport{}},
		{"flatpak", kills, scriptReport{"logout-risk": "flatpak"}},
	} {
		m := newFakeMachine(t)
		m.env = strings.Fields("SSH_CONNECTION=a XDG_SESSION_ID=7 " + c.variables)
		m.program("path/id", "echo artist")
		m.program("path/loginctl", fakeLoginctl)
		m.program("path/systemd-run", `[ -z "$NoManager" ] && echo SNAIL scope && shift 3 && exec "$@"`)
		m.program("plain", "")
		m.program("flatpak", ": exec /usr/bin/flatpak run org.blender.Blender")
		m.program("root/usr/bin/snap", "")
		require.NoError(t, os.Symlink("root/usr/bin/snap", m.home+"/snap"))
		said := m.boot(bootValues{Blender: "~/" + c.blender})
		assert.Equal(t, c.want, said, "%s with %s", c.blender, c.variables)
		if risk, found := said["logout-risk"]; found {
			assert.Contains(t, logoutCauses, risk)
		}
	}
}
