package render

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/integration/rig"
)

// publish adds a release to a mirror's folder, laid out as Blender's own. Its program is a shell script.
func publish(t *testing.T, mirror, version, script string) (archive string) {
	name, folder, staging := "blender-"+version+"-linux-x64", filepath.Join(mirror, "Blender"+version[:3]), t.TempDir()
	rig.Write(t, filepath.Join(staging, name, "blender"), "#!/bin/sh\n"+script+"\n")
	require.NoError(t, os.Chmod(filepath.Join(staging, name, "blender"), 0o755))
	require.NoError(t, os.MkdirAll(folder, 0o755))
	archive = filepath.Join(folder, name+".tar.xz")
	require.NoError(t, exec.Command("tar", "-cJf", archive, "-C", staging, name).Run())
	rig.Write(
		t,
		filepath.Join(folder, "blender-"+version+".sha256"),
		fmt.Sprintf("%064x  blender-%s-windows-x64.zip\n%x  %s.tar.xz\n",
			0, version, sha256.Sum256([]byte(rig.Read(t, archive))), name),
	)
	return archive
}

func TestUpInstallsBlenderFromAMirror(t *testing.T) {
	s := newStudio(t, "plain")
	folder, uses := t.TempDir(), filepath.Join(s.outside, "uses")
	for _, version := range []string{"4.5.2", "4.5.10", "4.2.0"} {
		publish(t, folder, version, fmt.Sprintf("echo %s >>'%s'\nexec '%s' \"$@\"", version, uses, rig.Blender(t)))
	}
	tampered := publish(t, folder, "5.0.0", "exit 0")
	rig.Write(t, tampered, rig.Read(t, tampered)+"x")
	publish(t, folder, "5.1.0", "echo GLIBC_2.99 not found; exit 1")
	var hostIsOffline atomic.Bool
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hostIsOffline.Load() && r.UserAgent() != "snail" {
			http.Error(w, "no route", http.StatusBadGateway)
			return
		}
		http.FileServer(http.Dir(folder)).ServeHTTP(w, r)
	}))
	t.Cleanup(mirror.Close)
	up := func(version string) []string { return []string{"up", "--blender", version, "--mirror", mirror.URL} }
	installed := func() []string {
		entries, err := filepath.Glob(filepath.Join(s.Data, "blender", "*"))
		require.NoError(t, err)
		return strings.Fields(strings.ReplaceAll(strings.Join(entries, " "), filepath.Join(s.Data, "blender")+"/", ""))
	}

	s.Fail("BadRequest", up("4.5; rm")...)
	s.Fail("NotFound", up("4.9.9")...)
	s.Fail("Corrupt", up("5.0.0")...)
	assert.Empty(t, installed())

	s.Run(up("4.5")...)
	assert.Equal(t, []string{"blender-4.5.10-linux-x64", "current"}, installed())
	assert.Equal(t, "4.5.10\n4.5.10\n", rig.Read(t, uses), "it is tried, and then it starts the service")
	s.render("scene.blend")
	s.expectFrames(s.reference("scene.blend"), 1, 2, 3)

	hostIsOffline.Store(true)
	before := rig.ServicePID(s.Data)
	assert.Contains(t, s.Run(up("4.2.0")...).Stderr.String(), "goes through this machine")
	assert.NotEqual(t, before, rig.ServicePID(s.Data))
	assert.True(t, strings.HasSuffix(rig.Read(t, uses), "4.2.0\n4.2.0\n"))

	assert.Contains(t, s.Fail("Failed", up("5.1.0")...)["message"], "GLIBC_2.99")
	current, err := os.Readlink(filepath.Join(s.Data, "blender/current"))
	require.NoError(t, err)
	assert.Equal(t, "blender-4.2.0-linux-x64", current)

	wipe := func() {
		s.Run("down")
		require.NoError(t, os.RemoveAll(s.Data))
	}
	wipe()
	assert.Contains(t, s.Run("call", "ping").Stderr.String(), "installing blender-4.2.0-linux-x64 on box again")
	assert.Equal(t, []string{"blender-4.2.0-linux-x64", "current"}, installed())
	wipe()
	require.NoError(t, os.RemoveAll(folder))
	assert.Contains(t, s.Fail("NotFound", "call", "ping")["hint"], "snail up --blender 4.2.0 --mirror "+mirror.URL)
}
