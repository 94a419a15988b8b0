package transfer

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"snail/bridge"
)

const (
	ignoreFile     = ".snailignore"
	maxIgnoreBytes = 1 << 20
	privateKey     = "a private key"
	notFromProject = "does not start in the project's folder"
	ignoreHint     = "write one gitignore pattern on each line, with / between folders, and save the file as plain UTF-8"
)

// nearIgnoreFile is what editors and habit make of the name, in lower case.
var nearIgnoreFile = []string{".snailignore.txt", ".snailignore.rtf", "snailignore", "snailignore.txt"}

// mistakes are lines that git would accept, and that would match nothing.
var mistakes = []struct {
	line    *regexp.Regexp
	problem string
}{
	{regexp.MustCompile(`[\x00\x{fffd}]`), "is not UTF-8 text"},
	{regexp.MustCompile(`^!?["'“”‘’„«].*["'“”‘’»]$`), "is in quotes"},
	{regexp.MustCompile(`\s#\s`), `has a comment after the pattern (write \# for a # in a name)`},
	{regexp.MustCompile(`[,;]\s*\*|/[,;]|[,;]$|^\*\.\w+\s+\*`), "is a list"},
	{regexp.MustCompile(`^!?([A-Za-z]:|~|\.\.)[/\\]`), notFromProject},
}

// validEscape leaves out the star: nobody has one in a file's name, and many type Windows paths such as cache\*.
var validEscape = regexp.MustCompile(`\\[#! \[\]?\\]`)

