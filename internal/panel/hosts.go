package panel

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"snail/internal/config"
	"snail/internal/host"
)

// ListHosts prints, as a line of JSON, the hosts that the panel offers and those that it has ticked at first.
func ListHosts(w io.Writer, known []host.Summary) error {
	var list struct {
		Hosts    []string `json:"hosts"`
		Defaults []string `json:"defaults"`
	}
	for _, h := range known {
		name := cmp.Or(strings.TrimSpace(h.Name), config.Local)
		if !slices.Contains(list.Hosts, name) {
			list.Hosts = append(list.Hosts, name)
		}
		if h.Default {
			list.Defaults = append(list.Defaults, name)
		}
	}
	return json.NewEncoder(w).Encode(list)
}
