package environment

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/internal/config"
)

func TestTheTerminalsEnvironmentTakesThePlaceOfBlenders(t *testing.T) {
	c, err := config.Load(config.Flags{}, []string{config.Prefix + "DATA_DIRECTORY=" + t.TempDir()})
	require.NoError(t, err)
	agent := filepath.Join(t.TempDir(), "agent")
	set := func(path, libraries, preload, socket string) {
		t.Setenv("PATH", path)
		t.Setenv("LD_LIBRARY_PATH", libraries)
		t.Setenv("LD_PRELOAD", preload)
		t.Setenv("SSH_AUTH_SOCK", socket)
	}
	restored := func() []string {
		set("/usr/bin", "/blender/lib", "overlay.so", "/desktop/agent")
		require.NoError(t, RestoreTerminal(c))
		return []string{
			os.Getenv("PATH"),
			os.Getenv("LD_LIBRARY_PATH"),
			os.Getenv("LD_PRELOAD"),
			os.Getenv("SSH_AUTH_SOCK"),
		}
	}
	assert.Equal(t, []string{"/usr/bin", "", "", "/desktop/agent"}, restored(), "it was installed by hand")
	set("/brew/bin", "/cuda", "", agent)
	require.NoError(t, RememberTerminal(c))
	assert.Equal(t, []string{"/brew/bin", "/cuda", "", "/desktop/agent"}, restored(), "that agent has gone")
	require.NoError(t, os.WriteFile(agent, nil, 0o600))
	assert.Equal(t, agent, restored()[3])
}

func TestWindowsOwnVariablesComeBackAndNoOthers(t *testing.T) {
	for name, value := range map[string]string{"ProgramData": "", "PATHEXT": "", "TMP": `D:\scratch`, "API_TOKEN": ""} {
		t.Setenv(name, value)
	}
	restoreMissing(func() []string {
		return []string{`ProgramData=C:\ProgramData`, "PATHEXT=.COM;.EXE", `TMP=C:\Temp`, "API_TOKEN=secret"}
	})
	assert.Equal(t, `C:\ProgramData|.COM;.EXE|D:\scratch|`, os.ExpandEnv("$ProgramData|$PATHEXT|$TMP|$API_TOKEN"))
}

func TestTheSocketIsReadFromBothSessionManagers(t *testing.T) {
	for _, listing := range []string{
		"OLD_SSH_AUTH_SOCK=/old\nSSH_AUTH_SOCK=/run/a b\nUSER=me\n",
		"\tinherited environment = {\n\t\tSSH_AUTH_SOCK => /run/a b\n\t}\n",
	} {
		assert.Equal(t, "/run/a b", socketLine.FindStringSubmatch(listing)[1])
	}
}