// defaultExclusions are patterns for one lower-case name, by reason.
var defaultExclusions = []struct {
	reason   string
	patterns []string
}{
	{"version control", []string{".git", ".hg", ".svn"}},
	{"may hold secrets", []string{
		".env*", "*.env", ".ssh", ".gnupg", ".aws", ".kube", ".docker", ".netrc", ".git-credentials",
		"credentials.json", ".npmrc", ".pypirc", ".snail",
	}},
	{privateKey, []string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_*_sk", "*.pem", "*.ppk", "*.p12", "*.pfx"}},
	{"a Blender backup", []string{"*.blend[0-9]", "*.blend[0-9][0-9]", "*.blend@"}},
	{"system litter", []string{
		".ds_store", "._*", ".spotlight-v100", ".fseventsd", ".trashes", ".trash-*", "__macosx", ".directory",
		"thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin",
	}},
}

// ignore decides which paths stay where they are, in both directions.
type ignore struct {
	patterns []pattern // the project's own, last first
}

func loadIgnore(project *os.Root) (*ignore, error) {
	if err := misnamedIgnore(project); err != nil {
		return nil, err
	}
	file, err := os.Open(path.Join(project.Name(), ignoreFile))
	if errors.Is(err, fs.ErrNotExist) {
		return &ignore{}, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	decoded := transform.NewReader(file, utf.BOMOverride(utf.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxIgnoreBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxIgnoreBytes {
		return nil, bridge.Errorf(bridge.TooLarge, "%s is over %d MB", file.Name(), maxIgnoreBytes>>20).
			WithHint("use patterns, not lists of files")
	}
	ig, err := parseIgnore(string(text))
	if err != nil {
		return nil, err
	}
	for _, p := range ig.patterns {
		if strings.HasPrefix("/"+p.glob, fold(project.Name())+"/") && strings.Count(project.Name(), "/") > 1 {
			return nil, bridge.Errorf(bridge.BadConfig, "%s: %q %s", ignoreFile, "/"+p.glob, notFromProject).
				WithHint("leave out %s", project.Name())
		}
	}
	return ig, nil
}

// misnamedIgnore refuses to go on without a file that was meant to keep things home.
func misnamedIgnore(project *os.Root) error {
	own, _ := project.Lstat(ignoreFile) // Where letter case is ignored, other spellings are this file.
	for _, name := range append([]string{".SnailIgnore", ".Snailignore", ".snailIgnore", ".SNAILIGNORE"}, nearIgnoreFile...) {
		if other, err := project.Lstat(name); err == nil && !other.IsDir() && !os.SameFile(own, other) {
			return bridge.Errorf(bridge.BadConfig, "%s is not read, because its name is not %s", name, ignoreFile).
				WithHint("rename it to %s; Explorer and Finder may hide the last extension", ignoreFile)
		}
	}
	return nil
}

func parseIgnore(text string) (*ignore, error) {
	var ig ignore
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		// Unlike git, this trims an escaped space too: `echo cache\ > FILE` writes one. Cf is the invisible marks.
		line = strings.TrimFunc(line, func(r rune) bool { return unicode.In(r, unicode.White_Space, unicode.Cf) })
		if line == "" || line[0] == '#' {
			continue
		}
		if problem := patternProblem(line); problem != "" {
			return nil, bridge.Errorf(bridge.BadConfig, "%s, line %d: %q %s", ignoreFile, i+1, line, problem).
				WithHint(ignoreHint)
		}
		ig.patterns = append(ig.patterns, parsePattern(fold(line)))
	}
	slices.Reverse(ig.patterns)
	return &ig, nil
}

// A pattern is one line in gitignore's syntax.
type pattern struct {
	glob                             string
	takesBack, foldersOnly, anchored bool
}

func parsePattern(line string) (p pattern) {
	line, p.takesBack = strings.CutPrefix(line, "!")
	line, p.foldersOnly = strings.CutSuffix(line, "/")
	p.anchored = strings.Contains(line, "/")
	// To git, braces are letters, and a final /** is what lies inside a folder but not the folder.
	p.glob = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(strings.TrimPrefix(line, "./"), "/"))
	if strings.HasSuffix(p.glob, "**") && (p.glob == "**" || strings.HasSuffix(p.glob, "/**")) && p.anchored {
		p.glob += "/*"
	}
	return p
}

// patternProblem finds what would make a line match nothing, and so quietly send what it was meant to keep home.
func patternProblem(line string) string {
	for _, mistake := range mistakes {
		if mistake.line.MatchString(line) {
			return mistake.problem
		}
	}
	if strings.Contains(validEscape.ReplaceAllString(line, ""), `\`) {
		return "has a backslash"
	}
	if _, err := path.Match(line, ""); err != nil {
		return "has a [ that is never closed"
	}
	return ""
}

// fold makes names equal that differ only in letter case or in how accents are stored.
// Going through upper case joins the letters that have two lower-case forms, such as σ and ς.
func fold(name string) string { return strings.ToLower(strings.ToUpper(norm.NFC.String(name))) }

// reason says why name itself is excluded, or "" if it is not. Its folders are the caller's to check.
// looksSecret is asked only if no pattern speaks for or against the name.
func (ig *ignore) reason(name string, isDir bool, looksSecret func() bool) string {
	name = fold(name)
	if name == ignoreFile || slices.Contains(nearIgnoreFile, name) {
		// A host that could write it could have the next push send anything.
		return "snail's own settings"
	}
	base := path.Base(name)
	if base == ignoreFile {
		return "not read: only the one in the project's top folder is"
	}
	for _, p := range ig.patterns {
		subject := base
		if p.anchored {
			subject = name
		}
		switch {
		case (p.foldersOnly && !isDir) || !doublestar.MatchUnvalidated(p.glob, subject):
		case p.takesBack:
			return ""
		default:
			return ignoreFile
		}
	}
	return defaultReason(base, looksSecret)
}

func defaultReason(base string, looksSecret func() bool) string {
	for _, group := range defaultExclusions {
		for _, pattern := range group.patterns {
			if !endsFit(pattern, base) {
				continue
			}
			if matched, _ := path.Match(pattern, base); matched {
				return group.reason
			}
		}
	}
	if looksSecret != nil && looksSecret() {
		return privateKey
	}
	return ""
}

// endsFit rules most names out by their first or last letter, which matters with 100,000 of them.
func endsFit(pattern, name string) bool {
	first, last := pattern[0], pattern[len(pattern)-1]
	return first == name[0] || (first == '*' && (last == ']' || last == name[len(name)-1]))
}

// DefaultExclusions returns the patterns of the names that stay home by default, in any letter case and at any depth.
func DefaultExclusions() (patterns []string) {
	for _, group := range defaultExclusions {
		patterns = append(patterns, group.patterns...)
	}
	return patterns
}

// WhyExcluded says why the default rules keep a file home, for its own name, a folder's above it, or its content.
// It is empty if they do not. content may be nil.
func WhyExcluded(name string, content *io.SectionReader) string {
	for part := range strings.SplitSeq(fold(name), "/") {
		if part == "" {
			continue
		}
		if reason := defaultReason(part, nil); reason != "" {
			return reason
		}
	}
	if content == nil || !mayBePrivateKey(name, content.Size()) {
		return ""
	}
	text, _ := io.ReadAll(content) // Whoever sends the file reports that it cannot be read.
	if isPrivateKey(text) {
		return privateKey
	}
	return ""
}

// holdsPrivateKey looks inside the small files whose names keys are given.
func holdsPrivateKey(root *os.Root, name string, size int64) bool {
	if !mayBePrivateKey(name, size) {
		return false
	}
	content, _ := root.ReadFile(name) // The transfer itself reports a file that cannot be read.
	return isPrivateKey(content)
}

func mayBePrivateKey(name string, size int64) bool {
	ext := strings.ToLower(path.Ext(strings.TrimPrefix(path.Base(name), ".")))
	return size >= 100 && size <= 16<<10 &&
		slices.Contains([]string{"", ".key", ".priv", ".private", ".rsa", ".bak", ".old", ".txt", ".json"}, ext)
}

func isPrivateKey(content []byte) bool {
	return bytes.Contains(content, []byte("PRIVATE KEY-----")) ||
		bytes.HasPrefix(content, []byte("PuTTY-User-Key-File"))
}
