package tunnel

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode"
)

// target is a destination as typed. Its user and port may be empty.
type target struct{ user, host, port string }

// parseTarget reads [ssh://][user@]host[:port]. The names end up in ssh's
// arguments and in a ProxyCommand, so options and shell syntax are refused.
func parseTarget(text string) (target, *Error) {
	var to target
	to.host = strings.TrimPrefix(text, "ssh://")
	valid := true
	if i := strings.LastIndex(to.host, "@"); i >= 0 {
		to.user, to.host = to.host[:i], to.host[i+1:]
		valid = plainName(to.user, `'"$;&|<>(){}`+"`") && !strings.HasSuffix(to.user, `\`)
	}
	if host, port, err := net.SplitHostPort(to.host); err == nil {
		to.host, to.port = host, port
		valid = valid && validPort(port)
	} else if strings.HasPrefix(to.host, "[") && strings.HasSuffix(to.host, "]") {
		to.host = to.host[1 : len(to.host)-1]
	}
	if strings.Contains(to.host, ":") {
		_, err := netip.ParseAddr(to.host)
		valid = valid && err == nil
	}
	if !valid || !plainName(to.host, ` '"$;&|<>(){}[]\,*?`+"`") {
		const hint = "give an ssh alias or user@host[:port]"
		return to, failure(BadConfig, nil, hint, "%q is not a host to connect to", text)
	}
	return to, nil
}

func plainName(name, forbidden string) bool {
	return name != "" && name[0] != '-' && !strings.ContainsAny(name, forbidden) &&
		!strings.ContainsFunc(name, unicode.IsControl)
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0
}
