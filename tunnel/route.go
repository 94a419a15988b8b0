package tunnel

import (
	"cmp"
	"crypto/sha1"
	"encoding/hex"
	"net"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

const maxHops = 8

// hop is one SSH server on the way to the host, the host included, with its
// tokens and paths expanded.
type hop struct {
	alias, user, host, port string
	family                  string // any, inet or inet6
	proxyCommand            string
	timeout                 time.Duration // ConnectTimeout, or 0
	keyAlias                string
	strict                  string // yes, ask or no
	hashNames, trustLocal   bool
	knownHosts, globalHosts []string

	key                      string // the caller's own
	identities, certificates []string
	defaultKeys, onlyListed  bool
	agent                    string
	methods                  []string
	batch                    bool
	prompts                  int

	ciphers, exchanges, macs, hostKeyTypes []string

	// settings are what the rest was made from.
	settings settings
}

// String names the hop for messages.
func (h *hop) String() string {
	if h.alias == h.host && h.port == "22" {
		return h.host
	}
	addr := net.JoinHostPort(h.host, h.port)
	if h.alias == h.host {
		return addr
	}
	return h.alias + " (" + addr + ")"
}

// resolve returns the hops in the order they are dialled.
func (t *Tunnel) resolve() ([]*hop, *Error) {
	route, err := t.routeTo(t.config.Target, true, 0)
	if err != nil || t.config.Key == "" {
		return route, err
	}
	key := t.computer.inDir(t.computer.expandHome(t.config.Key))
	if _, err := os.Stat(key); err != nil {
		return nil, failure(BadConfig, err, "",
			"cannot read the key %s for %s: %s", key, t.config.Target, reason(err)).
			withHint("give %s the path of a private key", keyFile)
	}
	route[len(route)-1].key = key
	return route, nil
}

// routeTo follows the proxy settings of name only if first is set: the later
// entries of a ProxyJump list are reached through the earlier ones.
func (t *Tunnel) routeTo(name string, first bool, depth int) ([]*hop, *Error) {
	if depth > maxHops {
		return nil, failure(BadConfig, nil, "give the jump host ProxyJump none",
			"the ProxyJump of %s goes round in a circle", t.config.Target)
	}
	to, err := parseTarget(name)
	if err != nil {
		return nil, err
	}
	s, err := t.settingsFor(to)
	if err != nil {
		return nil, err
	}
	if !first {
		delete(s, "proxyjump")
		delete(s, "proxycommand")
	}
	if t.config.FindAgent != nil && s.usesDefaultAgent() {
		t.config.FindAgent()
	}
	h, err := t.computer.newHop(to.host, s)
	if err != nil {
		return nil, err
	}
	var route []*hop
	if jumps := s.text("proxyjump"); jumps != "" {
		for i, jump := range strings.Split(t.computer.tokens(h, s).Replace(jumps), ",") {
			hops, err := t.routeTo(jump, i == 0, depth+1)
			if err != nil {
				return nil, err
			}
			route = append(route, hops...)
		}
	}
	return append(route, h), nil
}

func (m *computer) newHop(alias string, s settings) (*hop, *Error) {
	h := &hop{
		settings: s,
		alias:    alias, user: s.get("user"), host: s.get("hostname"), port: s.get("port"),
		family:   cmp.Or(strings.ToLower(s.get("addressfamily")), "any"),
		keyAlias: strings.ToLower(s.text("hostkeyalias")), strict: "ask",
		hashNames: s.on("hashknownhosts"), trustLocal: s.on("nohostauthenticationforlocalhost"),
		onlyListed: s.on("identitiesonly"), batch: s.on("batchmode"), prompts: 3,
		defaultKeys: !slices.ContainsFunc(defaultIdentities, func(file string) bool {
			return !slices.Contains(s["identityfile"], file)
		}),
	}
	if !validPort(h.port) {
		return nil, badConfig(nil, "%s has the port %q", alias, h.port)
	}
	if s.text("revokedhostkeys") != "" || s.on("proxyusefdpass") {
		return nil, failure(Unsupported, nil, "",
			"%s is configured with RevokedHostKeys or ProxyUseFdpass, which are not supported", alias).
			withHint("use @revoked lines in known_hosts and a plain ProxyCommand, in a file named with %s", configFile)
	}
	if s.on("stricthostkeychecking") {
		h.strict = "yes"
	} else if s.off("stricthostkeychecking") || s.get("stricthostkeychecking") == "accept-new" {
		h.strict = "no"
	}
	if n, err := strconv.Atoi(s.get("numberofpasswordprompts")); err == nil {
		h.prompts = n
	}
	for _, unit := range []string{"s", ""} {
		if d, err := time.ParseDuration(s.get("connecttimeout") + unit); err == nil {
			h.timeout = d
		}
	}
	preferred := cmp.Or(s.get("preferredauthentications"), "publickey,keyboard-interactive,password")
	for method := range strings.SplitSeq(preferred, ",") {
		if keyword, known := methodSwitches[method]; known && !s.off(keyword) {
			h.methods = append(h.methods, method)
		}
	}

	tokens := m.tokens(h, s)
	expand := func(paths []string) (expanded []string) {
		for _, p := range paths {
			if !strings.EqualFold(p, "none") {
				expanded = append(expanded, m.inDir(m.expandPath(tokens.Replace(p))))
			}
		}
		return expanded
	}
	h.proxyCommand = tokens.Replace(s.text("proxycommand"))
	h.identities, h.certificates = expand(s["identityfile"]), expand(s["certificatefile"])
	h.knownHosts = expand(splitPaths(s.get("userknownhostsfile")))
	h.globalHosts = expand(splitPaths(s.get("globalknownhostsfile")))
	switch agent := s.get("identityagent"); {
	case s.usesDefaultAgent():
		h.agent = cmp.Or(m.getenv("SSH_AUTH_SOCK"), defaultAgent)
	case agent[0] == '$' && !strings.HasPrefix(agent, "${"):
		h.agent = m.getenv(agent[1:])
	default:
		h.agent = strings.Join(expand([]string{agent}), "")
	}
	h.chooseAlgorithms(s)
	return h, nil
}

var methodSwitches = map[string]string{
	"publickey":            "pubkeyauthentication",
	"keyboard-interactive": "kbdinteractiveauthentication",
	"password":             "passwordauthentication",
}

func (m *computer) tokens(h *hop, s settings) *strings.Replacer {
	local, _ := os.Hostname() // Only %l, %L and %C would miss it.
	short, _, _ := strings.Cut(local, ".")
	hash := sha1.Sum([]byte(local + h.host + h.port + h.user))
	return strings.NewReplacer("%%", "%", "%h", h.host, "%p", h.port, "%r", h.user, "%n", h.alias,
		"%k", cmp.Or(h.keyAlias, h.alias), "%d", m.home, "%u", m.user, "%i", strconv.Itoa(os.Getuid()),
		"%l", local, "%L", short, "%C", hex.EncodeToString(hash[:]), "%j", s.text("proxyjump"))
}

var (
	variable  = regexp.MustCompile(`\$\{\w+\}`)
	pathStart = regexp.MustCompile(`^([/\\~%$]|[a-zA-Z]:|__PROGRAMDATA__)`)
)

// splitPaths undoes ssh -G's joining of paths, which may hold spaces themselves.
func splitPaths(joined string) (paths []string) {
	for _, word := range strings.Fields(joined) {
		if len(paths) == 0 || pathStart.MatchString(word) {
			paths = append(paths, word)
		} else {
			paths[len(paths)-1] += " " + word
		}
	}
	return paths
}

func (m *computer) expandPath(p string) string {
	p = nativePath(
		variable.ReplaceAllStringFunc(p, func(name string) string { return m.getenv(name[2 : len(name)-1]) }),
	)
	// ssh -G has expanded some paths already, by the password file.
	account := filepath.Join(m.accountHome, ".ssh") + string(filepath.Separator)
	rest, ok := strings.CutPrefix(filepath.Clean(p), account)
	if ok && m.movedHome() && !strings.HasPrefix(p, m.home+"/.ssh/") {
		return filepath.Join(m.home, ".ssh", rest)
	}
	return m.expandHome(p)
}

func (m *computer) expandHome(p string) string {
	if p == "~" || strings.HasPrefix(filepath.ToSlash(p), "~/") {
		return filepath.Join(m.home, p[1:])
	}
	return p
}

// chooseAlgorithms offers what the configuration allows, cheapest first. The
// post-quantum exchange leads because it costs well under a millisecond.
func (h *hop) chooseAlgorithms(s settings) {
	safe, weak := ssh.SupportedAlgorithms(), ssh.InsecureAlgorithms()
	h.ciphers = allowed(s.get("ciphers"), safe.Ciphers, weak.Ciphers, ssh.CipherAES128GCM)
	h.exchanges = allowed(s.get("kexalgorithms"), safe.KeyExchanges, weak.KeyExchanges,
		ssh.KeyExchangeMLKEM768X25519, ssh.KeyExchangeCurve25519, ssh.KeyExchangeECDHP256)
	h.macs = allowed(s.get("macs"), safe.MACs, weak.MACs)
	h.hostKeyTypes = allowed(s.get("hostkeyalgorithms"), safe.HostKeys, weak.HostKeys,
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256)
}

// allowed applies a list in ssh_config's syntax. A weak algorithm is offered
// only if the list names it. The result is never nil, which would mean "any".
func allowed(list string, safe, weak []string, leaders ...string) []string {
	patterns := strings.Split(strings.TrimLeft(list, "+-^"), ",")
	chosen := []string{}
	for _, name := range slices.Concat(leaders, safe, weak) {
		listed := slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, err := path.Match(strings.TrimSuffix(pattern, "@libssh.org"), name)
			return matched && err == nil
		})
		wanted := listed
		switch isSafe := slices.Contains(safe, name); {
		case list == "" || list[0] == '+' || list[0] == '^':
			wanted = isSafe || listed
		case list[0] == '-':
			wanted = isSafe && !listed
		}
		if wanted && !slices.Contains(chosen, name) {
			chosen = append(chosen, name)
		}
	}
	return chosen
}
