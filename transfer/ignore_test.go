package transfer

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"snail/bridge"
)

// syncedFiles lists the files that a push of a project would send.
func syncedFiles(t require.TestingT, project string) []string {
	near, err := openLocal(Spec{Folder: project})
	require.NoError(t, err)
	defer near.close()
	v, err := near.scan()
	require.NoError(t, err)
	files := []string{}
	for name, s := range v.tree {
		if s.isFile() {
			files = append(files, name)
		}
	}
	slices.Sort(files)
	return files
}

func writeFiles(t require.TestingT, folder, content string, names ...string) {
	for _, name := range names {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644))
	}
}

func TestPatternsMeanWhatTheyMeanToGit(t *testing.T) {
	project, repository := t.TempDir(), t.TempDir()
	writeFiles(
		t,
		project,
		"",
		"a.png",
		"b.exr",
		"tex/a.png",
		"tex/b.exr",
		"tex/old/a.png",
		"old/tex/b.exr",
		"old/c",
		"c/old",
		"#c",
	)
	require.NoError(t, exec.Command("git", "init", "-q", "--bare", repository).Run())
	part := rapid.SampledFrom([]string{"*", "*.png", "?.exr", "[ab].*", "[!a]*", "tex", "old", "c", "**", `\#c`})
	pattern := rapid.Custom(func(t *rapid.T) string {
		either := func(text string) string { return rapid.SampledFrom([]string{"", "", text}).Draw(t, text) }
		return either("!") + either("/") + strings.Join(rapid.SliceOfN(part, 1, 3).Draw(t, "parts"), "/") + either("/")
	})
	rapid.Check(t, func(t *rapid.T) {
		writeFiles(t, project, strings.Join(rapid.SliceOfN(pattern, 1, 4).Draw(t, "lines"), "\n"), ignoreFile)
		git := exec.Command(
			"git",
			"--git-dir",
			repository,
			"--work-tree",
			".",
			"ls-files",
			"--others",
			"--exclude-from",
			ignoreFile,
		)
		git.Dir = project
		listed, err := git.Output()
		require.NoError(t, err)
		want := slices.DeleteFunc(strings.Fields(string(listed)), func(name string) bool { return name == ignoreFile })
		require.Equal(t, want, syncedFiles(t, project))
	})
}

func TestAnIgnoreFileAsPeopleSaveIt(t *testing.T) {
	project := t.TempDir()
	writeFiles(t, project, "", "Cache/a", "caf\u00e9/b", "c.TMP", "kept/d", "kept/.env", "kept/.DS_Store")
	writeFiles(t, project, "", ".git-credentials", ".npmrc", ".kube/config")
	const clean = "cache/\ncafe\u0301\n*.tmp\n!kept\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for _, text := range []string{
		clean, wide, "\ufeff" + clean, strings.ToUpper(clean), "./" + clean, strings.ReplaceAll(clean, "\n", "\u200b\n\ufeff"),
		strings.ReplaceAll(clean, "\n", " \r\n\r\n\t"), strings.ReplaceAll(clean, "\n", "\r"),
	} {
		writeFiles(t, project, text, ignoreFile)
		assert.Equal(t, []string{"kept/d"}, syncedFiles(t, project), "%q", text)
	}
	for line, want := range map[string]string{
		`cache\old`: "backslash", `cache\ `: "backslash", "caf\ufffd": "not UTF-8", "[abc": "never closed",
		`"cache/" `: "quotes", "“cache”": "quotes", "cache/  # large": "comment", "*.tmp, *.bak": "a list",
		"*.tmp *.bak": "a list", "C:/shot/cache": notFromProject, "../cache": notFromProject, `{\rtf1`: "backslash",
	} {
		_, err := parseIgnore("ok\n" + line)
		assert.True(t, bridge.Is(err, bridge.BadConfig), line)
		assert.Regexp(t, "line 2: .*"+want, err)
	}
	_, err = parseIgnore("Take #2\nLee's, old/\n'90s look\nold *.png\na \\# b\n~*")
	assert.NoError(t, err)
}

func TestAnIgnoreFileThatIsNotReadSaysSo(t *testing.T) {
	for _, name := range []string{".snailignore.txt", "snailignore"} {
		project := t.TempDir()
		writeFiles(t, project, "cache/", name)
		_, err := openLocal(Spec{Folder: project})
		assert.ErrorContains(t, err, name+" is not read")
		assert.NotEmpty(t, new(ignore).reason(name, false, nil), "a host could stop every push")
	}
	assert.Contains(t, new(ignore).reason("shots/.snailignore", false, nil), "top folder")

	project := t.TempDir()
	writeFiles(t, project, filepath.ToSlash(project)+"/cache", ignoreFile)
	_, err := openLocal(Spec{Folder: project})
	assert.ErrorContains(t, err, notFromProject)
}
