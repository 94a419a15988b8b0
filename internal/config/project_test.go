package config

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"snail/bridge"
)

// A laptop has a film with one shot in its home folder.
type laptop struct {
	t                *testing.T
	home, film, shot string
	notices          []string
}

func newLaptop(t *testing.T) *laptop {
	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Setenv("HOME", home)
	l := &laptop{t: t, home: home, film: filepath.Join(home, "film")}
	l.shot = filepath.Join(l.film, "shots", "sh010")
	require.NoError(t, os.MkdirAll(l.shot, 0o700))
	return l
}

func (l *laptop) config(in string, flags Flags) *Config {
	l.t.Chdir(in)
	c, err := Load(flags, nil)
	require.NoError(l.t, err)
	return c
}

// use finds the project as a command in a folder does, and remembers it.
func (l *laptop) use(in string, flags Flags) *Project {
	c := l.config(in, flags)
	p, err := c.Project()
	require.NoError(l.t, err)
	l.notices = nil
	require.NoError(l.t, c.Remember(p, func(format string, args ...any) {
		l.notices = append(l.notices, bridge.Hintf(format, args...).String())
	}))
	return p
}

func (l *laptop) locate(in, file string) (*Project, error) {
	c := l.config(in, Flags{})
	c.LocateProjectFrom(file)
	return c.Project()
}

func assertRoot(t *testing.T, p *Project, folder string, guessed bool) {
	t.Helper()
	assert.Equal(t, folder, p.Folder)
	assert.Equal(t, guessed, p.Guessed, "whether it is a guess")
}

func TestAGuessStaysAGuessUntilARootIsNamed(t *testing.T) {
	l := newLaptop(t)
	first := l.use(l.shot, Flags{Twin: "mine"})
	assertRoot(t, l.use(l.shot, Flags{}), l.shot, true)
	assertRoot(t, l.use(l.film, Flags{}), l.film, true)
	assertRoot(t, l.use(l.shot, Flags{}), l.shot, true)
	assertRoot(t, l.use(filepath.Dir(l.shot), Flags{}), l.film, true)

	l.use(l.shot, Flags{Project: "../.."})
	assert.Len(t, l.notices, 1)
	assertRoot(t, l.use(l.shot, Flags{}), l.film, false)
	assert.Empty(t, l.notices)

	assert.Equal(t, first.Project, l.use(l.film, Flags{Project: l.shot}).Project, "its id and its twin are kept")
	assert.Len(t, l.notices, 1)
	assertRoot(t, l.use(l.shot, Flags{}), l.shot, false)
}

func TestAMarkerOutranksAGuessButNotANamedRoot(t *testing.T) {
	l := newLaptop(t)
	require.NoError(t, os.Mkdir(filepath.Join(l.home, rootMarker), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(l.film, "shots", rootMarker), nil, 0o600))
	assertRoot(t, l.use(l.shot, Flags{}), l.shot, true)
	require.NoError(t, os.Mkdir(filepath.Join(l.film, rootMarker), 0o700))
	assertRoot(t, l.use(l.shot, Flags{}), l.film, false)
	assert.Len(t, l.notices, 1)
	l.use(l.shot, Flags{Project: "."})
	assertRoot(t, l.use(l.shot, Flags{}), l.shot, false)
}

func TestAProjectStoredWithoutItsOriginIsKeptUntilARootIsNamed(t *testing.T) {
	l := newLaptop(t)
	stored := fmt.Sprintf(`{"version":1,"data":{"salt":"S","twins":{%q:"mine"}}}`, l.shot)
	require.NoError(t, WriteWhole(l.config(l.home, Flags{}).State("projects.json"), []byte(stored), 0o600))
	p := l.use(l.shot, Flags{})
	assertRoot(t, p, l.shot, false)
	assert.Equal(t, "mine", p.Name)
	l.use(l.shot, Flags{Project: l.film})
	assertRoot(t, l.use(l.shot, Flags{}), l.film, false)
}

func TestAFileLeadsToItsProject(t *testing.T) {
	l := newLaptop(t)
	elsewhere, scene := t.TempDir(), filepath.Join(l.shot, "a.blend")
	located := func(in, file string) *Project {
		p, err := l.locate(in, file)
		require.NoError(t, err)
		return p
	}
	assertRoot(t, located(l.home, "film/shots/sh010/a.blend"), l.shot, true)
	assertRoot(t, located(elsewhere, "~/film/shots/sh010/a.blend"), l.shot, true)
	assertRoot(t, located(l.film, "shots/sh010/a.blend"), l.film, true)
	l.use(l.home, Flags{Project: "film/shots"})
	for _, in := range []string{l.home, elsewhere, l.film, l.shot} {
		assertRoot(t, located(in, scene), filepath.Dir(l.shot), false)
	}

	_, err := l.locate(l.home, "flim/a.blend")
	assert.True(t, bridge.Is(err, bridge.NotFound))
	_, err = l.locate(l.film, "../a.blend")
	assert.ErrorContains(t, err, "is no project")
}
